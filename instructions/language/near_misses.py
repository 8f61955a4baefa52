"""Noticing a malformed attempt at a block, so that the model is told and does not wait for a result."""

import re

from instructions.language.headers import HEADER_IN_PROSE, HEADER_LINE

MOST_LOOKS = 50_000
"""Past so many suspect lines, or runs of backticks in one, text is refused: checking it all would take seconds."""

_BAA = r"[^\S\n]*+(?i:baa)(?![\w`-])"
MARKER = re.compile(rf"(?:```|~~~){_BAA}")
_WORD = re.compile("[Bb][Aa][Aa]")
_RUN = re.compile(rf"(`++|~{{3,}}+)({_BAA})?")

_LEAD = r"[ \t0-9.)*+-]*+"
_ROUGH = re.compile(
    rf"""^(?:
        [^`~]*\n
      | (?!{_LEAD}>) (?:
            {_LEAD} (?P<block> (?:`{{3,}}+(?!.*`)|~{{3,}}+) [^\S\n]*+ (?i:baa)(?!\S) )
          | (?:
                {_LEAD} (?P<ticks>`{{3,}}+) (?!{_BAA}|.*`) (?s:.*?) (?:\n[ \t]*+(?P=ticks)`*+[ \t]*+$|\Z) \n?
              | {_LEAD} (?P<tildes>~{{3,}}+) (?!{_BAA}) (?s:.*?) (?:\n[ \t]*+(?P=tildes)~*+[ \t]*+$|\Z) \n?
            ){{1,64}}
          | (?=.*?{MARKER.pattern}) (?=.*?[@＠]|.*+\n.*?[@＠]) (?P<suspect>.++)
        )
    )""",
    re.MULTILINE | re.VERBOSE,
)
"""Matches a block's first line or a suspect one, or steps over plain lines or other fences, many at a time."""


def has_marker(text: str, start: int = 0) -> bool:
    # The word is rare and quickly found, while the pattern stops at each of what may be millions of backticks.
    word = _WORD.search(text, start)
    return bool(word and MARKER.search(text, max(text.rfind("\n", start, word.start()), start)))


def is_near_miss(text: str, start: int, end: int) -> bool:
    """Whether the line, which opens no block, has a `baa` marker with a header after it or on the next line."""
    marker = MARKER.search(text, start, end)
    if not marker:
        return False
    header_is_next = HEADER_LINE.match(text, end + 1)
    if not (header_is_next or HEADER_IN_PROSE.search(text, marker.end(), end)):
        return False
    after = _marker_outside_code(text, start, end)
    return after is not None and bool(header_is_next or HEADER_IN_PROSE.search(text, after, end))


def seems_to_instruct(text: str, start: int) -> bool:
    """Whether there is a block or a near miss in text that is too much to read line by line.

    It follows fences and quotes but not lists. Nothing runs either way: it only chooses between refusal and silence.
    """
    if not has_marker(text, start):
        return False
    return any(
        found.lastgroup == "block"
        or (found.lastgroup == "suspect" and (count > MOST_LOOKS or is_near_miss(text, *found.span())))
        for count, found in enumerate(_ROUGH.finditer(text, start))
    )


def _marker_outside_code(text: str, start: int, end: int) -> int | None:
    """The end of the line's first marker that is not inside inline code."""
    opener = hidden = None
    for count, found in enumerate(_RUN.finditer(text, start, end)):
        if count > MOST_LOOKS:
            return start
        run, word = found.groups()
        if run == opener:
            opener = hidden = None
        elif word and len(run) >= 3:
            if not opener:
                return found.end()
            hidden = hidden or found.end()
        elif not opener and run[0] == "`":
            opener = run
    # Backticks that are never closed hide nothing.
    return hidden
