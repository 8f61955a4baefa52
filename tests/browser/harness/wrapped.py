"""Browsers for Conductor itself to start: scripts that route the real ones to the stand-ins, and hide the window."""

import json
import os
import shlex

from selenium import webdriver

from tests.browser.harness.browsers import CHROMIUM_ARGUMENTS, FIREFOX_PREFERENCES, Browser, require
from tests.support.server import free_port


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def wrap(kind, path, standins, *more, headless=True):
    """Write the script. It notes its process id, which is the browser's, in `path` with the suffix .pid."""
    prepare, command = {"chromium": _chromium, "firefox": _firefox}[kind](standins)
    command = [*(word for word in command if headless or word != "--headless"), *more]
    return script(path, f'{prepare}\necho $$ > "$0.pid"\nexec {shlex.join(command)} "$@"')


def _chromium(standins):
    return "", [
        require("chromium", "chromium-browser"),
        *CHROMIUM_ARGUMENTS,
        f"--proxy-server=http://127.0.0.1:{standins.proxy_port}",
        f"--ignore-certificate-errors-spki-list={standins.key_hash}",
    ]


def _firefox(standins):
    """Firefox takes its proxy and its certificate exceptions only from the profile, which is the second argument."""
    preferences = FIREFOX_PREFERENCES | {
        "network.proxy.http_port": standins.proxy_port,
        "network.proxy.ssl_port": standins.proxy_port,
        "test.currentTimeOffsetSeconds": 10**8,  # past the built-in HSTS list, whose hosts may have no exception
        "security.cert_pinning.enforcement_level": 0,
    }
    lines = "".join(f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    sha256 = "OID.2.16.840.1.101.3.4.2.1"
    exceptions = "".join(f"{host}:443:\t{sha256}\t{standins.fingerprint}\t\n" for host in standins.hosts)
    prepare = f"""case "$1" in
--version) ;;
--profile)
  printf %s {shlex.quote(lines)} >> "$2/user.js" || exit
  printf %s {shlex.quote(exceptions)} > "$2/cert_override.txt" ;;
*) exit 1 ;;
esac"""
    return prepare, [require("firefox-esr", "firefox"), "--headless"]


class Watched:
    """A Chromium that also opens a debugging port, through which a test acts as the person."""

    def __init__(self, path, standins, *more):
        self.port, self._standins = free_port(), standins
        self.path = wrap("chromium", path, standins, f"--remote-debugging-port={self.port}", *more)

    def by_hand(self, profile):
        """The command with which a person would start it."""
        return [self.path, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]

    def drive(self, extension_id):
        options = webdriver.ChromeOptions()
        options.binary_location = require("chromium", "chromium-browser")
        options.debugger_address, options.enable_bidi = f"127.0.0.1:{self.port}", True
        options.add_experimental_option("enableExtensionTargets", True)
        service = webdriver.ChromeService(require("chromedriver"))
        browser = Browser("chromium", self._standins, lambda _: webdriver.Chrome(options, service))
        browser.extension_url = f"chrome-extension://{extension_id}/"
        return browser
