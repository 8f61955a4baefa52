import json
import signal
from pathlib import Path

import pytest

from tests.support.processes import count_running
from tests.support.scripted import ScriptedChat
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

CASES = json.loads((Path(__file__).parents[1] / "language/messages.json").read_text())


def states(message):
    return [step["state"] for step in message["instructions"]]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_tricky_messages_parse_the_same_with_the_real_tools(shared, case):
    preview = shared.call("POST", "/preview", {"raw_text": case["raw_text"]}, scope="api")
    calls = [{name: one[name] for name in ("target", "tool", "params")} for one in preview["instructions"]]
    assert (calls, bool(preview["errors"])) == (([], True) if case["expect"] == "refused" else (case["expect"], False))


def test_a_preview_names_the_deciding_rule_and_stores_nothing(shared):
    rule = shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "files/write", "pattern": "*.lock"})
    before = shared.call("GET", "/journal")["count"]
    text = blocks("exec::git status", "exec::make", "files/write::a.lock\nx")
    steps = shared.call("POST", "/preview", {"raw_text": text})["instructions"]
    assert [step["effect"] for step in steps] == ["allow", "ask", "deny"]
    assert (steps[2]["rule"], "*.lock" in steps[2]["reason"]) == (rule["id"], True)
    assert (shared.call("GET", "/journal")["count"], shared.pending_consents()) == (before, [])


def test_a_message_without_blocks_is_ignored(shared):
    message = shared.submit("All done.")
    assert (message["state"], message["instructions"], message["reply"]) == ("ignored", [], None)


def test_one_bad_block_stops_the_whole_message_and_the_reply_says_how_to_mend_it(shared, auto):
    reply = auto.exchange(blocks("exec::touch made", 'files/read::{"pth": "a"}'))
    assert "Block 1" in reply
    assert "path" in reply
    assert not (shared.workspace / "made").exists()


def test_after_a_failure_changes_are_skipped_and_reads_still_run(shared, auto):
    reply = auto.exchange(blocks("exec::echo oops >&2; exit 3", "exec::touch made", "exec::ls", "status"))
    message = shared.settled(auto.overview()["last_message"])
    assert states(message) == ["failed", "skipped", "succeeded", "succeeded"]
    assert "oops" in reply
    assert "exit code 3" in reply
    assert reply.splitlines()[-1].startswith("Reminder:")


@pytest.mark.parametrize("mode", ["auto", "ask"])
def test_a_look_that_no_rule_covers_runs_after_a_failure(shared, relay, mode):
    (shared.workspace / "f").write_text("first\nsecond\n")
    chat = ScriptedChat(relay.chat().bind(mode))
    found, look = chat.send("exec::grep -q x f", "exec::sed -n 1p f").results
    assert (found.state, look.state, look.text, chat.cost.questions) == ("failed", "succeeded", "first\n", 0)


def test_a_conversations_messages_run_in_order_while_others_go_on(shared, relay, auto):
    auto.say(block("exec::until [ -e go ]; do sleep 0.02; done; echo 1 >> n"))
    auto.say(block("exec::echo 2 >> n"))
    assert "succeeded" in relay.chat().bind().exchange(block("status"))
    (shared.workspace / "go").touch()
    auto.reply()
    auto.reply()
    assert (shared.workspace / "n").read_text() == "1\n2\n"


def test_cancelling_ends_the_running_step_and_skips_the_rest(shared, auto, unique_sleep):
    sleep = unique_sleep()
    auto.say(blocks(f"exec::echo so far; {sleep}", "status"))
    wait_until(lambda: count_running(sleep))
    (running,) = auto.overview()["running"]
    assert running["summary"] == f"echo so far; {sleep}"
    assert shared.cli("cancel", running["message_id"]).returncode == 0
    assert "so far" in auto.reply()
    assert states(shared.settled({"id": running["message_id"]})) == ["interrupted", "skipped"]
    assert count_running(sleep) == 0


def test_commands_see_none_of_our_secrets(shared, auto):
    reply = auto.exchange(block("exec::env"))
    assert "PATH=" in reply
    assert "CONDUCTOR_" not in reply
    assert "DJANGO_" not in reply


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=["killed", "stopped"])
def test_a_step_cut_by_a_restart_is_interrupted_and_never_runs_again(start_server, connect_relay, number, unique_sleep):
    server = start_server("auto")
    chat = connect_relay(server).chat().bind()
    sleep = unique_sleep()
    text = blocks(f"exec::echo x >> n; {sleep}", "exec::touch made", "status")
    chat.say(text, "m1")
    chat.say(block("exec::touch later"))
    wait_until(lambda: count_running(sleep))
    server.stop(number)
    wait_until(lambda: not count_running(sleep))
    server.start()
    chat.relay.reconnect()
    assert chat.say(text, "m1")["duplicate"] is True
    reply = chat.reply()
    assert [word in reply for word in ("interrupted", "outcome is unknown", "skipped", "succeeded")] == [True] * 4
    assert "succeeded" in chat.reply()
    assert sorted(path.name for path in server.workspace.iterdir()) == ["later", "n"]
    assert (server.workspace / "n").read_text() == "x\n"


@pytest.mark.slow
def test_slow_steps_beyond_their_cap_queue_and_leave_room_for_quick_ones(start_server):
    server = start_server("auto", env={"CONDUCTOR_SLOW_STEPS": "2"})
    gated = block("exec::echo x >> begun; until [ -e go ]; do sleep 0.02; done")
    slow = [server.submit(gated, wait=0) for _ in range(12)]
    begun = server.workspace / "begun"
    wait_until(lambda: begun.exists() and len(begun.read_text().split()) == 2)
    assert states(server.submit(block("status"))) == ["succeeded"]
    assert len(begun.read_text().split()) == 2
    (server.workspace / "go").touch()
    assert [states(server.settled(message)) for message in slow] == [["succeeded"]] * 12


def test_run_prints_the_reply_from_the_running_server(shared):
    (shared.workspace / "a.txt").write_text("the content\n")
    (shared.workspace / "message.md").write_text(f"Let me look.\n\n{block('files/read::a.txt')}\n")
    outcome = shared.cli("run", "message.md")
    assert (outcome.returncode, "the content" in outcome.stdout) == (0, True)
    refused = shared.cli("run", "-", input=block("nonsense"))
    assert (refused.returncode, "unknown_tool" in refused.stdout) == (1, True)


def test_run_finds_a_server_through_the_environment_or_says_that_there_is_none(shared, tmp_path):
    elsewhere = {"CONDUCTOR_HOME": str(tmp_path)}
    assert "conductor serve" in shared.cli("run", "-", input="x", env=elsewhere).stderr
    elsewhere |= {"CONDUCTOR_URL": shared.url, "CONDUCTOR_TOKEN": shared.token("api")}
    assert "workspace:" in shared.cli("run", "-", input=block("status"), env=elsewhere).stdout
    assert list(tmp_path.iterdir()) == []
