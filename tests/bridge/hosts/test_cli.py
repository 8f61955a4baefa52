"""`conductor ask`, and the commands that look after threads."""

import json
import os
import pty
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.asked import Turn, active_round, approve, bound_thread, new_thread
from tests.support.hosts import in_background
from tests.support.server import CONDUCTOR, Server
from tests.support.waiting import wait_until

AT_TERMINAL = "import os, sys; os.login_tty(int(sys.argv[1])); os.execv(sys.argv[2], sys.argv[2:])"


class AtTerminal:
    def __init__(self, server, arguments, env):
        self.terminal, far_end = pty.openpty()
        command = [sys.executable, "-c", AT_TERMINAL, str(far_end), CONDUCTOR, *arguments]
        self.process = subprocess.Popen(command, env=server.env | env, cwd=server.workspace, pass_fds=[far_end])
        self._far_end, self.screen = far_end, ""

    def wait_for(self, text):
        def shown():
            if select.select([self.terminal], [], [], 0)[0]:
                self.screen += os.read(self.terminal, 65536).decode()
            return text in self.screen

        wait_until(shown, what=f"{text!r} on the screen")

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)
        os.close(self._far_end)


@pytest.fixture
def at_terminal(shared):
    started = []

    def start(*arguments, **env):
        started.append(AtTerminal(shared, arguments, env))
        return started[-1]

    yield start
    for one in started:
        one.close()


def test_only_the_answer_is_on_standard_output_and_the_new_thread_is_named(cli, shared, relay):
    run = cli.start("ask", input="A task\nof two lines")
    approve(shared)
    assert "A task\nof two lines" in Turn(relay).answer("One\x1b[2J\ntwo").text
    assert (run.finish(), run.stdout) == (0, "One\x1b[2J\ntwo\n")
    assert f"Thread: {shared.call('GET', '/rounds')['items'][0]['thread']}\n" in run.stderr


