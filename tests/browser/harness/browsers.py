"""Starting a browser, and what concerns the whole of it."""

import contextlib
import itertools
import json
import os
import shutil

from selenium import webdriver
from websockets.sync.client import connect

from tests.browser.harness.tabs import BidiError, Chat, Tab
from tests.support.needs import missing

KINDS = ("firefox", "chromium")
FIREFOX_PREFERENCES = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.forceResolve": "127.0.0.1",
    "network.dns.native_https_query": False,
    "network.trr.mode": 5,
    "network.http.http3.enable": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    # WebDriver cannot reach the browser's own question, so a request for a host is granted without it.
    "extensions.webextOptionalPermissionPrompts": False,
    # A page kept for the Back button would still count as open on its site.
    "browser.sessionhistory.max_total_viewers": 0,
}
CHROMIUM_ARGUMENTS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-sync",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-back-forward-cache",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.*.*.*",
]


def require(*names):
    """Return the first of these programs that is installed. Without one, CI fails and any other run skips."""
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    return missing(f"{names[0]} is not installed")


def _firefox(standins):
    options = webdriver.FirefoxOptions()
    options.binary_location = require("firefox-esr", "firefox")
    options.add_argument("-headless")
    options.accept_insecure_certs = options.enable_bidi = True
    ports = {f"network.proxy.{scheme}_port": standins.proxy_port for scheme in ("http", "ssl")}
    for name, value in (FIREFOX_PREFERENCES | ports).items():
        options.set_preference(name, value)
    # Without this, WebDriver may not open an extension's pages.
    service = webdriver.FirefoxService(require("geckodriver"), service_args=["--allow-system-access"])
    return webdriver.Firefox(options, service)


def _chromium(standins):
    options = webdriver.ChromeOptions()
    options.binary_location = require("chromium", "chromium-browser")
    options.enable_bidi = options.enable_webextensions = True
    for argument in [
        *CHROMIUM_ARGUMENTS,
        f"--proxy-server=http://127.0.0.1:{standins.proxy_port}",
        f"--ignore-certificate-errors-spki-list={standins.key_hash}",
        *(["--no-sandbox"] if os.name == "posix" and os.geteuid() == 0 else []),
    ]:
        options.add_argument(argument)
    # The driver would otherwise spare hidden tabs the throttling that they get in real use.
    throttling = ["disable-background-timer-throttling", "disable-backgrounding-occluded-windows"]
    options.add_experimental_option("excludeSwitches", throttling)
    options.add_experimental_option("enableExtensionTargets", True)
    return webdriver.Chrome(options, webdriver.ChromeService(require("chromedriver")))


class Browser:
    """`driver` is Selenium's. `bidi` sends a WebDriver BiDi command, which can address a tab without showing it."""

    def __init__(self, kind, standins, start=None):
        os.environ.update(SE_OFFLINE="true", SE_AVOID_STATS="true")
        self.kind = kind
        self.driver = (start or {"firefox": _firefox, "chromium": _chromium}[kind])(standins)
        self.extension_url = self._extension = None
        self.running = True
        self._home = self.driver.current_window_handle
        self._ids = itertools.count(1)
        self._closing = contextlib.ExitStack()
        self._closing.callback(self.driver.quit)
        url = self.driver.capabilities["webSocketUrl"]
        self._socket = self._closing.enter_context(connect(url, proxy=None, max_size=None, ping_interval=None))

    def bidi(self, method, /, *, patience_seconds=60, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(patience_seconds))).get("id") != number:
            pass
        if answer["type"] == "error":
            raise BidiError(f"{method}: {answer['error']}: {answer['message']}")
        return answer["result"]

    def install(self, folder):
        data = {"type": "path", "path": str(folder)}
        self._extension = self.bidi("webExtension.install", extensionData=data)["extension"]
        if self.kind == "chromium":
            self.extension_url = f"chrome-extension://{self._extension}/"
            return
        self.driver.switch_to.window(self._home)
        with self.driver.context(self.driver.CONTEXT_CHROME):
            script = "return WebExtensionPolicy.getByID(arguments[0]).getURL('')"
            self.extension_url = self.driver.execute_script(script, self._extension)

    def agree_to(self, *patterns):
        """Answer yes in advance to the browser's question about these hosts. The extension still has to ask."""
        if self.kind == "chromium":
            settings = self.open("chrome://extensions/")
            for pattern in patterns:
                settings.run("await chrome.developerPrivate.addHostPermission(...args)", self._extension, pattern)
            settings.close()

    def switch_on(self, platform):
        """Switch a site on in the popup, and return once its scripts are registered. It needs a server."""
        popup = self.open_popup()
        known = """const { knownSites, matchPatterns } = await import("/common/sites.js");
            const site = knownSites[args[0]];
            return site && [site.label, matchPatterns(site)]"""
        label, patterns = popup.wait_for(known, platform)
        self.agree_to(*patterns)
        if not popup.run("return await chrome.permissions.contains({ origins: args })", *patterns):
            popup.wait_for("const list = document.querySelector('#other-sites'); return list && (list.open = true)")
            popup.press(f"Switch on {label}")
        registered = "return (await chrome.scripting.getRegisteredContentScripts()).some(({ id }) => id === args[0])"
        popup.wait_for(registered, f"{platform}/main")
        popup.wait_for_text("Server connected")
        popup.close()

    def uninstall(self):
        self.bidi("webExtension.uninstall", extension=self._extension)
        self.extension_url = self._extension = None

    def open(self, url):
        """Open a page in a window of its own, so that it hides no other."""
        tab = Tab(self, self.bidi("browsingContext.create", type="window")["context"])
        tab.load(url)
        return tab

    def open_chat(self, site, conversation_id=None, query=""):
        chat = Chat(self, self.open(site.url(conversation_id) + query).handle, site)
        chat.wait_until_ready()
        return chat

    def open_popup(self, chat=None):
        """Open the extension's popup as a page, for that chat's tab or for the one used last."""
        url = self.extension_url + "popup/popup.html"
        popup = self.open(url)
        if chat:
            # The title tells apart two tabs with one address. Invisible characters leave the chat's name as it is.
            tag = f"{next(self._ids):024b}".translate(str.maketrans("01", "\u2061\u2062"))
            chat.run("document.title += args[0]", tag)
            script = "return (await chrome.tabs.query({})).find((tab) => tab.title?.endsWith(args[0]))?.id"
            popup.load(f"{url}?tab={popup.wait_for(script, tag)}")
        return popup

    def tabs(self):
        contexts = self.bidi("browsingContext.getTree", maxDepth=0)["contexts"]
        return [Tab(self, context["context"]) for context in contexts if context["context"] != self._home]

    def chats(self, site):
        return [Chat(self, tab.handle, site) for tab in self.tabs() if tab.url.startswith(f"https://{site.hosts[0]}/")]

    def reset(self):
        """Leave nothing of a test behind."""
        for tab in self.tabs():
            tab.close()
        if self._extension:
            self.uninstall()
        self.bidi("storage.deleteCookies")

    def quit(self):
        self.running = False
        self._closing.close()
