"""The small forms that a site's definition is made of. docs/reference/site-definitions.md describes them."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from bridge.browsers.patterns import check_pattern

MOST_NESTING = 8
# Some streams call a piece of their answer `token`, so that word alone counts only in a query.
_CREDENTIAL = re.compile(
    r"(?:^query/|(?:access|refresh|auth|id|session|write|csrf|api|user)[_-]?)token"
    r"|secret|password|cookie|authorization|credential|bearer|jwt|api[_-]?key",
    re.I,
)


class DefinitionPart(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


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
    read = pick.get("each", "") if isinstance(pick, dict) else pick
    if isinstance(read, str) and _CREDENTIAL.search(read):
        raise ValueError(f"{read!r} looks like a credential, which a definition may not read")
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


def holds_of_nothing(conditions: dict[str, Any]) -> bool:
    """Whether a frame with none of these fields would match."""
    return all(map(_allows_absence, conditions.values()))


def _allows_absence(expected: Any) -> bool:
    if isinstance(expected, dict):
        return "not" in expected and not _allows_absence(expected["not"])
    return None in (expected if isinstance(expected, list) else [expected])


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
