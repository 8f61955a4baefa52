"""The error for a faulty block, and ways to quote the model in it that are safe to store and to type into a chat."""

import re

from conductor.db.fields import UNSTORABLE, storable

_FENCE_MARKER = re.compile(r"`{3,}|~{3,}")


class BlockError(Exception):
    """Why a block cannot run, and how to write it."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def defuse(text: str, limit: int) -> str:
    """Shorten text that may quote the model, and remove its fences, so that nothing runs if the model repeats it."""
    clipped = text if len(text) <= limit else text[:limit] + "…"
    return storable(_FENCE_MARKER.sub("(fence)", clipped))


def echo(text: str) -> str:
    """Quote the start of what the model wrote, on one line."""
    return "«" + defuse(text, 60).replace("\n", "\\n").replace("\r", "\\r") + "»"


def require_storable(text: str) -> None:
    if (not text.isascii() or "\x00" in text) and (found := UNSTORABLE.search(text)):
        name = "a NUL character" if found[0] == "\x00" else "half of a surrogate pair"
        raise BlockError(
            "bad_character",
            f"The block holds {name} (U+{ord(found[0]):04X}), which no parameter may hold, even as a JSON escape. "
            "Leave it out, or have a command such as printf produce the bytes.",
        )
