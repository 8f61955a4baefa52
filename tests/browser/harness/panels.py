"""The extension's panel, inside the browser's own side panel or sidebar, which WebDriver does not list as a tab."""

import json

from tests.browser.harness.tabs import BidiError, Tab

PAGE = "popup/panel.html"
IN_SIDEBAR = """const [call, done] = arguments;
    const sidebar = SidebarController.browser.contentDocument.getElementById("webext-panels-browser");
    const page = sidebar?.browsingContext?.currentWindowGlobal;
    if (!page) return done({ error: "the sidebar is closed" });
    page.getActor("MarionetteCommands")
        .executeScript(`return ${call}`, [], { timeout: 20000 })
        .then((value) => done({ value }), (error) => done({ error: String(error) }));"""


class Panel(Tab):
    """`handle` is the tab beside it. Scripts run in the panel, and its buttons are pressed by script."""

    _session = None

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
        if self._session is None:
            targets = self._devtools("Target.getTargets")["targetInfos"]
            if not (target := next((each for each in targets if each["url"].endswith(PAGE)), None)):
                raise BidiError("the side panel is closed")
            self._session = self._devtools("Target.attachToTarget", targetId=target["targetId"], flatten=True)[
                "sessionId"
            ]
        outcome = self._devtools("Runtime.evaluate", expression=call, awaitPromise=True)
        assert "exceptionDetails" not in outcome, outcome
        return outcome["result"]["value"]

    def _devtools(self, name, **params):
        session = {"session": self._session} if self._session else {}
        return self.browser.bidi("goog:cdp.sendCommand", method=name, params=params, **session)["result"]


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
