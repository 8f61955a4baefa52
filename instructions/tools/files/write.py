"""files/write: create a file, or replace all of its content."""

import re
from contextlib import suppress

from pydantic import Field

from conductor.text.counting import count_lines, counted
from conductor.text.encodings import Encoding, NotText, detect_encoding, named_encoding
from instructions.tools.base import Params, Pending, Preview, Result, Risk, StepContext, Uses, tool
from instructions.tools.files.access import MAX_BYTES, changing, load_for_change, refuse_masks, save
from instructions.tools.files.diffs import completed, unified_diff
from instructions.tools.files.documents import refuse_flattening
from instructions.tools.files.encoding import EncodingName, encode_change
from instructions.tools.files.near_names import describe_look_alikes
from instructions.tools.files.placeholders import refuse_placeholder
from instructions.tools.files.staleness import refuse_stale, seen_whole
from instructions.workspaces.folder import Folder


class WriteParams(Params):
    path: str = Field(min_length=1, description="The file, relative to the workspace. Missing folders are made.")
    content: str = Field(description="The file's whole text. Write it as the block's body, with no escaping.")
    encoding: EncodingName = Field(None, description="The encoding to save in. By default the file's own, or UTF-8.")


def preview(params: WriteParams, folder: Folder, pending: Pending) -> Preview:
    real, before = load_for_change(folder, params.path, pending)
    encodings = _encodings(before or b"", params.encoding)
    after, _ = _encode_like(before or b"", params, *encodings)
    replaces = None if real in pending or before == after else before
    diff = unified_diff(folder.relative(real), before, after, *encodings)
    return Preview(real, after, completed(diff, params.content), replaces)


@tool(
    "files/write",
    risk=Risk.CHANGE,
    example='@conductor::files/write::hello.py\nprint("hello")',
    main="path",
    text="content",
    uses=Uses(writes=("path",)),
    preview=preview,
)
def write(params: WriteParams, step: StepContext) -> Result:
    """Create a file, or replace all of it. An existing file keeps its encoding, line endings and permissions."""
    with changing(step.folder, params.path) as held:
        real, before = load_for_change(step.folder, params.path, {}, held)
        after, kept = _encode_like(before or b"", params, *_encodings(before or b"", params.encoding))
        if before is not None and before != after:
            refuse_stale(step, params.path, real, before)
        note = save(step.folder, params.path, real, after)
    size = f"{counted(count_lines(params.content), 'line')}, {counted(len(after), 'byte')}"
    if kept:
        note += f" Kept its {' and '.join(kept)}."
    if before is None and (near := describe_look_alikes(step.folder, params.path)):
        note += f" Did you mean a new file? {near}"
    text = f"{'Created' if before is None else 'Overwrote'} {params.path} ({size}).{note}"
    return Result(text, seen=(seen_whole(step, real, after),))


def _encodings(before: bytes, name: str | None) -> tuple[Encoding | None, Encoding]:
    """The old content's encoding, None if it is not text, and the one to save in."""
    old = None
    with suppress(NotText):
        old = detect_encoding(before, whole=len(before) <= MAX_BYTES)
    if name is None:
        return old, old or Encoding()
    new = named_encoding(name, before)
    if not new.bom:  # some names, such as utf-16, ask for one
        new = named_encoding(name, "".encode(name))
    corrects_the_guess = old and old.guessed and not new.codec.startswith("utf")
    return new if corrects_the_guess else old, new


def _encode_like(
    before: bytes, params: WriteParams, old_encoding: Encoding | None, encoding: Encoding
) -> tuple[bytes, list[str]]:
    """Encode the content by the old file's conventions, and name those that made a difference."""
    refuse_masks(params.content)
    refuse_flattening(params.path, before, params.content)
    old = old_encoding.show(before) if old_encoding else ""
    refuse_placeholder(old, params.content, "the new text")
    text = params.content.removeprefix("\ufeff") if encoding.bom else params.content
    converted = re.sub(r"(?<!\r)\n", "\r\n", text) if old.count("\r\n") * 2 > old.count("\n") else text
    conventions = {
        f"{encoding.name} encoding": encoding.codec != "utf-8" and not params.encoding,
        "BOM": bool(encoding.bom) and before.startswith(encoding.bom),
        "CRLF line endings": converted != text,
    }
    return encode_change(old, converted, encoding, params.path), [name for name, kept in conventions.items() if kept]
