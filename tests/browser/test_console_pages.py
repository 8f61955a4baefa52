"""Every page of the console in a real browser: accessible, within the window, and usable by keyboard."""

import re
import uuid
from datetime import UTC, datetime, timedelta, timezone

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.browser.steps import connected_chat, on, wait_for_delivery
from tests.support.accessibility import serious_findings
from tests.support.console import Console
from tests.support.grants import active_grant, request_grant, state_of
from tests.support.rounds import ask, grant, reaches
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

WRITE = block("files/write::note.txt\nhello")
LINKS = "return [...document.querySelectorAll('a[href]')].map((link) => link.href)"
# No link leads to these, or they are only worth a look with a query.
UNLINKED = ("search/?q=note", "conductor/journalentry/?since=2020-01-01", "nowhere/", "pause/")


def resize(browser, tab, width, height=800):
    browser.bidi("browsingContext.setViewport", context=tab.handle, viewport={"width": width, "height": height})


def make_orphan(server, relay):
    round = ask(server, platform="chatgpt")
    grant(server, round)
    delivery = relay.expect("browser.deliver", open=True)
    relay.ask("browser.delivery_receipt", delivery_id=delivery["delivery_id"], state="uncertain")
    return reaches(server, round, binding="orphaned")


def fill(server, relay):
    """Leave something of every kind for the pages to show."""
    (server.workspace / "note.txt").write_text("old\n")
    worker, stuck, asking = relay.chat().bind("auto"), relay.chat().bind("auto"), relay.chat().bind()
    worker.exchange(blocks("files/write::note.txt\nnew", "exec::seq 200", "jobs/start::sleep 600", "exec::false"))
    worker.say(block("exec::echo compiling; sleep 600"))
    stuck.say(block("status"))
    stuck.receipt(stuck.delivery(), "held", reason="draft")
    make_orphan(server, relay)
    asking.say("I will fix the note.\n\n" + blocks("files/write::note.txt\nnewer", "exec::make test"))
    server.call("POST", "/roles", {"name": "reviewer", "members": [{"platform": "claude"}]})
    server.call("POST", "/tasks", {"task": "Review the note.", "role": "reviewer"})
    server.call("POST", "/councils", {"task": "Which note is best?", "platforms": ["chatgpt", "claude"]})
    Console(server).act("instructions/mcpserver/add/", name="notes", command="server", timeout_seconds=60)
    server.call("POST", "/connector/secrets", {"name": "tunnel"})
    server.call("POST", f"/connector/grants/{active_grant(server)['id']}/revoke")
    request_grant(server)


def every_page(tab, server):
    """Load one page of each kind that links lead to, and yield its kind."""
    root = f"{server.url}/admin/"
    waiting, seen = [root + page for page in ("", *UNLINKED)], set()
    while waiting:
        address = waiting.pop(0).partition("#")[0]
        kind = re.sub(r"\d+", "N", address.removeprefix(root).partition("?")[0])
        if kind in seen or not address.startswith(root):
            continue
        seen.add(kind)
        answer = "const { url, headers } = await fetch(args[0]); return [url, headers.get('Content-Type')]"
        target, media_type = tab.run(answer, address)
        if target != address:
            waiting.append(target)
        elif media_type.startswith("text/html"):
            tab.load(address)
            tab.wait_for("return document.readyState === 'complete' && !document.documentElement.matches('[x-cloak]')")
            waiting += tab.run(LINKS)
            yield kind or "dashboard"
    tab.run("document.getElementById('logout-form').submit()")
    tab.wait_for("return location.pathname.includes('login')")
    yield "login"


def flaws_of(chromium, tab, kind):
    """What is wrong with the page as it stands, light and wide, and dark and narrow."""
    findings = []
    for theme, width in (("light", 1280), ("dark", 360)):
        resize(chromium, tab, width)
        scheme = [{"name": "prefers-color-scheme", "value": theme}]
        tab.show().execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": scheme})
        tab.run("document.documentElement.classList.toggle('dark', args[0] === 'dark')", theme)
        tab.run("document.getAnimations().forEach((one) => one.finish())")
        findings += [f"{kind}, {theme}: {finding}" for finding in serious_findings(tab)]
        if tab.run("return document.documentElement.scrollWidth") > width:
            findings.append(f"{kind} is wider than {width} px")
    return findings


@pytest.mark.exhaustive
@pytest.mark.timeout(600)
def test_no_page_has_a_serious_finding_or_is_wider_than_the_window(chromium, server, connect_relay, sign_in):
    fill(server, connect_relay(server))
    tab, findings, kinds = sign_in(chromium, server), [], []
    for kind in every_page(tab, server):
        kinds.append(kind)
        findings += flaws_of(chromium, tab, kind)
    assert {"dashboard", "instructions/conversation/N/", "instructions/workspace/add/", "auth/group/N/delete/"} < {
        *kinds
    }
    assert "connector/" in kinds
    assert not findings, "\n".join(findings)
    server.stop()


