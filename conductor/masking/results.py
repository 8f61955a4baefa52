"""Masks keys, tokens and passwords in results before they leave for a chat."""

import re
from contextlib import suppress

from conductor.masking.known_values import find_known_values
from conductor.masking.patterns import find_secrets
from conductor.masking.spans import replace_spans
from conductor.text.encodings import WIDE_CODECS

_ANY_MASK = re.compile(r"\[masked:(?:api-key|jwt|password|private-key|secret|token)\]")
_BINARY_STARTS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04", b"\x1f\x8b", b"\x7fELF")
_CONTROL_BYTES = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])


def mask(text: str) -> str:
    """Replace each secret with a mask such as `[masked:api-key]`. The number of lines stays the same."""
    return replace_spans(text, [*find_secrets(text), *find_known_values(text)], "[masked:{kind}]")


def holds_mask(text: str) -> bool:
    return _ANY_MASK.search(text) is not None


def mask_bytes(data: bytes) -> bytes:
    """Mask a file's text and keep every other byte. Binary formats pass unchanged.

    The patterns are ASCII, so the file's encoding need not be known: every way of spelling ASCII is tried.
    """
    if data.startswith(_BINARY_STARTS):
        return data
    for codec in WIDE_CODECS if 0 in data else ():
        whole = len(data) - len(data) % len("a".encode(codec))
        with suppress(UnicodeDecodeError):
            data = mask(data[:whole].decode(codec, "surrogatepass")).encode(codec, "surrogatepass") + data[whole:]
    # NUL alone does not make a file binary: `env -0` and `find -print0` print text.
    head = data[:8192]
    if 0 in head and len(head.translate(None, _CONTROL_BYTES)) < len(head) * 0.98:
        return data
    # Latin-1 gives each byte a character, so this covers UTF-8 and the legacy code pages.
    return mask(data.decode("latin-1")).encode("latin-1")
