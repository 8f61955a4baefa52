"""The masked lines of a text from a given place, up to a limit, with the call for what lies beyond it."""

import time
from dataclasses import dataclass, fields, replace
from typing import TextIO

from conductor.masking.results import mask
from conductor.text.counting import count_lines, counted, describe_size
from conductor.text.encodings import printable
from instructions.artifacts.tokens import MOST_TOKENS, NOTE_TOKENS, room_within_tokens
from instructions.tools.base import StepContext, ToolError
from instructions.tools.files.access import MAX_BYTES

# Masked along with a page on both sides, so that no cut falls inside a secret. An 8192-bit RSA key takes 6,400.
CONTEXT_CHARACTERS = 65_536
CHUNK_CHARACTERS = 2**20
SEEKING_SECONDS = 10
FOOTER_WORDS_CHARACTERS = 240


@dataclass(frozen=True)
class Wanted:
    """The parameters of files/read, for one file."""

    path: str
    start_line: int = 1
    end_line: int | None = None
    start_column: int = 1
    encoding: str | None = None


@dataclass(frozen=True)
class Page:
    text: str
    lines: int
    """How many lines it shows to their end."""
    total_lines: int | None
    complete: bool = False
    """It holds all that was asked for."""


@dataclass(frozen=True)
class Window:
    """Masked text from the place asked for."""

    text: str
    reaches_end: bool
    total_lines: int | None


def read_page(stream: TextIO, wanted: Wanted, step: StepContext, limit: int, note: str, size_bytes: int) -> Page:
    window = _read_window(stream, wanted, step, limit, with_total=size_bytes <= 4 * MAX_BYTES)
    if step.over_mcp and limit <= step.page_characters:  # it is meant to come whole in one result
        limit = room_within_tokens(window.text, limit, MOST_TOKENS - NOTE_TOKENS)
    return _page(window, wanted, limit, note, size_bytes, step)


def _after_lines(text: str, lines: int) -> str:
    """What follows the first `lines` line ends, or nothing if there are fewer."""
    parts = text.split("\n", min(lines, len(text)))
    return parts[-1] if len(parts) > lines else ""


def _seek(stream: TextIO, wanted: Wanted, step: StepContext) -> tuple[str, str]:
    """Read up to the first wanted line. Return the context before it, and what was read of it and beyond."""
    before, ahead = "", wanted.start_line - 1
    deadline = time.monotonic() + SEEKING_SECONDS
    while chunk := stream.read(CHUNK_CHARACTERS):
        lines = chunk.count("\n")
        if lines >= ahead:
            rest = _after_lines(chunk, ahead)
            before = (before + chunk[: len(chunk) - len(rest)])[-CONTEXT_CHARACTERS:]
            rest, ahead = rest or stream.read(CHUNK_CHARACTERS), 0
            if rest:
                return before, rest
            break
        before, ahead = (before + chunk)[-CONTEXT_CHARACTERS:], ahead - lines
        if step.stop.is_set() or time.monotonic() > deadline:
            raise ToolError(f"Line {wanted.start_line} is too far into {wanted.path}. Use exec with tail or sed -n.")
    if wanted.start_line == 1:
        return "", ""
    total = wanted.start_line - 1 - ahead + count_lines(before.rpartition("\n")[2])
    raise ToolError(f"{wanted.path} has only {counted(total, 'line')}, so there is no line {wanted.start_line}.")


def _read_window(stream: TextIO, wanted: Wanted, step: StepContext, limit: int, *, with_total: bool) -> Window:
    before, raw = _seek(stream, wanted, step)
    needed = wanted.start_column + limit
    taken = wanted.start_column + min(limit, step.page_characters) + 2 * CONTEXT_CHARACTERS
    while True:
        raw += stream.read(max(taken + 1 - len(raw), 0))
        reaches_end = len(raw) <= taken
        # Masking keeps the number of lines, so the context can be counted off again.
        text = _after_lines(mask(printable(before + raw[:taken])), before.count("\n"))
        if reaches_end:
            break
        text = text[:-CONTEXT_CHARACTERS]
        has_range = wanted.end_line is not None and text.count("\n") > wanted.end_line - wanted.start_line
        if has_range or len(text) > needed or taken > 2 * MAX_BYTES:
            break
        taken = min(taken * 4, taken + needed + CONTEXT_CHARACTERS)

    first_line = text.partition("\n")[0]
    if wanted.start_column > len(first_line) + 1:
        raise ToolError(f"Line {wanted.start_line} of {wanted.path} ends before column {wanted.start_column}.")
    total = None
    if with_total:
        raw += stream.read(4 * MAX_BYTES)
        total = wanted.start_line - 1 + max(count_lines(raw), 1)
    return Window(text[wanted.start_column - 1 :], reaches_end, total)


def _page(window: Window, wanted: Wanted, limit: int, note: str, size: int, step: StepContext) -> Page:
    text, complete = window.text, window.reaches_end
    if wanted.end_line:
        beyond = _after_lines(text, wanted.end_line - wanted.start_line + 1)
        text, complete = text[: len(text) - len(beyond)], complete or bool(beyond)
    total = f"of {window.total_lines}" if window.total_lines else f"of a {describe_size(size)} file"
    if complete:
        whole = wanted.start_line == wanted.start_column == 1 and text == window.text
        last = wanted.start_line + text.count("\n", 0, -1)
        page = _with_notes(text, note, "" if whole else f"[Lines {wanted.start_line}-{last} {total}.]")
        if (len(page.encode()) if wanted.end_line else len(page)) <= limit:
            return Page(page, last - wanted.start_line + 1, window.total_lines, complete=True)

    room = max(limit - len(note) - len(_call(step, wanted, 1, 1).encode()) - FOOTER_WORDS_CHARACTERS, 1)
    text = text.encode()[:room].decode(errors="ignore") if wanted.end_line else text[:room]
    if lines := text.count("\n"):
        text = text[: text.rindex("\n") + 1]
        shown = f"Lines {wanted.start_line}-{wanted.start_line + lines - 1} {total}"
        call = _call(step, wanted, wanted.start_line + lines, 1)
    else:
        column = wanted.start_column + len(text)
        shown = f"Line {wanted.start_line} {total}, characters {wanted.start_column}-{column - 1}; the line goes on"
        if column > MAX_BYTES:
            return Page(
                _with_notes(text, note, f"[{shown}. Use exec with cut -c for the rest.]"), 0, window.total_lines
            )
        call = _call(step, wanted, wanted.start_line, column)
    return Page(_with_notes(text, note, f"[{shown}. For the next page:]\n{call}"), lines, window.total_lines)


def _call(step: StepContext, wanted: Wanted, line: int, column: int) -> str:
    following = replace(wanted, start_line=line, start_column=column)
    given = {each.name: value for each in fields(Wanted) if (value := getattr(following, each.name)) != each.default}
    return step.spell("files/read", given)


def _with_notes(text: str, *notes: str) -> str:
    footer = "\n".join(filter(None, notes))
    return text + ("" if text.endswith("\n") else "\n") + "\n" + footer if footer else text
