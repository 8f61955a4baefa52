"""Which regular expressions a definition may hold. They run in chat pages and on the server, with no time limit."""

import re
from dataclasses import dataclass

OPEN_REPEAT = 100
"""How many lengths an open-ended repeat is taken to try."""
MOST_WAYS = 20 * OPEN_REPEAT**2

_PYTHON_ONLY = re.compile(r"\(\?[^:=!<]|[*+?}]\+|\\[AZ]")
_LITERAL = re.compile(r"\\[^AZ]|\[(?:\\.|[^\]\\])*\]")
_CLASS = r"\[(?:\\.|[^\]\\])*\]"
_TOKEN = re.compile(
    rf"""(?P<step>\\[dw]|{_CLASS}) [*+] (?=\)*(?:(?:/\?)?\$|/(?![*+?{{])))  # a repeat up to a slash, or to the end
    | (?P<repeat>[*+?]|\{{\d*,?\d*\}}) \??
    | \\. | {_CLASS} | \((?:\?<?.)? | .""",
    re.S | re.X,
)


def check_pattern(pattern: str) -> str:
    """Browsers run it, so only what Python and JavaScript both understand is taken."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if found := _PYTHON_ONLY.search(_LITERAL.sub("x", pattern)):
        raise ValueError(f"{pattern!r} has {found[0]!r}, which a browser's regular expressions lack")
    if any(token[0].startswith(("[]", "[^]")) for token in _TOKEN.finditer(pattern)):
        raise ValueError(f"{pattern!r} has a ] at the start of a class. Put a backslash before it")
    if _ways_to_match(pattern) > MOST_WAYS:
        raise ValueError(
            f"{pattern!r} could take too long. Use at most two open-ended repeats besides [^/]+/, "
            "and repeat no group that holds a repeat or a choice"
        )
    return pattern


@dataclass
class _Group:
    """The ways to match its finished alternatives, the present one up to its last item, and that item."""

    finished: int = 0
    before: int = 1
    last: int = 1

    def add(self, ways: int) -> None:
        self.before, self.last = self.before * self.last, ways

    @property
    def ways(self) -> int:
        return self.finished + self.before * self.last


def _ways_to_match(pattern: str) -> int:
    """How many ways a backtracking search may try at one place, at most. The pattern is known to compile."""
    groups = [_Group()]
    for token in _TOKEN.finditer(pattern):
        group = groups[-1]
        if token["repeat"]:
            least, most = _bounds(token["repeat"])
            group.last = min((most - least + 1) * group.last ** max(most, 1), MOST_WAYS + 1)
        elif token["step"]:
            # If it cannot pass a slash, it can end in only one place.
            group.add(OPEN_REPEAT if re.fullmatch(token["step"], "/") else 1)
        elif token[0].startswith("("):
            groups.append(_Group())
        elif token[0] == ")":
            groups.pop()
            groups[-1].add(group.ways)
        elif token[0] == "|":
            groups[-1] = _Group(finished=group.ways)
        else:
            group.add(1)
    return groups[0].ways


def _bounds(repeat: str) -> tuple[int, int]:
    least, comma, most = {"*": "0,", "+": "1,", "?": "0,1"}.get(repeat, repeat[1:-1]).partition(",")
    fewest = int(least or 0)
    spread = int(most) - fewest if most else OPEN_REPEAT if comma else 0
    fewest = min(fewest, OPEN_REPEAT)
    return fewest, fewest + min(spread, OPEN_REPEAT - 1)
