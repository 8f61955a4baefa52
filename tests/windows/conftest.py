"""The installed `conductor.exe`, as a person on Windows runs it. `make test-windows` runs these under Wine."""

import os
import signal
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.relay import Relay
from tests.support.server import Server, block

OPT_OUT = "from instructions.workspaces.models import Workspace; Workspace.objects.update(trust_unsandboxed={})"


class WindowsServer(Server):
    def cli(self, *arguments, input=""):
        command = [self.program, *map(str, arguments)]
        options = {"env": self.env, "cwd": self.workspace, "capture_output": True, "timeout": 120}
        return subprocess.run(command, input=input, encoding="utf-8", **options)

    def trust_commands(self, trusted=True):
        assert self.cli("shell", "-c", OPT_OUT.format(trusted)).returncode == 0

    def kill(self):
        """Kill the Python that serves, and not its launchers, whose own Job Objects might do our work."""
        with closing(sqlite3.connect(self.home / "conductor.sqlite3")) as database:
            [(pid,)] = database.execute("SELECT pid FROM conductor_process")
        os.kill(pid, signal.SIGTERM)
        self.process.wait(30)
        self.session.close()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """In `auto`, with the operator's leave to run commands unasked. Its folders have a space and an accent."""
    started = WindowsServer(tmp_path_factory.mktemp("served") / "Zoë Doe", mode="auto").start()
    started.trust_commands()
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
