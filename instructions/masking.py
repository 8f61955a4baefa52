"""Masks keys, tokens and passwords in results before they leave for a chat.

Every pattern starts with a literal and never rescans text, which keeps the whole linear and quick.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from conductor.redaction import URL_PASSWORD, Span, find_keys, replace_spans
from instructions.assignments import MAX_WEIGHED, find_assignments, is_placeholder

_MASKS = {kind: f"[masked:{kind}]" for kind in ("api-key", "jwt", "password", "private-key", "secret", "token")}

_CREDENTIALS = (
    re.compile(r"bearer[ \t]+([\w.~+/-]{16,}=*)"),
    re.compile(r"""authorization\\?["']?[ \t]*[:=,][ \t]*\\?["']?(?:basic|bearer|token)[ \t]+([\w.~+/-]{8,}=*)"""),
)
_WORDS = re.compile(r"(?>(?:[A-Z]?[a-z]{2,15}+|[A-Z]{2,15}+)(?:[_./-]|(?=[A-Z][a-z]{2})|$))++")

_KEY_MARKER = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_KEY_LINE_LENGTH = 20
_KEY_ON_ONE_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{20}(?>[A-Za-z0-9+/=]|\\{1,2}[nr/]| (?=[A-Za-z0-9+/]))*+")
# A header, or a line that is blank but for its number or file name.
_BESIDE_KEY = re.compile(r"(?:Proc-Type|DEK-Info|Version|Comment): |^[\W\d]{0,12}$|[:-]\d{1,9}[:-]$")
_MARGIN = re.compile(r"^[\W\d]*$|[:-]\d{1,9}[:-]\W{0,40}$|\.\w{1,8}:$")
_MAX_KEY_CHARACTERS = 32 * 1024

_BINARY_STARTS = (b"%PDF-", b"\x89PNG", b"\xff\xd8\xff", b"GIF87a", b"GIF89a", b"PK\x03\x04", b"\x1f\x8b", b"\x7fELF")
_CONTROL_BYTES = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


def mask(text: str) -> str:
    """Replace each secret with a mask such as `[masked:api-key]`. Every line stays a line."""
    # One character for each of the text's, so that offsets agree.
    lower = text.encode("ascii", "replace").lower().decode("ascii")
    spans = [*_private_keys(text), *find_keys(text), *_credentials(text, lower), *find_assignments(text, lower)]
    return replace_spans(text, spans, _MASKS) if spans else text


def holds_mask(text: str) -> bool:
    return "[masked:" in text and any(mask in text for mask in _MASKS.values())


def mask_bytes(data: bytes) -> bytes:
    """Mask text in its own encoding, keeping every other byte. Binary formats pass unchanged."""
    if encoding := _wide_encoding(data):
        whole = len(data) - len(data) % len("a".encode(encoding))
        try:
            text = data[:whole].decode(encoding, "surrogatepass")
        except UnicodeDecodeError:
            pass
        else:
            return mask(text).encode(encoding, "surrogatepass") + data[whole:]
    if _is_binary(data):
        return data
    # Latin-1 gives each byte a character, and the patterns are ASCII, as UTF-8 and single-byte encodings spell it.
    return mask(data.decode("latin-1")).encode("latin-1")


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            return encoding
    even, odd = data[0:4096:2], data[1:4096:2]
    for high, low, encoding in ((odd, even, "utf-16-le"), (even, odd, "utf-16-be")):
        if high.count(0) > len(high) * 0.3 and low.count(0) < len(low) * 0.05:
            return encoding
    return None


def _is_binary(data: bytes) -> bool:
    """NUL alone proves nothing: `env -0` and `find -print0` print text."""
    head = data[:8192]
    control_bytes = len(head) - len(head.translate(None, _CONTROL_BYTES))
    return head.startswith(_BINARY_STARTS) or (0 in head and control_bytes > len(head) * 0.02)


def _credentials(text: str, lower: str) -> Iterator[Span]:
    urls = URL_PASSWORD.finditer(text)
    for found in islice(urls, MAX_WEIGHED):
        if found[1].lower() not in ("pass", "password", "passwd", "pwd") and not is_placeholder(found[1]):
            yield *found.span(1), "password"
    yield from [(found.start(1), found.end(1), "password") for found in urls]
    for pattern in _CREDENTIALS:
        for found in pattern.finditer(lower):
            start, end = found.span(1)
            if not _WORDS.fullmatch(text, start, end) and not is_placeholder(found[1]):
                yield start, end, "token"


def _private_keys(text: str) -> Iterator[Span]:
    """Reads on from each BEGIN line and back from each END line, so a key cut off at either end is masked too."""
    markers = list(_KEY_MARKER.finditer(text))
    for index, marker in enumerate(markers):
        if marker[1] == "BEGIN":
            limit = markers[index + 1].start() if index + 1 < len(markers) else len(text)
            start, end = marker.end(), min(limit, marker.end() + _MAX_KEY_CHARACTERS)
        else:
            limit = markers[index - 1].end() if index else 0
            start, end = max(limit, marker.start() - _MAX_KEY_CHARACTERS), marker.start()
        if end - start > 2:
            yield from _key_body(text, start, end, forwards=marker[1] == "BEGIN")


def _key_body(text: str, start: int, end: int, *, forwards: bool) -> Iterator[Span]:
    lines = _lines(text, start, end, forwards=forwards)
    offset, beside_marker = next(lines)
    # In JSON and .env files the whole key is on the marker's line.
    for found in _KEY_ON_ONE_LINE.finditer(beside_marker):
        yield offset + found.start(), offset + found.end(), "private-key"
    yield from _key_lines(lines)


def _lines(text: str, start: int, end: int, *, forwards: bool) -> Iterator[tuple[int, str]]:
    while start <= end:
        if forwards:
            stop = newline if (newline := text.find("\n", start, end)) >= 0 else end
            yield start, text[start:stop]
            start = stop + 1
        else:
            first = max(text.rfind("\n", start, end) + 1, start)
            yield first, text[first:end]
            end = first - 1


def _key_lines(lines: Iterable[tuple[int, str]]) -> Iterator[Span]:
    """The base64 that ends each line, after any line number or file name. Short lines count only beside long ones."""
    short: list[Span] = []
    seen_long = False
    skipped = 0
    for offset, line in lines:
        content = line.removesuffix(" +").rstrip(" \t\r\"',;\\").removesuffix("\\n")
        before = content.rstrip(_BASE64)
        span = (offset + len(before), offset + len(content), "private-key")
        if len(content) - len(before) >= _KEY_LINE_LENGTH and "DEK-Info" not in before:
            yield from (*short, span)
            short, seen_long, skipped = [], True, 0
        elif skipped < 6 and _BESIDE_KEY.search(content[:300]):
            skipped += 1
        elif len(short) < 2 and before != content and _MARGIN.search(before[-300:]):
            short.append(span)
        else:
            break
    else:
        yield from short
        return
    if seen_long:
        yield from short[:1]
