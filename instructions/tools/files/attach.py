"""files/attach: send a file to the chat as an upload."""

import mimetypes
import os

from pydantic import Field

from conductor.masking.results import mask
from conductor.text.counting import describe_size
from conductor.text.encodings import NotText, detect_encoding, printable
from instructions.tools.base import Attachment, Params, Result, Risk, StepContext, ToolError, Uses, tool
from instructions.tools.files.access import MAX_BYTES, explained
from instructions.tools.files.staleness import seen_whole
from instructions.workspaces.descriptors import open_file

SIGNATURES = {
    b"%PDF-": "application/pdf",
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
}
# Python's own table lacks these, and the system's differs from one machine to the next.
SUFFIXES = {
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
    ".md": "text/markdown",
    ".pptx": "application/vnd.openxmlformats-officedocument.presentationml.presentation",
    ".webp": "image/webp",
    ".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}
IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
"""The only files that MCP clients show to a model."""
# Any other text goes as text/plain: the system's table takes TypeScript for a video or a translation file.
TEXT_TYPES = ("application/json", "image/svg+xml", "text/csv", "text/html", "text/markdown")


class AttachParams(Params):
    path: str = Field(min_length=1, description="The file, relative to the workspace. At most 16 MiB.")


@tool(
    "files/attach",
    risk=Risk.READ,
    example="@conductor::files/attach::chart.png",
    main="path",
    uses=Uses(reads=("path",)),
)
def attach(params: AttachParams, step: StepContext) -> Result:
    """Upload a file to this chat, such as an image or a PDF. Uploads are rationed, so use files/read for text."""
    real = step.folder.resolve(params.path)
    with explained(step.folder, params.path), open_file(step.folder.root, real) as file:
        size = os.fstat(file.fileno()).st_size
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ToolError(
            f"{params.path} is {describe_size(size)}, and an attachment can be at most 16 MiB. Make a smaller copy."
        )
    if not data:
        raise ToolError(f"{params.path} is empty, so there is nothing to attach.")
    attachment = _prepare(printable(real.name), real.suffix.lower(), data)
    if step.over_mcp and attachment.media_type not in IMAGE_TYPES:
        raise ToolError(f"{params.path} is no PNG, JPEG, GIF or WebP image. Use files/read for text and documents.")
    text = f"Attached {params.path} ({attachment.media_type}, {describe_size(len(attachment.data))})."
    return Result(text, attachments=(attachment,), seen=(seen_whole(step, real, data),))


def _prepare(name: str, suffix: str, data: bytes) -> Attachment:
    for signature, media_type in SIGNATURES.items():
        if data.startswith(signature):
            return Attachment(name, media_type, data)
    by_name = SUFFIXES.get(suffix) or mimetypes.guess_type(f"file{suffix}")[0] or ""
    named_as_text = by_name in TEXT_TYPES
    try:
        text = detect_encoding(data).show(data)
    except NotText:
        misnamed = named_as_text or by_name.startswith("text/")
        return Attachment(name, by_name if by_name and not misnamed else "application/octet-stream", data)
    # Text leaves as UTF-8, since a secret in UTF-16 would pass any later look at the bytes.
    return Attachment(name, by_name if named_as_text else "text/plain", mask(text).encode())
