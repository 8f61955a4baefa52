"""Fixtures for tests in real browsers. The packages `standins` and `harness` say how to use what they give.

`browser` runs a test in Firefox and in Chromium; `firefox` and `chromium` are one of them. To choose for each case, use
`@pytest.mark.parametrize("browser", [...], indirect=True)`. These browsers last the session and are emptied after each
test. `start_browser(kind)` gives a further one, for this test alone. `site` runs a test on ChatGPT, Gemini and Claude,
and can be chosen in the same way, from any of the stand-ins.
"""

from pathlib import Path

import pytest

from tests.browser.harness import KINDS, Browser, require
from tests.browser.standins import SITES, Standins
from tests.browser.standins.network import ESBUILD


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.browser)


@pytest.fixture
def shared(shared):
    """A stand-in that takes less than its site's budget lowers that budget."""
    yield shared
    for platform in SITES:
        shared.call("DELETE", f"/sites/{platform}/budget")


@pytest.fixture(scope="session")
def _network(tmp_path_factory):
    require("node")
    require(str(ESBUILD))
    network = Standins(tmp_path_factory.mktemp("standins"))
    yield network
    network.close()


@pytest.fixture
def standins(_network):
    yield _network
    _network.reset()


@pytest.fixture(params=SITES)
def site(request, standins):
    return standins[request.param]


@pytest.fixture(scope="session")
def _kept_browsers(_network):
    kept = {}
    yield kept
    for browser in kept.values():
        browser.quit()


def _lend(kind, kept, standins):
    if kind not in kept or not kept[kind].running:
        kept[kind] = Browser(kind, standins)
    yield kept[kind]
    try:
        if kept[kind].running:
            kept[kind].reset()
    except Exception:
        kept[kind].quit()
        raise


@pytest.fixture(params=KINDS)
def browser(request, _kept_browsers, standins):
    yield from _lend(request.param, _kept_browsers, standins)


@pytest.fixture
def firefox(_kept_browsers, standins):
    yield from _lend("firefox", _kept_browsers, standins)


@pytest.fixture
def chromium(_kept_browsers, standins):
    yield from _lend("chromium", _kept_browsers, standins)


@pytest.fixture
def start_browser(standins):
    started = []

    def start(kind):
        started.append(Browser(kind, standins))
        return started[-1]

    yield start
    for browser in started:
        browser.quit()


@pytest.fixture
def sign_in():
    def sign_in(browser, server, page=""):
        tab = browser.open(server.cli("console").stdout.split()[0])
        tab.wait_for_text("Dashboard")
        tab.load(f"{server.url}/admin/{page}")
        tab.show()
        return tab

    return sign_in
