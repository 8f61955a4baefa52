"""Showing untrusted text to a person who must decide about it."""

import re
import unicodedata

_BEYOND_PLAIN = re.compile(r"[^\t\n\x20-\x7e]")
# Letters and marks that draw nothing: fillers, joiners, variation selectors and the blank Braille cell.
_BLANK = re.compile("[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]")


def make_visible(text: str) -> str:
    """Spell out invisible, control and direction-changing characters, as in `⟨U+202E⟩`."""

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        hidden = unicodedata.category(character)[0] in "CZ" or _BLANK.match(character)
        return f"⟨U+{ord(character):04X}⟩" if hidden else character

    return _BEYOND_PLAIN.sub(spell, text)
