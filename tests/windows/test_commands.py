import json
import re
import sys

import psutil
import pytest

from conductor.system.windows import shells
from tests.support.asked import approve
from tests.support.relay import Relay
from tests.support.server import block
from tests.support.waiting import wait_until

PYTHON = f'"{sys._base_executable}"'
# The middle process exits at once, so that no chain of parents leads to the last.
TREE = """
import os, pathlib, subprocess, sys, time
role, note = sys.argv[1:]
if role != "orphan":
    detached = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
    subprocess.Popen([sys.executable, __file__, "middle" if role == "top" else "orphan", note], creationflags=detached)
if role != "middle":
    pathlib.Path(note, f"{os.getpid()}.pid").touch()
    print(role, "is up")
    time.sleep(600)
"""


class Tree:
    def __init__(self, folder):
        self.folder = folder
        (folder / "tree.py").write_text(TREE)
        self.command = f'{PYTHON} "{folder / "tree.py"}" top "{folder}"'

    def wait_until_up(self):
        wait_until(lambda: len(list(self.folder.glob("*.pid"))) == 2, what="the tree to start")
        self.processes = [psutil.Process(int(note.stem)) for note in self.folder.glob("*.pid")]

    def alive(self):
        return [process for process in self.processes if process.is_running()]


@pytest.fixture
def tree(tmp_path):
    return Tree(tmp_path)


def execute(command, tool="exec", **params):
    return f"{tool}::{json.dumps({'command': command} | params)}"


def test_a_command_of_several_lines_runs_in_the_workspace_and_gives_its_exit_code(server, run):
    reply = run(f'exec::echo "one & two"\ncd\n{PYTHON} -c "raise SystemExit(3)"')
    assert f'"one & two"\n{server.workspace}\n[exit code 3]' in reply
    assert not list(server.home.glob("workspaces/*/scripts/*"))


def test_the_model_is_told_the_shell(chat, run, server):
    assert "shell: cmd" in run("status")
    assert re.search(r"The machine: Windows \(\w+\), with cmd", json.dumps(chat.binding))


def test_output_reads_right_in_utf_8_and_in_the_consoles_code_page(run):
    program = r"import os; print('\u732b'); os.write(1, 'Gr\xfc\xdfe'.encode('oem'))"
    assert "猫\nGrüße" in run(execute(f'{PYTHON} -c "{program}"'))


def test_a_command_keeps_its_accents(run, server):
    assert "Köln" in run("exec::echo Köln> größe.txt\ntype größe.txt")
    assert (server.workspace / "größe.txt").exists()


def test_the_time_limit_ends_the_whole_tree(chat, tree):
    chat.say(block(execute(tree.command, timeout_seconds=8)))
    tree.wait_until_up()
    assert len(tree.alive()) == 2
    reply = chat.reply()
    assert "top is up" in reply
    assert "timed out after 8 s" in reply
    assert not tree.alive()


def test_a_job_runs_on_and_ends_with_its_tree_when_stopped(run, tree):
    job = re.search(r"[Jj]ob (\d+)", run(execute(tree.command, "jobs/start")))[1]
    tree.wait_until_up()
    assert "top is up" in run(f'jobs/output::{{"id": {job}, "offset": 0}}')
    assert len(tree.alive()) == 2
    run(f"jobs/stop::{job}")
    wait_until(lambda: not tree.alive(), what="the job's tree to end")


def test_a_command_over_its_memory_limit_is_ended_and_told_why(server, run):
    server.set_on_workspace("memory_limit_mb", 400)
    try:
        reply = run(execute(f"{PYTHON} -c \"import time; held = b'x' * 420 * 2**20; time.sleep(60)\""))
    finally:
        server.set_on_workspace("memory_limit_mb", None)
    assert "went over the memory limit of 400 MB" in reply


def test_what_needs_the_sandbox_or_a_terminal_says_so(run):
    assert "cannot have a terminal on Windows" in run(execute("echo", "jobs/start", terminal=True))
    assert "no working sandbox" in run(execute("dir", read_only=True))


def test_unless_the_operator_opts_out_a_command_asks_even_with_a_rule_that_names_it(server, chat):
    rule_id = server.call("POST", "/policy-rules", {"effect": "allow", "tool": "exec", "pattern": "echo"})["id"]
    server.set_on_workspace("trust_unsandboxed", False)
    try:
        chat.say(block("exec::echo hello"))
        assert "no working sandbox" in json.dumps(approve(server))
        assert "hello" in chat.reply()
    finally:
        server.set_on_workspace("trust_unsandboxed", True)
        server.call("DELETE", f"/policy-rules/{rule_id}")


@pytest.mark.parametrize(
    ("installed", "chosen"),
    [
        (["Git/cmd/git.exe", "Git/bin/bash.exe", "other/bash.exe", "other/pwsh.exe"], "Git/bin/bash.exe"),
        (["other/bash.exe", "other/powershell.exe", "other/pwsh.exe"], "other/pwsh.exe"),
        (["other/powershell.exe"], "other/powershell.exe"),
    ],
)
def test_gits_bash_comes_before_powershell_and_any_other_bash_never(tmp_path, monkeypatch, installed, chosen):
    for name in installed:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setenv("PATH", f"{tmp_path / 'other'};{tmp_path / 'Git/cmd'}")
    assert shells.current.__wrapped__().program == str(tmp_path / chosen)


def test_killing_the_server_ends_a_commands_tree_and_it_starts_again(server, tree):
    relay = Relay(server)
    relay.chat().bind().say(block(execute(tree.command)))
    tree.wait_until_up()
    assert len(tree.alive()) == 2
    server.kill()
    try:
        wait_until(lambda: not tree.alive(), what="the tree to end with the server")
    finally:
        relay.close()
        server.start()
    assert "again" in server.submit(block("exec::echo again"))["reply"].partition("succeeded")[2]
    assert not list(server.home.glob("workspaces/*/scripts/*"))
