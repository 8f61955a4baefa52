"""The side panel and the approval cards, in real browsers."""

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.browser.harness.panels import PAGE, Panel, new_tab_beside, open_panel
from tests.browser.steps import badge, connected_chat, on
from tests.support.accessibility import serious_findings
from tests.support.console import Console
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

NAMES = ("cart.py", "prices.py", "report.py")
BEFORE = "".join(f"LIMIT_{number} = {number}\n" for number in range(20))
EXPLANATION = "The limit is off by one in three places. I will fix each, then run the tests."
TEST = "sh run_tests.sh"
ARMED = "return document.activeElement?.matches(args[0]) && !document.activeElement.querySelector('button:disabled')"


def three_edits_and_a_test(server):
    (server.workspace / "run_tests.sh").write_text("echo 3 passed; until [ -e done ]; do sleep 0.1; done")
    for name in NAMES:
        (server.workspace / name).write_text(BEFORE)
    change = "<<<<<<< SEARCH\nLIMIT_9 = 9\n=======\nLIMIT_9 = 10\n>>>>>>> REPLACE"
    edits = (f"files/edit::{name}\n{change}" for name in NAMES)
    return f"{EXPLANATION}\n\n{blocks(*edits, f'exec::{TEST}')}"


def edited(server):
    return [(server.workspace / name).read_text() != BEFORE for name in NAMES]


def keys(tab, *pressed):
    ActionChains(tab.show()).send_keys(*pressed).perform()


def resize(tab, width, height):
    tab.browser.bidi("browsingContext.setViewport", context=tab.handle, viewport={"width": width, "height": height})


def open_inbox(browser, server):
    tab = browser.open(f"{server.url}/static/conductor/icon.svg")
    tab.run("document.cookie = `conductor_session=${args[0]}; path=/`", Console(server).cookies["conductor_session"])
    tab.load(f"{server.url}/admin/approvals/")
    tab.show()
    return tab


@on("chromium chatgpt", "firefox claude")
def test_a_whole_job_is_connected_approved_watched_stopped_reviewed_and_undone_in_the_panel(shared, browser, site):
    site.script(three_edits_and_a_test(shared), "I was stopped.")
    browser.install(shared.extension)
    chat = browser.open_chat(site)
    panel = open_panel(chat)

    panel.press("Connect this chat")
    wait_until(lambda: "@conductor::" in chat.draft)
    chat.say("Fix the limit.")
    panel.wait_for_text(EXPLANATION)
    assert (panel.text.count("+LIMIT_9 = 10"), TEST in panel.text, edited(shared)) == (3, True, [False] * 3)
    panel.press("Approve all 4 steps")
    panel.wait_for("return document.querySelector('main > :first-child .output')?.textContent === '3 passed\\n'")
    panel.wait_for_text(TEST)
    panel.press("Stop")
    assert "The person stopped it" in site.wait_for_turns(2)[1].text
    panel.wait_for_text("3 files changed")
    panel.wait_for_text("Continue in a new chat")
    panel.wait_for_text("2 messages")

    elsewhere = new_tab_beside(chat, f"{shared.url}/healthz")
    Panel(browser, elsewhere.handle).wait_for_text("No chat in this tab")
    elsewhere.close()
    chat.show()

    panel.press("Review")
    panel.wait_for_text("prices.py\n@@ -7,7 +7,7 @@")
    panel.press("Undo")
    panel.wait_for_text("This is the plan")
    assert edited(shared) == [True] * 3
    (shared.workspace / "report.py").write_text("mine\n")
    panel.press("Undo 3 files")
    panel.wait_for_text("This is the new one")
    assert edited(shared) == [True] * 3
    panel.press("Undo 2 files")
    panel.wait_for_text("Undone: 2 files")
    assert (edited(shared), (shared.workspace / "report.py").read_text()) == ([False, False, True], "mine\n")
    panel.press("Redo")
    panel.press("Redo 2 files")
    wait_until(lambda: edited(shared) == [True] * 3)


