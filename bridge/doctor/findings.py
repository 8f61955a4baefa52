"""What a check found. Its text never quotes an error, an address or a path, any of which may name the person."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial


class Level(StrEnum):
    OK = "ok"
    WARN = "warn"
    FAIL = "FAIL"


@dataclass(frozen=True)
class Finding:
    level: Level
    text: str


Check = Callable[[], Iterable[Finding]]

ok = partial(Finding, Level.OK)
warn = partial(Finding, Level.WARN)
fail = partial(Finding, Level.FAIL)


def run(check: Check) -> Iterator[Finding]:
    """Report a check that raises as a failure, so that the others still run."""
    try:
        yield from check()
    except Exception as error:
        yield fail(f"It could not be checked ({type(error).__name__}).")
