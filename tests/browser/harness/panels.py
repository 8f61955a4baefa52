"""The extension's panel, inside the browser's own side panel or sidebar, which WebDriver does not list as a tab."""

import json

import requests
from websockets.sync.client import connect

from tests.browser.harness.tabs import BidiError, Tab

PAGE = "popup/panel.html"
IN_SIDEBAR = """const [call, done] = arguments;
    const sidebar = SidebarController.browser.contentDocument.getElementById("webext-panels-browser");
    const page = sidebar?.browsingContext?.currentWindowGlobal;
    if (!page) return done({ error: "the sidebar is closed" });
    page.getActor("MarionetteCommands")
        .executeScript(`return window.eval(${JSON.stringify(call)})`, [], { timeout: 20000 })
        .then((value) => done({ value }), (error) => done({ error: String(error) }));"""


class Panel(Tab):
    """`handle` is a tab of its window. Scripts run in the panel, and its buttons are pressed by script."""

    def run(self, script, *args):
        call = f"(async (...args) => {{ {script} }})(...{json.dumps(args)}).then((v) => JSON.stringify(v ?? null))"
        return json.loads(self._in_side_panel(call) if self.browser.kind == "chromium" else self._in_sidebar(call))

    def press(self, label):
        find = "[...document.querySelectorAll('button:enabled')].find((each) => each.textContent === args[0])"
        self.wait_for(f"const button = {find}; button?.click(); return Boolean(button)", label)

    def _in_sidebar(self, call):
        driver = self.browser.driver
        driver.switch_to.window(self.handle)
        with driver.context(driver.CONTEXT_CHROME):
            outcome = driver.execute_async_script(IN_SIDEBAR, call)
        if "error" in outcome:
            raise BidiError(outcome["error"])
        return outcome["value"]

    def _in_side_panel(self, call):
        address = self.browser.driver.capabilities["goog:chromeOptions"]["debuggerAddress"]
        with requests.Session() as session:
            session.trust_env = False
            targets = session.get(f"http://{address}/json", timeout=20).json()
        target = next((each for each in targets if each["url"].endswith(PAGE)), None)
        if target is None:
            raise BidiError("the side panel is closed")
        with connect(target["webSocketDebuggerUrl"], proxy=None, max_size=None) as socket:
            params = {"expression": call, "awaitPromise": True}
            socket.send(json.dumps({"id": 1, "method": "Runtime.evaluate", "params": params}))
            outcome = json.loads(socket.recv(60))
        if "error" in outcome or "exceptionDetails" in outcome["result"]:
            raise BidiError(str(outcome))
        return outcome["result"]["result"]["value"]


def new_tab_beside(tab, url):
    """Open a tab in the same window, in front."""
    other = Tab(
        tab.browser, tab.browser.bidi("browsingContext.create", type="tab", referenceContext=tab.handle)["context"]
    )
    other.load(url)
    return other


def open_panel(chat):
    """Press the popup's "Side panel" in the chat's window, and go back to the chat."""
    chat.show()
    popup = new_tab_beside(chat, chat.browser.extension_url + "popup/popup.html")
    popup.press("Side panel")
    panel = Panel(chat.browser, chat.handle)
    panel.wait_for_text("Server connected")
    popup.close()
    chat.show()
    return panel
