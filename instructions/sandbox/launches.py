"""What is asked of `processes`, and what it gives back, on every system."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from instructions.errors import ToolError
from instructions.sandbox.limits import default_limits
from instructions.sandbox.usage import Limits

ROWS, COLUMNS = 50, 200
NOT_FOUND = 127


class CannotRun(ToolError):
    """A command that could not be started."""


@dataclass(frozen=True)
class Launch:
    """What the supervisor needs to start a program; `supervisor.Request` explains the fields."""

    argv: list[str]
    env: dict[str, str]
    cwd: str = "/"
    confined: bool = False
    sources: list[str] = field(default_factory=list)
    guards: dict[str, str | None] = field(default_factory=dict)
    limits: Limits = field(default_factory=default_limits)
    temp: str = ""
    home: str = ""
    memory_folders: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Piped:
    """A started program that is spoken to in lines. Leaving the block that started it closes its input."""

    finished: threading.Event
    exit_code: Callable[[], int | None]
    end: Callable[[], None]
    lines: asyncio.StreamReader
    stdin: asyncio.WriteTransport
    has_spoken: Callable[[], None]
    """To call after its first line, when what it needed to start can go."""
