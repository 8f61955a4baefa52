"""The SEARCH/REPLACE blocks of files/edit."""

import re
from dataclasses import dataclass

from instructions.tools.base import ToolError

MAX_BLOCKS = 200
OPENING = re.compile(r"(<{7,}) ?SEARCH[ \t]*")
FORM = "Write each edit as:\n<<<<<<< SEARCH\nthe lines as they are\n=======\nthe new lines\n>>>>>>> REPLACE"
LONGER_MARKERS = (
    "If the text itself holds such a line, make all three markers longer by the same amount, such as 9 characters."
)


@dataclass(frozen=True)
class Block:
    search: tuple[str, ...]
    replace: tuple[str, ...]


def parse_blocks(edits: str) -> list[Block]:
    lines = edits.replace("\r\n", "\n").split("\n")
    blocks: list[Block] = []
    position = 0
    while position < len(lines):
        if opening := OPENING.fullmatch(lines[position]):
            if len(blocks) == MAX_BLOCKS:
                raise ToolError(f"Nothing was changed: one call takes at most {MAX_BLOCKS} edits. Split them up.")
            block, position = _parse_block(lines, position + 1, len(opening[1]), len(blocks) + 1)
            blocks.append(block)
        elif lines[position].strip():
            raise _malformed(f"line {position + 1} of the edits is outside any SEARCH/REPLACE block.")
        position += 1
    if not blocks:
        raise _malformed("the edits hold no SEARCH/REPLACE block.")
    return blocks


def _parse_block(lines: list[str], start: int, width: int, number: int) -> tuple[Block, int]:
    """Return the block whose text begins at `start`, and the position of its closing marker."""
    divider, closing = "=" * width, ">" * width
    dividers = []
    for position in range(start, len(lines)):
        line = lines[position].rstrip(" \t")
        if line == divider:
            dividers.append(position)
        elif line == lines[start - 1].rstrip(" \t"):
            break
        elif line in (f"{closing} REPLACE", f"{closing}REPLACE"):
            if not dividers:
                raise _malformed(f"edit {number} has no {divider} line between its SEARCH and REPLACE text.")
            if len(dividers) > 1:
                raise _malformed(f"edit {number} has {len(dividers)} {divider} lines. {LONGER_MARKERS}")
            block = Block(tuple(lines[start : dividers[0]]), tuple(lines[dividers[0] + 1 : position]))
            if not "".join(block.search).strip():
                raise _malformed(f"edit {number} has no SEARCH text. To make a new file, use files/write.")
            return block, position
    raise _malformed(f"edit {number} is not closed by a {closing} REPLACE line.")


def _malformed(problem: str) -> ToolError:
    return ToolError(f"Nothing was changed: {problem}\n{FORM}")
