"""Looking and hiding, through a real server."""

import json
import signal

import pytest

from tests.support.commands import on_host, require_sandbox
from tests.support.scripted import ScriptedChat
from tests.support.server import block
from tests.support.waiting import wait_until

PROJECT = """
git init -q; mkdir src secrets; echo a > a; echo KEY=open > src/b.py; echo KEY=swordfish > secrets/plan.txt
git add -A; git -c user.name=a -c user.email=a@example.com commit -qm first
"""
EVERYDAY = ["pwd", "cd src && ls", "sed -n 1,9p a", "find . -name '*.py'", "git blame a", "git branch -a"]
EVERYDAY += ["ls; echo ---; cat a"]


def call(command, **options):
    return f"exec::{json.dumps({'command': command, **options})}"


@pytest.fixture
def project(shared):
    require_sandbox()
    on_host(shared.workspace, PROJECT)
    return shared.workspace


@pytest.mark.parametrize("mode", ["read-only", "ask", "auto"])
def test_looking_asks_nothing_and_changes_nothing_in_any_mode(project, relay, mode):
    chat = ScriptedChat(relay.chat().bind(mode))
    assert '`"read_only": true`' in chat.primer
    attempts = [call("sh a || echo ran", read_only=True), call("rm a", read_only=True)]
    *looks, removal = chat.send(*(f"exec::{command}" for command in EVERYDAY), *attempts).results
    assert [look.state for look in looks] == ["succeeded"] * 8
    assert (removal.state, chat.cost.questions) == ("failed", 0)
    assert '"read_only": false' in removal.text
    assert (project / "a").exists()


def test_a_look_that_must_write_asks_as_it_was_told(project, asking):
    chat = ScriptedChat(asking)
    (project / "maker.py").write_text("open('made', 'w').close()\n")
    command = "python3 -c 'import maker; print(maker)'"
    assert '"read_only": false' in chat.send(f"exec::{command}").text
    assert (chat.cost.questions, (project / "made").exists()) == (0, False)
    chat.send(call(command, read_only=False))
    assert (chat.cost.questions, (project / "made").exists()) == (1, True)


def test_a_look_whose_failure_a_pipe_swallows_is_told_why(shared, project, asking):
    chat = ScriptedChat(asking)
    (project / "log").write_text("connection refused\n")
    commands = ['python3 -c \'open("made", "w")\' 2>&1 | tail -1', f"(: < /dev/tcp/127.0.0.1/{shared.port}) || true"]
    results = chat.send(*(call(command, read_only=True) for command in commands), "exec::cat log | tail").results
    assert [result.state for result in results] == ["succeeded"] * 3
    assert ['"read_only": false' in result.text for result in results] == [True, True, False]


@pytest.mark.parametrize("option", [{"network": True}, {"sandbox": False}])
def test_read_only_goes_with_no_way_out_of_the_sandbox(project, asking, option):
    assert "stays in the sandbox" in asking.exchange(block(call("rm a", read_only=True, **option)))
    assert (project / "a").exists()


@pytest.mark.parametrize("effect", ["deny", "ask"])
def test_no_command_or_job_returns_what_a_rule_hides(shared, project, auto, effect):
    chat = ScriptedChat(auto)
    readers = ["exec::grep -r KEY .", "exec::git grep KEY", "jobs/start::grep -r KEY .", "exec::cat sec*/plan.txt"]
    assert all("swordfish" in result.text for result in chat.send(*readers).results)
    shared.call("POST", "/policy-rules", {"effect": effect, "tool": "files/read", "pattern": "secrets/**"})
    results = chat.send(*readers).results
    assert [("swordfish" in one.text, "Hidden from this command: secrets/" in one.text) for one in results] == [
        (False, True)
    ] * 4
    assert chat.cost.questions == 0
    named = chat.send("exec::cat secrets/plan.txt").text
    assert ("swordfish" in named, chat.cost.questions) == ((True, 1) if effect == "ask" else (False, 0))


def test_with_no_sandbox_looking_is_not_free(start_server, connect_relay):
    server = start_server(env={"CONDUCTOR_SANDBOX": "off"})
    (server.workspace / "a").touch()
    chat = ScriptedChat(connect_relay(server).chat().bind("ask"))
    assert "never wait" not in chat.primer
    assert (chat.send("exec::pwd").results[0].state, chat.cost.questions) == ("succeeded", 1)
    assert "Leave read_only out" in chat.send(call("rm a", read_only=True)).text
    assert (chat.cost.questions, (server.workspace / "a").exists()) == (1, True)


@pytest.mark.parametrize("ending", [pytest.param(signal.SIGINT, marks=pytest.mark.exhaustive), signal.SIGKILL])
def test_a_server_that_ends_during_a_commit_keeps_no_change_from_the_persons_git(start_server, ending):
    require_sandbox()
    server = start_server("auto")
    hook = "printf '#!/bin/sh\\ntouch up; sleep 60' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    on_host(server.workspace, f"{PROJECT}{hook}; echo mine >> secrets/plan.txt")
    server.call("POST", "/policy-rules", {"effect": "deny", "tool": "files/read", "pattern": "secrets/**"})
    server.submit(block("exec::git -c user.name=a -c user.email=a@example.com commit -m x"), wait=0)
    wait_until((server.workspace / "up").exists)

    def changed():
        return on_host(server.workspace, "git --no-optional-locks diff --name-only")

    assert changed() == ""
    server.stop(ending)
    if ending == signal.SIGKILL:
        server.start()
        wait_until(changed, 20, "the marks to be taken off")
    assert changed() == "secrets/plan.txt\n"