FROM_THE_PAGE = """const [panel, server, consent] = args;
    const heard = [];
    addEventListener("message", ({ data }) => heard.push(data));
    const read = (url, options) => fetch(url, options).then((answer) => answer.ok && answer.text(), () => false);
    const frame = Object.assign(document.createElement("iframe"), { src: panel });
    try { document.body.append(frame); } catch {}
    for (const type of ["status", "grant", "changed"]) postMessage({ type, id: consent, choice: "once" }, "*");
    document.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
    const grant = `${server}/api/v1/consents/${consent}/grant`;
    await read(grant, { method: "POST", mode: "no-cors", credentials: "include" });
    const fetched = [await read(panel), await read(new URL("/pairing.json", panel)),
        await read(`${server}/api/v1/overview`), await read(grant, { method: "POST" })];
    const seen = JSON.stringify([heard, document.documentElement.outerHTML, frame.contentDocument?.body?.innerText]);
    return { fetched, seen, messaging: Boolean(globalThis.chrome?.runtime ?? globalThis.browser) };"""


@on("chromium gemini", "firefox chatgpt")
def test_a_script_in_the_page_can_neither_read_the_panel_nor_approve_through_it(shared, browser, site):
    (shared.workspace / "notes.txt").write_text("only on this machine\nold\n")
    site.script(block("files/edit::notes.txt\n<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE"))
    chat = connected_chat(shared, browser, site, "ask")
    panel = open_panel(chat)
    chat.say("Go")
    panel.wait_for_text("only on this machine")
    consent = shared.wait_for_consent()

    got = chat.run(FROM_THE_PAGE, browser.extension_url + PAGE, shared.url, consent["id"])
    chat.type("a a")

    assert (got["fetched"], got["messaging"], "only on this machine" in got["seen"]) == ([False] * 4, False, False)
    assert (chat.draft, shared.pending_consents()) == ("a a", [consent])
    panel.press("Approve once")
    wait_until(lambda: (shared.workspace / "notes.txt").read_text().endswith("new\n"))


@on("chromium gemini")
def test_three_edits_and_a_test_make_one_short_card_with_a_deny_for_each_step(shared, browser, site):
    site.script(three_edits_and_a_test(shared))
    chat = connected_chat(shared, browser, site, "ask")
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text("Approve all 4 steps")
    height = popup.run("return document.body.offsetHeight")
    print(f"The popup is {height} px tall")
    assert height < 1000
    wait_until(lambda: badge(popup) == "1")

    popup.find(".consent input").send_keys("Leave the report.")
    popup.press("Deny step 3")
    popup.press("Approve all 2 steps")

    assert "The person denied it: Leave the report." in site.wait_for_turns(2)[1].text
    assert edited(shared) == [True, True, False]


@pytest.mark.parametrize("browser", ["chromium", pytest.param("firefox", marks=pytest.mark.exhaustive)], indirect=True)
@pytest.mark.parametrize("place", ["popup", "console"])
def test_cards_are_decided_by_keyboard_and_the_focus_moves_to_the_next(shared, browser, place):
    long = "files/write::long.txt\n" + "line\n" * 200
    steps = [["exec::touch a", "exec::touch b"], ["exec::touch c", "exec::touch d"], [long]]
    first, second, third = (shared.submit(blocks(*some)) for some in steps)
    ids = [card["consents"] for card in shared.call("GET", "/overview")["cards"]]
    if place == "popup":
        browser.install(shared.extension)
        tab, cards = browser.open_popup(), [f"[data-steps^='{some[0]}']" for some in ids]
    else:
        tab, cards = open_inbox(browser, shared), [f"[id^=consent-{some[0]}]" for some in ids]
        tab.run("document.querySelector('.c-consent').focus()")
    resize(tab, 500, 900)

    tab.wait_for(ARMED, cards[0])
    keys(tab, "a")
    tab.wait_for(ARMED, cards[1])
    keys(tab, "d", "a bad idea", Keys.ENTER)
    tab.wait_for(ARMED, cards[2])
    keys(tab, "a")
    tab.wait_for("return document.activeElement.querySelector('[class*=primary]').getBoundingClientRect().bottom < 900")
    assert len(shared.pending_consents()) == 1
    keys(tab, "a")

    assert "a bad idea" in shared.settled(second)["reply"]
    assert [shared.settled(message)["state"] for message in (first, third)] == ["done"] * 2
    assert sorted(path.name for path in shared.workspace.iterdir()) == ["a", "b", "long.txt"]


