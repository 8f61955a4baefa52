import json

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.relay import Relay, open_socket
from tests.support.server import block
from tests.support.waiting import wait_until


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        socket.recv(30)
    return closed.value.rcvd.code


@pytest.mark.parametrize("origin", ["https://chatgpt.com", "http://127.0.0.1:8722", "null"])
def test_a_web_page_cannot_open_the_socket(shared, origin):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(shared, origin=origin)


@pytest.mark.parametrize("origin", ["moz-extension://abc", "chrome-extension://abc", None])
def test_an_extension_is_greeted(shared, origin):
    with open_socket(shared, origin=origin) as socket:
        socket.send(json.dumps({"type": "hello", "protocol": 1, "token": shared.token("browser"), "client_id": "c"}))
        assert json.loads(socket.recv(30))["type"] == "hello_ack"


@pytest.mark.parametrize("wrong", ["token", "api", "operator", "protocol", "type", "json"])
def test_anything_but_a_browsers_hello_closes_the_socket(shared, wrong):
    hello = {"type": "hello", "protocol": 1, "token": shared.token("browser"), "client_id": "c"}
    hello |= {"token": shared.token(wrong)} if wrong in ("api", "operator") else {wrong: "x"}
    with open_socket(shared) as socket:
        socket.send("{" if wrong == "json" else json.dumps(hello))
        assert close_code(socket) == 4401


@pytest.mark.parametrize(("protocol", "told"), [(2, "newer"), (0, "older")])
def test_another_protocol_is_not_blamed_on_the_token(shared, protocol, told):
    with open_socket(shared) as socket:
        socket.send(json.dumps({"type": "hello", "protocol": protocol}))
        error = json.loads(socket.recv(30))
        assert (error["code"], told in error["message"], close_code(socket)) == ("protocol_mismatch", True, 4426)


@pytest.mark.slow
def test_a_silent_socket_is_closed(shared):
    with open_socket(shared) as socket:
        assert close_code(socket) == 4401


@pytest.mark.parametrize(
    ("frame", "code"),
    [
        ("{", "bad_json"),
        ("[" * 100_000, "bad_json"),
        ("[]", "bad_frame"),
        (b"\x00", "bad_frame"),
        ('{"type": "browser.dance"}', "unknown_type"),
        ('{"type": ["x"]}', "unknown_type"),
        ('{"type": "browser.final_message", "platform": "chatgpt"}', "invalid_frame"),
        ('{"type": "browser.delivery_receipt", "delivery_id": "x", "state": "sent"}', "not_found"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else None,
)
def test_a_malformed_frame_gets_an_error_and_the_socket_goes_on(relay, auto, frame, code):
    relay.socket.send(frame)
    error = relay.expect("error")
    assert (error["code"], error["retry"]) == (code, False)
    assert "workspace" in auto.exchange(block("status"))


def test_an_oversized_message_is_refused_by_its_limit(auto):
    error = auto.say("x" * (4 * 1024 * 1024 + 1))
    assert (error["type"], error["code"], error["retry"]) == ("error", "too_large", False)
    assert "4 MiB" in error["message"]
    assert auto.say("x" * (4 * 1024 * 1024))["type"] == "ack"


def test_a_minimal_browser_gets_only_the_frames_that_it_knows_with_the_ack_first(relay, auto):
    relay.send("browser.turn", **auto.address, turn_id="t", kind="person")
    relay.send("browser.final_message", **auto.address, assistant_message_id="m", raw_text=block("no"), observed_at=1)
    ack, delivery = (json.loads(relay.socket.recv(30)) for _ in range(2))
    assert ack == {"type": "ack", "assistant_message_id": "m", "duplicate": False}
    assert (delivery["type"], delivery["attempt"], delivery["attachments"]) == ("browser.deliver", 1, [])
    assert delivery["delivery_id"][:8] in delivery["text"]
    relay.send("browser.delivery_receipt", delivery_id=delivery["delivery_id"], state="sent")
    assert json.loads(relay.socket.recv(30)) == {"type": "receipt_ack", "delivery_id": delivery["delivery_id"]}


def test_a_browser_that_asks_for_news_hears_of_a_consent(shared, connect_relay):
    relay = connect_relay(shared, features=["changed"])
    shared.submit(block("exec::touch a"))
    relay.expect("browser.changed")
    assert [consent["detail"] for consent in shared.call("GET", "/overview", scope="browser")["consents"]] == [
        "touch a"
    ]


def test_a_browser_that_hangs_up_before_its_answers_is_gone_and_no_fault_is_logged(start_server):
    server = start_server()
    token = server.token("browser")
    for pings in range(40):
        relay = Relay(server, token=token)
        for _ in range(pings):
            relay.send("ping")
        relay.close()

    wait_until(lambda: not server.call("GET", "/status")["browsers"], what="every browser to be gone")
    server.stop()
    assert "Traceback" not in server.output
