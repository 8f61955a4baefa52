"""The `encoding` parameter, and the rule that nothing is saved in an encoding that is only a guess."""

import codecs
import re
import string
from collections import Counter
from contextlib import suppress
from typing import Annotated

from pydantic import AfterValidator, Field

from conductor.masking.results import holds_mask, mask_bytes
from conductor.text.encodings import Encoding, detect_encoding, named_encoding
from instructions.tools.base import ToolError

_WORD = re.compile(r"[\w\x80-\U0010ffff]+")


def _check_name(name: str) -> str:
    """Python also has codecs that rewrite ASCII, with which a saved file would not say what its diff showed."""
    with suppress(LookupError, ValueError):
        is_wide = codecs.lookup(name).name.startswith(("utf-16", "utf-32"))
        if is_wide or string.printable.encode(name, "replace").endswith(string.printable.encode()):
            return name
    raise ValueError("it must name a text encoding, such as utf-8, utf-16-le, cp1252 or gbk")


EncodingName = Annotated[str, Field(max_length=40), AfterValidator(_check_name)] | None


def encoding_of(data: bytes, name: str | None, *, whole: bool = True) -> Encoding:
    """The encoding that the call names, or else the detected one. Raises NotText."""
    if name is None:
        return detect_encoding(data, whole=whole)
    encoding = named_encoding(name, data)
    # In the wrong encoding a secret comes out scrambled. Masking would miss it, and the reader could unscramble it.
    if (masked := mask_bytes(data)) != data and not holds_mask(encoding.show(masked)):
        raise ToolError(f'The file is not in {name}. Name another "encoding", or leave it out.')
    return encoding


def encode_change(old: str, new: str, encoding: Encoding, path: str) -> bytes:
    """Encode a file's new text. Words that it had before are safe in any case: they get their old bytes back."""
    if encoding.guessed and _words_beyond_ascii(new) - _words_beyond_ascii(old):
        raise ToolError(
            f"Nothing was changed: {path} is not in UTF-8, and {encoding.name} is only a guess, so "
            'new text that is not ASCII might be saved wrongly. Repeat the call with "encoding" set to the one in '
            "which files/read shows the file correctly, or write only ASCII."
        )
    try:
        return encoding.encode(new)
    except UnicodeEncodeError as error:
        raise ToolError(
            f"Nothing was changed: {new[error.start]!r} cannot be saved in {encoding.name}, the encoding of {path}. "
            "Use an escape in its place, or convert the file to UTF-8 first (iconv)."
        ) from None


def _words_beyond_ascii(text: str) -> Counter[str]:
    return Counter(word for word in _WORD.findall(text) if not word.isascii())
