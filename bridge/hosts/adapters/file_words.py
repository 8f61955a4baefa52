"""Telling the task from the names after `--file`, which takes several and so also takes a task that follows them."""

import glob
import os
import re

_LIKE_A_PATH = re.compile(r"\S*(?:[/*]\S*|\.\w+)")


def split_words(groups: list[list[str]], task: str | None) -> tuple[list[str], str | None]:
    """`groups` has the words after each `--file`. With no task yet, a last word that is no name is the task."""
    if task is None:
        for index, group in reversed(list(enumerate(groups))):
            if len(group) > 1 and not _is_name(group[-1]):
                return split_words([*groups[:index], group[:-1], *groups[index + 1 :]], group[-1])
    return [name for group in groups for name in group], task


def _is_name(word: str) -> bool:
    """A mistyped name must be refused as one, and not be sent as the task."""
    if "://" in word:
        return False
    if os.path.lexists(word):
        return True
    if word.endswith(("?", "!")):
        return ("/" in word or "*" in word) and bool(glob.glob(word))  # noqa: PTH207
    if word.isascii() and _LIKE_A_PATH.fullmatch(word):
        return True
    return "*" in word and "**" not in word and bool(glob.glob(word))  # noqa: PTH207 (Path's refuses absolute ones)
