"""files/write: create a file, or replace all of its content."""

import re

from pydantic import Field

from conductor.text import Encoding, NotText, detect_encoding
from instructions.tools.base import Params, Pending, Preview, Result, Risk, StepContext, ToolError, tool
from instructions.tools.files.access import MAX_BYTES, counted, load_for_change, refuse_masks, save
from instructions.tools.files.diffs import unified_diff
from instructions.workspaces.folder import Folder


class WriteParams(Params):
    path: str = Field(min_length=1, description="The file, relative to the workspace. Missing folders are made.")
    content: str = Field(description="The file's whole text. Write it as the block's body, with no escaping.")


def preview(params: WriteParams, folder: Folder, pending: Pending) -> Preview:
    real, before = load_for_change(folder, params.path, pending)
    after, _ = _encode_like(before, params)
    return Preview(real, after, unified_diff(folder.relative(real), before, after))


@tool(
    "files/write",
    risk=Risk.CHANGE,
    example='@conductor::files/write::hello.py\nprint("hello")',
    main="path",
    text="content",
    paths=("path",),
    preview=preview,
)
def write(params: WriteParams, step: StepContext) -> Result:
    """Create a file, or replace all of it. An existing file keeps its encoding, line endings and permissions."""
    real, before = load_for_change(step.folder, params.path, {})
    after, kept = _encode_like(before, params)
    save(step.folder, params.path, real, after)
    lines = params.content.count("\n") + bool(params.content.rpartition("\n")[2])
    size = f"{counted(lines, 'line')}, {counted(len(after), 'byte')}"
    note = f" Kept its {' and '.join(kept)}." if kept else ""
    return Result(f"{'Created' if before is None else 'Overwrote'} {params.path} ({size}).{note}")


def _encode_like(before: bytes | None, params: WriteParams) -> tuple[bytes, list[str]]:
    """Encode the content by the old file's conventions, and name those that made a difference."""
    refuse_masks(params.content)
    encoding, crlf = _conventions(before or b"")
    text = params.content.removeprefix("\ufeff") if encoding.bom else params.content
    converted = re.sub(r"(?<!\r)\n", "\r\n", text) if crlf else text
    conventions = {
        f"{encoding.name} encoding": encoding.codec != "utf-8",
        "BOM": bool(encoding.bom),
        "CRLF line endings": converted != text,
    }
    try:
        return encoding.encode(converted), [name for name, kept in conventions.items() if kept]
    except UnicodeEncodeError as error:
        raise ToolError(
            f"Nothing was changed: {params.path} is in {encoding.name}, which cannot hold {converted[error.start]!r}. "
            "Leave that character out, or convert the file to UTF-8 first (iconv)."
        ) from None


def _conventions(data: bytes) -> tuple[Encoding, bool]:
    try:
        encoding = detect_encoding(data, whole=len(data) <= MAX_BYTES)
    except NotText:
        return Encoding(), False
    text = encoding.show(data)
    return encoding, text.count("\r\n") * 2 > text.count("\n")
