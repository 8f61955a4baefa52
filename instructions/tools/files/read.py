"""files/read: a file's text, whole when it is small and a page at a time when it is not."""

import io
import json
import os
import time
from dataclasses import dataclass
from typing import Self, TextIO

from pydantic import Field, model_validator

from conductor.text import Encoding, NotText, detect_encoding, printable
from instructions.masking import mask
from instructions.tools.base import Params, Result, Risk, StepContext, ToolError, tool
from instructions.tools.files.access import MAX_BYTES, counted, describe_size, explained
from instructions.workspaces.descriptors import open_file
from instructions.workspaces.folder import Folder, PathRefused

# Masked along with a page on both sides, so that no cut falls inside a secret. An 8192-bit RSA key takes 6,400.
CONTEXT_CHARACTERS = 65_536
CHUNK_CHARACTERS = 2**20
SEEKING_SECONDS = 10
FOOTER_WORDS_CHARACTERS = 240


class ReadParams(Params):
    path: str = Field(min_length=1, description="The file, relative to the workspace.")
    start_line: int = Field(1, ge=1, description="The first line to show, counting from 1.")
    end_line: int | None = Field(None, ge=1, description="The last line to show. Without it you get one page.")
    start_column: int = Field(1, ge=1, le=MAX_BYTES, description="Where to start in a first line that is very long.")

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.end_line is not None and self.end_line < self.start_line:
            raise ValueError("end_line must not be less than start_line")
        return self


@dataclass(frozen=True)
class Window:
    """Masked text from the place asked for."""

    text: str
    reaches_end: bool
    total_lines: int | None


@tool("files/read", risk=Risk.READ, example="@conductor::files/read::src/app.py", main="path", paths=("path",))
def read(params: ReadParams, step: StepContext) -> Result:
    """Read a text file, or a range of its lines. A long file comes a page at a time, with the call for the next."""
    real = step.folder.resolve(params.path)
    limit = MAX_BYTES if params.end_line else step.page_characters
    with explained(params.path), open_file(step.folder.root, real) as file:
        size = os.fstat(file.fileno()).st_size
        try:
            encoding = detect_encoding(file.read(MAX_BYTES), whole=size <= MAX_BYTES)
        except NotText as error:
            raise ToolError(
                f"{params.path} ({describe_size(size)}) cannot be read as text. {error} Send an image or a PDF with "
                "files/attach, or look into the file with exec (file, xxd, strings)."
            ) from None
        file.seek(len(encoding.bom))
        with io.TextIOWrapper(file, encoding.codec, "backslashreplace", newline="\n") as stream:
            window = _read_window(stream, params, step, limit, count_lines=size <= 4 * MAX_BYTES)
    return Result(_page(window, params, limit, _encoding_note(encoding), size, step.target))


def read_text_if_present(folder: Folder, path: str, limit_characters: int) -> str | None:
    """A text file's masked content, or None. A longer one is cut to the limit, and its last line says so."""
    wanted_bytes = 4 * (limit_characters + CONTEXT_CHARACTERS)
    try:
        with open_file(folder.root, folder.resolve(path)) as file:
            data = file.read(wanted_bytes)
        text = mask(printable(detect_encoding(data, whole=len(data) < wanted_bytes).show(data)))
    except (OSError, PathRefused, NotText):
        return None
    if len(text) <= limit_characters:
        return text
    note = f"\n[Cut here. Read {path} with files/read for the rest.]"
    return (text[: max(limit_characters - len(note), 0)] + note)[:limit_characters]


def _after_lines(text: str, lines: int) -> str:
    """What follows the first `lines` line ends, or nothing if there are fewer."""
    parts = text.split("\n", min(lines, len(text)))
    return parts[-1] if len(parts) > lines else ""


