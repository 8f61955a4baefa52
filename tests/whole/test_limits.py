"""Each limit on both sides, through a real server."""

import json
from datetime import datetime

import pytest

from tests.support.server import block, blocks

MIB = 1024 * 1024
STATUS = block("status")


def error_codes(server, text):
    return [error["code"] for error in server.call("POST", "/preview", {"raw_text": text})["errors"]]


def nested(depth):
    return "".join(f"{'  ' * level}- item\n" for level in range(depth))


@pytest.mark.parametrize("path", ["/messages", "/preview"])
@pytest.mark.parametrize("character", ["x", "é", "\x01"], ids=["ascii", "two bytes", "escaped in JSON"])
def test_a_messages_text(shared, path, character):
    def post(size):
        text = character * (4 * MIB // len(character.encode())) + "x" * (size - 4 * MIB)
        return shared.api(
            "POST", path, {"platform": "test", "assistant_message_id": character.encode().hex(), "raw_text": text}
        )

    assert post(4 * MIB).status_code == 200
    refused = post(4 * MIB + 1)
    assert (refused.status_code, "4 MiB" in refused.json()["message"]) == (413, True)


def test_a_request_far_past_the_limit_is_still_refused_clearly(shared):
    refused = shared.api("POST", "/preview", {"raw_text": "x" * 33 * MIB})
    assert (refused.status_code, refused.json()["code"]) == (413, "too_large")


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        pytest.param(lambda count: "\n".join([STATUS] * count), 64, id="blocks"),
        pytest.param(lambda count: "prose\n" * count + STATUS, 10_000, id="lines outside fences"),
        pytest.param(lambda depth: f"{nested(depth)}\n{STATUS}", 8, id="nesting of lists"),
        pytest.param(lambda depth: f"{'> ' * depth}quoted\n\n{STATUS}", 8, id="nesting of quotes"),
    ],
)
def test_a_messages_shape(shared, make, limit):
    assert error_codes(shared, make(limit)) == []
    assert f"{limit:,}" in shared.submit(make(limit + 1))["reply"]


def test_json_nesting(shared):
    def complaint(depth):
        text = block(f'files/read::{{"path": {"[" * (depth - 1)}{"]" * (depth - 1)}}}')
        return shared.submit(text)["errors"][0]["message"]

    assert "64" not in complaint(64)
    assert "64" in complaint(65)


def test_a_commands_time(shared):
    def command(seconds):
        return block(f"exec::{json.dumps({'command': 'true', 'timeout_seconds': seconds})}")

    assert error_codes(shared, command(3600)) == []
    assert "3600" in shared.submit(command(3601))["reply"]


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.parametrize("size", [16 * MIB, 16 * MIB + 1])
def test_the_output_kept_of_one_step(shared, auto, size):
    auto.say(block(f"exec::yes 1234567 | head -c {size}"))
    output = shared.api("GET", auto.delivery()["attachments"][0]["url"].removeprefix("/api/v1")).content
    assert (output == b"1234567\n" * (2 * MIB)) == (size == 16 * MIB)
    assert (f"{size:,}".encode() in output) == (size > 16 * MIB)
    assert len(output) < 16 * MIB + 200


@pytest.mark.parametrize(
    ("size", "paged", "attached"),
    [(7500, False, False), (8000, True, False), (32_000, True, False), (32_001, True, True)],
)
def test_a_reply_typed_into_a_chat(auto, size, paged, attached):
    auto.say(block(f"exec::yes 1234567 | head -c {size}"))
    delivery = auto.delivery()
    assert len(delivery["text"]) <= 8000
    assert ("artifacts/read" in delivery["text"], bool(delivery["attachments"])) == (paged, attached)


def test_automatic_turns_in_a_row(auto):
    for _ in range(100):
        auto.exchange(STATUS)
    assert auto.overview()["holds"] == []
    auto.say(STATUS)
    assert "100 automatic turns" in auto.overview()["holds"][0]["text"]


def test_the_time_to_decide_a_consent(shared):
    shared.submit(block("exec::touch a"))
    consent = shared.wait_for_consent()
    asked, expires = (datetime.fromisoformat(consent[name]) for name in ("created_at", "expires_at"))
    assert round((expires - asked).total_seconds() / 60) == 60


@pytest.mark.slow
@pytest.mark.exhaustive
def test_unfinished_instructions(server, connect_relay):
    server.call("POST", "/pause")
    for count in [64] * 156 + [16]:
        last = server.submit(blocks(*["status"] * count), wait=0)
    assert server.call("GET", "/status")["unfinished_instructions"] == 10_000
    refused = server.api("POST", "/messages", {"platform": "test", "assistant_message_id": "m", "raw_text": STATUS})
    assert (refused.status_code, "10,000" in refused.json()["message"]) == (429, True)
    chat = connect_relay(server).chat().bind()
    assert chat.say(STATUS, "m1")["retry"] is True
    server.call("POST", f"/messages/{last['id']}/cancel")
    assert chat.say(STATUS, "m1")["duplicate"] is False
