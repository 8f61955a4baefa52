"""The person's terminal, and the text that programs write for one."""

import os
import select
import sys
from collections.abc import Callable

assert sys.platform != "win32"

import termios

STDERR = 2


def prepare() -> None:
    """Have this process's output take any character, and colours."""


def decode(output: bytes | bytearray) -> str:
    return output.decode(errors="replace")


def ask(question: str, wanted: Callable[[], bool]) -> str | None:
    """Read a line from the terminal itself, so that nothing piped in can answer. None if there is none to read."""
    try:
        # A job in the background would be suspended by reading.
        if os.tcgetpgrp(STDERR) != os.getpgrp():
            return None
        terminal = os.open("/dev/tty", os.O_RDONLY)
    except OSError:
        return None
    line = b""
    try:
        # What was typed before the question appeared is no answer to it.
        termios.tcflush(terminal, termios.TCIFLUSH)
        print(question, end=" ", file=sys.stderr, flush=True)
        while not select.select([terminal], [], [], 0.5)[0]:
            if not wanted():
                return None
        line = os.read(terminal, 65536)
        return line.decode(errors="replace").strip() if line else None
    finally:
        os.close(terminal)
        if not line:
            print(file=sys.stderr)
