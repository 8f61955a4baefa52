"""What every host does. Each runs as a process, against a real server."""

import pytest

from tests.support.asked import Turn, active_round, approve, bound_thread, new_thread
from tests.support.server import Server, block
from tests.support.waiting import wait_until

KINDS = ["cli", "mcp", "pi"]
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", params=KINDS)
def _kept(request, start_kept_host, _shared_server):
    return start_kept_host(request.param, _shared_server)


@pytest.fixture
def host(_kept, shared):
    return _kept


def test_an_ask_waits_for_consent_uploads_its_files_and_a_second_ask_continues(host, shared, relay):
    (shared.workspace / "a.py").write_bytes(b"print('a')\r\n")
    (shared.workspace / "b.py").write_bytes(b"\xff\x00b")
    thread, task = new_thread(), 'What\'s  "wrong" --here, --t or -- é?'
    asking = host.ask(task, thread=thread, files=["*.py"], context="It is old code.")

    consent = shared.wait_for_consent()
    host.wait_until_said(f"{shared.url}/admin/")
    assert not relay.unread()
    assert consent["title"].startswith(type(host).__name__.lower())
    assert str(shared.workspace / "a.py") in consent["detail"]
    approve(shared)
    first = Turn(relay)
    assert task in first.text
    assert "It is old code." in first.text
    assert "File: a.py\n```\nprint('a')\n```" in first.text
    assert first.files == {"b.py": b"\xff\x00b"}
    first.answer("Nothing 🙂\n\n    at all")
    ended = asking.result(30)
    assert (ended.text, ended.round["thread"], ended.round["via"]) == ("Nothing 🙂\n\n    at all", thread, "stream")

    asking = host.ask("Are you sure?", thread=thread)
    assert Turn(relay).answer("Yes.").conversation_id == first.conversation_id
    assert asking.result(30).text == "Yes."


def test_a_denied_ask_fails_and_sends_nothing(host, shared, relay):
    asking = host.ask("Hello", thread=new_thread())
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/deny")
    ended = asking.result(30)
    assert not ended.ok
    assert shared.call("GET", "/rounds")["items"][0]["error"] in ended.text
    assert not relay.unread()


def test_a_substituted_model_is_flagged(host, relay):
    asking = host.ask("Think hard", thread=bound_thread(relay), model="gpt-6-thinking")
    Turn(relay).answer("Done", model="gpt-6-mini")
    assert asking.result(30).text == "Done"
    assert "Asked for gpt-6-thinking, but gpt-6-mini answered." in host.said


def test_the_chat_can_look_at_the_hosts_workspace(host, shared, relay):
    (shared.workspace / "notes.txt").write_text("the cellar door")
    asking = host.ask("Review this", thread=new_thread(), look=True)
    approve(shared)
    Turn(relay).answer(block("files/read::notes.txt"))
    assert "the cellar door" in Turn(relay).answer("It is fine.").text
    assert asking.result(30).text == "It is fine."


def test_a_round_shows_in_the_status_and_can_be_cancelled(host, shared, relay):
    asking = host.ask("Take your time", thread=bound_thread(relay))
    Turn(relay)
    round = active_round(shared)
    wait_until(lambda: round["id"] in host.status())
    host.cancel(round)
    assert not asking.result(30).ok
    assert shared.call("GET", f"/rounds/{round['id']}")["state"] == "killed"


def test_a_missing_file_is_named_and_nothing_is_asked(host, shared, relay):
    ended = host.ask("Read it", files=["gone/*.md"]).result(30)
    assert not ended.ok
    assert "No file matches gone/*.md" in ended.text
    assert shared.call("GET", "/status")["rounds"] == []


def test_with_no_browser_every_host_says_what_to_do_and_leaves_nothing_to_send_later(shared, start_host):
    for asking in [start_host(kind, shared).ask("Hello") for kind in KINDS]:
        ended = asking.result(30)
        assert not ended.ok
        assert "No browser is connected. Open the browser" in ended.text
    assert shared.call("GET", "/status")["rounds"] == []


def test_with_no_server_every_host_says_what_to_do(tmp_path, start_host):
    never_started = Server(tmp_path)
    for asking in [start_host(kind, never_started).ask("Hello") for kind in KINDS]:
        ended = asking.result(30)
        assert not ended.ok
        assert "Start it with `conductor serve`" in ended.text


def test_every_host_gets_its_own_answer_after_the_server_is_killed(server, connect_relay, start_host):
    relay = connect_relay(server)
    asks = {kind: start_host(kind, server).ask(f"From {kind}.", thread=bound_thread(relay)) for kind in KINDS}
    turns = [Turn(relay) for _ in KINDS]
    server.kill()
    server.start()
    relay.reconnect()
    for turn in reversed(turns):
        turn.answer(next(f"To {kind}." for kind in KINDS if f"From {kind}." in turn.text))
    assert {kind: asking.result(30).text for kind, asking in asks.items()} == {kind: f"To {kind}." for kind in KINDS}
    assert not relay.unread()
