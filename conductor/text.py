"""Text files as people really have them: with a BOM, in UTF-16, or in a legacy code page."""

import codecs
import re
import unicodedata
from dataclasses import dataclass
from itertools import islice

SNIFFED_BYTES = 8192
WIDE_CODECS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")
NAMES = {"cp932": "Shift-JIS", "cp949": "EUC-KR", "cp950": "Big5", "euc_jp": "EUC-JP"}

# Each double-byte code page, with the byte ranges that hold its punctuation, kana and everyday characters.
# Text read in the wrong one lands outside these ranges. The order breaks ties.
EVERYDAY_BYTES = {
    "cp949": rb"[\xa1\xa3\xb0-\xc8][\xa1-\xfe]",
    "gbk": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "gb18030": rb"[\xa1\xa3\xb0-\xd7][\xa1-\xfe]",
    "cp932": rb"[\x81-\x83\x88-\x98].",
    "euc_jp": rb"[\xa1\xa3-\xa5\xb0-\xcf][\xa1-\xfe]",
    "cp950": rb"[\xa1\xa4-\xc5].",
}
# Korean's range lies inside Chinese's, so it is also known by its commonest syllables.
COMMON_HANGUL = frozenset("이다는의에을를한하고가니요서지기사로은도리자시수어인대정나스트일세입습합")
SINGLE_BYTE_CODECS = ("cp1252", "cp1250", "cp1251", "koi8-r", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "cp850")
CONTROL = re.compile(r"[\x00-\x06\x0e-\x19\x1c-\x1f]")
STRAY_BYTE = re.compile("[\udc80-\udcff]")


class NotText(ValueError):
    """Bytes that cannot be read as text. The message says why."""


@dataclass(frozen=True)
class Encoding:
    codec: str = "utf-8"
    bom: bytes = b""
    damaged: bool = False
    """UTF-8, but for a few stray bytes."""

    @property
    def name(self) -> str:
        return NAMES.get(self.codec, self.codec if self.codec.startswith("cp") else self.codec.upper())

    def decode(self, data: bytes) -> str:
        """The text without its BOM. Stray bytes become lone surrogates, which `encode` turns back."""
        return data[len(self.bom) :].decode(self.codec, self._errors)

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.codec, self._errors)

    def show(self, data: bytes) -> str:
        """The text for reading only: it never fails, and a byte that cannot be decoded appears as \\xNN."""
        return data[len(self.bom) :].decode(self.codec, "backslashreplace")

    @property
    def _errors(self) -> str:
        return "surrogateescape" if self.damaged else "strict"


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


def detect_encoding(data: bytes, *, whole: bool = True) -> Encoding:
    """Find the encoding of a file, or of its first bytes when `whole` is false. Binary data raises NotText."""
    for codec in WIDE_CODECS:
        if data.startswith(bom := "\ufeff".encode(codec)):
            return Encoding(codec, bom)
    head = data[:SNIFFED_BYTES]
    if b"\0" in head and not _has_only_stray_nuls(head):
        return _detect_wide(head)
    bom = codecs.BOM_UTF8 if data.startswith(codecs.BOM_UTF8) else b""
    if _try_decoding(data, "utf-8", whole) is not None:
        return Encoding("utf-8", bom)
    if len(CONTROL.findall(head.decode("latin-1"))) * 50 > len(head):
        raise NotText("It holds binary data, not text.")
    sample = _sample(data)
    if bom or _is_mostly_utf8(sample):
        return Encoding("utf-8", bom, damaged=True)
    return Encoding(_detect_legacy(data, sample, whole))


def printable(text: str) -> str:
    """Spell out stray bytes and NUL as \\xNN, since neither can be stored or typed."""
    return STRAY_BYTE.sub(lambda stray: f"\\x{ord(stray[0]) - 0xDC00:02x}", text).replace("\0", "\\x00")


def _try_decoding(data: bytes, codec: str, whole: bool) -> str | None:
    try:
        return codecs.getincrementaldecoder(codec)().decode(data, whole)
    except UnicodeDecodeError:
        return None


