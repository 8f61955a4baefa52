"""What is Pi's own: the tool, dialogs and cycles, in real Pi."""

import subprocess
from pathlib import Path

import pytest

from tests.support.asked import Turn, active_round, approve
from tests.support.hosts import in_background
from tests.support.pi import TESTS, pi_command
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def pi(shared, start_host):
    return start_host("pi", shared)


def test_the_model_asks_through_the_tool_the_person_approves_and_an_abort_kills(pi, shared, relay):
    (shared.workspace / "a.txt").write_text("text")
    pi.model.replies.put(("conductor_ask", {"task": "Second opinion?", "files": ["a.txt"]}))
    pi.model.replies.put("Thanks.")
    pi.type("Ask the chat.")
    dialog = pi.expect(method="select")
    assert "a.txt" in dialog["title"]
    pi.respond(dialog, value=dialog["options"][0])
    first = Turn(relay)
    assert "File: a.txt\n```\ntext\n```" in first.text
    first.answer("Use a queue.")
    pi.expect(type="agent_settled")
    assert "Use a queue." in pi.model.heard[1]

    pi.model.replies.put(("conductor_ask", {"task": "And then?"}))
    pi.type("Ask again.")
    assert Turn(relay).conversation_id == first.conversation_id
    round_id = active_round(shared)["id"]
    pi.send("abort")
    wait_until(lambda: shared.call("GET", f"/rounds/{round_id}")["state"] == "killed")


def test_a_cycle_runs_two_tasks_and_a_dismissed_dialog_is_not_a_yes(pi, shared, relay):
    cycling = pi.act("cycle Make the tests pass")
    pi.respond(pi.expect(method="select"), cancelled=True)
    assert "1 waiting" in pi.status()
    approve(shared)
    pi.model.replies.put(("write", {"path": "made.txt", "content": "by Pi"}))
    pi.model.replies.put("I wrote it.")
    pi.model.replies.put("They pass.")
    assert "Make the tests pass" in Turn(relay).answer("Write made.txt").text
    assert "I wrote it." in Turn(relay).answer("/run the tests").text
    assert "They pass." in Turn(relay).answer("Finished.\nCONDUCTOR_DONE").text
    assert cycling.result(30).text == "Finished."
    assert (shared.workspace / "made.txt").read_text() == "by Pi"
    assert "Write made.txt" in pi.model.heard[0]
    assert "/run the tests" in pi.model.heard[2]


def test_a_task_waits_for_the_persons_own_turn_and_an_abort_stops_the_cycle(pi, shared, relay):
    cycling = pi.act("cycle Goal")
    approve(shared)
    turn = Turn(relay)
    pi.type("My own question")
    wait_until(lambda: pi.model.heard)
    turn.answer("The task")
    pi.status()
    assert shared.call("GET", "/cycles")["items"][0]["state"] == "ready"
    pi.model.replies.put("My own answer")
    wait_until(lambda: "The task" in pi.model.heard[-1])
    pi.send("abort")
    assert cycling.result(30).text == "The cycle was stopped."
    assert not relay.unread()


def test_a_session_that_is_taken_up_again_goes_on_without_repeating_the_task(pi, shared, relay):
    pi.act("cycle Goal")
    approve(shared)
    pi.model.replies.put("First done.")
    Turn(relay).answer("Task one")
    Turn(relay).answer("Task two")
    wait_until(lambda: len(pi.model.heard) == 2)
    pi.process.kill()
    pi.process.wait()

    pi.start("--continue")
    pi.respond(pi.expect(method="confirm"), confirmed=True)
    assert "The outcome is unknown" in Turn(relay).answer("Enough.\nCONDUCTOR_DONE").text
    pi.wait_until_said("The cycle is done. Enough.")
    assert len(pi.model.heard) == 2


def test_without_a_ui_pi_says_where_to_approve_and_waits(pi, shared, relay):
    pi.process.kill()
    command = [*pi.command, "-p", "/conductor ask Hello"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    printing = in_background(lambda: subprocess.run(command, env=pi.env, cwd=shared.workspace, timeout=60, **streams))
    approve(shared)
    Turn(relay).answer("Hello to you")
    assert b"Hello to you" in printing.result(60).stdout
    assert b"Waiting for approval" in printing.result().stdout


def test_the_extension_fits_the_types_of_the_pinned_pi():
    node, tsc = pi_command()[0], TESTS / "node_modules/.bin/tsc"
    checked = subprocess.run([node, tsc, "-p", Path(__file__).parent], capture_output=True)
    assert checked.returncode == 0, checked.stdout.decode()


def test_installing_again_updates_the_file_but_never_replaces_another(shared, tmp_path):
    assert [shared.cli("pi", "install", "--out", tmp_path).returncode for _ in range(2)] == [0, 0]
    (tmp_path / "conductor.js").write_text("mine")
    assert shared.cli("pi", "install", "--out", tmp_path).returncode == 1
    assert (tmp_path / "conductor.js").read_text() == "mine"
