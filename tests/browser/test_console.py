"""The console in real browsers, against a real server."""

import re

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.support.console import Console
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

APPROVE = "button[value=once]:enabled"
ASKED = "return [...document.querySelectorAll('.c-consent:not(.c-gone)')].map((card) => card.id).join() === args[0]"


def write(name):
    return block(f"files/write::{name}\nnew line")


@pytest.fixture(scope="module")
def open_inbox(_shared_server):
    session = Console(_shared_server).cookies["conductor_session"]

    def open_inbox(browser):
        tab = browser.open(f"{_shared_server.url}/static/conductor/icon.svg")
        tab.run("document.cookie = `conductor_session=${args[0]}; path=/`", session)
        tab.load(f"{_shared_server.url}/admin/approvals/")
        tab.show()
        return tab

    return open_inbox


def follow(tab, selector, text):
    """Click, and wait for the page that this leads to."""
    tab.click(selector)
    tab.wait_for_text(text, timeout=30)


def ask(tab, server, relay, name):
    """Make a new chat ask, and return its consent's id once the page shows it."""
    relay.chat().bind().say(write(name))
    tab.wait_for_text(name)
    return server.pending_consents()[-1]["id"]


def test_a_newcomer_signs_in_approves_a_write_watches_it_run_undoes_it_and_adds_a_rule(browser, server, connect_relay):
    note = server.workspace / "note.txt"
    note.write_text("old line\n")
    tab = browser.open(wait_until(lambda: re.search(r"http\S+/signin/\S+", server.output))[0])
    tab.show()
    tab.wait_for_text("0 of 3 done")
    chat = connect_relay(server).chat()
    tab.wait_for_text("1 of 3 done")
    chat.bind().say(write("note.txt"))
    tab.wait_for_text("2 of 3 done")
    assert (tab.find(".c-removed").text, tab.find(".c-added").text) == ("-old line", "+new line")
    assert tab.run("return document.title").startswith("(1) ")

    # Paused, so that the step runs only when the timeline is open.
    server.call("POST", "/pause")
    tab.wait_for_text("Everything is paused")
    follow(tab, APPROVE, "Approved.")
    follow(tab, "#work .c-link", "Approved by operator")
    tab.click(".c-folds summary")
    tab.run("window.sameDocument = true")
    assert note.read_text() == "old line\n"
    server.call("POST", "/resume")
    tab.wait_for_text("succeeded")
    assert tab.run("return window.sameDocument")
    assert "is the SHA-256 of" in tab.text
    assert note.read_text() == "new line\n"

    chat.reply()
    tab.wait_for("return document.querySelector('[id^=delivery-] .c-pill')?.textContent === 'sent'")
    tab.wait_for("return document.querySelector('[id^=diff-] .c-added')?.textContent === '+new line\\n'")
    follow(tab, "[href*='/undo/']", "This is the plan")
    assert note.read_text() == "new line\n"
    follow(tab, ".c-actions button", "1 file restored")
    assert note.read_text() == "old line\n"

    tab.load(f"{server.url}/admin/instructions/policyrule/add/")
    tab.click("input[name=effect][value=deny]")
    tab.find("#id_tool").send_keys("files/write")
    tab.find("#id_pattern").send_keys("*.txt")
    follow(tab, "[name=_save]", "was added successfully")
    assert "Policy denied it" in chat.exchange(write("other.txt"))


def test_a_half_typed_reason_outlives_every_update(browser, shared, relay, open_inbox):
    tab = open_inbox(browser)
    first = ask(tab, shared, relay, "first.txt")
    second = ask(tab, shared, relay, "second.txt")
    tab.find(f"#consent-{second} [name=reason]").send_keys("Not in")
    shared.call("POST", f"/consents/{first}/deny")
    third = ask(tab, shared, relay, "third.txt")
    tab.wait_for(ASKED, f"consent-{second},consent-{third}")
    ActionChains(tab.show()).send_keys(" the root.", Keys.ENTER).perform()
    replies = [relay.expect("browser.deliver")["text"] for _ in range(2)]
    assert "The person denied it: Not in the root." in replies[1]


def test_no_other_consent_takes_the_place_of_the_one_under_the_pointer(browser, shared, relay, open_inbox):
    tab = open_inbox(browser)
    first = ask(tab, shared, relay, "first.txt")
    second = ask(tab, shared, relay, "second.txt")
    ActionChains(tab.show()).move_to_element(tab.find(f"#consent-{first} {APPROVE}")).perform()
    shared.call("POST", f"/consents/{first}/deny")
    tab.wait_for(ASKED, f"consent-{second}")
    assert tab.run("return document.querySelector('.c-consent:hover').id") == f"consent-{first}"
    assert tab.run("return document.querySelector('.c-gone button:enabled')") is None

    # With the pointer elsewhere, as on a touch screen, the next one moves up and for a moment cannot be pressed.
    ActionChains(tab.show()).move_to_element(tab.find("h1")).perform()
    tab.find(f"#consent-{second} {APPROVE}")
    tab.run(
        """const note = () => (window.heldBack = document.querySelector("button[value=once]").disabled);
        new MutationObserver(note).observe(document.getElementById("consents"), { childList: true })"""
    )
    relay.chat().bind()
    tab.wait_for("return !document.querySelector('.c-gone')")
    assert tab.run("return window.heldBack") is True
    tab.click(APPROVE)
    wait_until((shared.workspace / "second.txt").exists)


def test_pages_fit_the_window_and_show_times_in_the_viewer_s_zone(chromium, shared, asking, open_inbox):
    asking.say(block(f"exec::touch {'long' * 100}"))
    tab = open_inbox(chromium)
    chromium.bidi("browsingContext.setViewport", context=tab.handle, viewport={"width": 360, "height": 740})
    chromium.bidi("emulation.setTimezoneOverride", contexts=[tab.handle], timezone="Asia/Kathmandu")
    timeline = f"instructions/conversation/{asking.binding['conversation']}/"
    for page in ("", "approvals/", timeline, "playground/", "auth/user/1/change/", "conductor/journalentry/"):
        tab.load(f"{shared.url}/admin/{page}")
        assert tab.wait_for("return document.documentElement.scrollWidth") <= 360, page
    stored, shown = tab.run("const time = document.querySelector('time'); return [time.dateTime, time.textContent]")
    assert f":{(int(stored[14:16]) + 45) % 60:02}:{stored[17:19]}" in shown

    chromium.bidi("browsingContext.setViewport", context=tab.handle, viewport={"width": 1280, "height": 800})
    tab.load(f"{shared.url}/admin/auth/user/1/change/")
    assert tab.wait_for("return document.querySelector('.selector') && document.documentElement.scrollWidth") <= 1280


def test_the_rules_page_tries_a_path_and_flags_a_rule_that_matches_nothing(shared, browser, open_inbox):
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "files/read", "pattern": "vault/**"})
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "*", "target": "mcp.calendar"})
    tab = open_inbox(browser)
    tab.load(f"{shared.url}/admin/instructions/policyrule/")
    tab.wait_for_text("No target matches mcp.calendar")
    tab.find("#trial [name=text]").send_keys("vault/plan.txt")
    follow(tab, "#trial [value=path]", 'Refused by the rule "deny files/read `vault/**`"')
    assert tab.find("#trial [name=text]").get_attribute("value") == "vault/plan.txt"
