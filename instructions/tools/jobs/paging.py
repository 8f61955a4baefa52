"""Cutting a job's output into pages. Offsets count the bytes that the job wrote, so they stay valid as it grows."""

import re
from dataclasses import dataclass

from instructions.sandbox.output import readable

CHARACTER_START = re.compile(rb"[^\x80-\xbf]")


@dataclass(frozen=True)
class OutputPage:
    text: str
    start: int
    end: int


def page(tail: bytes, size: int, offset: int | None, most_bytes: int, *, terminal: bool = False) -> OutputPage:
    """Return the page at `offset`, or the last one, from the `tail` of an output of `size` bytes.

    Pages break between lines where they can, since masking would not recognise half of a secret.
    """
    dropped = size - len(tail)
    if offset is None:
        start, end = max(len(tail) - most_bytes, 0), len(tail)
        if start:
            start = tail.find(b"\n", start - 1, end - 1) + 1 or _character_start(tail, start)
    else:
        start = min(max(offset - dropped, 0), len(tail))
        end = min(start + most_bytes, len(tail))
        if end < len(tail):
            end = tail.rfind(b"\n", start, end) + 1 or _character_start(tail, end - 3)
    if not terminal:
        return OutputPage(readable(tail[start:end]), dropped + start, dropped + end)

    # Imported here so that only a process that shows a terminal loads pyte.
    from instructions.tools.jobs.screen import shown

    return OutputPage(shown(tail[:start], tail[start:end]), dropped + start, dropped + end)


def _character_start(data: bytes, position: int) -> int:
    found = CHARACTER_START.search(data, position, position + 4)
    return found.start() if found else position
