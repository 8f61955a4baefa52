"""The lines that an edit has changed, as they now stand, so that the model need not read the file again."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from conductor.masking.results import mask
from conductor.text.counting import count_lines, counted
from conductor.text.encodings import printable
from instructions.tools.files.diffs import CONTEXT_LINES
from instructions.tools.files.line_ranges import around
from instructions.tools.files.pages import CONTEXT_CHARACTERS

SHOWN_CHARACTERS = 3000
LINE_CHARACTERS = 300
END_LINES = 12
"""How much of each end of a long run of new lines is shown. The model has just written its middle."""


class Replacement(NamedTuple):
    line: int
    """Where it starts, in the text as it was before its block."""
    old_lines: int
    new_lines: int


def follow(places: Sequence[range], replacements: Sequence[Replacement]) -> list[range]:
    """Where the earlier places and these ordered replacements are, once the replacements are made."""
    starts = [each.line for each in replacements]
    shifts = [0, *accumulate(each.new_lines - each.old_lines for each in replacements)]

    def moved(line: int) -> int:
        before = bisect_left(starts, line)
        return max(line + shifts[before], starts[before - 1] + shifts[before - 1]) if before else line

    earlier = (range(moved(place.start), moved(place.stop)) for place in places)
    new = (
        range(line + shift, line + shift + lines) for (line, _, lines), shift in zip(replacements, shifts, strict=False)
    )
    return sorted([*earlier, *new], key=lambda place: place.start)


def describe_edited(text: str, places: Sequence[range]) -> str:
    groups = around(places, CONTEXT_LINES, range(1, count_lines(text) + 1))
    if not groups:
        return "[It is empty now.]"
    lines = _masked_lines(text, range(groups[0].start, groups[-1].stop))
    shown: list[str] = []
    for group in groups:
        if sum(map(len, shown)) > SHOWN_CHARACTERS:
            shown.append(f"[And {counted(len(groups) - len(shown), 'more place')}.]")
            break
        part = lines[group.start - groups[0].start : group.stop - groups[0].start]
        if len(part) > 2 * END_LINES + 1:
            part[END_LINES:-END_LINES] = [f"[… {len(part) - 2 * END_LINES} lines …]"]
        part = [line if len(line) <= LINE_CHARACTERS else f"{line[:LINE_CHARACTERS]}…" for line in part]
        shown.append("\n".join([f"[Lines {group.start}-{group.stop - 1} are now:]", *part]))
    return "\n".join(shown)


def _masked_lines(text: str, wanted: range) -> list[str]:
    """Masked along with what is around them, since they may be the inside of a key."""
    start = len(text) - len(text.split("\n", wanted.start - 1)[-1])
    parts = text[start:].split("\n", len(wanted))
    end = len(text) - len(parts[-1]) if len(parts) > len(wanted) else len(text)
    before = text[max(start - CONTEXT_CHARACTERS, 0) : start]
    masked = mask(printable(before + text[start : end + CONTEXT_CHARACTERS])).replace("\r\n", "\n")
    return masked.split("\n")[before.count("\n") :][: len(wanted)]
