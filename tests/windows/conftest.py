"""The installed `conductor.exe`, as a person on Windows runs it. `make test-windows` runs these under Wine."""

import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.relay import Relay
from tests.support.server import Server, block


class WindowsServer(Server):
    def cli(self, *arguments, input=""):
        command = [self.program, *map(str, arguments)]
        options = {"env": self.env, "cwd": self.workspace, "capture_output": True, "timeout": 120}
        return subprocess.run(command, input=input, encoding="utf-8", **options)

    def query(self, statement, *values):
        with closing(sqlite3.connect(self.home / "conductor.sqlite3", timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()

    def set_on_workspace(self, field, value):
        """As the workspace's page in the console would."""
        self.query(f"UPDATE instructions_workspace SET {field} = ?", value)

    def kill(self):
        """Kill the Python that serves, and not its launchers, whose own Job Objects might do our work."""
        [(pid,)] = self.query("SELECT pid FROM conductor_process")
        os.kill(pid, signal.SIGTERM)
        self.process.wait(30)
        self.session.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """In `auto`, with the operator's leave to run commands unasked. Its folders have a space and an accent."""
    started = WindowsServer(tmp_path_factory.mktemp("served") / "Zoë Doe", mode="auto")
    # Enough of a repository for undo and the guard on hooks, since there may be no git to make one.
    for name in ("objects", "refs", "hooks"):
        (started.workspace / ".git" / name).mkdir(parents=True)
    (started.workspace / ".git/HEAD").write_bytes(b"ref: refs/heads/main\n")
    (started.workspace / ".git/config").write_bytes(b"[core]\nbare = false\n")
    started.start()
    started.set_on_workspace("trust_unsandboxed", True)
    yield started
    started.kill()


@pytest.fixture
def relay(server):
    connected = Relay(server)
    yield connected
    connected.close()


@pytest.fixture
def chat(relay):
    return relay.chat().bind()


@pytest.fixture
def run(chat):
    """Send one instruction over the WebSocket, and return what is typed back."""
    return lambda instruction: chat.exchange(block(instruction, "````"))
