"""CommonMark's block structure, a line at a time: which lists and quotes is a line in, and can it open a fence?"""

import re

MAX_NESTING = 8
_QUOTE = 0
_SPACES = re.compile(" *")
_ITEM = re.compile(r"(?:[-+*]|([0-9]{1,9})[.)])(?= |$)")
_RULE = re.compile(r"(?:(?:- *+){3}[- ]*+|(?:\* *+){3}[* ]*+|(?:_ *+){3}[_ ]*+)$")
_HEADING = re.compile("#{1,6}(?: |$)")
_UNDERLINE = re.compile("(?:=++|-++) *+$")
_OPENING_FENCE = re.compile("`{3,}+(?=[^`]*+$)|~{3,}+")


class TooDeep(Exception):
    """Lists and quotes nest past the limit."""


class Containers:
    """The open lists and quotes. Lines come with their tabs expanded, so that an index is a column."""

    def __init__(self) -> None:
        self._open: list[int] = []  # _QUOTE, or the width of a list item's indentation
        self._in_paragraph = False
        self._item_is_empty = False

    @property
    def quoted(self) -> bool:
        return _QUOTE in self._open

    @property
    def margin(self) -> int:
        """Outside quotes, the column at which the innermost list item's content starts."""
        return sum(self._open)

    def inside(self, line: str) -> str | None:
        """The line less its containers' markers, or None if it leaves one of them."""
        depth, column = self._follow(line)
        return line[column:] if depth == len(self._open) else None

    def read(self, line: str) -> re.Match[str] | None:
        """Take in a line that is outside any fence. Return the marker of the fence that it opens, if any."""
        depth, column = self._follow(line)
        self._item_is_empty = False
        while True:
            start = _skip_spaces(line, column)
            if start == len(line):
                self._close(depth)
                return None
            if start - column > 3:
                break
            interrupts = self._in_paragraph and depth == len(self._open)
            marker = _OPENING_FENCE.match(line, start)
            underline = interrupts and _UNDERLINE.match(line, start)
            if marker or underline or _RULE.match(line, start) or _HEADING.match(line, start):
                self._close(depth)
                return marker
            if line[start] == ">":
                column = _after_quote(line, start)
                self._enter(depth, _QUOTE, empty=False)
            elif content := _item_content(line, start, interrupts=interrupts):
                self._enter(depth, content - column, empty=_skip_spaces(line, content) == len(line))
                column = content
            else:
                break
            depth += 1
        # A paragraph's next line stays in its containers even without their markers.
        if not self._in_paragraph:
            self._close(depth)
            self._in_paragraph = start - column <= 3
        return None

    def _follow(self, line: str) -> tuple[int, int]:
        """How many of the open containers the line stays in, and the column after their markers."""
        column = 0
        start = _skip_spaces(line, 0)
        for depth, width in enumerate(self._open):
            if width == _QUOTE:
                if start - column > 3 or not line.startswith(">", start):
                    return depth, column
                column = _after_quote(line, start)
                start = _skip_spaces(line, column)
            elif start == len(line):
                if self._item_is_empty and depth == len(self._open) - 1:
                    return depth, column
            elif start - column >= width:
                column += width
            else:
                return depth, column
        return len(self._open), column

    def _close(self, depth: int) -> None:
        del self._open[depth:]
        self._in_paragraph = False

    def _enter(self, depth: int, width: int, *, empty: bool) -> None:
        if depth == MAX_NESTING:
            raise TooDeep
        self._close(depth)
        self._open.append(width)
        self._item_is_empty = empty


def _skip_spaces(line: str, column: int) -> int:
    spaces = _SPACES.match(line, column)
    assert spaces
    return spaces.end()


def _after_quote(line: str, start: int) -> int:
    return start + (2 if line.startswith("> ", start) else 1)


def _item_content(line: str, start: int, *, interrupts: bool) -> int | None:
    """If a list item starts here, the column of its content."""
    item = _ITEM.match(line, start)
    if not item:
        return None
    content = _skip_spaces(line, item.end())
    empty = content == len(line)
    if interrupts and (empty or int(item[1] or 1) != 1):
        return None
    return item.end() + 1 if empty or content - item.end() > 4 else content
