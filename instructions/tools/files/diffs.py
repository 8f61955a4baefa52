"""Comparing two versions of a file within a bounded time and size."""

import time
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import takewhile

from conductor.text import NotText, detect_encoding
from instructions.tools.files.access import MAX_BYTES, counted, describe_size

CONTEXT_LINES = 3
MAX_COMPARED_LINES = 20_000
MAX_DIFF_CHARACTERS = 100_000
COMPARING_SECONDS = 1.0


class LineMatcher(SequenceMatcher[str]):
    """Stops looking for common lines when time is up. The outcome is then longer than need be, and still true."""

    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        super().__init__(None, old, new)
        small = max(len(old), len(new)) <= MAX_COMPARED_LINES
        self.deadline = time.monotonic() + COMPARING_SECONDS if small else 0

    def find_longest_match(self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None) -> Match:
        if time.monotonic() > self.deadline:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike str.splitlines, it agrees with editors and grep on what ends a line."""
    *lines, last = text.split("\n")
    return [line + "\n" for line in lines] + ([last] if last else [])


def unified_diff(name: str, before: bytes | None, after: bytes) -> str:
    if before == after:
        return "[No change: the file already has this content.]\n"
    head = f"--- {'/dev/null' if before is None else f'a/{name}'}\n+++ b/{name}\n"
    old = _lines_of(before or b"")
    if old is None:
        head += f"[The old content is binary or over {describe_size(MAX_BYTES)}. All of it is replaced.]\n"
    new = _lines_of(after) or split_lines(after.decode(errors="backslashreplace").replace("\0", "\\x00"))
    body = "".join(_hunks(old or [], new))
    if len(body) > MAX_DIFF_CHARACTERS:
        rest = counted(body.count("\n", MAX_DIFF_CHARACTERS), "more line")
        body = f"{body[:MAX_DIFF_CHARACTERS]}\n[The diff is cut here. The change goes on for {rest}, not shown.]\n"
    return head + body


def _lines_of(data: bytes) -> list[str] | None:
    try:
        return split_lines(detect_encoding(data).show(data).replace("\0", "\\x00")) if len(data) <= MAX_BYTES else None
    except NotText:
        return None


def _spare_lines(old: Sequence[str], new: Sequence[str]) -> int:
    """How many leading lines are equal, and not needed as context."""
    equal = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
    return max(equal - CONTEXT_LINES, 0)


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    skipped = _spare_lines(old, new)
    old, new = old[skipped:], new[skipped:]
    tail = _spare_lines(old[::-1], new[::-1])
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    for group in LineMatcher(old, new).get_grouped_opcodes(CONTEXT_LINES):
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = group[0], group[-1]
        yield f"@@ -{_span(old_first, old_last, skipped)} +{_span(new_first, new_last, skipped)} @@\n"
        for kind, old_start, old_end, new_start, new_end in group:
            yield from _marked(" " if kind == "equal" else "-", old[old_start:old_end])
            if kind != "equal":
                yield from _marked("+", new[new_start:new_end])


def _span(start: int, end: int, skipped: int) -> str:
    start, length = start + skipped, end - start
    return str(start + 1) if length == 1 else f"{start + bool(length)},{length}"


def _marked(sign: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield sign + line if line.endswith("\n") else f"{sign}{line}\n\\ No newline at end of file\n"
