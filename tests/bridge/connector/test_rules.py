"""The listener's addresses and allowances, as plain values."""

import pytest
from django.core.management import CommandError

from bridge.connector.addresses import PublicAddress, Redirects
from bridge.connector.allowances import Allowance

pytestmark = pytest.mark.pure


@pytest.mark.parametrize(
    ("url", "resource"),
    [
        ("https://laptop.example.ts.net", "https://laptop.example.ts.net/mcp"),
        (" HTTPS://Laptop.Example.ts.net:443/mcp/ ", "https://laptop.example.ts.net/mcp"),
        ("https://laptop.example:8443/", "https://laptop.example:8443/mcp"),
    ],
)
def test_the_public_address_has_one_spelling(url, resource):
    assert PublicAddress.parse(url).resource == resource


@pytest.mark.parametrize(
    "url",
    [
        "a.example",
        "http://a.example",
        "https://a.example/x",
        "https://u@a.example",
        "https://a.example:65536",
        "https://",
    ],
)
def test_a_public_address_is_https_with_no_path(url):
    with pytest.raises(CommandError, match="https address with no path"):
        PublicAddress.parse(url)


@pytest.mark.parametrize(
    ("uri", "allowed"),
    [
        ("https://claude.ai/api/mcp/auth_callback", True),
        ("https://claude.com/api/mcp/auth_callback", True),
        ("https://www.perplexity.ai/rest/connections/oauth_callback", True),
        ("https://callback.mistral.ai/v1/integrations_auth/oauth2_callback", True),
        ("https://chatgpt.com/connector/oauth/Ab3_x-9", True),
        ("http://claude.ai/api/mcp/auth_callback", False),
        ("https://claude.ai:8443/api/mcp/auth_callback", False),
        ("https://claudexai/api/mcp/auth_callback", False),
        ("https://claude.ai.other.invalid/api/mcp/auth_callback", False),
        ("https://claude.ai@other.invalid/api/mcp/auth_callback", False),
        ("https://claude.ai/api/mcp/auth_callback/", False),
        ("https://claude.ai/api/mcp/auth_callback?next=x", False),
        ("https://claude.ai/api/mcp/auth_callback#", False),
        ("https://claude.ai/api/mcp/auth_callback\n", False),
        ("https://chatgpt.com/connector/oauth/", False),
        ("https://chatgpt.com/connector/oauth/..", False),
        ("https://chatgpt.com/connector/oauth/%2e%2e", False),
        ("https://chatgpt.com/connector/oauth/a/../../share", False),
        ("https://chatgpt.com/connector/oauth/a\\..", False),
        pytest.param("https://chatgpt.com/connector/oauth/" + "a" * 500, False, id="long"),
        ("http://localhost:6274/oauth/callback", False),
        ("http://127.0.0.1/callback", False),
    ],
)
def test_only_the_chats_own_redirect_addresses_are_known(uri, allowed):
    assert Redirects().allows(uri) == allowed


@pytest.mark.parametrize(
    ("uri", "allowed"),
    [
        ("http://localhost:6274/oauth/callback", True),
        ("http://localhost:65535/oauth/callback", True),
        ("https://chat.example/a/42/back", True),
        ("https://claude.ai/api/mcp/auth_callback", True),
        ("http://localhost:65536/oauth/callback", False),
        ("http://localhost:6274/other", False),
        ("http://localhost.other.invalid/oauth/callback", False),
        ("https://chat.example:8443/a/42/back", False),
        ("https://chat.example/a/4/2/back", False),
    ],
)
def test_an_added_address_matches_exactly_but_for_a_star_and_a_loopback_port(uri, allowed):
    assert Redirects(["http://localhost:6274/oauth/callback", "https://chat.example/a/*/back"]).allows(uri) == allowed


@pytest.mark.parametrize("uri", ["*", "http://chat.example/back", "https://*.example/back", "https://a.example/?b", ""])
def test_an_address_that_is_too_wide_or_not_private_cannot_be_added(uri):
    with pytest.raises(CommandError, match="--allow-redirect is"):
        Redirects([uri])


def test_an_allowance_returns_a_minute_after_each_use_and_warns_once_a_minute(caplog):
    times = [0, 30, 31, 59, 60, 61, 90, 91]
    allowance = Allowance("tries", 2, iter(times).__next__)
    assert [time for time in times if allowance.take()] == [0, 30, 60, 90]
    assert caplog.messages == ["Over 2 tries in a minute. Connected chats carry on."] * 2
