"""The connector's sign-in page, from a chat's page and back to it, in real browsers."""

from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from tests.support import grants
from tests.support.accessibility import serious_findings
from tests.support.connector import CLAUDE, Connector, SignIn
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

NAME = "<img src=x onerror=alert(1)> " + "W" * 40


@pytest.fixture(scope="module")
def connector(_shared_server, _network):
    with Connector(_shared_server, standins=_network) as connector:
        yield connector


def begin(browser, connector, standins):
    """Come from the stand-in's page, since a browser holds some cookies back when another site began the visit."""
    sign_in = SignIn(connector, connector.register(client_name=NAME).json())
    tab = browser.open(standins["claude"].url())
    tab.run("setTimeout(() => location.assign(args[0]))", f"{connector.url}/authorize?{urlencode(sign_in.parameters)}")
    wait_until(lambda: "/sign-in/" in tab.url, what="the sign-in page")
    tab.wait_for_text("Waiting for you")
    return sign_in, tab, tab.run("return document.getElementById('code').textContent")


def answer_in(tab):
    wait_until(lambda: tab.url.startswith(f"{CLAUDE}?"), what="the return to the chat")
    return dict(parse_qsl(urlsplit(tab.url).query))


@pytest.mark.parametrize("browser", ["chromium", pytest.param("firefox", marks=pytest.mark.exhaustive)], indirect=True)
def test_two_pages_wait_at_once_and_each_returns_by_itself(browser, connector, standins):
    (sign_in, tab, code), (_, other_tab, other_code) = (begin(browser, connector, standins) for _ in range(2))
    assert "<img src=x onerror=alert(1)>" in tab.text
    tab.reload()
    tab.wait_for_text(f"conductor connector confirm {code}")
    connector.server.call("POST", "/connector/requests/deny", {"code": other_code})
    assert answer_in(other_tab)["error"] == "access_denied"
    grant = grants.confirm(connector.server, code)
    sign_in.code = answer_in(tab)["code"]
    assert sign_in.keep(sign_in.exchange()).works
    connector.server.call("POST", f"/connector/grants/{grant['id']}/revoke")


@pytest.mark.exhaustive
def test_the_page_fits_a_phone_and_is_accessible(chromium, connector, standins, tmp_path):
    _, tab, code = begin(chromium, connector, standins)
    for theme, width in (("light", 1280), ("dark", 320)):
        chromium.bidi("browsingContext.setViewport", context=tab.handle, viewport={"width": width, "height": 700})
        scheme = [{"name": "prefers-color-scheme", "value": theme}]
        tab.show().execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": scheme})
        assert serious_findings(tab) == []
        assert tab.run("return document.documentElement.scrollWidth") <= width
        assert tab.run("return getComputedStyle(document.getElementById('code')).textAlign") == "center"
        tab.screenshot(tmp_path / f"{theme}.png")
    connector.server.call("POST", "/connector/requests/deny", {"code": code})
