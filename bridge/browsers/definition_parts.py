"""The small forms that a site's definition is made of. docs/reference/site-definitions.md describes them."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

MOST_NESTING = 8
_PYTHON_ONLY = re.compile(r"\(\?[^:=!<]|[*+?}]\+|\\[AZ]")
_LITERAL = re.compile(r"\\[^AZ]|\[(?:\\.|[^\]\\])*\]")


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


def check_pattern(pattern: str) -> str:
    """Browsers run it, so only what Python and JavaScript both understand is taken."""
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    if found := _PYTHON_ONLY.search(_LITERAL.sub("x", pattern)):
        raise ValueError(f"{pattern!r} has {found[0]!r}, which a browser's regular expressions lack")
    return pattern


def check_path(path: Any) -> str:
    if not isinstance(path, str) or not re.fullmatch(r"(?:[^/]+(?:/[^/]+)*)?", path) or len(path) > 200:
        raise ValueError(f"{path!r} is not a path, such as data/choices/0/text")
    return path


def check_pick(pick: Any, depth: int = 0) -> Any:
    if depth > MOST_NESTING:
        raise ValueError(f"it is nested more than {MOST_NESTING} deep")
    inner: list[Any] = []
    match pick:
        case [_, *_]:
            inner = pick
        case {"each": path, "take": take, **rest} if rest.keys() <= {"where", "join", "last"}:
            check_path(path)
            check_match(rest.get("where", {}))
            inner = [take]
        case {"all": [_, *_] as inner, **rest} if rest.keys() <= {"join"}:
            pass
        case dict():
            raise ValueError("give `each` and `take`, perhaps with `where`, `join` and `last`; or `all` and `join`")
        case _:
            check_path(pick)
    if isinstance(pick, dict) and (type(pick.get("join", "")), type(pick.get("last", False))) != (str, bool):
        raise ValueError("`join` is a string, and `last` is true or false")
    for one in inner:
        check_pick(one, depth + 1)
    return pick


def check_match(conditions: Any) -> Any:
    if not isinstance(conditions, dict):
        raise ValueError('give an object of paths and values, such as {"data/type": "done"}')
    for path, expected in conditions.items():
        check_path(path)
        _check_expected(expected["not"] if isinstance(expected, dict) and list(expected) == ["not"] else expected)
    return conditions


def _check_expected(expected: Any) -> None:
    match expected:
        case {"matches": str(pattern), **rest} if not rest:
            check_pattern(pattern)
        case _:
            choices = expected if isinstance(expected, list) else [expected]
            if not choices or any(isinstance(choice, dict | list) for choice in choices):
                raise ValueError('expect a value, a list of values, {"matches": pattern} or {"not": one of those}')


Pattern = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(check_pattern)]
Path = Annotated[str, AfterValidator(check_path)]
Pick = Annotated[Any, AfterValidator(check_pick)]
Match = Annotated[Any, AfterValidator(check_match)]
Word = Annotated[str, Field(pattern=r"^[a-z][a-z_]{0,31}$")]
