"""A workspace's limits, and what is said of a command that went over one. `usage` enforces them."""

from functools import cache
from typing import TYPE_CHECKING

import psutil

from instructions.sandbox.usage import MB, Limits, Overrun

if TYPE_CHECKING:
    from instructions.workspaces.models import Workspace

PROCESSES = 1024
TEMP_MB = 10 * 1024

_FAILURES = {
    "memory": "went over the memory limit of {:,} MB",
    "processes": "went over the limit of {:,} processes",
    "temp": "went over the temp space limit of {:,} MB",
    "disk": "filled the disk that holds the sandbox's temp space",
}
_RAISING = "The person can raise the limit on the workspace's page in the console."


def default_limits() -> Limits:
    return Limits(memory_mb=_half_of_memory(), processes=PROCESSES, temp_mb=TEMP_MB)


def limits_of(workspace: "Workspace") -> Limits:
    return Limits(
        memory_mb=workspace.memory_limit_mb or _half_of_memory(),
        processes=workspace.process_limit or PROCESSES,
        temp_mb=workspace.temp_limit_mb or TEMP_MB,
    )


@cache
def _half_of_memory() -> int:
    return psutil.virtual_memory().total // MB // 2


def failure_of(overrun: Overrun) -> str:
    """Such as "went over the memory limit of 512 MB"."""
    return _FAILURES[overrun["kind"]].format(overrun["limit"])


def advice_on(overrun: Overrun) -> str:
    sentences = []
    if names := ", ".join(overrun["emptied"]):
        others = overrun["emptied_count"] - len(overrun["emptied"])
        sentences.append(f"Emptied to make room: {names}{f' and {others:,} more' if others else ''}.")
    if overrun["kind"] in ("temp", "disk"):
        sentences.append("$TMPDIR lasts between commands, so remove what is no longer needed there.")
    if overrun["kind"] != "disk":
        sentences.append(_RAISING)
    return " ".join(sentences)
