import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import psutil
import pytest

from instructions.sandbox import commands, processes
from instructions.sandbox.output import Output
from tests.support.commands import CONFINEMENTS, count_running, require_sandbox, run, unique_sleep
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
def test_nothing_outlives_a_killed_server(folder, sandbox, kill):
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
def test_shutdown_ends_every_command(folder, sandbox):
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
    processes._supervisor.process.kill()
    processes._supervisor.process.wait()
    assert run(folder, "echo again", sandbox=False).text == "again\n"


def test_commands_leave_no_descriptors_open(folder):
    assert run(folder, "true").ok
    before = psutil.Process().num_fds()
    for _ in range(3):
        assert run(folder, "true").ok
    assert psutil.Process().num_fds() <= before
