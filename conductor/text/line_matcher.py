"""Finding the lines that two texts have in common, within a bounded time."""

import time
from collections.abc import Sequence
from difflib import Match, SequenceMatcher

MAX_COMPARED_LINES = 20_000
COMPARING_SECONDS = 1.0


class LineMatcher(SequenceMatcher[str]):
    """Stops looking for common lines when time is up. The outcome is then longer than need be, and still true."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        small = max(len(old), len(new)) <= MAX_COMPARED_LINES
        super().__init__(None, old, new if small else ())
        self.b = new  # without an index of its lines, which a large one would never use
        self.deadline = time.monotonic() + COMPARING_SECONDS if small else 0

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if time.monotonic() > self.deadline:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)
