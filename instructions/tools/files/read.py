"""files/read: the text of one file or of several. The reply, not this tool, cuts it to what the site takes."""

import io
import json
import os
import time
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from conductor.text.counting import describe_size
from conductor.text.encodings import Encoding, NotText
from instructions.tools.base import Params, Result, Risk, Seen, StepContext, ToolError, Uses, tool
from instructions.tools.files import documents
from instructions.tools.files.access import MAX_BYTES, explained
from instructions.tools.files.encoding import EncodingName, encoding_of
from instructions.tools.files.pages import Page, Wanted, read_page
from instructions.tools.files.selecting import MOST_FILES, is_glob, select_files
from instructions.tools.files.staleness import digest_of, seen_in_part, seen_whole
from instructions.tools.files.walking import show_path
from instructions.workspaces.descriptors import open_file

PAGES_AHEAD = 16
"""How many replies' worth one call reads, unless it names its last line."""
READING_SECONDS = 20
"""After this long, the files that remain are left for another call."""


class ReadParams(Params):
    path: str | None = Field(None, min_length=1, description="The file, relative to the workspace.")
    paths: list[Annotated[str, Field(min_length=1)]] | None = Field(
        None,
        min_length=1,
        max_length=MOST_FILES,
        description="Several files, or globs such as src/**/*.py, in place of path. A range of lines holds for each.",
    )
    start_line: int = Field(1, ge=1, description="The first line to show, counting from 1.")
    end_line: int | None = Field(None, ge=1, description="The last line to show.")
    start_column: int = Field(1, ge=1, le=MAX_BYTES, description="Where to start in a first line that is very long.")
    encoding: EncodingName = Field(None, description="The file's encoding, such as cp1250. By default it is detected.")

    @model_validator(mode="before")
    @classmethod
    def _either_name(cls, given: Any) -> Any:
        """A list under "path", or one name under "paths", has a plain meaning, and refusing it would cost a turn."""
        if isinstance(given, dict) and str(given.get("path")).startswith('["'):
            with suppress(TypeError, ValueError, RecursionError):
                given = given | {"path": json.loads(given["path"])}  # as in files/read::["a.py", "b.py"]
        if isinstance(given, dict) and isinstance(given.get("path"), list) and "paths" not in given:
            return given | {"path": None, "paths": given["path"]}
        if isinstance(given, dict) and isinstance(given.get("paths"), str):
            return given | {"paths": [given["paths"]]}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.path is None) == (self.paths is None):
            raise ValueError('give either "path" with one file, or "paths" with a list')
        if self.end_line is not None and self.end_line < self.start_line:
            raise ValueError("end_line must not be less than start_line")
        return self

    def wanted(self, path: str) -> Wanted:
        return Wanted(path, self.start_line, self.end_line, self.start_column, self.encoding)


@tool(
    "files/read",
    risk=Risk.READ,
    example="@conductor::files/read::src/app.py",
    main="path",
    uses=Uses(reads=("path", "paths")),
)
def read(params: ReadParams, step: StepContext) -> Result:
    """Read a file, or with paths a list of files and globs. PDF, docx, xlsx and notebooks come as text.

    What does not fit in one reply comes with the call that continues it.
    """
    if params.path is None or is_glob(step.folder, params.path):
        return _read_several(params, step)
    page, seen = _read_file(params.wanted(params.path), step)
    return Result(page.text, seen=(seen,))


def _read_several(params: ReadParams, step: StepContext) -> Result:
    """A file that cannot be read gets its error in its place. The step fails only when none can be."""
    paths, notes = select_files(params.paths or [str(params.path)], step)
    sections: list[str] = []
    seen: list[Seen] = []
    deadline = time.monotonic() + READING_SECONDS
    for path in paths:
        if sections and (step.stop.is_set() or time.monotonic() > deadline):
            break
        try:
            page, file = _read_file(params.wanted(path), step, used=sum(map(len, sections)) if seen else 0)
        except ToolError as error:
            text = f"[{step.word(str(error), path)}]"
        else:
            if seen and not page.complete:
                break
            text = page.text or "[It is empty.]"
            seen.append(file)
        sections.append(f"==> {show_path(path)} <==\n" + text.removesuffix("\n") + "\n")
    if unread := paths[len(sections) :]:
        following = params.model_copy(update={"path": None, "paths": unread}).model_dump(exclude_defaults=True)
        notes.append(f"[For the files that remain:]\n{step.spell('files/read', following)}")
    text = "\n".join([*sections, *notes])
    return Result(text, seen=tuple(seen)) if seen else Result(text, ok=False, error="no file was read")


def _read_file(wanted: Wanted, step: StepContext, used: int = 0) -> tuple[Page, Seen]:
    """`used` is how many characters the files before it in the same call have taken."""
    real = step.folder.resolve(wanted.path)
    limit = max((MAX_BYTES if wanted.end_line else PAGES_AHEAD * step.page_characters) - used, 1)
    with explained(step.folder, wanted.path), open_file(step.folder.root, real) as file:
        size = os.fstat(file.fileno()).st_size
        data = file.read(MAX_BYTES)
        if kind := None if wanted.encoding else documents.kind_of(real.name, data):
            file.seek(0)
            if (text := documents.text_of(kind, file, wanted.path, step.stop)) is not None:
                page = read_page(io.StringIO(text, newline="\n"), wanted, step, limit, step.word(kind.note), len(text))
                return page, seen_whole(step, real, data, size)

        last = step.last_seen(step.folder.relative(real))
        if last and not wanted.end_line and last.digest != digest_of(data, size):
            # The stale guard takes these lines as shown, so they must not lie beyond the end of the reply.
            limit = max(step.page_characters - used, 1)
        encoding = _encoding(data, size, wanted)
        file.seek(len(encoding.bom))
        with io.TextIOWrapper(file, encoding.codec, "backslashreplace", newline="\n") as stream:
            note = documents.NOT_A_NOTEBOOK if kind and size else _encoding_note(encoding)
            page = read_page(stream, wanted, step, limit, note, size)
    shown = range(wanted.start_line, wanted.start_line + page.lines)
    return page, seen_in_part(replace(step, last_seen=lambda path: last), real, data, size, shown, page.total_lines)


def _encoding(data: bytes, size: int, wanted: Wanted) -> Encoding:
    try:
        return encoding_of(data, wanted.encoding, whole=size <= MAX_BYTES)
    except NotText as error:
        raise ToolError(
            f"{wanted.path} ({describe_size(size)}) cannot be read as text. {error} Send an image with files/attach, "
            "or look into the file with exec (file, xxd, strings)."
        ) from None


def _encoding_note(encoding: Encoding) -> str:
    if encoding.damaged:
        return "[Some bytes in this file are not valid UTF-8. They are shown as \\xNN.]"
    if encoding.guessed:
        return f'[Decoded from {encoding.name}, which is a guess. If the text looks wrong, give its "encoding".]'
    return "" if encoding.codec == "utf-8" else f"[Decoded from {encoding.name}. Edits keep that encoding.]"
