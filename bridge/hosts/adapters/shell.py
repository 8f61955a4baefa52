"""The execution port for an agent that is a shell command: the task goes in on standard input."""

import os
import subprocess
import tempfile
from contextlib import suppress
from typing import IO

from bridge.hosts.ports import Execution, Outcome
from conductor.system import programs, terminal

GRACE_SECONDS = 3
KEPT_BYTES = 90_000


class ShellAgent(Execution):
    """Uses files, since a pipe would block if the agent left its task unread or a child kept its output open."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._process: programs.Tree | None = None

    def dispatch(self, task: str, *, follow_up: bool) -> None:
        self._output, self._errors = tempfile.TemporaryFile(), tempfile.TemporaryFile()  # noqa: SIM115
        with tempfile.TemporaryFile() as source:
            source.write(task.encode())
            source.seek(0)
            self._process = programs.Tree(
                self._command,
                shell=True,
                stdin=source,
                stdout=self._output,
                stderr=self._errors,
                env=os.environ | {"CONDUCTOR_FOLLOW_UP": "1" if follow_up else ""},
            )

    def wait(self, timeout_seconds: float) -> bool:
        assert self._process
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout_seconds)
        return self._process.returncode is not None

    def result(self) -> Outcome:
        assert self._process
        with self._output, self._errors:
            output, errors = _head_and_tail(self._output), _head_and_tail(self._errors)
        if code := self._process.returncode:
            ending = f"The agent exited with code {code}." if code > 0 else f"The agent was ended by signal {-code}."
            return Outcome("\n\n".join(filter(None, [output, errors, ending])), ok=False)
        return Outcome(output or errors, ok=True)

    def stop(self) -> None:
        if self._process is None or self._process.poll() is not None:
            return
        for end in (self._process.terminate_all, self._process.kill_all):
            end()
            self.wait(GRACE_SECONDS)


def _head_and_tail(file: IO[bytes]) -> str:
    size, half = os.fstat(file.fileno()).st_size, KEPT_BYTES // 2
    file.seek(0)
    if size <= KEPT_BYTES:
        kept = file.read(size)
    else:
        kept = file.read(half) + f"\n[{size - KEPT_BYTES:,} bytes left out]\n".encode()
        file.seek(size - half)
        kept += file.read(half)
    return terminal.decode(kept).rstrip()
