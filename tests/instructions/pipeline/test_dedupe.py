import hashlib
import json
import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.support.relay import Chat
from tests.support.server import block

APPEND = block("exec::echo x >> n.txt")


def lines(server):
    path = server.workspace / "n.txt"
    return path.read_text().split() if path.exists() else []


def test_a_repeated_message_runs_once_and_the_same_command_in_a_new_one_runs_again(shared, relay, auto):
    assert auto.say(APPEND, "m1")["duplicate"] is False
    auto.reply()
    relay.reconnect()
    assert auto.say(APPEND, "m1")["duplicate"] is True
    assert (lines(shared), relay.unread()) == (["x"], [])
    auto.exchange(APPEND, id="m2")
    assert lines(shared) == ["x", "x"]


def test_the_same_message_from_several_browsers_at_once_runs_once(shared, auto, connect_relay):
    chats = [Chat(connect_relay(shared), **auto.address) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        acks = list(pool.map(lambda chat: chat.say(APPEND, "m1"), chats))
    assert sorted(ack["duplicate"] for ack in acks) == [False] + [True] * 5
    shared.settled(auto.overview()["last_message"])
    assert lines(shared) == ["x"]


def test_the_same_message_id_in_another_conversation_is_another_message(shared, relay, auto):
    auto.exchange(APPEND, id="m1")
    relay.chat().bind("auto").exchange(APPEND, id="m1")
    assert lines(shared) == ["x", "x"]


def test_a_continued_message_runs_and_replies_to_only_its_new_blocks(shared, relay, auto):
    auto.exchange(APPEND, id="m1")
    assert auto.say(f"{APPEND}\nMore prose.", "m1")["duplicate"] is False
    reply = auto.exchange(f"{APPEND}\n{block('exec::echo y >> n.txt')}", id="m1")
    assert ("Block 0" in reply, "Block 1" in reply, lines(shared)) == (False, True, ["x", "y"])


def test_a_rejected_message_claims_no_instruction_keys(shared, auto):
    assert "ran nothing" in auto.exchange(f"{APPEND}\n```baa\n@conductor::sta", id="m1")
    assert lines(shared) == []
    auto.exchange(f"{APPEND}\n{block('status')}", id="m1")
    assert lines(shared) == ["x"]


def test_the_dedupe_key_is_the_contracts(shared):
    (step,) = shared.submit(block("files/list::é"), conversation_id=None)["instructions"]
    parts = {
        name: step[name] for name in ("assistant_message_id", "block_index", "params", "platform", "target", "tool")
    }
    source = json.dumps(parts | {"conversation_id": ""}, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert (step["params"], step["dedupe_key"]) == ({"path": "é"}, hashlib.sha256(source.encode()).hexdigest())


def test_a_script_gets_the_first_answer_back_for_a_repeat(shared):
    first = shared.submit(block("status"), assistant_message_id=(id := uuid.uuid4().hex))
    assert shared.submit(block("status"), assistant_message_id=id) == first | {"duplicate": True}


def test_nothing_runs_for_an_unbound_chat_even_when_it_is_bound_later(shared, relay):
    chat = relay.chat()
    assert chat.say(APPEND, "m1")["type"] == "ack"
    assert "not connected" in chat.overview()["last_message"]["why"]
    assert chat.bind("auto").say(APPEND, "m1")["duplicate"] is True
    assert (lines(shared), relay.unread()) == ([], [])


def test_of_two_new_chats_only_the_connected_one_runs_and_its_binding_follows_its_id(shared, relay):
    connected, other = (relay.chat(conversation_id=None, page_key=uuid.uuid4().hex) for _ in range(2))
    connected.bind("auto")
    other.say(APPEND)
    relay.chat(conversation_id=None).say(APPEND)
    connected.say(APPEND)
    assert connected.delivery()["conversation_id"] is None
    assert (lines(shared), relay.unread()) == (["x"], [])

    connected.say("Now I have an id.", conversation_id=(site_id := uuid.uuid4().hex))
    relay.reconnect()
    named = relay.chat(conversation_id=site_id)
    named.reply()
    named.exchange(APPEND)
    connected.say(APPEND, conversation_id="a later chat in that tab")
    assert (lines(shared), relay.unread()) == (["x", "x"], [])


def test_a_message_that_ran_without_an_id_does_not_run_again_with_one(shared, relay):
    chat, id = relay.chat(conversation_id=None, page_key=uuid.uuid4().hex).bind("auto"), uuid.uuid4().hex
    chat.exchange(APPEND, id=id)
    chat.address["conversation_id"] = uuid.uuid4().hex
    assert chat.say(APPEND, id)["duplicate"] is True
    chat.exchange(f"{APPEND}\n{block('exec::echo y >> n.txt')}", id=id)
    assert lines(shared) == ["x", "y"]


def test_a_message_that_ran_with_an_id_does_not_run_again_without_one(shared, auto):
    auto.exchange(APPEND, id=(id := uuid.uuid4().hex))
    assert shared.submit(APPEND, platform="chatgpt", assistant_message_id=id)["duplicate"] is True


def test_a_message_that_lacked_only_its_id_is_judged_again_when_that_arrives(shared, auto):
    auto.say(APPEND, id := uuid.uuid4().hex, conversation_id=None)
    assert auto.say(APPEND, id)["duplicate"] is False
    auto.reply()
    assert auto.say(APPEND, id)["duplicate"] is auto.say(APPEND, id, conversation_id=None)["duplicate"] is True
    assert lines(shared) == ["x"]


def test_a_continued_message_changes_nothing_after_its_earlier_block_went_wrong(shared, auto):
    auto.exchange(failing := block("exec::false"), id="m1")
    reply = auto.exchange(f"{failing}\n{APPEND}\n{block('status')}", id="m1")
    assert (": skipped" in reply, ": succeeded" in reply, lines(shared)) == (True, True, [])


def test_a_rejected_continuation_tells_the_model_not_to_repeat_what_ran(auto):
    auto.exchange(APPEND, id="m1")
    assert "Do not repeat block 0" in auto.exchange(f"{APPEND}\n{block('nonsense')}", id="m1")
