"""The sign-in and its tokens, through TLS. Each refusal stands beside the request that is accepted."""

import re
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.connector import CLAUDE, SignIn, code_on, query_of

GEMINI = "https://oauth-redirect.googleusercontent.com/r/user_bound_custom-mcp-1234-laptop_ts_net"
JWT_BEARER = "urn:ietf:params:oauth:grant-type:jwt-bearer"


def error_of(response):
    return response.status_code, response.json().get("error")


@pytest.fixture
def sign_in(connector, claude):
    return SignIn(connector, claude)


@pytest.fixture(scope="module")
def other_client(connector):
    return connector.register(client_name="Another").json()


def test_the_challenge_leads_to_both_metadata_documents_whatever_a_proxy_claims(connector):
    claims = {"X-Forwarded-Host": "other.invalid", "X-Forwarded-Proto": "http", "Forwarded": "host=other.invalid"}
    challenge = connector.rpc(None, headers=claims).headers["WWW-Authenticate"]
    assert challenge == f'Bearer resource_metadata="{connector.url}/.well-known/oauth-protected-resource/mcp"'
    for url in (connector.url, connector.local_url):
        for path in ("/.well-known/oauth-protected-resource/mcp", "/.well-known/oauth-protected-resource"):
            assert connector.request("GET", path, url=url, headers=claims).json() == {
                "resource": connector.resource,
                "authorization_servers": [connector.url],
                "scopes_supported": ["tools"],
                "bearer_methods_supported": ["header"],
                "resource_name": "Conductor",
            }
        methods = ["none", "client_secret_basic", "client_secret_post"]
        assert connector.request("GET", "/.well-known/oauth-authorization-server", url=url, headers=claims).json() == {
            "issuer": connector.url,
            "authorization_endpoint": f"{connector.url}/authorize",
            "token_endpoint": f"{connector.url}/token",
            "registration_endpoint": f"{connector.url}/register",
            "revocation_endpoint": f"{connector.url}/revoke",
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "scopes_supported": ["offline_access", "tools"],
            "token_endpoint_auth_methods_supported": methods,
            "revocation_endpoint_auth_methods_supported": methods,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": False,
        }


@pytest.mark.parametrize(
    ("metadata", "request_changes", "refresh_changes"),
    [
        pytest.param(
            {"grant_types": ["authorization_code", "refresh_token", JWT_BEARER], "scope": "claudeai"},
            {"scope": "claudeai"},
            {"scope": "claudeai"},
            id="Claude, with a third grant type and a scope of its own",
        ),
        pytest.param(
            {
                "redirect_uris": ["https://chatgpt.com/connector_platform_oauth_redirect"],
                "token_endpoint_auth_method": "private_key_jwt",
            },
            {"ui_locales": "en-US"},
            {},
            id="ChatGPT, offering a signed assertion",
        ),
        pytest.param(
            {"redirect_uris": ["https://chatgpt.com/connector/oauth/Ab3_x-9"], "token_endpoint_auth_method": None},
            {},
            {},
            id="ChatGPT, with its own address and a secret in a header",
        ),
        pytest.param(
            {"redirect_uris": [GEMINI], "token_endpoint_auth_method": "client_secret_post"},
            {},
            {"resource": None},
            id="Gemini, which refreshes without a resource",
        ),
        pytest.param(
            {"redirect_uris": ["https://grok.com/connectors-oauth-exchange-code/"]},
            {"resource": None, "scope": None, "state": None},
            {},
            id="Grok's address, with no optional parameter",
        ),
    ],
)
def test_each_chat_registers_signs_in_and_refreshes(connector, metadata, request_changes, refresh_changes):
    registered = connector.register(**metadata)
    assert registered.status_code == 201
    assert "registration_access_token" not in registered.json()
    sign_in = SignIn(connector, registered.json(), **request_changes)
    sign_in.begin()
    sign_in.confirm()
    back = sign_in.page()
    assert back.headers["Location"].startswith(f"{sign_in.parameters['redirect_uri']}?")
    assert (query_of(back)["iss"], query_of(back).get("state")) == (connector.url, sign_in.parameters["state"])
    sign_in.code = query_of(back)["code"]
    issued = sign_in.exchange()
    assert (issued.json()["expires_in"], issued.headers["Cache-Control"]) == (3600, "no-store")
    assert sign_in.keep(issued).works
    for _ in range(2):
        earlier = sign_in.token
        assert sign_in.keep(sign_in.refresh(**refresh_changes)).works
    assert connector.rpc(earlier).status_code == 401


