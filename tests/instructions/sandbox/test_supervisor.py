import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from instructions.sandbox import commands, supervised
from instructions.sandbox.output import Output
from tests.support.commands import CONFINEMENTS, require_sandbox, run
from tests.support.processes import count_running
from tests.support.waiting import wait_until

SERVER = """
import sys
from pathlib import Path
from instructions.sandbox import commands
from instructions.sandbox.output import Output
from instructions.workspaces.folder import Folder

text, root, state, sandbox = sys.argv[1:]
command = commands.Command(text, Folder(Path(root), Path(state)), Path(root), sandbox=sandbox == "True")
commands.start(command, Output()).wait()
"""


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("sandbox", CONFINEMENTS)
@pytest.mark.parametrize("kill", [os.kill, os.killpg], ids=["server", "its process group"])
def test_nothing_outlives_a_killed_server(folder, sandbox, kill, unique_sleep):
    if sandbox:
        require_sandbox()
    sleep = unique_sleep()
    text = f"trap '' TERM; (env -i setsid {sleep} &); {sleep} & {sleep}"
    argv = [sys.executable, "-c", SERVER, text, folder.root, folder.state, str(sandbox)]
    with subprocess.Popen(argv, cwd=Path(__file__).parents[3], start_new_session=True) as server:
        try:
            wait_until(lambda: count_running(sleep) == 3)
            started = psutil.Process(server.pid).children(recursive=True)
        finally:
            kill(server.pid, signal.SIGKILL)
    wait_until(lambda: not any(map(alive, started)))
    assert count_running(sleep) == 0


def waits_in_its_sandbox(pid):
    """Whether one of its bubblewraps has mounted the workspace and now waits for its signal to begin."""
    with suppress(psutil.Error, OSError):
        inner = [one for one in psutil.Process(pid).children(recursive=True) if one.parent().name() == "bwrap"]
        return any("pipe" in Path(f"/proc/{one.pid}/wchan").read_text() for one in inner if one.name() == "bwrap")


@pytest.mark.parametrize("sandbox", CONFINEMENTS)
def test_a_command_begins_only_after_what_must_come_first(folder, sandbox):
    def first():
        if sandbox:
            wait_until(lambda: waits_in_its_sandbox(os.getpid()))
        (folder.root / "order").write_text("first\n")

    if sandbox:
        require_sandbox()
    command = commands.Command("echo second >> order; ls /dev/fd/", folder, folder.root, sandbox=sandbox)
    ran = commands.run(command, 60, threading.Event(), first)
    assert (folder.root / "order").read_text() == "first\nsecond\n"
    assert ran.output.text().split() == ["0", "1", "2", "3"]  # the last is the folder that ls reads


def test_a_command_never_begins_if_what_must_come_first_fails(folder):
    def first():
        wait_until(lambda: waits_in_its_sandbox(os.getpid()))
        raise LookupError

    require_sandbox()
    with pytest.raises(LookupError):
        commands.start(commands.Command("touch ran", folder, folder.root), Output(), first)
    assert not waits_in_its_sandbox(os.getpid())
    assert not (folder.root / "ran").exists()


def test_a_command_never_begins_if_the_server_is_killed_first(folder):
    require_sandbox()
    script = SERVER.replace("Output())", "Output(), sys.stdin.read)")
    argv = [sys.executable, "-c", script, "touch ran", folder.root, folder.state, "True"]
    with subprocess.Popen(argv, cwd=Path(__file__).parents[3], stdin=subprocess.PIPE) as server:
        try:
            wait_until(lambda: waits_in_its_sandbox(server.pid))
            started = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.kill()
    wait_until(lambda: not any(map(alive, started)))
    assert not (folder.root / "ran").exists()


@pytest.mark.parametrize("included", [False, True])
def test_a_change_to_the_person_s_git_settings_reaches_the_next_command(home, folder, included):
    (home / ".gitconfig").write_text("[include]\npath = more\n")
    for name in ("Ann", "Bea"):
        (home / ("more" if included else ".gitconfig")).write_text(f"[user]\nname = {name}\n")
        assert run(folder, "git config user.name").text == f"{name}\n"


def test_a_command_outlives_the_thread_that_started_it(folder):
    require_sandbox()
    commands.shutdown()
    command, started = commands.Command("until test -e go; do sleep 0.01; done", folder, folder.root), []
    thread = threading.Thread(target=lambda: started.append(commands.start(command, Output())))
    thread.start()
    thread.join()
    assert run(folder, "touch go").ok
    started[0].wait()
    assert started[0].exit_code == 0


@pytest.mark.parametrize("sandbox", CONFINEMENTS)
def test_shutdown_ends_every_command(folder, sandbox, unique_sleep):
    assert run(folder, "true", sandbox=sandbox).ok
    sleep, results = unique_sleep(), []
    thread = threading.Thread(target=lambda: results.append(run(folder, sleep, sandbox=sandbox)))
    thread.start()
    wait_until(lambda: count_running(sleep))
    commands.shutdown()
    assert count_running(sleep) == 0
    thread.join()
    assert results[0].error == "stopped"


def test_a_supervisor_that_died_is_replaced(folder):
    assert run(folder, "true", sandbox=False).ok
    supervised._supervisor.process.kill()
    supervised._supervisor.process.wait()
    assert run(folder, "echo again", sandbox=False).text == "again\n"


def test_commands_leave_no_descriptors_open(folder):
    assert run(folder, "true").ok
    before = psutil.Process().num_fds()
    for _ in range(3):
        assert run(folder, "true").ok
    assert psutil.Process().num_fds() <= before
