import pytest
from websockets.exceptions import ConnectionClosed

from tests.support.server import block


def test_a_token_is_printed_alone_stored_hashed_and_revocable(shared):
    token = shared.cli("token", "create", "nightly", "--scope", "api").stdout.removesuffix("\n")
    assert shared.api("GET", "/status", token=token).ok
    assert not any(token.encode() in path.read_bytes() for path in shared.home.iterdir() if path.is_file())
    assert shared.cli("token", "revoke", "nightly").returncode == 0
    refused = shared.api("GET", "/status", token=token)
    assert (refused.status_code, refused.json()["code"]) == (401, "unauthorized")


def test_a_script_can_never_approve_or_widen_what_it_may_do(shared):
    shared.submit(block("exec::touch made"))
    consent = shared.wait_for_consent()
    attempts = {
        f"/consents/{consent['id']}/grant": None,
        "/policy-rules": {"effect": "allow", "tool": "exec"},
        "/bindings": {"platform": "test", "conversation_id": "c", "mode": "auto"},
        "/resume": None,
    }
    for path, body in attempts.items():
        assert shared.api("POST", path, body, scope="api").status_code == 403
    assert shared.pending_consents() == [consent]


def test_a_pairing_code_works_once_and_its_token_steers_only_its_own_chats(shared, asking, connect_relay):
    code = shared.cli("pair").stdout.strip()
    pair = lambda: shared.session.post(f"{shared.url}/api/v1/pairings", json={"code": code.lower(), "name": "laptop"})  # noqa: E731
    token = pair().json()["token"]
    assert pair().status_code == 401

    asking.say("Hello.")
    mode = (f"/bindings/{asking.binding['id']}", {"mode": "auto"})
    assert shared.api("PATCH", *mode, token=token).status_code == 403
    assert shared.api("PATCH", *mode, scope="browser").json()["mode"] == "auto"

    relay = connect_relay(shared, token=token)
    shared.cli("token", "revoke", "laptop")
    with pytest.raises(ConnectionClosed) as closed:
        relay.ask("ping")
    assert closed.value.rcvd.code == 4401


@pytest.mark.parametrize(
    ("origin", "allowed"), [("moz-extension://abc", True), ("chrome-extension://abc", True), ("https://a.test", False)]
)
def test_only_extension_pages_may_call_the_api_from_a_browser(shared, origin, allowed):
    response = shared.session.options(f"{shared.url}/api/v1/overview", headers={"Origin": origin})
    assert response.headers.get("Access-Control-Allow-Origin") == (origin if allowed else None)


def test_a_script_gains_nothing_by_naming_a_persons_chat(shared, relay):
    chat = relay.chat().bind("auto", principal="mine")
    assert shared.submit(block("status"), **chat.address, principal="theirs")["state"] == "rejected"
    assert chat.overview()["holds"] == []
    assert shared.submit(block("exec::touch made"), **chat.address)["state"] == "waiting"


def test_a_script_cannot_read_a_file_through_the_diff_of_its_own_write(shared):
    (shared.workspace / ".env").write_text("PASSWORD=hunter2\n")
    shared.submit(block("files/write::.env\nx"))
    assert "hunter2" in shared.api("GET", "/consents?state=pending").text
    assert "hunter2" not in shared.api("GET", "/consents?state=pending", scope="api").text
