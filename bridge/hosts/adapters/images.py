"""An image as MCP content, made small enough for a client's limit on a result."""

import base64
import io

from mcp import types

from bridge.hosts.ports import Json

MOST_BYTES = 96_000
"""128,000 characters in base64. With the longest text, that is within Claude's 150,000."""
MOST_PIXELS = 50_000_000
LONGEST_SIDE = 1568
"""Models scale a larger image down themselves."""
FORMATS = ("PNG", "JPEG", "GIF", "WEBP")


def image_content(image: Json) -> list[types.ContentBlock]:
    """Raises ValueError, with the reason why it cannot be shown."""
    data = base64.b64decode(image["data"])
    if len(data) <= MOST_BYTES:
        return [types.ImageContent(type="image", data=image["data"], mime_type=image["media_type"])]
    smaller, note = _shrunk(data)
    return [
        types.ImageContent(type="image", data=base64.b64encode(smaller).decode(), mime_type="image/jpeg"),
        types.TextContent(type="text", text=note),
    ]


def _shrunk(data: bytes) -> tuple[bytes, str]:
    # Imported here, since few sessions ever show a large image.
    from PIL import Image, ImageOps

    too_large = ValueError(f"it has over {MOST_PIXELS:,} pixels. Make a smaller copy.")
    try:
        with Image.open(io.BytesIO(data), formats=FORMATS) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                raise too_large
            clear = ImageOps.exif_transpose(opened).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError):  # Pillow raises both for a damaged file
        raise ValueError("the file is damaged.") from None
    (width, height), side = clear.size, LONGEST_SIDE
    while True:
        clear.thumbnail((side, side))
        picture = Image.new("RGB", clear.size, "white")
        picture.paste(clear, mask=clear)
        picture.save(saved := io.BytesIO(), "JPEG", quality=70)
        if saved.tell() <= MOST_BYTES:
            sizes = f"{picture.width} x {picture.height} pixels. The file has {width} x {height}"
            return saved.getvalue(), f"[To fit, it is shown as a JPEG of {sizes}.]"
        side = max(clear.size) * 3 // 4
