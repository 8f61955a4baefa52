"""Starting a program and ending all that it has started, and the signals that end this one.

A chat's commands go through the sandbox's `processes` instead, which also ends them when the server is killed.
"""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, TYPE_CHECKING, Any

assert sys.platform != "win32"

import resource

if TYPE_CHECKING:
    import asyncio

HANG_UP = signal.SIGHUP
"""The terminal has closed."""
NEEDED_VARIABLES: dict[str, str] = {}
"""What no program can start without."""


class Tree(subprocess.Popen[bytes]):
    """A program and those that it starts. Ctrl-C in our terminal does not reach them."""

    def __init__(self, command: str | Sequence[str], **options: Any) -> None:
        super().__init__(command, start_new_session=True, **options)

    def terminate_all(self) -> None:
        self._signal_all(signal.SIGTERM)

    def kill_all(self) -> None:
        self._signal_all(signal.SIGKILL)

    def _signal_all(self, number: int) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, number)


def start_chromium(command: Sequence[str], output: IO[bytes]) -> tuple[Tree, socket.socket]:
    """Return it, and our end of the pipe that `--remote-debugging-pipe` has it use."""
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []  # it does not start otherwise
    # It reads descriptor 3 and writes 4, which Popen cannot arrange.
    redirect = ["/bin/sh", "-c", 'exec "$@" 3<&0 4>&0 </dev/null', "sh"]
    ours, theirs = socket.socketpair()
    with theirs:
        return Tree([*redirect, *command, *as_root], stdin=theirs, stdout=output, stderr=output), ours


def limit_this_process(memory_bytes: int, cpu_seconds: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds,) * 2)
    with suppress(ValueError):  # macOS has no limit on memory
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes,) * 2)


def on_signal(loop: "asyncio.AbstractEventLoop", number: int, callback: Callable[[], object]) -> None:
    loop.add_signal_handler(number, callback)
