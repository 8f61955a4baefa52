"""Finds the body of a PEM private key, also in numbered lines, grep's output, source code and JSON."""

import re
from collections.abc import Iterable, Iterator
from itertools import accumulate

from conductor.masking.spans import Span

_KEY_MARKER = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_BASE64 = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
_KEY_LINE_LENGTH = 20
_KEY_ON_ONE_LINE = re.compile(r"(?<!\\)[A-Za-z0-9+/]{20}(?>[A-Za-z0-9+/=]|\\{1,2}[nr/]| (?=[A-Za-z0-9+/]))*+")
# A header, or a line that is blank but for its number or file name.
_BESIDE_KEY = re.compile(r"(?:Proc-Type|DEK-Info|Version|Comment): |^[\W\d]{0,12}$|[:-]\d{1,9}[:-]$")
_MARGIN = re.compile(r"^[\W\d]*$|[:-]\d{1,9}[:-]\W{0,40}$|\.\w{1,8}:$")
_MAX_KEY_CHARACTERS = 32 * 1024


def find_private_keys(text: str) -> Iterator[Span]:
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
    parts = text[start:end].split("\n")
    lines = list(zip(accumulate((len(part) + 1 for part in parts), initial=start), parts, strict=False))
    (offset, beside_marker), *further = lines if forwards else reversed(lines)
    # In JSON and .env files the whole key is on the marker's line.
    for found in _KEY_ON_ONE_LINE.finditer(beside_marker):
        yield offset + found.start(), offset + found.end(), "private-key"
    yield from _key_lines(further)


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