@pytest.mark.exhaustive
@pytest.mark.parametrize("place", ["popup", "console"])
def test_a_card_that_loses_a_step_keeps_its_reason_and_approves_the_rest(shared, chromium, place):
    message = shared.submit(blocks("exec::touch a", "exec::touch b", "exec::touch c"))
    chromium.install(shared.extension)
    tab = chromium.open_popup() if place == "popup" else open_inbox(chromium, shared)
    tab.find("[aria-label='Reason for denying']").send_keys("Not")

    shared.call("POST", f"/consents/{shared.pending_consents()[2]['id']}/deny")

    tab.wait_for_text("Approve all 2 steps")
    keys(tab, " at all")
    assert tab.run("return document.activeElement.value") == "Not at all"
    tab.press("Approve all 2 steps")
    assert [step["state"] for step in shared.settled(message)["instructions"]] == ["succeeded"] * 2 + ["denied"]


@pytest.mark.exhaustive
@on("chromium chatgpt")
def test_axe_finds_nothing_serious_and_nothing_overflows_in_either_scheme(shared, browser, site, tmp_path):
    site.script(three_edits_and_a_test(shared), "Done.")
    chat = connected_chat(shared, browser, site, "ask")
    chat.say("Go")
    popup, panel, inbox = browser.open_popup(chat), browser.open_popup(chat), open_inbox(browser, shared)
    panel.load(panel.url.replace("popup/popup.html", PAGE))

    def examine(name, tab, text, widths, within="html"):
        tab.show()
        tab.wait_for_text(text)
        for scheme, width in zip(("light", "dark"), widths, strict=True):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            tab.show().execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            tab.run("document.documentElement.classList.toggle('dark', args[0])", scheme == "dark")
            resize(tab, width, 700)
            tab.wait_for("return !document.querySelector('button:disabled') && !document.getAnimations().length")
            tab.screenshot(tmp_path / f"{name}-{scheme}.png")
            assert serious_findings(tab, within) == [], (name, scheme)
            assert tab.run("return document.documentElement.scrollWidth") <= width, (name, scheme)

    examine("popup", popup, "Approve all 4 steps", (420, 420))
    for tab in (panel, inbox):
        tab.click("details[class*=wider] summary")
    examine("console", inbox, "Allow edits in this project", (1280, 360), "#consents")
    examine("card", panel, "Allow edits in this project", (700, 300))
    panel.press("Approve all 4 steps")
    panel.wait_for("return document.querySelector('.output')?.textContent")
    examine("running", panel, "Running exec", (300, 700))
    (shared.workspace / "done").touch()
    site.wait_for_turns(2)
    panel.press("Review")
    examine("review", panel, "+LIMIT_9 = 10", (700, 300))
    panel.press("Undo")
    examine("plan", panel, "This is the plan", (300, 700))
    examine("settings", popup, "Connected", (420, 420))


@pytest.mark.exhaustive
def test_a_long_verdict_on_a_site_wraps_in_a_narrow_panel(shared, chromium):
    chromium.install(shared.extension)
    panel = chromium.open(chromium.extension_url + PAGE)
    resize(panel, 300, 700)
    script = """const pill = document.querySelector('.site .pill');
        if (!pill) return;
        pill.textContent = args[0];
        return pill.nextElementSibling.getBoundingClientRect().toJSON()"""
    beside = panel.wait_for(script, "ChatGPT: failed at one of the stages that has a long name")
    assert (beside["right"] <= 300, beside["height"] < 24) == (True, True)