@pytest.mark.parametrize(
    ("metadata", "error"),
    [
        ({"redirect_uris": ["https://other.invalid/api/mcp/auth_callback"]}, "invalid_redirect_uri"),
        ({"redirect_uris": ["http://localhost:6274/oauth/callback"]}, "invalid_redirect_uri"),
        ({"redirect_uris": [f"{CLAUDE} https://other.invalid/"]}, "invalid_redirect_uri"),
        ({"redirect_uris": []}, "invalid_redirect_uri"),
        ({"redirect_uris": CLAUDE}, "invalid_redirect_uri"),
        ({"redirect_uris": [[CLAUDE]]}, "invalid_redirect_uri"),
        ({"grant_types": ["client_credentials"]}, "invalid_client_metadata"),
        ({"grant_types": "authorization_code"}, "invalid_client_metadata"),
        ({"client_name": 5}, "invalid_client_metadata"),
    ],
)
def test_a_registration_that_cannot_be_served_is_refused(connector, metadata, error):
    assert error_of(connector.register(**metadata)) == (400, error)


@pytest.mark.parametrize("body", [b"", b"[]", b"\xff\xfe{", b"[" * 10_000], ids=["empty", "list", "bytes", "deep"])
def test_a_registration_that_is_no_object_is_refused(connector, body):
    assert error_of(connector.request("POST", "/register", data=body)) == (400, "invalid_client_metadata")


def test_a_sign_in_returns_only_to_an_address_that_is_both_listed_and_the_clients(connector):
    unlisted = "https://other.invalid/callback"
    client = connector.register(redirect_uris=[unlisted, CLAUDE]).json()
    assert client["redirect_uris"] == [CLAUDE]
    wrong = [{"redirect_uri": uri} for uri in (unlisted, GEMINI, f"{CLAUDE}?x=1", "https://[", None, [CLAUDE] * 2)]
    # A client id that is an address is not fetched, but is unknown as any other would be.
    wrong += [{"client_id": id} for id in ("unknown", None, "\0", f"{connector.url}/client.json")]
    for changes in wrong:
        response = SignIn(connector, client, **changes).begin()
        assert (response.status_code, response.headers.get("Location")) == (400, None), changes
        assert "cannot begin" in response.text
    assert SignIn(connector, client).connected().works


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"response_type": "code token"}, "unauthorized_client"),
        ({"resource": "https://other.invalid/mcp"}, "invalid_target"),
    ],
)
def test_a_weaker_request_goes_back_with_an_error_and_the_issuer(connector, claude, changes, error):
    sign_in = SignIn(connector, claude, **changes)
    answer = query_of(sign_in.begin())
    assert answer.pop("error_description", None) != ""
    assert answer == {"error": error, "state": sign_in.parameters["state"], "iss": connector.url}


def test_the_page_waits_and_only_its_own_browser_finishes_it_once(connector, claude, sign_in):
    cookie = sign_in.begin().headers["Set-Cookie"]
    assert cookie.startswith("__Host-")
    assert all(attribute in cookie for attribute in ("HttpOnly", "Secure", "SameSite=Lax"))
    other = SignIn(connector, claude)
    other.begin()
    assert code_on(sign_in.page()) == code_on(sign_in.page()) != code_on(other.page())
    assert connector.request("POST", sign_in.path, cookies=sign_in.cookies, data={"allow": "1"}).status_code == 405
    assert sign_in.page("/state").json() == {"state": "pending"}

    def assert_closed_to_others():
        (name,), (others_value,) = sign_in.cookies, other.cookies.values()
        for cookies in ({}, other.cookies, {name: others_value}):
            for path in (sign_in.path, f"{sign_in.path}/state"):
                assert connector.request("GET", path, cookies=cookies).status_code == 404

    assert_closed_to_others()
    sign_in.confirm()
    assert_closed_to_others()
    assert (sign_in.page("/state").json(), other.page("/state").json()) == ({"state": "active"}, {"state": "pending"})
    with ThreadPoolExecutor(4) as pool:
        statuses = [page.status_code for page in pool.map(sign_in.page, [""] * 4)]
    assert sorted(statuses) == [303, 404, 404, 404]


