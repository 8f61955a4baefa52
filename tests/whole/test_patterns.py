"""Before Python 3.11.5, a possessive repeat of a group keeps what its last, failed try consumed.

Debian 12 has 3.11.2. An atomic group is repeated correctly there, so `(?>ab)*+` stands for `(?:ab)*+`.
"""

import ast
import re
from pathlib import Path

import pytest

from conductor import APPS

ROOT = Path(__file__).parents[2]
TOKEN = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|(?P<open>\((?:\?>)?)|(?P<close>\)(?:(?:[*+?]|\{[^}]*\})\+)?)")


def is_unsafe(pattern):
    groups = []
    for token in TOKEN.finditer(pattern):
        if token["open"]:
            groups.append(token["open"])
        elif token["close"] and groups and groups.pop() != "(?>" and token["close"] != ")":
            return True
    return False


def strings_in(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.JoinedStr):
            yield node.lineno, "".join(part.value if isinstance(part, ast.Constant) else "1" for part in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.lineno, node.value


@pytest.mark.parametrize(
    ("pattern", "unsafe"),
    [("(?:ab?c)*+", True), ("(?>(a|[)])++)", True), ("(?:a){2,}+", True), ("(?>ab?c)*+", False), (r"(a\)*+)+", False)],
)
def test_the_check_tells_the_two_apart(pattern, unsafe):
    assert is_unsafe(pattern) is unsafe


def test_only_atomic_groups_are_repeated_possessively():
    files = [path for app in APPS for path in (ROOT / app).rglob("*.py")]
    assert len(files) > 100
    assert [f"{path}:{line}" for path in files for line, text in strings_in(path) if is_unsafe(text)] == []
