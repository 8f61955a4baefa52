"""Showing a model the part of a file that its SEARCH text most resembles."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from difflib import SequenceMatcher

from conductor.masking.results import mask
from conductor.text.encodings import printable

COMPARED_CHARACTERS = 200
MAX_SHOWN_LINES = 40
MAX_SHOWN_CHARACTERS = 3000
MAX_VOTES_A_LINE = 4
LOOKING_SECONDS = 1.0


def describe_nearest(text: str, search: Sequence[str]) -> str:
    lines = mask(printable(text)).removesuffix("\n").split("\n")
    bare, wanted = [_bare(line) for line in lines], [_bare(line) for line in search]
    start = _by_equal_lines(bare, wanted)
    if start is None:
        start = _by_similar_line(bare, wanted)
    if start is None:
        return "Nothing in the file is close to it. Read the file again."
    found = lines[start : start + len(search)]
    if bare[start : start + len(search)] == wanted:
        hint = "It differs only in spaces or tabs"
    else:
        pairs = enumerate(zip(found, search, strict=False))
        differing = next((offset for offset, (ours, theirs) in pairs if ours != theirs), len(found))
        hint = f"The first difference is on line {start + differing + 1}"
        skipped = min(differing, len(found) - 1) // MAX_SHOWN_LINES * MAX_SHOWN_LINES
        start, found = start + skipped, found[skipped:]
    found = found[:MAX_SHOWN_LINES]
    shown = "\n".join(found)
    if len(shown) > MAX_SHOWN_CHARACTERS:
        shown = shown[:MAX_SHOWN_CHARACTERS] + "\n[cut]"
    return f"The nearest match is at lines {start + 1}-{start + len(found)}. {hint}:\n{shown}"


def _bare(line: str) -> str:
    return "".join(line.split())


def _by_equal_lines(lines: list[str], wanted: list[str]) -> int | None:
    """Each shared line votes for where the text would start. A long line counts for more than a lone brace."""
    offsets: dict[str, list[int]] = defaultdict(list)
    for offset, line in enumerate(wanted):
        if line and len(offsets[line]) < MAX_VOTES_A_LINE:
            offsets[line].append(offset)
    votes: Counter[int] = Counter()
    for number, line in enumerate(lines):
        for offset in offsets.get(line, ()):
            votes[number - offset] += len(line)
    return max(votes.most_common(1)[0][0], 0) if votes else None


def _by_similar_line(lines: list[str], wanted: list[str]) -> int | None:
    longest = max(wanted, key=len)
    matcher = SequenceMatcher(None, "", longest[:COMPARED_CHARACTERS], autojunk=False)
    best, start = 0.5, None
    deadline = time.monotonic() + LOOKING_SECONDS
    for number, line in enumerate(lines):
        matcher.set_seq1(line[:COMPARED_CHARACTERS])
        if matcher.real_quick_ratio() > best and matcher.quick_ratio() > best and (ratio := matcher.ratio()) > best:
            best, start = ratio, max(number - wanted.index(longest), 0)
        if time.monotonic() > deadline:
            break
    return start