@pytest.mark.parametrize("end", ["denied", "revoked"])
def test_a_sign_in_that_is_ended_before_its_page_returns_goes_back_with_no_code(connector, sign_in, end):
    sign_in.begin()
    if end == "denied":
        connector.server.call("POST", "/connector/requests/deny", {"code": code_on(sign_in.page())})
    else:
        sign_in.confirm()
        connector.server.call("POST", f"/connector/grants/{sign_in.grant['id']}/revoke")
    answer = query_of(sign_in.page())
    assert (answer["error"], answer["iss"], "code" in answer) == ("access_denied", connector.url, False)


def test_a_client_that_was_confirmed_once_is_confirmed_again_for_each_sign_in(connector, claude, sign_in):
    sign_in.connected()
    again = SignIn(connector, claude, approval_prompt="auto", prompt="none", user="1", scopes="tools")
    again.begin()
    assert again.page("/state").json() == {"state": "pending"}


def test_the_page_shows_the_name_as_text_and_takes_nothing_from_elsewhere(connector):
    name = '<script src="//other.invalid"></script>\u202e\x1b\n\ud800' + "x" * 500
    sign_in = SignIn(connector, connector.register(client_name=name).json())
    sign_in.begin()
    page = sign_in.page()
    shown = re.search(r'id="client">(.*?)</bdi>', page.text)[1]
    assert shown == "&lt;script src=&quot;//other.invalid&quot;&gt;&lt;/script&gt; " + "x" * 20
    assert not re.search(r'<(form|input|button)|(src|href)="(?!data:,"|")', page.text)
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert (page.headers["Referrer-Policy"], page.headers["Cache-Control"]) == ("no-referrer", "no-store")


def test_a_code_needs_its_verifier_its_client_its_address_and_this_audience(connector, sign_in, other_client):
    sign_in.authorized()
    connector.sql("UPDATE oauth2_provider_grant SET expires = datetime(expires, '+1 hour')")
    for changes, expected in [
        ({"code_verifier": None}, "invalid_request"),
        ({"code_verifier": "é" * 43}, "invalid_grant"),
        ({"code_verifier": sign_in.parameters["code_challenge"]}, "invalid_grant"),
        ({"client_id": other_client["client_id"]}, "invalid_grant"),
        ({"redirect_uri": GEMINI}, "invalid_request"),
        ({"resource": "https://other.invalid/mcp"}, "invalid_target"),
        ({"resource": connector.url}, "invalid_target"),
        ({"resource": [connector.resource, f"{connector.resource}/x"]}, "invalid_target"),
        ({"code": connector.sql("SELECT code FROM oauth2_provider_grant ORDER BY id")[-1][0]}, "invalid_grant"),
        ({"code": sign_in.short_code}, "invalid_grant"),
        ({"code": [sign_in.code] * 2}, "invalid_request"),
        *[({"grant_type": kind}, "unsupported_grant_type") for kind in ("password", "client_credentials", "openid")],
    ]:
        assert error_of(sign_in.exchange(**changes)) == (400, expected), changes
    assert sign_in.keep(sign_in.exchange()).works


@pytest.mark.parametrize("method", ["client_secret_basic", "client_secret_post"])
def test_a_client_with_a_secret_must_show_it(connector, method):
    sign_in = SignIn(connector, connector.register(token_endpoint_auth_method=method).json()).authorized()
    for secret in (None, "wrong"):
        assert error_of(sign_in.exchange(client_secret=secret)) == (401, "invalid_client")
    sign_in.keep(sign_in.exchange())
    assert error_of(sign_in.refresh(client_secret="wrong")) == (401, "invalid_client")
    assert sign_in.keep(sign_in.refresh()).works


