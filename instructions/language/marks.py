"""The citation and widget marks that chat sites put into a model's text.

A block that holds one is refused, since the model may have meant it. An answer cannot be refused, so it is cleaned.
Every pattern stops at the next character that could start a new match, which keeps the time linear.
"""

import json
import re
from dataclasses import replace

from instructions.language.errors import BlockError
from instructions.language.markdown import Fence, scan

_SPAN = r"\ue200\w++\ue202[^\ue200\ue201]*+\ue201"
# A mark's character by itself. Icon fonts use the same characters.
_LONE = r"[\ue200-\ue206]"
_CHIP = r"https?://googleusercontent\.com/[a-z_]++/\d[\d_]*+"
_CITE_TAG = r"<(?:[a-z]++:)?cite index=[^<>\n]*+>"
# In code, straight after a name or a bracket, this is a slice.
_LIKE_A_SLICE = r"\[(?:cite|reference):\d++\]"
_WRITTEN = "|".join(
    [
        r"::?chatgpt-content-reference\{[^{}\n]*+\}",
        r"::?contentReference\[oaicite:\d++\](?:\{index=\d++\})?",
        r"\[oaicite:\d++\]",
        r"【[^【】†\n]*+†[^【】\n]*+】",
        r"【turn\d++[a-z]++\d++】",
        r"\[cite\\?_(?:start|end)\]",
        r"\[cite: \d[\d, -]*+\]",
        r"\\\[cite: \d[\d, -]*+\\\]",
        r"(?:file)?cite(?>turn\d++[a-z]++\d++)++",
        rf"(?<![\w)\]]){_LIKE_A_SLICE}",
        _CHIP,
        _CITE_TAG,
        r"</[a-z]++:cite>",
    ]
)
_MARK = re.compile(f"{_SPAN}|{_WRITTEN}|{_LONE}")
_MARKS = rf"(?:[ \t]*+(?:{_MARK.pattern}))"
_INFO = r'(?:[ \t]*+[\w+#.-]++(?: \w++="[\w-]*+")?)?'
_FENCE_LINE = re.compile(rf"^([ \t]*+){_MARKS}*+[ \t]*+((?:`{{3,}}+|~{{3,}}+){_INFO}){_MARKS}*+[ \t]*+$", re.MULTILINE)

_CITED = rf"{_CITE_TAG}(?P<cited>(?>[^<]++|<(?!/?(?:[a-z]++:)?cite\b))*+)</(?:[a-z]++:)?cite>"
_IN_PROSE = re.compile(
    rf"(?P<code>``[^`\n]++(?>`[^`\n]++)*+``|`[^`\n]++`)|(?P<span>{_SPAN})|{_CITED}"
    rf"|\[(?P<label>[^\[\]\n]*+)\]\({_CHIP}\)|(?:&#8203;)?(?:{_WRITTEN})|{_LIKE_A_SLICE}"
    # A span with nothing in it, or one that was cut off.
    rf"|\ue200\w++(?:\ue201|\ue202(?:[\[{{][^\ue200\n]*+|[\w\ue202]*+))|{_LONE}"
)
_IN_CODE = re.compile(rf"(?P<span>{_SPAN})")
_IN_CITING_CODE = re.compile(
    rf"(?P<span>{_SPAN})|(?P<string>(?P<quote>['\"])(?:{_WRITTEN})(?P=quote))|{_CITED}|{_WRITTEN}"
)
_CITING_LINE = re.compile(r"^[ \t]*+\[cite_start\]", re.MULTILINE)
# NUL stands where a mark was, until the space or the line that only the mark needed has gone too.
_GAP = "\x00"
_AROUND_GAPS = re.compile(r"^\x00++\n|(?<=[^\s\x00])(?> ?\x00)++(?=[\s.,;:!?)]|\Z)|\x00", re.MULTILINE)


def has_marks(text: str) -> bool:
    # Every mark holds one of these, which are found in a fraction of the 0.3 s that the pattern takes over 4 MiB.
    hints = ("cite", "eference", "googleusercontent", "【", *map(chr, range(0xE200, 0xE207)))
    return any(hint in text for hint in hints) and bool(_MARK.search(text) or re.search(_LIKE_A_SLICE, text))


def free_fences(text: str) -> str:
    """Take the marks off lines that would otherwise open or close a fence. Spaces keep every offset as it was."""
    return _FENCE_LINE.sub(lambda line: line[0] if "\n" in line[0] else (line[1] + line[2]).ljust(len(line[0])), text)


def as_written(fence: Fence, text: str) -> Fence:
    """A fence that was found in `free_fences(text)`, with the content that it has in `text`."""
    return replace(fence, content=text[_content_of(fence, text)])


def refuse_marks(content: str) -> None:
    if found := _MARK.search(content):
        first, line = found[0][0], content.count("\n", 0, found.start()) + 1
        raise BlockError(
            "site_mark",
            f"Line {line} of the block holds a citation or widget mark of the chat site, starting with "
            f"U+{ord(first):04X}. Send the block again, and cite nothing in it. If that text is meant, give the "
            f"parameters as JSON, and write that character as \\u{ord(first):04x}.",
        )


def clean_answer(text: str) -> str:
    """The answer as a reader sees it. `text` holds no NUL.

    Code may be about marks, so it loses only whole spans, unless the site is seen to be citing in this answer.
    """
    if not has_marks(text):
        return text
    prose, code, position = [], [], 0
    for fence in scan(free_fences(text.replace("\r", " ") + "\n")):
        if isinstance(fence, Fence) and fence.content:
            content = _content_of(fence, text)
            prose.append(text[position : content.start])
            code.append(text[content])
            position = content.stop
    prose.append(text[position:])
    cleaned = [_IN_PROSE.sub(_visible, piece) for piece in prose]
    pattern = _IN_CITING_CODE if cleaned != prose or _CITING_LINE.search(text) else _IN_CODE
    pieces = (words + pattern.sub(_visible, lines) for words, lines in zip(cleaned, [*code, ""], strict=True))
    return _AROUND_GAPS.sub("", "".join(pieces))


def _content_of(fence: Fence, text: str) -> slice:
    start = text.index("\n", fence.start) + 1
    return slice(start, start + len(fence.content))


def _visible(found: re.Match[str]) -> str:
    match found.lastgroup:
        case "code":
            return _IN_CODE.sub(_visible, found[0])
        case "string":
            return found[0]
        case "span":
            return _MARK.sub("", _words_of_span(*found[0][1:-1].split("\ue202"))) or _GAP
        case "cited" | "label":
            return found.re.sub(_visible, found[found.lastgroup])
    return _GAP


def _words_of_span(kind: str, first: str, *rest: str) -> str:
    """The words that a reader sees in a span. A citation, a carousel or a chart has none."""
    if kind.endswith("entity"):
        name = re.match(r'\[\s*+"[^"]*+"\s*+,\s*+("(?>[^"\\]++|\\.)*+")', first)
        return _decoded(name[1]) if name else first
    if kind in ("url", "link", "link_title", "video"):
        address = rest[0] if rest and rest[0].startswith(("http://", "https://")) else ""
        return f"[{first}]({address})" if address else first
    return ""


def _decoded(string: str) -> str:
    try:
        return str(json.loads(string))
    except ValueError:
        return string[1:-1]