@pytest.mark.exhaustive
def test_a_connector_s_code_is_typed_confirmed_and_revoked(chromium, server, sign_in):
    request = request_grant(server, "<b>Claude</b> \u202e" + "W" * 180)
    tab = sign_in(chromium, server, "connector/")
    tab.find("[name=code]").send_keys(request["code"].lower(), Keys.ENTER)
    tab.wait_for_text("The browser returns to")
    assert ("<b>Claude</b> ⟨U+202E⟩" in tab.text, "claude.ai" in tab.text) == (True, True)
    assert state_of(server, request) == "pending"
    assert flaws_of(chromium, tab, "the request") == []
    tab.press("Confirm")
    tab.wait_for_text("Never used")
    assert state_of(server, request) == "active"
    assert flaws_of(chromium, tab, "the grants") == []

    tab.find("#local-secret [name=name]").send_keys("half typed")
    server.call("POST", f"/connector/grants/{active_grant(server)['id']}/revoke")
    tab.wait_for_text("Lately revoked")
    assert tab.find("#local-secret [name=name]").get_attribute("value") == "half typed"
    tab.run("window.confirm = () => true")
    tab.wait_for("return !document.querySelector('#grants button').disabled")
    tab.press("Revoke")
    tab.wait_for_text("The grant is revoked")
    assert state_of(server, request) == "revoked"


def tab_to(tab, label):
    """Press Tab until the focus is on something that is in sight and has this label."""
    focused = """const one = document.activeElement;
        return one !== document.body && one.checkVisibility()
            && (one.ariaLabel ?? one.innerText).split("\\n").map((line) => line.trim())"""
    for _ in range(80):
        if label in (tab.run(focused) or ()):
            return
        ActionChains(tab.show()).send_keys(Keys.TAB).perform()
    pytest.fail(f"Tab never reaches {label}")


def enter(tab, *labels):
    for label in labels:
        tab_to(tab, label)
        ActionChains(tab.show()).send_keys(Keys.ENTER).perform()


def test_the_keyboard_reaches_the_menu_its_groups_the_filters_and_log_out(chromium, shared, sign_in):
    tab = sign_in(chromium, shared, "search/")
    resize(chromium, tab, 1000)
    enter(tab, "Menu", "Records", "Journal")
    tab.wait_for_text("Who did what")
    enter(tab, "Filters")
    tab.wait_for("return document.activeElement.closest('#changelist-filter') !== null")
    enter(tab, "The past hour")
    tab.wait_for_text("Filters are on")
    enter(tab, "Menu", "Log out")
    tab.wait_for("return location.pathname.includes('login')")
    tab.load(f"{shared.url}/admin/")
    tab.wait_for_text("Sign in to Conductor")


def test_pause_works_in_a_tab_from_before_a_sign_in_and_every_page_says_so(browser, shared, sign_in):
    older = sign_in(browser, shared)
    newer = sign_in(browser, shared)
    newer.run("document.getElementById('logout-form').submit()")
    newer.wait_for("return location.pathname.includes('login')")
    sign_in(browser, shared)
    try:
        older.click("#pause button")
        older.wait_for_text("Everything is paused")
        for page in ("approvals/", "playground/", "search/", "auth/user/add/", "conductor/journalentry/"):
            older.load(f"{shared.url}/admin/{page}")
            older.wait_for_text("Everything is paused")
        older.press("Resume everything")
        wait_until(lambda: not shared.call("GET", "/status")["paused"])
    finally:
        shared.call("POST", "/resume")


@pytest.mark.exhaustive
@on("firefox chatgpt", "chromium claude")
def test_a_stuck_reply_is_retried_from_the_dashboard_and_waits_out_a_pause(browser, site, server, sign_in):
    site.script(block("exec::echo the-result"))
    chat = connected_chat(server, browser, site)
    site.set(cuts_input_at=20)
    chat.say("Go")
    wait_for_delivery(server, site, chat.conversation_id, "failed", "not_inserted")
    site.set(cuts_input_at=None)
    tab = sign_in(browser, server)
    tab.wait_for_text("did not take the whole text")
    assert "did not take the whole text" in server.cli("status").stdout
    tab.click("#pause button")
    tab.wait_for_text("Everything is paused")
    tab.press("Retry")
    tab.wait_for_text("It is queued again")
    assert "Everything is paused." in tab.find("[id^=sending-], [id^=stuck-]").text
    assert len(site.turns) == 1
    tab.press("Resume everything")
    chat.show()
    assert "the-result" in site.wait_for_turns(2)[1].text
    tab.show()
    tab.wait_for_text("Nothing needs you")


