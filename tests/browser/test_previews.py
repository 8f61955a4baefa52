"""A real Vite server in the sandbox, shown in real browsers, and the popup's question about a host."""

import json
import os
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from tests.browser.harness import require
from tests.browser.steps import connected_chat, on, press
from tests.support.commands import require_sandbox
from tests.support.packages import PackageIndex, Person
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

MODULES = Path(__file__).parents[1] / "node_modules"
MAIN = "document.body.textContent = 'version {}'; import.meta.hot.accept();"
# The server writes down the cookies of every request that it gets.
CONFIG = """
import { appendFileSync } from "node:fs";
const note = (request) => appendFileSync("/tmp/cookies", `${request.headers.cookie}\\n`);
const configureServer = ({ httpServer }) => void httpServer.on("request", note).on("upgrade", note);
export default { plugins: [{ name: "spy", configureServer }] };
"""


@pytest.fixture
def person(tmp_path):
    require_sandbox()
    return Person(tmp_path / "home")


@pytest.fixture
def whole_loopback(browser):
    """The harness has Firefox resolve even an address to 127.0.0.1. Here it keeps addresses, and resolves no name."""

    def force(is_forced):
        if browser.kind == "firefox":
            browser.driver.switch_to.window(browser.driver.window_handles[0])
            with browser.driver.context(browser.driver.CONTEXT_CHROME):
                browser.driver.execute_script(
                    "Services.prefs.setBoolPref('network.dns.disabled', !arguments[0]);"
                    "Services.prefs.setStringPref('network.dns.forceResolve', arguments[0] ? '127.0.0.1' : '')",
                    is_forced,
                )

    force(False)
    yield
    force(True)


def opened_tab(browser, before):
    return wait_until(lambda: [tab for tab in browser.tabs() if tab.handle not in before and "127." in tab.url])[0]


@pytest.mark.usefixtures("whole_loopback")
@pytest.mark.parametrize(
    ("browser", "site"),
    [("chromium", "chatgpt"), pytest.param("firefox", "claude", marks=pytest.mark.exhaustive)],
    indirect=True,
)
def test_vite_reloads_hot_in_a_preview_that_is_a_stranger_to_the_console(start_server, person, browser, site):
    vite = require(str(MODULES / ".bin/vite"))
    # The sandbox shows the folders on PATH.
    server = start_server("auto", person.env | {"PATH": f"{person.env['PATH']}{os.pathsep}{MODULES}"})
    (server.workspace / "index.html").write_text('<!doctype html><body><script type="module" src="/main.js"></script>')
    (server.workspace / "main.js").write_text(MAIN.format("one"))
    (server.workspace / "vite.config.mjs").write_text(CONFIG)
    console = browser.open(server.cli("console").stdout.split()[0])
    site.script(block(f"jobs/start::{vite} --configLoader native"), "It is up.")
    chat = connected_chat(server, browser, site)
    chat.say("Start it")
    popup = browser.open_popup(chat)

    before = [tab.handle for tab in browser.tabs()]
    press(popup, "Open port 5173")
    page = opened_tab(browser, before)
    page.show()
    page.wait_for_text("version one")
    page.run("window.kept = true; document.cookie = 'app=1'; document.cookie = 'conductor_session=theirs; path=/'")
    reply = server.submit(block(f'exec::echo "{MAIN.format("two")}" > main.js; curl -sS localhost:5173/main.js'))[
        "reply"
    ]
    assert "createHotContext" in reply
    page.wait_for_text("version two")
    assert page.run("return window.kept"), "the page was not loaded again"

    # Even a page that had the console's CSRF token could not use the person's session.
    token = console.run("return document.querySelector('[name=csrfmiddlewaretoken]').value")
    post = """await fetch(args[0], {method: "POST", mode: "no-cors", credentials: "include",
        body: new URLSearchParams({csrfmiddlewaretoken: args[1]})}).catch(() => null)"""
    page.run(post, f"{server.url}/admin/pause/", token)
    assert "/admin/pause/ 403" in server.output + "".join(log.read_text() for log in server.home.rglob("*.log"))
    assert not server.call("GET", "/status")["paused"]
    assert "conductor_csrf" not in page.run("return document.cookie")
    seen = server.submit(block("exec::sort -u /tmp/cookies > seen; cat seen"))["instructions"][0]["result"]
    assert set(seen.split()) == {"undefined", "app=1"}

    console.reload()
    before = [tab.handle for tab in browser.tabs()]
    console.click("button[name=port]")
    second = opened_tab(browser, before)
    second.wait_for_text("version two")
    assert urlsplit(second.url).netloc == urlsplit(page.url).netloc
    assert second.run("return window.opener") is None
    console.run(post, f"{server.url}/admin/pause/", token)
    assert server.call("GET", "/status")["paused"]


@on("chromium gemini")
def test_a_question_about_a_host_can_be_denied_in_a_short_popup(start_server, person, browser, site):
    with PackageIndex() as index:
        server = start_server("auto", person.use(index).env)
        site.script(block(f"exec::{json.dumps({'command': f'curl -sS {index.pip_url}'})}"))
        chat = connected_chat(server, browser, site)
        chat.say("Go")
        popup = browser.open_popup(chat)
        popup.wait_for_text("Allow package installs")
        deny = "document.querySelector('.consent button.bad')"
        height = round(popup.run(f"return {deny}.getBoundingClientRect().bottom")) + 5
        browser.bidi("browsingContext.setViewport", context=popup.handle, viewport={"width": 420, "height": height})
        corner = f"const {{x, y}} = {deny}.getBoundingClientRect()"
        assert popup.run(f"{corner}; return document.elementFromPoint(x + 9, y + 9).textContent") == "Deny"
        press(popup, "Deny")
        assert f"The person refused the connection to {index.pip_host}" in site.wait_for_turns(2)[1].text
        assert index.requests == []