def test_a_pipe_can_be_the_context_and_is_never_an_approval(cli, shared, relay):
    cli.start("ask", "Review", "--context", "-", input="1\n1\n")
    cli.wait_until_said("Waiting for approval")
    assert "Which number" not in cli.said
    approve(shared)
    assert "Context:\n1\n1" in Turn(relay).text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ask"], "The task is empty"),
        (["ask", "--context", "-"], "not both"),
        (["ask", "Hi", "--timeout", "nan"], "not a number of seconds"),
        (["ask", "Hi", "--thread", ""], "thread's name is empty"),
        (["ask", "--round", "nonsense"], "id"),
        (["ask", "Hi", "--platform", "bard", "--idempotency-key", "bard"], "The sites are: chatgpt, gemini"),
        (["cycle", "--resume", "--agent", "cat"], "no unfinished cycle"),
        (["unbind"], "Name the thread"),
        (["kill", ""], "thread"),
        (["orphan", "adopt"], "Say which orphan"),
    ],
)
def test_bad_input_exits_with_2_and_says_why(shared, arguments, message):
    done = shared.cli(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_looking_outside_every_workspace_says_how_to_add_the_repository(shared, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "src").mkdir()
    done = shared.cli("ask", "Review", "--look", cwd=tmp_path / "src")
    assert done.stderr.endswith(f"conductor workspace add {tmp_path}\n")


def test_no_server_and_no_browser_have_exit_codes_of_their_own(shared, tmp_path):
    assert Server(tmp_path).cli("ask", "Hi").returncode == 3
    done = shared.cli("ask", "Hi", "--json", "--timeout", "0.1")
    assert (done.returncode, json.loads(done.stdout)["code"]) == (4, "no_browser")


def test_after_a_timeout_the_round_is_joined_by_its_key_or_its_id(shared, relay):
    ask = ["ask", "Slow", "--thread", bound_thread(relay), "--idempotency-key", new_thread()]
    late = shared.cli(*ask, "--timeout", "0.1")
    round_id = active_round(shared)["id"]
    assert (late.returncode, late.stdout) == (5, "")
    assert f"--round {round_id}" in late.stderr
    Turn(relay).answer("At last")
    assert shared.cli(*ask).stdout == shared.cli("ask", "--round", round_id).stdout == "At last\n"
    assert not relay.unread()


@pytest.mark.parametrize(("number", "code", "state"), [(signal.SIGINT, 130, "killed"), (signal.SIGTERM, 143, "sent")])
def test_ctrl_c_kills_the_round_and_a_termination_leaves_it(cli, shared, relay, number, code, state):
    run = cli.start("ask", "Slow", "--thread", bound_thread(relay))
    Turn(relay)
    cli.wait_until_said("Waiting for the answer")
    round_id = active_round(shared)["id"]
    run.process.send_signal(number)
    assert run.finish() == code
    assert shared.call("GET", f"/rounds/{round_id}")["state"] == state


@pytest.mark.slow
def test_the_wait_for_a_server_that_never_returns_is_bounded(server, connect_relay, start_host):
    cli, relay = start_host("cli", server), connect_relay(server)
    run = cli.start("ask", "Slow", "--thread", bound_thread(relay), "--timeout", "4")
    cli.wait_until_said("Sending")
    round_id = active_round(server)["id"]
    server.kill()
    assert run.finish() == 3
    assert f"Round {round_id} is kept" in run.stderr
    assert "Waiting for it to come back" in run.stderr


def test_a_person_at_a_terminal_can_approve_always(at_terminal, shared, relay):
    person = at_terminal("ask", "First")
    person.wait_for("Which number?")
    person.type("\n")
    person.wait_for("Type a number from 1 to 3")
    assert shared.pending_consents()
    person.type("2\n")
    Turn(relay).answer("Clear\x1b[2J")
    person.wait_for("Clear⟨U+001B⟩[2J")

    again = at_terminal("ask", "Second")
    Turn(relay).answer("Unasked")
    again.wait_for("Unasked")
    assert "Which number?" not in again.screen


def test_what_was_typed_ahead_does_not_approve(at_terminal, relay):
    person = at_terminal("ask", "Hello")
    person.type("1\n")
    person.wait_for("Which number?")
    person.type("3\n")
    assert person.process.wait(30) == 1
    assert not relay.unread()


def test_the_question_goes_away_when_it_is_answered_elsewhere(at_terminal, shared, relay):
    person = at_terminal("ask", "Hello")
    person.wait_for("Which number?")
    approve(shared)
    Turn(relay).answer("Hello to you")
    person.wait_for("Hello to you")


def test_a_host_that_was_given_a_token_does_not_offer_to_approve(at_terminal, shared, relay):
    person = at_terminal("ask", "Hello", CONDUCTOR_TOKEN=shared.token("api"))
    person.wait_for("Waiting for approval")
    approve(shared)
    Turn(relay).answer("Hello to you")
    person.wait_for("Hello to you")
    assert "Which number?" not in person.screen


def test_a_thread_is_bound_to_a_chosen_chat_killed_and_unbound(at_terminal, cli, shared, relay):
    thread, chat = new_thread(), relay.chat()
    relay.ask("browser.page", **chat.address)
    conversation_id = chat.address["conversation_id"]
    unchosen = shared.cli("bind", thread)
    assert (unchosen.returncode, conversation_id in unchosen.stderr) == (2, True)
    person = at_terminal("bind", thread)
    person.wait_for(f"1. chatgpt {conversation_id}")
    person.type("1\n")
    person.wait_for("is bound to")
    assert f"bound, chatgpt {conversation_id}" in shared.cli("status", thread).stdout

    run = cli.start("ask", "Hello", "--thread", thread)
    assert Turn(relay).conversation_id == conversation_id
    assert shared.cli("kill", thread).stdout == "Killed 1.\n"
    assert run.finish() == 6
    assert shared.cli("unbind", thread).returncode == 0
    assert "not bound" in shared.cli("status", thread).stdout


def test_the_host_in_the_contracts_page_works(shared, relay):
    page = (Path(__file__).parents[3] / "docs/reference/host-contract.md").read_text()
    (shared.workspace / "CHANGES.md").write_text("Nothing")
    command = [sys.executable, "-c", page.split("```python")[1].split("```")[0]]
    running = in_background(lambda: subprocess.check_output(command, env=shared.env, cwd=shared.workspace, timeout=60))
    approve(shared)
    assert "File: CHANGES.md\n```\nNothing\n```" in Turn(relay).answer("Little").text
    assert running.result(60).endswith(b"Little\n")


def test_binding_is_the_operators(shared):
    arguments = ["bind", new_thread(), "--platform", "claude", "--conversation", "bound-by-hand"]
    assert shared.cli(*arguments, env={"CONDUCTOR_TOKEN": shared.token("api")}).returncode == 1
    assert shared.cli(*arguments).returncode == 0


@pytest.mark.parametrize("verb", ["adopt", "dismiss"])
def test_an_orphan_is_listed_and_then_adopted_or_dismissed(cli, shared, relay, verb):
    thread, found = new_thread(), relay.chat()
    run = cli.start("ask", "Hello", "--thread", thread)
    approve(shared)
    delivery = relay.expect("browser.deliver")
    found.receipt(delivery, "uncertain")
    cli.wait_until_said("conductor orphan")
    (line,) = [line for line in shared.cli("orphan").stdout.splitlines() if thread in line]
    done = shared.cli("orphan", verb, line.split()[0], "--conversation", found.address["conversation_id"])
    assert done.returncode == 0, done.stderr
    found.say("Found", delivery_id=delivery["delivery_id"])
    assert (run.finish(), run.stdout) == ((0, "Found\n") if verb == "adopt" else (6, ""))
    assert thread not in shared.cli("orphan").stdout
