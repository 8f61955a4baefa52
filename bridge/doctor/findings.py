"""What a check found. Its text never quotes an error, an address or a path, any of which may name the person."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum


class Level(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str


Check = Callable[[], Iterable[Finding]]


def ok(text: str) -> Finding:
    return Finding(Level.OK, text)


def warn(text: str) -> Finding:
    return Finding(Level.WARN, text)


def fail(text: str) -> Finding:
    return Finding(Level.FAIL, text)


def run(check: Check) -> Iterator[Finding]:
    """One check that breaks must not hide the others."""
    try:
        yield from check()
    except Exception as error:
        yield fail(f"It could not be checked ({type(error).__name__}).")
