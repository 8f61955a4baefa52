"""Text files as people really have them: with a BOM, in UTF-16, or in a legacy code page."""

import codecs
import re
from dataclasses import dataclass

WIDE_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
# The confidence from which chardet's answer is trusted for writing. On Django's translations in 15 languages it was
# then right for all of 231 single-byte texts, and for 515 of 518 multi-byte ones, where a wrong codec seldom decodes.
SURE_OF_SINGLE_BYTE = 0.3
SURE_OF_MULTI_BYTE = 0.05

_WITHOUT_BOM = {"utf-8-sig": "utf-8", "utf-16": "utf-16-le", "utf-32": "utf-32-le"}
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


class NotText(ValueError):
    """Bytes that cannot be read as text. The message says why."""


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""
    damaged: bool = False
    """UTF-8, but for a few stray bytes."""
    guessed: bool = False
    """A legacy encoding that chardet is unsure of."""

    @property
    def name(self) -> str:
        return self.codec if self.codec.startswith("cp") else self.codec.upper()

    def decode(self, data: bytes) -> str:
        """The text without its BOM. Stray bytes become lone surrogates, which `encode` turns back."""
        return data[len(self.bom) :].decode(self.codec, "surrogateescape" if self.damaged else "strict")

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, "surrogateescape" if self.damaged else "strict")

    def show(self, data: bytes) -> str:
        """The text for reading only: it never fails, and a byte that cannot be decoded appears as \\xNN."""
        return data[len(self.bom) :].decode(self.codec, "backslashreplace")


def decode_text(data: bytes) -> str:
    """Decode a whole file, without its BOM. Nothing is ever replaced or dropped."""
    encoding = detect_encoding(data)
    try:
        return data[len(encoding.bom) :].decode(encoding.codec)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(encoding.codec).count("\n") + 1
        raise NotText(
            f"It looks like {encoding.name}, but byte 0x{error.object[error.start]:02x} on line {line} is not valid "
            "there. Save it again as UTF-8."
        ) from None


def named_encoding(name: str, data: bytes) -> Encoding:
    """The encoding of this name, with the BOM and byte order that the data starts with, if it has one."""
    codec = codecs.lookup(name).name
    for candidate in ("utf-8", *WIDE_CODECS):
        if candidate.startswith(codec.removesuffix("-sig")) and data.startswith(bom := "\ufeff".encode(candidate)):
            return Encoding(candidate, bom)
    return Encoding(_WITHOUT_BOM.get(codec, codec))


def detect_encoding(data: bytes, *, whole: bool = True) -> Encoding:
    """Find the encoding of a file, or of its first bytes when `whole` is false. Binary data raises NotText."""
    if utf8 := _as_utf8(data, whole):
        return utf8

    import chardet  # it takes 27 MB, which most processes never need

    # Lines of plain ASCII say nothing about a code page, and in source code they would outweigh the few that do.
    sample = data if b"\0" in data else b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    found = chardet.detect(sample, encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    encoding = named_encoding(found["encoding"] or "latin-1", data)
    text = sample.decode(encoding.codec, "replace")
    # A small binary file can pass for UTF-16 with no BOM, but then has NUL characters.
    if not found["encoding"] or (encoding.codec in WIDE_CODECS and not encoding.bom and "\0" in text):
        raise NotText("It holds binary data, not text.")
    # chardet calls GBK by its superset's name, whose further characters the file's other readers may not know.
    codec = "gbk" if encoding.codec == "gb18030" and sample.decode("gbk", "replace") == text else encoding.codec
    sure = SURE_OF_MULTI_BYTE if len(text) < len(sample) else SURE_OF_SINGLE_BYTE
    return Encoding(codec, encoding.bom, guessed=found["confidence"] < sure)


def _as_utf8(data: bytes, whole: bool) -> Encoding | None:
    """UTF-8 is checked, not guessed. chardet takes a coloured log for binary, and one stray byte for a code page."""
    head = data[:8192]
    if head.count(0) * 40 > len(head):
        return None
    text, length = codecs.utf_8_decode(data, "ignore", whole)
    stray_bytes = length - len(text.encode())
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    if stray_bytes and not bom and len(text) - len(text.encode("ascii", "ignore")) < 2 * stray_bytes:
        return None
    return Encoding("utf-8", bom, damaged=stray_bytes > 0)


def printable(text: str) -> str:
    """Spell out stray bytes and NUL as \\xNN, since neither can be stored or typed."""
    return _STRAY_BYTE.sub(lambda stray: f"\\x{ord(stray[0]) - 0xDC00:02x}", text).replace("\0", "\\x00")
