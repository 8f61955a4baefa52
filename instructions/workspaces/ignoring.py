"""Ignore files, read as git reads them."""

import functools
import re
from contextlib import suppress
from pathlib import Path

from pathspec import GitIgnoreSpec

from instructions.workspaces.descriptors import open_file

MAX_IGNORE_BYTES = 256 * 2**10
# A pattern becomes a backtracking regular expression, whose worst case is a name's length to this power.
MAX_WILDCARDS = 5

Rules = tuple[tuple[str, GitIgnoreSpec], ...]
"""Ignore files with the relative folder that each governs, the deepest first."""
INSTALLED: Rules = (("", GitIgnoreSpec.from_lines([".venv/", "site-packages/", "node_modules/", "__pycache__/"])),)
"""Ignored unless an ignore file says otherwise. Many projects have none, and these would drown their own files."""


def read_rules(root: Path, prefix: str, name: str = ".gitignore") -> Rules:
    """The rules of one file in the folder `prefix`, which is empty or ends with a slash."""
    with suppress(OSError), open_file(root, root / prefix / name) as file:
        return ((prefix, _compile(file.read(MAX_IGNORE_BYTES))),)
    return ()


def is_ignored(path: str, rules: Rules) -> bool:
    """A folder's path ends with a slash."""
    for prefix, spec in rules:
        verdict = spec.check_file(path[len(prefix) :]).include
        if verdict is not None:
            return verdict
    return False


def is_usable(pattern: str) -> bool:
    try:
        GitIgnoreSpec.from_lines([pattern])
    except (ValueError, re.error):
        return False
    return len(re.findall(r"\*+", pattern)) <= MAX_WILDCARDS


@functools.lru_cache(maxsize=64)
def _compile(content: bytes) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(filter(is_usable, content.decode("utf-8-sig", "surrogateescape").splitlines()))
