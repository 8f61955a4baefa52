"""What a terminal shows, as plain text: menus that are drawn again, and lines that are edited, appear once."""

import re
from contextlib import suppress
from itertools import zip_longest
from typing import Any
from unicodedata import combining

import pyte
from wcwidth import wcwidth

from instructions.sandbox.processes import COLUMNS, ROWS

CONTEXT_BYTES = 16 * 1024
"""How much earlier output is drawn first. A program may redraw only the part of its screen that changes."""

_SEQUENCE_START = re.compile("(?=\x1b)")
_CLEARING = re.compile(r"\x1b\[(?:1;1)?H\x1b\[0?J")
_EMPTY_ROWS = re.compile(r"\n{10,}")
# Colours do not show in text, and pyte misreads these newer kinds of sequence.
_IGNORED = re.compile(r"\x1b\[(?:[0-?]*m|[<=>][0-?]*[@-~]|[0-?]*[ -/]+[@-~])")


def shown(earlier: bytes, new: bytes) -> str:
    """The lines that `new` wrote or changed, and those after them. The line that the cursor was on comes whole."""
    if not new:
        return ""
    screen = _Screen()
    stream = pyte.Stream(screen)
    _feed(stream, earlier[-CONTEXT_BYTES:])
    before, cursor_line = screen.text_lines(), screen.cursor_line()
    _feed(stream, new)
    after = screen.text_lines()
    changed = (number for number, (was, now) in enumerate(zip_longest(before, after)) if was != now)
    return _EMPTY_ROWS.sub("\n\n", "\n".join(after[min(next(changed, cursor_line), cursor_line) :]).rstrip())


def _feed(stream: pyte.Stream, data: bytes) -> None:
    text = _CLEARING.sub("\x1b[H\x1b[2J", _IGNORED.sub("", data.decode(errors="replace")))
    for piece in _SEQUENCE_START.split(text):
        try:
            stream.feed(piece)
        except Exception:  # pyte raises on a sequence whose parameters it does not expect
            with suppress(Exception):
                stream.feed(re.sub(r"^\x1b\[[0-?]*[@-~]", "", piece))


class _Screen(pyte.Screen):
    """Keeps what scrolls off or is cleared. It joins wrapped lines, since masking would not know half of a secret."""

    def __init__(self) -> None:
        self.gone: list[str] = []
        """Rows, each ending in a newline unless the next continues it."""
        self.is_drawing = False
        super().__init__(COLUMNS, ROWS)

    def text_lines(self) -> list[str]:
        return "".join([*self.gone, *map(self._row, range(ROWS))]).split("\n")

    def cursor_line(self) -> int:
        return "".join([*self.gone, *map(self._row, range(self.cursor.y))]).count("\n")

    def _row(self, y: int) -> str:
        cells = self.buffer[y]
        text = "".join(cells[x].data for x in range(min(max(cells, default=-1) + 1, COLUMNS)))
        return text if getattr(cells, "wraps", False) else f"{text.rstrip()}\n"

    def draw(self, data: str) -> None:
        self.is_drawing = True
        # pyte drops the rest of the text at a character that has no width.
        super().draw("".join(character for character in data if wcwidth(character) > 0 or combining(character)))
        self.is_drawing = False

    def linefeed(self) -> None:
        vars(self.buffer[self.cursor.y])["wraps"] = self.is_drawing
        super().linefeed()

    def index(self) -> None:
        top, bottom = self.margins or (0, ROWS - 1)
        if self.cursor.y == bottom and top == 0:
            self.gone.append(self._row(0))
        super().index()

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        if how != 1 and self.cursor.x < COLUMNS:
            vars(self.buffer[self.cursor.y])["wraps"] = False
        super().erase_in_line(how, private)

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how >= 2:
            self._put_away()
        elif how == 0:
            for y in range(self.cursor.y + 1, ROWS):
                self.buffer.pop(y, None)
            self.erase_in_line()
        else:
            super().erase_in_display(how)

    def reset(self) -> None:
        self._put_away()
        super().reset()

    def _put_away(self) -> None:
        if self.buffer and (text := "".join(map(self._row, range(ROWS))).rstrip()):
            self.gone.append(f"{text}\n")
        self.buffer.clear()

    def alignment_display(self) -> None:
        """A test pattern, which would only fill the result."""

    def resize(self, lines: int | None = None, columns: int | None = None) -> None:
        """The terminal keeps its size."""