def test_a_code_works_once_and_using_it_again_ends_the_grant(sign_in):
    sign_in.connected()
    assert error_of(sign_in.exchange(code_verifier="x" * 43)) == (400, "invalid_grant")
    assert sign_in.works, "someone who has only seen the code cannot end the grant"
    assert error_of(sign_in.exchange()) == (400, "invalid_grant")
    assert (sign_in.works, sign_in.state) == (False, "revoked")


def test_of_several_exchanges_at_once_only_one_gets_tokens(sign_in):
    sign_in.authorized()
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda _: error_of(sign_in.exchange()), range(4)))
    assert sorted(answers) == [(200, None), *[(400, "invalid_grant")] * 3]


def test_refreshes_at_once_and_a_straggler_all_get_their_own_grants_newest_tokens(connector, claude, sign_in):
    both = [sign_in.connected(), SignIn(connector, claude).connected()]
    first = sign_in.refresh_token
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(SignIn.refresh, both * 3))
    pairs = [(answer.json()["access_token"], answer.json()["refresh_token"]) for answer in answers]
    assert (pairs, len(set(pairs))) == (pairs[:2] * 3, 2)
    assert [one.keep(answer).works for one, answer in zip(both, answers[-2:], strict=True)] == [True, True]
    newest = sign_in.keep(sign_in.refresh()).token
    sign_in.age_replaced_tokens(60)
    assert sign_in.keep(sign_in.refresh(refresh_token=first)).token == newest
    assert sign_in.keep(sign_in.refresh()).works


def test_a_refresh_is_repeated_only_to_the_client_that_made_it(connector, other_client):
    sign_in = SignIn(connector, connector.register(token_endpoint_auth_method="client_secret_basic").json())
    assert sign_in.connected().refresh().ok
    for secret in (None, "wrong"):
        assert error_of(sign_in.refresh(client_secret=secret)) == (401, "invalid_client")
    assert sign_in.refresh().ok
    assert error_of(sign_in.refresh(client_secret=None, client_id=other_client["client_id"])) == (400, "invalid_grant")


def test_a_refresh_token_replaced_over_two_minutes_ago_ends_its_grant_and_no_other(connector, claude, sign_in):
    bystander, replaced = SignIn(connector, claude).connected(), sign_in.connected().refresh_token
    sign_in.keep(sign_in.refresh()).age_replaced_tokens(121)
    assert error_of(sign_in.refresh(refresh_token=replaced)) == (400, "invalid_grant")
    assert error_of(sign_in.refresh()) == (400, "invalid_grant")
    assert (sign_in.works, sign_in.state) == (False, "revoked")
    assert (bystander.works, bystander.state) == (True, "active")


def test_each_token_serves_only_its_own_purpose_and_client(connector, sign_in, other_client):
    sign_in.connected()
    assert connector.rpc(sign_in.refresh_token).status_code == 401
    assert connector.request("POST", "/mcp", params={"access_token": sign_in.token}).status_code == 401
    assert error_of(sign_in.refresh(refresh_token=sign_in.token)) == (400, "invalid_grant")
    assert error_of(sign_in.refresh(refresh_token=None)) == (400, "invalid_grant")
    assert error_of(sign_in.refresh(client_id=other_client["client_id"])) == (400, "invalid_grant")
    assert sign_in.keep(sign_in.refresh()).works


@pytest.mark.parametrize("audience", ["[]", '["{url}"]', '["{url}/mcp/x"]', '["{url}/mcp", "https://other.invalid"]'])
def test_a_token_works_only_if_this_listener_is_its_one_audience(connector, sign_in, audience):
    assert sign_in.connected().works
    newest = "id = (SELECT max(id) FROM oauth2_provider_accesstoken)"
    connector.sql(
        f"UPDATE oauth2_provider_accesstoken SET resource = ? WHERE {newest}", audience.format(url=connector.url)
    )
    assert not sign_in.works


def test_codes_and_tokens_expire(connector, claude, sign_in):
    def expire(table, when):
        connector.sql(f"UPDATE {table} SET expires = datetime('now', ?) WHERE id = (SELECT max(id) FROM {table})", when)

    late = SignIn(connector, claude).authorized()
    expire("oauth2_provider_grant", "-1 second")
    assert error_of(late.exchange()) == (400, "invalid_grant")
    sign_in.connected()
    expire("oauth2_provider_accesstoken", "-29 days")
    assert 'error="invalid_token"' in connector.rpc(sign_in.token).headers["WWW-Authenticate"]
    assert sign_in.keep(sign_in.refresh()).works
    expire("oauth2_provider_accesstoken", "-31 days")
    assert error_of(sign_in.refresh()) == (400, "invalid_grant")


