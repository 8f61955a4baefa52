"""`conductor cycle`, with a shell command as the agent."""

import signal

import psutil
import pytest

from tests.support.asked import Turn, approve, bound_thread
from tests.support.waiting import wait_until

DONE = "All good.\n\nCONDUCTOR_DONE"
NOTING = 'cat >> tasks; echo "[$CONDUCTOR_FOLLOW_UP]" >> tasks'
# It notes its task, and then works until the test makes the file `go`.
HELD = f"{NOTING}; echo $$ > pid.new; mv pid.new pid; until [ -e go ]; do sleep 0.05; done; echo finished"


def agent_at_work(server):
    wait_until((server.workspace / "pid").exists, what="the agent to start")
    return psutil.Process(int((server.workspace / "pid").read_text()))


def tasks(server):
    return (server.workspace / "tasks").read_text()


def test_each_answer_is_a_task_and_each_result_a_round_until_the_chat_is_done(cli, shared, relay):
    run = cli.start("cycle", "Fix the bug", "--agent", f"{NOTING}; echo worked")
    approve(shared)
    assert "Fix the bug" in Turn(relay).answer("$(one)").text
    assert "worked" in Turn(relay).answer("two").text
    Turn(relay).answer(DONE)
    assert (run.finish(), run.stdout) == (0, "All good.\n")
    assert tasks(shared) == "$(one)[]\ntwo[1]\n"


@pytest.mark.parametrize(
    ("agent", "limit", "told"),
    [
        ("echo out; echo err >&2; exit 3", 60, "out\n\nerr\n\nThe agent exited with code 3."),
        ("echo begun; sleep 60", 0.5, "time limit of 0.5 seconds"),
        (r"printf 'a\377\0b'", 60, "a\ufffd\\x00b"),
    ],
)
def test_the_chat_is_told_how_the_agent_ended_and_the_round_limit_holds(cli, relay, agent, limit, told):
    limits = ["--agent-timeout", limit, "--max-rounds", 2]
    run = cli.start("cycle", "Goal", "--thread", bound_thread(relay), "--agent", agent, *limits)
    Turn(relay).answer("one")
    assert told in Turn(relay).answer("two").text
    assert (run.finish(), run.stdout) == (7, "")


@pytest.mark.parametrize(("how", "code"), [("kill", 6), ("Ctrl-C", 130)])
def test_stopping_a_cycle_ends_its_agent(cli, shared, relay, how, code):
    run = cli.start("cycle", "Goal", "--thread", (thread := bound_thread(relay)), "--agent", HELD)
    Turn(relay).answer("one")
    agent = agent_at_work(shared)
    shared.cli("kill", thread) if how == "kill" else run.process.send_signal(signal.SIGINT)
    assert run.finish() == code
    assert not agent.is_running()
    assert shared.call("GET", "/cycles")["items"][0]["state"] == "stopped"


def test_a_host_that_is_killed_mid_task_never_runs_that_task_again(cli, shared, relay):
    command = ["cycle", "Survive a kill", "--agent", HELD]
    first = cli.start(*command)
    approve(shared)
    Turn(relay).answer("one")
    agent = agent_at_work(shared)
    assert "running already" in shared.cli(*command).stderr
    first.process.kill()
    agent.kill()
    (shared.workspace / "go").touch()
    first.finish()

    second = cli.start(*command)
    assert "The outcome is unknown" in Turn(relay).answer("two").text
    assert "finished" in Turn(relay).answer(DONE).text
    assert second.finish() == 0
    assert tasks(shared) == "one[]\ntwo[1]\n"


@pytest.mark.slow
@pytest.mark.parametrize("host_dies_too", [False, True])
def test_a_result_that_comes_while_the_server_is_down_is_kept(server, connect_relay, start_host, host_dies_too):
    cli, relay = start_host("cli", server), connect_relay(server)
    run = cli.start("cycle", "Goal", "--thread", (thread := bound_thread(relay)), "--agent", HELD)
    Turn(relay).answer("one")
    agent_at_work(server)
    server.kill()
    (server.workspace / "go").touch()
    cli.wait_until_said("Waiting for it to come back")
    if host_dies_too:
        run.process.kill()
    server.start()
    relay.reconnect()
    if host_dies_too:
        run = cli.start("cycle", "--resume", "--thread", thread, "--agent", HELD)
    assert "finished" in Turn(relay).answer(DONE).text
    assert run.finish() == 0
    assert tasks(server) == "one[]\n"
