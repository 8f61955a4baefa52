"""Running a program that a file tool needs, until the step is stopped or the time is up."""

import subprocess
import threading
import time
from contextlib import suppress
from typing import IO


def run_until(deadline: float, stop: threading.Event, command: list[str], stdin: IO[bytes]) -> tuple[int | None, bytes]:
    """Return its exit status, which is None if it had to be killed, and its output."""
    with subprocess.Popen(command, stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd="/") as process:
        while not stop.is_set() and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                output = process.communicate(timeout=0.1)[0]
                return process.returncode, output
        process.kill()
    return None, b""