def test_a_revoked_grant_stops_its_tokens_and_its_code_at_once(connector, claude, sign_in):
    unfinished, bystander = SignIn(connector, claude).authorized(), SignIn(connector, claude).connected()
    assert sign_in.connected().works
    replaced = sign_in.refresh_token
    assert sign_in.keep(sign_in.refresh()).works
    for revoked in (sign_in, unfinished):
        connector.server.call("POST", f"/connector/grants/{revoked.grant['id']}/revoke")
    assert not sign_in.works
    assert error_of(sign_in.refresh()) == error_of(unfinished.exchange()) == (400, "invalid_grant")
    assert error_of(sign_in.refresh(refresh_token=replaced)) == (400, "invalid_grant")
    assert bystander.works


@pytest.mark.parametrize("kind", ["token", "refresh_token"])
def test_a_chat_that_disconnects_ends_its_grant(sign_in, other_client, kind):
    token = getattr(sign_in.connected(), kind)
    assert sign_in.ask("/revoke", token="unknown").status_code == 200
    assert sign_in.ask("/revoke", token=token, client_id=other_client["client_id"]).status_code == 200
    assert sign_in.works
    assert sign_in.ask("/revoke", token=token).status_code == 200
    assert (sign_in.works, sign_in.state) == (False, "revoked")


def test_the_listener_can_end_only_a_grant_of_the_client_that_it_names(connector, sign_in):
    server, (secret, secret_grant) = connector.server, connector.make_secret()
    for grant, client_id in [(sign_in.connected().grant, "another"), (secret_grant, "")]:
        assert not server.api("POST", f"/connector/grants/{grant['id']}/end", {"client_id": client_id}, "api").ok
    assert (sign_in.works, connector.rpc(secret).status_code) == (True, 200)


@pytest.mark.parametrize("path", ["/token", "/revoke"])
@pytest.mark.parametrize(
    "request_parts",
    [
        {"json": {"grant_type": "refresh_token"}},
        {"files": {"grant_type": "refresh_token"}},
        {"data": "a=1&" * 2000, "headers": {"Content-Type": "application/x-www-form-urlencoded"}},
        {"data": "a=1", "headers": {"Content-Type": "application/x-www-form-urlencoded; charset=utf-16"}},
    ],
    ids=["JSON", "multipart", "many fields", "UTF-16"],
)
def test_a_body_that_is_no_plain_form_is_refused(connector, path, request_parts):
    assert error_of(connector.request("POST", path, **request_parts)) == (400, "invalid_request")


def test_no_credential_or_argument_is_stored_or_logged_and_the_files_are_private(connector):
    server, client = connector.server, connector.register(token_endpoint_auth_method="client_secret_post").json()
    sign_in, unfinished = SignIn(connector, client).connected(), SignIn(connector, client).authorized()
    secret, _ = connector.make_secret()
    sign_in.keep(sign_in.refresh())
    connector.rpc(sign_in.token, "tools/call", {"name": "no-such-tool", "arguments": {"path": "marker-7731"}})
    connector.rpc(secret, "tools/call", {"name": ["marker-7731"]})
    connector.rpc("marker-7731")
    logs = [connector.output, server.output, *(path.read_text() for path in server.home.glob("*.log"))]
    assert "marker-7731" not in "".join(logs)
    stored = b"".join(path.read_bytes() for path in server.home.iterdir() if path.is_file()) + "".join(logs).encode()
    assert client["client_id"].encode() in stored
    credentials = [sign_in.token, sign_in.refresh_token, sign_in.code, sign_in.verifier, sign_in.short_code]
    credentials += [unfinished.code, client["client_secret"], secret, *sign_in.cookies.values()]
    assert [credential for credential in credentials if credential.encode() in stored] == []
    assert {stat.S_IMODE(path.stat().st_mode) for path in server.home.glob("connector.sqlite3*")} == {0o600}
