"""Finding a comment such as `# ... rest unchanged ...` that stands where real content was.

Wording alone proves nothing, since honest comments use the same words. The comment must also be new, and lines must
have vanished from the very place where it stands.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import accumulate, islice, pairwise

from conductor.masking.results import mask
from conductor.text.counting import counted
from instructions.errors import GuardRefusal
from instructions.tools.files.placeholder_words import (
    AND_SO_ON,
    BEHAVIOUR,
    CODE,
    GONE,
    LABEL,
    MOVED,
    REST,
    TO_BE_BRIEF,
    UNCHANGED,
)

LONGEST_LINE = 400
MOST_WORDS = 16
FEW_WORDS = 5
MANY_LINES = 3
BRANCH_LINES = 10
MOST_COMMENTS = 4000
"""Of more new comments than this, the first half and the last half of this number are judged."""

_OPENERS = r"\{?/\*+|<!--+|<%[-#]*|<#|\{[-#%]-?|\{\{!?-*|\{\{/\*|\(\*|@\*|--+(?:\[\[)?|//[/!]*|\#+[=|\[]?"
_STARTS_COMMENT = re.compile(
    rf"""{_OPENERS}|[;%!*⍝]+|::|\'{{3}}|"{{3}}|(?:@?rem|dnl|c|\.\.|[\\'"])\s|["'](?=\.\.\. ?[a-z]+ )"""
)
# Only words, in brackets or after dots. Spread syntax and the continued lines of a doctest have other signs too.
_REMARK = re.compile(
    r"(?:\.\.\.+(?: (?! )|(?![\w.]+$| ))|(?=[(\[<].*[)\]>][ .]*$))[(\[<]?[ .]*\w+(?:,? [\w-]+)*[ .]*[)\]>]?[ .]*"
)
_ENDS_IN_COMMENT = re.compile(rf"(?<=[\s{{(\[>])(?:{_OPENERS}|[;%!'](?=\s))")
_PLAIN_COMMENT = re.compile(rf"(?:{_OPENERS}|[;%*])\s")
_HEADING = re.compile(r"#{2,6} (?!(?:the )?rest of )\w[\w ,/&'-]*")
_WORD = re.compile(r"[^\W\d]\w*")
_DOTS = r"(?:\.\.\.|\. \. \.|⋯|。。。|・・・)"
_ONLY_DOTS = re.compile(rf"[(\[]?{_DOTS}\.*[)\]]?,?")
_DOTS_FIRST = re.compile(rf"\W*?{_DOTS}")
_DOTS_LAST = re.compile(rf"{_DOTS}\W*$")


class Wording(IntEnum):
    HONEST = 0
    BEHAVIOUR = 1
    """It reads as a description of the code below it, whether that is new or not."""
    SUSPECT = 2
    """It would also do as a description of new code below it."""
    PLAIN = 3


@dataclass(frozen=True)
class Placeholder:
    number: int
    line: str
    lost_lines: int


def refuse_placeholder(old: str, new: str, subject: str) -> None:
    if found := find_placeholder(old, new):
        raise GuardRefusal(
            f"Nothing was changed: line {found.number} of {subject}, `{mask(found.line)}`, stands where "
            f"{counted(found.lost_lines, 'line')} of the file would be lost. Text is saved exactly as you give it. "
            "Write those lines out, or change only the parts that differ with files/edit. If they really should go, "
            "leave that line out."
        )


def find_placeholder(old: str, new: str) -> Placeholder | None:
    if not old:
        return None
    before, after = _lines(old), _lines(new)
    had, has = Counter(before), Counter(after)
    if had.keys() <= has.keys():
        return None
    suspects = _suspects([line for line, count in has.items() if count > had.get(line, 0)])
    if not suspects:
        return None
    lost_above = [0, *accumulate(line not in has and _is_content(line) for line in before)]
    # Lines that each version has exactly once tell which stretch of the old one a stretch of the new one replaces.
    anchors = {line: index for index, line in enumerate(before) if had[line] == has[line] == 1 and _WORD.search(line)}
    pairs = [(-1, -1), *((at, anchors[line]) for at, line in enumerate(after) if line in anchors)]
    for (first, start), (last, end) in pairwise([*pairs, (len(after), len(before))]):
        # With the anchors out of order, the content has been moved about, and any lost line may have been here.
        lost = lost_above[end] - lost_above[start + 1] if start < end else lost_above[-1]
        if not lost:
            continue
        stretch = after[first + 1 : last]
        added = sum(line not in had and line not in suspects and _is_content(line) for line in stretch)
        for index, line in enumerate(stretch, first + 1):
            if line not in suspects or _continues_comment(after, index, had) or _is_stub(after, index):
                continue
            if suspects[line] == Wording.PLAIN:
                swapped = lost > added or lost >= MANY_LINES
            else:
                following = _subject_of(after, index, suspects[line])
                may_be_old = suspects[line] == Wording.BEHAVIOUR and lost < BRANCH_LINES
                explains = (
                    _WORD.search(following) and following not in suspects and (may_be_old or following not in had)
                )
                swapped = lost >= added + MANY_LINES and not explains
            if swapped:
                return Placeholder(index + 1, line, lost)
    return None


