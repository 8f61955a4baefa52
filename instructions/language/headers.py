"""The `@target::tool::inline text` line."""

import re
from dataclasses import dataclass

from instructions.language.errors import BlockError, echo

_ZERO_WIDTH = r"\u00ad\u200b-\u200f\u2060\ufeff"
_SPACE = rf"[ \t\u00a0\u2000-\u200a\u202f\u205f\u3000{_ZERO_WIDTH}]"
_SEPARATOR = rf"[:：]{_SPACE}*+[:：]"
_START = rf"[@＠]{_SPACE}*+[\w.\-{_ZERO_WIDTH}]++{_SPACE}*+{_SEPARATOR}"
_LONGEST_NAME = 256

HEADER_IN_PROSE = re.compile(rf"(?<!`){_START}")
HEADER_LINE = re.compile(rf"{_SPACE}*+{_START}")
VISIBLE = re.compile(rf"[^\s{_ZERO_WIDTH}]")
HEADER_FORM = "A block's first line is @target::tool, or @target::tool::text, such as @conductor::describe"


@dataclass(frozen=True)
class Header:
    target: str
    tool: str
    inline: str
    """As written: JSON that starts here may have a string that runs on past the line's end."""
    indent: str
    run_together: bool
    """Whether the tool's name looks like a name and its text with no `::` between them."""


def read_header(line: str) -> Header:
    parts = re.split(_SEPARATOR, line, maxsplit=2)
    names = [re.sub(_SPACE, "", part[: _LONGEST_NAME + 1]) for part in parts[:2]]
    if len(names) < 2 or not re.fullmatch("[@＠].+", names[0]) or not names[1]:
        raise BlockError("no_header", f"The block starts with {echo(line)}, which is not a header. {HEADER_FORM}")
    if max(map(len, parts[:2])) > _LONGEST_NAME:
        raise BlockError("no_header", f"The header {echo(line)} lacks :: after a name. {HEADER_FORM}")
    target = names[0][1:].lower()
    return Header(
        target=target,
        tool=names[1] if target.startswith("mcp.") else names[1].lower(),
        inline=parts[2] if len(parts) > 2 else "",
        indent=line[: len(line) - len(line.lstrip(" \t"))][:_LONGEST_NAME],
        run_together=bool(re.search(r"[\s:：{]", parts[1].strip())),
    )


def refuse_second_header(body: str, header: Header) -> None:
    """A second instruction must not end up inside the first one's command or file."""
    targets = f"(?:conductor|{re.escape(header.target)})"
    start = rf"\n(?=.{{4}})(?:{header.indent})?"  # the look ahead only makes short lines cheap
    pattern = rf"{start}[{_ZERO_WIDTH}]*+[@＠]{_SPACE}*+{targets}{_SPACE}*+{_SEPARATOR}.*"
    if found := re.search(pattern, "\n" + body, re.IGNORECASE):
        raise BlockError(
            "second_header",
            f"The line {echo(found[0][1:])} is a second header, and one block holds one instruction. Give each "
            "instruction a block of its own. If the line is meant as text, put that text in a JSON string.",
        )