def test_a_hung_command_is_listed_before_what_waits_with_its_output_and_stop(chromium, shared, relay, sign_in):
    waiting = [relay.chat().bind() for _ in range(9)]
    for chat in waiting:
        chat.say(WRITE)
    hung = relay.chat().bind("auto")
    hung.say(block("exec::echo step $((6 * 7)); sleep 600"))
    tab = sign_in(chromium, shared)
    tab.wait_for_text("step 42")
    first = tab.run("return document.querySelector('#slow li, #work li').innerText")
    assert ("sleep 600" in first, "step 42" in first, "1 more waiting" in tab.text) == (True, True, True)
    tab.press("Stop")
    assert re.search("(?i)stopped|cancelled", hung.reply())


def test_the_playground_keeps_its_workspace_and_reply(chromium, shared, sign_in, tmp_path):
    workspace = re.search(
        r"workspace/(\d+)/",
        Console(shared).submit("instructions/workspace/add/", path=tmp_path, mode="ask", _continue="1").url,
    )[1]
    tab = sign_in(chromium, shared, "playground/")
    tab.run("id_workspace.value = args[0]; id_text.value = args[1]", workspace, WRITE)
    tab.press("Run")
    consent = shared.wait_for_consent()
    tab.wait_for_text("note.txt")
    tab.load(f"{shared.url}/admin/approvals/")
    shared.call("POST", f"/consents/{consent['id']}/grant")
    tab.load(f"{shared.url}/admin/playground/")
    assert "note.txt" in tab.find("#reply").text
    assert tab.find("#id_workspace").get_attribute("value") == workspace
    assert (tmp_path / "note.txt").exists()
    Console(shared).act(f"instructions/workspace/{workspace}/delete/", post="yes")


def test_adopt_takes_an_address_and_a_double_click_or_a_reload_makes_one(chromium, shared, relay, sign_in):
    round, chat = make_orphan(shared, relay), str(uuid.uuid4())
    tab = sign_in(chromium, shared, f"bridge/round/?q={round['id'][:8]}")
    assert tab.find("#result_list .c-pill").text == "blocked"
    tab.load(f"{shared.url}/admin/")
    tab.find("[name=conversation_id]").send_keys(f"https://chatgpt.com/c/{chat}?model=x", Keys.ENTER)
    tab.wait_for_text("Adopted.")
    assert shared.call("GET", f"/threads/{round['thread']}")["conversation_id"] == chat
    shared.call("POST", "/kill", {"thread": round["thread"]})

    tab.load(f"{shared.url}/admin/conductor/token/add/")
    tab.find("#id_name").send_keys(chat)
    tab.click("[name=scope][value=api]")
    ActionChains(tab.show()).double_click(tab.find("[name=_save]")).perform()
    assert shared.api("GET", "/status", token=tab.find("#secret").text).ok
    tab.show().refresh()
    tab.wait_for_text("no second one was made")
    assert shared.cli("token", "list").stdout.count(chat) == 1


@pytest.mark.parametrize(("zone", "hours"), [("Pacific/Kiritimati", 14), ("Pacific/Pago_Pago", -11)])
def test_who_approved_what_on_a_day_of_the_viewer_s(chromium, shared, asking, sign_in, zone, hours):
    name = f"café-{uuid.uuid4().hex[:6]}.md"
    asking.say(block(f"files/write::private-folder/{name}\nprivate words"))
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant")
    asking.reply()
    midnight = datetime.now(timezone(timedelta(hours=hours))).replace(hour=0, minute=0, second=0, microsecond=0)
    tab = sign_in(chromium, shared)
    chromium.bidi("emulation.setTimezoneOverride", contexts=[tab.handle], timezone=zone)
    for page in ("conductor/consent/?state__exact=used", "conductor/journalentry/?event=consent.granted"):
        tab.load(f"{shared.url}/admin/{page}")
        tab.press("Yesterday")
        tab.wait_for("return location.search.includes('before')")
        tab.wait_for_text("Any date")
        assert datetime.fromisoformat(tab.find("[name=before]").get_attribute("value")) == midnight.astimezone(UTC)
        assert tab.find("#last-day").get_attribute("value") == str(midnight.date() - timedelta(days=1))
        assert name not in tab.text
        tab.press("Today")
        tab.wait_for_text(name)
        assert ("command line" in tab.text, "private words" in tab.text) == (True, False)
    assert "private-folder" not in tab.text
    tab.show().find_element("link text", f"files/write {name}").click()
    assert name in tab.wait_for("return document.querySelector('.c-section:target')?.innerText")
