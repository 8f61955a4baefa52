"""Definitions in real browsers: a site's folder, its switch, its repair, and selectors that fail."""

import json
import shutil
from pathlib import Path

import pytest

from bridge.browsers import shipped
from tests.browser.steps import connected_chat, on
from tests.support.rounds import ask, grant, reaches
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
GRANTED = "return (await chrome.permissions.getAll()).origins.sort()"
REGISTERED = "return (await chrome.scripting.getRegisteredContentScripts()).flatMap(({ matches }) => matches)"
EXHAUSTIVE = [pytest.mark.exhaustive]


def listed(server, platform):
    return next(site for site in server.call("GET", "/sites") if site["platform"] == platform)


def echo(server, browser, site, platform, chat=None):
    """Have a bound chat's answer run a block, and return the chat once the site has the result."""
    if not chat:
        conversation = site.add_conversation()
        server.call("POST", "/bindings", {"platform": platform, "conversation_id": conversation, "mode": "auto"})
        chat = browser.open_chat(site, conversation)
    site.script(block("exec::echo result-$((6 * 7))"))
    turns = len(site.turns)
    chat.say("Go")
    assert "result-42" in site.wait_for_turns(turns + 2)[turns + 1].text
    return chat


@on("chromium deepseek")
def test_a_site_is_one_folder_and_no_edit_elsewhere(start_server, browser, site, tmp_path):
    """In a copy of the source, one site's folder is replaced by a folder with a name that nothing else has."""
    source = tmp_path / "source"
    for package in ("bridge", "conductor", "instructions", "templates"):
        shutil.copytree(ROOT / package, source / package)
    shutil.rmtree(source / "bridge/extension/sites/deepseek")
    definition = shipped.definitions()["deepseek"] | {"platform": "newcomer", "label": "New", "budget_characters": 9000}
    files = {
        "site.json": json.dumps(definition),
        "scripts.json": '["own.js"]',
        "own.js": "conductorScript(({ routes }) => { window.ownCodeRan = Array.isArray(routes); });",
    }
    (folder := source / "bridge/extension/sites/newcomer").mkdir()
    for name, content in files.items():
        (folder / name).write_text(content)
    server = start_server(env={"PYTHONPATH": str(source), "PYTHONSAFEPATH": "1"})

    browser.install(server.extension)
    browser.switch_on("newcomer")
    chat = echo(server, browser, site, "newcomer")

    assert chat.run("return window.ownCodeRan")
    assert listed(server, "newcomer")["origin"] == "https://chat.deepseek.com"
    assert "deepseek" not in [one["platform"] for one in server.call("GET", "/sites")]
    assert server.call("GET", "/overview")["budgets"]["newcomer"]["characters"] == 9000
    assert "newcomer" in server.cli("ask", "--help").stdout
    site.script(block("describe::@newcomer"))
    turns = len(site.wait_for_turns(2))
    chat.say("More")
    assert "@newcomer::ask takes `question`" in site.wait_for_turns(turns + 2)[-1].text


@pytest.mark.parametrize(
    ("browser", "site"),
    [("firefox", "deepseek"), pytest.param("chromium", "deepseek", marks=EXHAUSTIVE)],
    indirect=True,
)
def test_a_site_s_host_is_asked_for_only_when_it_is_switched_on_and_given_back_when_off(server, browser, site):
    browser.install(server.extension)
    popup = browser.open_popup()
    popup.wait_for_text("Sites that are off")
    first = ["https://chatgpt.com/*", "https://claude.ai/*", "https://gemini.google.com/*"]
    assert (popup.run(GRANTED), popup.run(REGISTERED), listed(server, "deepseek")["on"]) == (first, [], False)

    browser.switch_on("deepseek")
    assert popup.run(GRANTED) == ["https://chat.deepseek.com/*", *first]
    wait_until(lambda: listed(server, "deepseek")["on"])
    echo(server, browser, site, "deepseek")

    popup.wait_for("const row = document.querySelector('[data-site=deepseek]'); return row && (row.open = true)")
    popup.press("Switch off DeepSeek")
    wait_until(lambda: not listed(server, "deepseek")["on"])
    assert (popup.run(GRANTED), popup.run(REGISTERED)) == (first, [])


@pytest.mark.exhaustive
@on("chromium deepseek", "firefox deepseek")
def test_an_operator_s_change_and_its_reset_reach_an_open_tab(server, browser, site):
    moved = json.loads(json.dumps(shipped.definitions()["deepseek"]).replace("FINISHED", "OVER"))
    browser.install(server.extension)
    browser.switch_on("deepseek")
    chat = echo(server, browser, site, "deepseek")
    chat.run("document.addEventListener('conductor:reading', ({ detail }) => (window.reading = detail))")
    chat.run("document.addEventListener('conductor:observed', ({ detail }) => (window.last = JSON.parse(detail)))")
    chat.wait_until_idle()

    server.call("PUT", "/sites/deepseek", {"definition": moved})
    chat.wait_for("return window.reading?.includes('OVER')")
    chat.say("Unread")
    chat.wait_for("return window.last?.event === 'ended'")

    server.call("POST", "/sites/deepseek/reset")
    chat.wait_for("return window.reading.includes('FINISHED')")
    echo(server, browser, site, "deepseek", chat)


@on("chromium claude")
def test_selectors_that_a_browser_refuses_or_does_not_find_are_shown_as_failing(shared, browser, site):
    chat = connected_chat(shared, browser, site)
    popup = browser.open_popup(chat)
    try:
        shared.call("PUT", "/sites/claude", {"selectors": {"stop": ["button:contains(Stop)"], "send": ["#typo"]}})
        popup.wait_for_text("'button:contains(Stop)' was refused by a browser")
        chat.say("Go")
        popup.wait_for_text("'#typo' matched nothing")
        assert "Claude: failing" in popup.text
    finally:
        shared.call("POST", "/sites/claude/reset")
    popup.wait_for("return !document.body.innerText.includes('failing')")


@pytest.mark.exhaustive
@on("chromium kimi")
def test_an_ask_opens_its_chat_on_the_origin_where_the_site_was_last_shown(server, browser, site):
    browser.install(server.extension)
    browser.switch_on("kimi")
    popup = browser.open_popup(browser.open(f"https://{site.hosts[1]}/"))
    popup.wait_for_text("Connect this chat")
    popup.close()
    site.script("Here.")

    grant(server, round := ask(server, "Where?", platform="kimi"))

    assert reaches(server, round, 60, state="answered")["reply"] == "Here."
    assert [tab.url.split("/")[2] for tab in browser.tabs()] == [site.hosts[1]] * 2