def _has_only_stray_nuls(head: bytes) -> bool:
    """A log may hold a NUL or two, and is still text."""
    text = _try_decoding(head, "utf-8", whole=False)
    return text is not None and len(CONTROL.findall(text)) * 40 <= len(head)


def _detect_wide(head: bytes) -> Encoding:
    """Without a BOM, UTF-16 and UTF-32 show themselves by ASCII characters or line ends in the right places."""
    for codec in WIDE_CODECS:
        text = _try_decoding(head, codec, whole=False)
        if not text or CONTROL.search(text):
            continue
        unknown = sum(unicodedata.category(character) in ("Cn", "Co") for character in text)
        much_ascii = len(text.encode("ascii", "ignore")) * 3 >= len(text)
        has_lines = text.count("\n") * 2 > head.count(b"\n")
        if unknown * 100 <= len(text) and (much_ascii or has_lines):
            return Encoding(codec)
    raise NotText("It holds binary data (NUL bytes), not text.")


def _sample(data: bytes) -> bytes:
    """The first stretches that are not ASCII. In source code they are few, and would drown in the rest."""
    stretches = []
    end = 0
    finder = re.compile(rb"[\x80-\xff](?:[^\n]{0,400}[\x00-\x2f]|[^\n]{0,400}\Z|[^\n]{0,399})")
    for found in islice(finder.finditer(data), 200):
        stretches.append(data[max(end, found.start() - 20) : found.end()])
        end = found.end()
    return b"\n".join(stretches)


def _is_mostly_utf8(sample: bytes) -> bool:
    text = sample.decode("utf-8", "surrogateescape")
    stray = len(STRAY_BYTE.findall(text))
    valid = len(text) - len(text.encode("ascii", "ignore")) - stray
    return valid >= 2 * stray


def _detect_legacy(data: bytes, sample: bytes, whole: bool) -> str:
    # Statistics mislead on a file with three accents or one Chinese comment, so the plain cases are settled first.
    if _is_western(sample) and _try_decoding(data, "cp1252", whole) is not None:
        return "cp1252"
    shares = {codec: _everyday_share(sample, codec) for codec in EVERYDAY_BYTES}
    for codec in sorted(shares, key=lambda codec: -shares[codec]):
        if shares[codec] >= 0.8 and _try_decoding(data, codec, whole) is not None:
            return codec

    # Imported here so that commands which read only UTF-8 start without it.
    from charset_normalizer import from_bytes

    possible = [codec for codec in (*SINGLE_BYTE_CODECS, *shares) if _try_decoding(data, codec, whole) is not None]
    best = from_bytes(sample, cp_isolation=possible, preemptive_behaviour=False).best() if possible else None
    if best is None:
        raise NotText("It is not text in UTF-8 or in any other encoding that could be recognised.")
    return codecs.lookup(best.encoding).name


def _is_western(sample: bytes) -> bool:
    """Whether cp1252 gives accents and signs scattered among ASCII, as in the languages that use it."""
    text = sample.decode("cp1252", "ignore")
    odd = re.search(
        r"[^\x00-\x7f\xa0]{4}|[ƒ†‡ˆ‰˜¤¦¨¬¯¸]|[¹³¼½¾£¥¿±‚][a-zà-ÿ]{2}(?<=[^\W\d].{3})|[a-zà-ÿ][À-Þ][a-zà-ÿ]", text
    )
    runs = re.findall(r"[^\x00-\x7f]+", text)
    unattached = re.findall(r"(?<![A-Za-z0-9\x80-\uffff])[^\x00-\x7f\xa0]{2,}(?![A-Za-z0-9\x80-\uffff])", text)
    return not odd and len(unattached) * 2 < len(runs)


def _everyday_share(sample: bytes, codec: str) -> float:
    characters = [each for each in sample.decode(codec, "ignore") if not each.isascii()]
    if codec == "cp949" and sum(each in COMMON_HANGUL for each in characters) * 6 < len(characters):
        return 0
    everyday = re.compile(EVERYDAY_BYTES[codec], re.DOTALL)
    return sum(bool(everyday.fullmatch(each.encode(codec, "ignore"))) for each in characters) / max(len(characters), 1)
