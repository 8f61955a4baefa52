"""Turning an MCP server's tool lists and answers into offers and results."""

import base64
import json
import mimetypes
import re
from collections.abc import Iterable

from mcp import types

from conductor.db.fields import storable
from instructions.targets.mcp.endpoints import Endpoint, Failure, Offer
from instructions.tools.base import Attachment, Result

MOST_ATTACHMENTS = 20
_BYTES = "application/octet-stream"
_WRITABLE_NAME = re.compile(r"(?!.*::)[!-~]{1,200}(?<!:)")


def offers_of(tools: Iterable[types.Tool]) -> dict[str, Offer]:
    """A tool whose name cannot be written in a block's header is left out."""
    return {
        tool.name: Offer(
            description=storable(tool.description or tool.title or "").strip(),
            schema=json.dumps(tool.input_schema),
            read_only=bool(tool.annotations and tool.annotations.read_only_hint),
        )
        for tool in tools
        if _WRITABLE_NAME.fullmatch(tool.name)
    }


def result_of(answer: types.CallToolResult, tool: str, endpoint: Endpoint) -> Result:
    texts: list[str] = []
    files: list[tuple[str, str | None]] = []
    for block in answer.content:
        match block:
            case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                texts.append(text)
            case types.ImageContent() | types.AudioContent():
                files.append((block.data, block.mime_type))
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                files.append((blob.blob, blob.mime_type))
            case types.ResourceLink():
                texts.append(f"Resource {block.name}: {block.uri}")
    # Beside a file, structured content usually repeats it, as base64.
    if not any(texts) and answer.structured_content is not None:
        shown = json.dumps(answer.structured_content, indent=2, ensure_ascii=False)
        if not any(data and data in shown for data, _ in files[:MOST_ATTACHMENTS]):
            texts = [shown]
    if len(files) > MOST_ATTACHMENTS:
        texts.append(f"[Only the first {MOST_ATTACHMENTS} of its {len(files)} files are attached.]")
    attachments = tuple(_attach(f"{tool}-{number}", *file) for number, file in enumerate(files[:MOST_ATTACHMENTS], 1))
    error = "the tool reported an error" if answer.is_error else ""
    return Result(endpoint.conceal("\n".join(texts)), not answer.is_error, attachments, error)


def _attach(stem: str, encoded: str, claimed_type: str | None) -> Attachment:
    # The type ends up in an HTTP header, and the name in an upload.
    media_type = (claimed_type or "").partition(";")[0].strip().lower()
    if not re.fullmatch(r"[\w.+-]+/[\w.+-]+", media_type, re.ASCII):
        media_type = _BYTES
    try:
        data = base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise Failure("sent a file that is not valid base64") from None
    suffix = mimetypes.guess_extension(media_type.replace("audio/wav", "audio/x-wav")) or ".bin"
    return Attachment(re.sub(r"[^\w-]", "_", stem) + suffix, media_type, data)