def _subject_of(lines: Sequence[str], index: int, wording: Wording) -> str:
    """What an honest comment in this place would be about: the code before it on its line, or what follows."""
    line, below = lines[index], lines[index + 1 : index + 4]
    if wording != Wording.BEHAVIOUR:
        return "".join(below[:1])
    if not _STARTS_COMMENT.match(line.lower()) and (opener := _ENDS_IN_COMMENT.search(line)):
        return line[: opener.start()]
    return next(filter(None, below), "")


def _lines(text: str) -> list[str]:
    return list(map(str.strip, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")))


def _is_content(line: str) -> bool:
    """Rewording or dropping comments loses no code."""
    return any(map(str.isalnum, line)) and not _PLAIN_COMMENT.match(line)


def _continues_comment(lines: Sequence[str], index: int, had: Counter[str]) -> bool:
    """Whether the line is the middle of a sentence that began on the line above."""
    above, line = lines[index - 1] if index else "", lines[index]
    return above[:2] == line[:2] and above not in had and len(_WORD.findall(above)) > FEW_WORDS and "..." not in line


def _is_stub(lines: Sequence[str], index: int) -> bool:
    """Whether the line is Python's `...`, as the body of a definition or in a doctest."""
    above = lines[index - 1] if index else ""
    return lines[index] == "..." and (above.endswith((":", '"""')) or above.startswith((">>>", "... ")))


def _suspects(lines: list[str]) -> dict[str, Wording]:
    comments = _first_comments(lines)
    if len(comments) == MOST_COMMENTS // 2:
        comments |= _first_comments(lines[::-1])
    return {line: wording for line, comment in comments.items() if (wording := _judge(comment))}


def _first_comments(lines: list[str]) -> dict[str, str]:
    short = (line for line in lines if len(line) <= LONGEST_LINE)
    found = ((line, text) for line in short if (text := _comment_in(unicodedata.normalize("NFKC", line).lower())))
    return dict(islice(found, MOST_COMMENTS // 2))


def _judge(comment: str) -> Wording:
    if TO_BE_BRIEF.search(comment) and any(pattern.search(comment) for pattern in (REST, CODE, GONE)):
        return Wording.PLAIN if REST.search(comment) else Wording.SUSPECT
    words = len(_WORD.findall(comment))
    unchanged, rest, code = (bool(pattern.search(comment)) for pattern in (UNCHANGED, REST, CODE))
    dots_first, dots_last = bool(_DOTS_FIRST.match(comment)), bool(_DOTS_LAST.search(comment))
    if not (unchanged or rest or code):
        # Dots say it in any language.
        return Wording.SUSPECT if (dots_first and dots_last) or AND_SO_ON.fullmatch(comment) else Wording.HONEST
    if MOVED.search(comment) or (GONE.search(comment) and not (unchanged or dots_first)):
        return Wording.HONEST
    if words > MOST_WORDS:
        return Wording.SUSPECT if unchanged and (rest or code) else Wording.HONEST
    signs = 2 * unchanged + rest + code + 2 * dots_first + dots_last
    # The longer a comment, the more it has to say for itself.
    if not unchanged and signs < 2 + (words > FEW_WORDS):
        return Wording.HONEST
    if not (dots_first or dots_last) and (BEHAVIOUR.search(comment) or (not unchanged and LABEL.match(comment))):
        return Wording.BEHAVIOUR
    plain = signs >= 3 + (words > FEW_WORDS) + (words > 2 * FEW_WORDS) and (signs > 3 or dots_first or dots_last)
    return Wording.PLAIN if plain else Wording.SUSPECT


def _comment_in(line: str) -> str:
    """The text of a comment, in any language's syntax, or of a remark in a file that has no comments."""
    if _HEADING.fullmatch(line) and not (UNCHANGED.search(line) or TO_BE_BRIEF.search(line)):
        return ""
    if opener := _STARTS_COMMENT.match(line):
        return line[opener.end() :]
    if _ONLY_DOTS.fullmatch(line) or (_REMARK.fullmatch(line) and _WORD.search(line)):
        return line
    opener = _ENDS_IN_COMMENT.search(line)
    return line[opener.end() :] if opener and _WORD.search(line, opener.end()) else ""