def _seek(stream: TextIO, params: ReadParams, step: StepContext) -> tuple[str, str]:
    """Read up to the first wanted line. Return the context before it, and what was read of it and beyond."""
    before, ahead = "", params.start_line - 1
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
            raise ToolError(f"Line {params.start_line} is too far into {params.path}. Use exec with tail or sed -n.")
    if params.start_line == 1:
        return "", ""
    total = params.start_line - 1 - ahead + bool(before.rpartition("\n")[2])
    raise ToolError(f"{params.path} has only {counted(total, 'line')}, so there is no line {params.start_line}.")


def _read_window(stream: TextIO, params: ReadParams, step: StepContext, limit: int, *, count_lines: bool) -> Window:
    before, raw = _seek(stream, params, step)
    needed = params.start_column + limit
    taken = params.start_column + min(limit, step.page_characters) + 2 * CONTEXT_CHARACTERS
    while True:
        raw += stream.read(max(taken + 1 - len(raw), 0))
        reaches_end = len(raw) <= taken
        # Masking keeps the number of lines, so the context can be counted off again.
        text = _after_lines(mask(printable(before + raw[:taken])), before.count("\n"))
        if reaches_end:
            break
        text = text[:-CONTEXT_CHARACTERS]
        has_range = params.end_line is not None and text.count("\n") > params.end_line - params.start_line
        if has_range or len(text) > needed or taken > 2 * MAX_BYTES:
            break
        taken = min(taken * 4, taken + needed + CONTEXT_CHARACTERS)

    first_line = text.partition("\n")[0]
    if params.start_column > len(first_line) + 1:
        raise ToolError(f"Line {params.start_line} of {params.path} ends before column {params.start_column}.")
    total = None
    if count_lines:
        raw += stream.read(4 * MAX_BYTES)
        total = params.start_line - 1 + raw.count("\n") + (not raw.endswith("\n"))
    return Window(text[params.start_column - 1 :], reaches_end, total)


def _encoding_note(encoding: Encoding) -> str:
    if encoding.damaged:
        return "[Some bytes in this file are not valid UTF-8. They are shown as \\xNN.]"
    return "" if encoding.codec == "utf-8" else f"[Decoded from {encoding.name}. Edits keep that encoding.]"


def _page(window: Window, params: ReadParams, limit: int, note: str, size: int, target: str) -> str:
    text, complete = window.text, window.reaches_end
    if params.end_line:
        beyond = _after_lines(text, params.end_line - params.start_line + 1)
        text, complete = text[: len(text) - len(beyond)], complete or bool(beyond)
    total = f"of {window.total_lines}" if window.total_lines else f"of a {describe_size(size)} file"
    if complete:
        whole = params.start_line == params.start_column == 1 and text == window.text
        last = params.start_line + text.count("\n", 0, -1)
        page = _with_notes(text, note, "" if whole else f"[Lines {params.start_line}-{last} {total}.]")
        if (len(page.encode()) if params.end_line else len(page)) <= limit:
            return page

    room = max(limit - len(note) - len(_call(target, params, 1, 1).encode()) - FOOTER_WORDS_CHARACTERS, 1)
    text = text.encode()[:room].decode(errors="ignore") if params.end_line else text[:room]
    if lines := text.count("\n"):
        text = text[: text.rindex("\n") + 1]
        shown = f"Lines {params.start_line}-{params.start_line + lines - 1} {total}"
        call = _call(target, params, params.start_line + lines, 1)
    else:
        column = params.start_column + len(text)
        shown = f"Line {params.start_line} {total}, characters {params.start_column}-{column - 1}; the line goes on"
        if column > MAX_BYTES:
            return _with_notes(text, note, f"[{shown}. Use exec with cut -c for the rest.]")
        call = _call(target, params, params.start_line, column)
    return _with_notes(text, note, f"[{shown}. For the next page:]\n{call}")


def _call(target: str, params: ReadParams, line: int, column: int) -> str:
    following = params.model_copy(update={"start_line": line, "start_column": column})
    return f"@{target}::files/read::{json.dumps(following.model_dump(exclude_defaults=True), ensure_ascii=False)}"


def _with_notes(text: str, *notes: str) -> str:
    footer = "\n".join(filter(None, notes))
    return text + ("" if text.endswith("\n") else "\n") + "\n" + footer if footer else text
