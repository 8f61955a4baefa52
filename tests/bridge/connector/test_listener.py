"""What answers on the connector's port, and to whom."""

import http.client
import json
import re
import signal
import subprocess
import sys
from contextlib import closing

import psutil
import pytest
from django.urls import URLResolver, get_resolver
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from bridge.connector.gate import CALL_BYTES, SIGN_IN_BYTES
from tests.support.connector import LEGACY, MODERN, Connector, SignIn

INITIALIZE = {"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
TOOLKIT_PATTERNS = """
import django, json
from django.conf import settings
settings.configure(INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes", "oauth2_provider"])
django.setup()
from oauth2_provider.urls import urlpatterns
print(json.dumps([str(one.pattern) for one in urlpatterns]))
"""


@pytest.fixture(scope="module")
def secret(connector):
    return connector.make_secret()[0]


@pytest.mark.parametrize(
    ("method", "params", "version"),
    [
        ("initialize", INITIALIZE, LEGACY),
        ("tools/list", None, LEGACY),
        ("server/discover", None, MODERN),
        ("tools/list", None, MODERN),
    ],
)
def test_nothing_of_mcp_is_served_without_a_credential_even_on_loopback(connector, secret, method, params, version):
    local = {"X-Forwarded-For": "127.0.0.1", "X-Real-IP": "127.0.0.1", "Tailscale-User-Login": "owner"}
    for url in (connector.url, connector.local_url):
        refused = connector.rpc(None, method, params, version=version, url=url, headers=local)
        assert refused.status_code == 401
        assert "resource_metadata=" in refused.headers["WWW-Authenticate"]
        assert "result" in connector.rpc(secret, method, params, version=version, url=url).json()


@pytest.mark.parametrize("method", ["GET", "DELETE", "OPTIONS", "PUT"])
def test_other_methods_need_a_credential_too_and_open_no_stream(connector, secret, method):
    assert connector.request(method, "/mcp").status_code == 401
    assert connector.request(method, "/mcp", headers={"Authorization": f"Bearer {secret}"}).status_code == 405


def test_only_the_whole_secret_as_a_bearer_token_passes_until_it_is_revoked(connector):
    secret, grant = connector.make_secret()
    for header in (secret, f"Basic {secret}", f"Bearer {secret[:-1]}", f"Bearer {secret * 9}", "Bearer", "Bearer é"):
        assert connector.rpc(None, headers={"Authorization": header}).status_code == 401, header
    assert connector.rpc(None, headers={"Authorization": f"bearer  {secret}"}).status_code == 200
    connector.server.call("POST", f"/connector/grants/{grant['id']}/revoke")
    assert connector.rpc(secret).status_code == 401


def test_the_servers_tokens_and_the_connectors_open_only_their_own_door(connector, claude, secret):
    server, sign_in = connector.server, SignIn(connector, claude).connected()
    tokens = json.loads((server.home / "tokens.json").read_text())
    assert {"api", "operator"} <= tokens.keys()
    assert {connector.rpc(token).status_code for token in tokens.values()} == {401}
    for token in (secret, sign_in.token):
        assert (connector.rpc(token).status_code, server.api("GET", "/status", token=token).status_code) == (200, 401)
    assert server.api("GET", "/status", scope="api").status_code == 200


def patterns_of(resolver, prefix=""):
    for entry in resolver.url_patterns:
        pattern = prefix + str(entry.pattern).strip("^$")
        yield from patterns_of(entry, pattern) if isinstance(entry, URLResolver) else [pattern]


def example_of(pattern):
    return "/" + re.sub(r"\(\?P<\w+>[^)]*\)|<[\w:]+>", "1", pattern).translate(str.maketrans("", "", "^$?\\"))


def test_no_route_of_the_server_or_the_toolkit_answers(connector, secret):
    toolkit = subprocess.run([sys.executable, "-c", TOOLKIT_PATTERNS], capture_output=True, check=True).stdout
    paths = set(map(example_of, [*patterns_of(get_resolver()), *json.loads(toolkit)]))
    assert {"/admin/", "/api/v1/status", "/healthz", "/applications/", "/introspect/", "/register/1/"} <= paths
    paths -= {"/.well-known/oauth-authorization-server", "/.well-known/oauth-protected-resource"}
    paths |= {"/static/conductor/console.css", "/mcp/", "/mcp/../admin/", "/mcp%2F..%2Fhealthz", "//healthz", "/sse"}
    server = connector.server
    assert server.session.get(f"{server.url}/static/conductor/console.css").ok
    # This client sends each path as it is written.
    with closing(http.client.HTTPConnection("127.0.0.1", connector.port, timeout=60)) as connection:
        for path in sorted(paths):
            for method, token in (("GET", server.token("operator")), ("POST", secret)):
                connection.request(method, path, headers={"Authorization": f"Bearer {token}"})
                response = connection.getresponse()
                assert (response.status, json.load(response)["error"]) == (404, "not_found"), path


def test_no_websocket_opens(connector, secret, connect_relay):
    connect_relay(connector.server)
    for path, status in (("/ws/browser/", 404), ("/mcp", 405)):
        with pytest.raises(InvalidStatus) as refusal:
            connect(
                f"ws://127.0.0.1:{connector.port}{path}",
                additional_headers={"Authorization": f"Bearer {secret}"},
                proxy=None,
            )
        assert refusal.value.response.status_code == status


def test_it_listens_on_one_loopback_port(connector):
    sockets = psutil.Process(connector.process.pid).net_connections()
    assert [tuple(one.laddr) for one in sockets if one.status == "LISTEN"] == [("127.0.0.1", connector.port)]


def test_another_host_or_a_foreign_page_is_refused_even_with_a_credential(connector, secret):
    public = connector.url.removeprefix("https://")
    for headers, status in [
        ({"Host": f"localhost:{connector.port}"}, 200),
        ({"Origin": connector.url}, 200),
        ({"Origin": "https://claude.ai"}, 200),
        ({"Origin": "https://chatgpt.com"}, 200),
        ({"Origin": "https://claude.ai.other.invalid"}, 403),
        ({"Origin": "http://claude.ai"}, 403),
        ({"Host": f"other.invalid:{connector.port}"}, 421),
        ({"Host": "other.invalid", "X-Forwarded-Host": public}, 421),
        ({"Origin": "https://other.invalid"}, 403),
        ({"Origin": connector.server.url}, 403),
        ({"Origin": "null"}, 403),
    ]:
        assert connector.rpc(secret, headers=headers).status_code == status, headers
        metadata = connector.request("GET", "/.well-known/oauth-authorization-server", headers=headers)
        assert metadata.status_code == status, headers


def test_a_chats_origin_is_no_credential_and_its_pages_pass_no_preflight(connector):
    origin = {"Origin": "https://claude.ai"}
    assert connector.rpc(None, headers=origin).status_code == 401
    preflight = connector.request("OPTIONS", "/mcp", headers=origin | {"Access-Control-Request-Method": "POST"})
    assert (preflight.status_code, preflight.headers.get("Access-Control-Allow-Origin")) == (401, None)


@pytest.mark.parametrize(
    ("path", "declared_bytes", "status"),
    [("/mcp", CALL_BYTES + 1, 413), ("/mcp", CALL_BYTES, 401), ("/register", SIGN_IN_BYTES + 1, 413)],
)
def test_a_large_or_unauthenticated_request_is_answered_before_its_body_is_sent(
    connector, path, declared_bytes, status
):
    with closing(http.client.HTTPConnection("127.0.0.1", connector.port, timeout=60)) as connection:
        connection.request("POST", path, headers={"Content-Length": str(declared_bytes)})
        assert connection.getresponse().status == status


@pytest.mark.parametrize(("path", "limit_bytes"), [("/mcp", CALL_BYTES), ("/register", SIGN_IN_BYTES)])
def test_a_body_of_no_declared_size_is_limited_too(connector, secret, path, limit_bytes):
    headers = {"Authorization": f"Bearer {secret}", "Content-Type": "application/json", "Accept": "application/json"}
    for size, status in ((limit_bytes, 400), (limit_bytes + 1, 413)):
        body = iter([b" " * (size - 1), b"x"])
        assert (
            connector.request("POST", path, url=connector.local_url, data=body, headers=headers).status_code == status
        )


def test_a_long_address_is_refused(connector, claude):
    assert SignIn(connector, claude, state="x" * SIGN_IN_BYTES).begin().status_code in (400, 414)
    assert SignIn(connector, claude, state="x" * 4000).connected().works


@pytest.mark.parametrize("number", [signal.SIGINT, pytest.param(signal.SIGTERM, marks=pytest.mark.exhaustive)])
def test_without_a_public_address_only_secrets_work_and_a_signal_stops_it_cleanly(connector, claude, secret, number):
    token = SignIn(connector, claude).connected().token
    with Connector(connector.server, oauth=False) as plain:
        assert (plain.rpc(secret).status_code, plain.rpc(token).status_code) == (200, 401)
        assert plain.rpc(secret, headers={"Origin": "https://chatgpt.com"}).status_code == 200
        assert plain.rpc(None).headers["WWW-Authenticate"] == 'Bearer realm="Conductor"'
        for path in ("/.well-known/oauth-protected-resource/mcp", "/register", "/authorize", "/token", "/admin/"):
            assert plain.request("GET", path).status_code == 404
        assert plain.rpc(secret, url=plain.tunnel.url).status_code == 421
        assert plain.stop(number) == 0
        assert len(plain.output.splitlines()) == 2, "only the greeting"


@pytest.mark.exhaustive
def test_a_token_for_another_address_is_refused_though_the_database_is_the_same(connector, claude):
    sign_in = SignIn(connector, claude).connected()
    with Connector(connector.server) as moved:
        assert moved.rpc(sign_in.token).status_code == 401
        fields = {"grant_type": "refresh_token", "refresh_token": sign_in.refresh_token, **claude}
        assert moved.request("POST", "/token", data=fields).json()["error"] == "invalid_grant"
        assert SignIn(moved, claude).connected().works
        # Only the first listener was started with this address.
        local = connector.register(redirect_uris=["http://127.0.0.1:9/a/callback"]).json()
        assert SignIn(moved, local).begin().status_code == 400
        assert SignIn(connector, local).connected().works
    assert sign_in.works


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "is in use. Stop what listens there, or pick another with --port."),
        (["--public-url", "http://laptop.invalid"], "Give the tunnel's https address with no path"),
        (["--allow-redirect", "https://chat.invalid/back"], "needs --public-url"),
    ],
)
def test_what_keeps_it_from_starting_is_one_plain_line(connector, options, message):
    outcome = connector.server.cli("connector", "--port", connector.port, *options)
    assert (outcome.returncode, len(outcome.stderr.splitlines())) == (1, 1)
    assert message in outcome.stderr


@pytest.mark.exhaustive
def test_a_damaged_database_is_named_and_left_alone(connector, tmp_path):
    (database := tmp_path / "connector.sqlite3").write_text("not a database\n" * 100)
    options = ["--port", 0, "--public-url", connector.url]
    outcome = connector.server.cli("connector", *options, env={"CONDUCTOR_HOME": str(tmp_path)})
    assert (outcome.returncode, len(outcome.stderr.splitlines())) == (1, 1)
    assert f"{database} cannot be used" in outcome.stderr
    assert database.read_text() == "not a database\n" * 100
