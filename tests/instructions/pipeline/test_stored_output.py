import json

import pytest

from tests.support.server import block

MIB = 1024**2
PRINT = block(f"exec::yes 'a line of output' | head -c {3 * MIB}")


@pytest.mark.slow
@pytest.mark.sqlite
def test_old_output_makes_way_and_what_is_still_to_be_sent_stays(start_server, connect_relay):
    server = start_server("auto", {"CONDUCTOR_OUTPUT_MIB": "10"})
    waiting = connect_relay(server).chat().bind("auto")
    waiting.say(PRINT)
    (unsent,) = waiting.delivery()["attachments"]

    messages = [server.submit(PRINT) for _ in range(12)]
    assert (server.home / "conductor.sqlite3").stat().st_size < 13 * MIB
    assert (server.home / "conductor.sqlite3-wal").stat().st_size < 13 * MIB
    assert "Stored output: 9.0 MiB of 10.0 MiB" in server.cli("doctor").stdout
    keys = [message["instructions"][0]["artifacts"][0]["key"] for message in messages]
    answers = [server.api("GET", f"/artifacts/{key}") for key in [unsent["key"], *keys]]
    assert [answer.status_code for answer in answers] == [200, *[410] * 10, 200, 200]
    assert len(answers[0].content) == 3 * MIB

    assert "dropped to make room" in server.submit(block(f"artifacts/read::{json.dumps({'id': keys[0]})}"))["reply"]
    result = server.settled(messages[0])["instructions"][0]["result"]
    assert (result.startswith("a line of output"), "was dropped" in result, len(result) < 2200) == (True, True, True)
