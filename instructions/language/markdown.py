"""Finding a message's fences.

A general Markdown parser keeps records for every line, which costs gigabytes on 4 MiB of short ones. Here only the
lines outside fences, whose number is limited, are read one by one, and a fence's content is crossed by one match. The
tests compare the result with markdown-it-py's.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from instructions.language.containers import MAX_NESTING, Containers, TooDeep
from instructions.language.near_misses import is_near_miss

MAX_LINES = 10_000
_CLOSING = re.compile(r" {0,3}(`{3,}+|~{3,}+)[ \t]*+$")


@dataclass(frozen=True)
class Fence:
    start: int
    """Where the opening line starts in the message."""
    marker: str
    info: str
    indent: int
    quoted: bool
    content: str = ""
    """Whole source lines, indentation included. A quoted fence's are not kept."""
    closing: str = ""
    """The closing marker, if there is one."""
    outdented: bool = False
    """Whether a line ended it by leaving its list item."""

    @property
    def is_block(self) -> bool:
        return not self.quoted and self.info.lower().split(maxsplit=1)[:1] == ["baa"]


@dataclass(frozen=True)
class NearMiss:
    line: str


@dataclass(frozen=True)
class Overflow:
    """The limit at which reading stopped."""

    start: int
    code: str
    message: str


def fence(content: str, info: str = "") -> str:
    """Wrap text in a fence that nothing in it can close."""
    marker = "`" * max((len(run) + 1 for run in re.findall("`{3,}", content)), default=3)
    label = " ".join(info.replace("`", "").split())
    ending = "\n" if content and not content.endswith("\n") else ""
    return f"{marker}{label}\n{content}{ending}{marker}"


def scan(text: str) -> Iterator[Fence | NearMiss | Overflow]:
    """Yield what is found, in order, in text whose lines all end in LF. Nothing follows an overflow."""
    containers = Containers()
    in_quote: Fence | None = None
    start = lines = 0
    while start < len(text):
        end = text.index("\n", start)
        line = text[start:end].expandtabs(4)
        opened = None
        if in_quote and (inner := containers.inside(line)) is not None:
            closing = _CLOSING.match(inner)
            if closing and closing[1].startswith(in_quote.marker):
                yield replace(in_quote, closing=closing[1])
                in_quote = None
        else:
            if in_quote:
                yield in_quote
                in_quote = None
            try:
                marker = containers.read(line)
            except TooDeep:
                yield Overflow(start, "too_deep", f"Lists and quotes nest more than {MAX_NESTING} deep. Flatten them.")
                return
            if marker:
                opened = Fence(start, marker[0], line[marker.end() :].strip(), marker.start(), containers.quoted)
        if not (opened and opened.is_block):
            lines += 1
            if lines > MAX_LINES:
                advice = (
                    f"The message has more than {MAX_LINES:,} lines outside fences. Send the blocks with less text."
                )
                yield Overflow(start, "too_many_lines", advice)
                return
            if not containers.quoted and is_near_miss(text, start, end):
                yield NearMiss(text[start:end])
        start = end + 1
        if opened and opened.quoted:
            in_quote = opened
        elif opened:
            whole, start = _cross(text, end, opened, containers.margin)
            yield whole
    if in_quote:
        yield in_quote


def _cross(text: str, newline: int, opened: Fence, margin: int) -> tuple[Fence, int]:
    """Complete the fence whose opening line ends at `newline`, and say where reading goes on."""
    found = _fence_up_to_its_end(margin).match(text, text.index(opened.marker, opened.start))
    assert found
    end = found.end()
    whole = replace(opened, content=text[newline + 1 : end])
    if end == len(text):
        return whole, end
    if re.compile(_at_least(margin)).match(text, end):
        after = text.index("\n", end) + 1
        return replace(whole, closing=text[end:after].strip()), after
    return replace(whole, outdented=True), end


@cache
def _fence_up_to_its_end(margin: int) -> re.Pattern[str]:
    """Match from an opening marker to a line that closes it, or leaves a list item whose content starts at `margin`."""
    closing = rf"(?!{_at_least(margin + 4)})[ \t]*+(?P=marker)(?:(?<=`)`*+|(?<=~)~*+)[ \t]*+\n"
    # There may be millions of lines, so those that cannot matter are crossed many at a time.
    harmless = r"(?>[ \t\n]*\n|)" if margin else r"(?>[^`~]*\n|)"
    return re.compile(rf"(?P<marker>`++|~++).*+\n{harmless}(?>(?={_at_least(margin)})(?!{closing}).*+\n{harmless})*+")


def _at_least(width: int) -> str:
    return f"(?:{indentation(width)}|{indentation(width // 4 * 4 + 4)})"


def indentation(width: int) -> str:
    """A pattern for exactly this many columns of spaces and tabs at the start of a line."""
    return r"(?: {4}| {0,3}\t)" * (width // 4) + " " * (width % 4)
