"""Matches a rule's path glob, written as in .gitignore: strictly to allow, generously to deny or ask."""

import re
import unicodedata
from functools import lru_cache

from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern


def is_valid(pattern: str) -> bool:
    return _compile(pattern) is not None


def covers(pattern: str, path: str) -> bool:
    compiled = _compile(pattern)
    return compiled is not None and compiled.match_file(path) is not None


def resembles(pattern: str, path: str) -> bool:
    """Like `covers`, but also if the path were a folder, or in another letter case or Unicode form."""
    return covers(pattern, path) or covers(_fold(pattern), f"{_fold(path)}/") or covers(_fold(pattern), _fold(path))


def exactly(path: str) -> str:
    """The glob for this path alone. Its first slash keeps it from matching the same name in other folders."""
    return "/" + re.sub(r"[\\*?\[\]{]| $", r"\\\g<0>", path)


def _fold(text: str) -> str:
    # pathspec's `**` does not cross a newline in a name.
    return unicodedata.normalize("NFC", text).lower().replace("\n", " ")


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> GitIgnoreBasicPattern | None:
    try:
        compiled = GitIgnoreBasicPattern(pattern[1:] if pattern.startswith("./") else pattern)
    except (ValueError, re.error):
        return None
    return compiled if compiled.include else None
