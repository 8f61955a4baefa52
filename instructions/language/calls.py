"""What the parser is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from instructions.language.errors import BlockError


@dataclass(frozen=True)
class Signature:
    """What the parser needs to know of one tool."""

    main: str | None
    """The parameter that the string form fills. With none, the string form is an error."""
    text: str | None
    """The parameter that a body fills, verbatim."""
    command: str | None
    """The parameter that holds a shell command. A body continues the command, or is it."""
    paths: tuple[str, ...]
    schema: Mapping[str, Any]
    """The parameters' JSON schema. The parser reads only the names in it, and leaves the values to `check`."""
    check: Callable[[dict[str, Any]], list[str]]
    """What is wrong with the values, in words. It is asked only once the names are right."""
    example: str
    """One correct block's content, for error replies."""


class UnknownName(BlockError):
    """A catalogue has no such target or tool, or cannot reach it now."""


class Catalogue(Protocol):
    def signature(self, target: str, tool: str) -> Signature:
        """Describe the tool, or raise UnknownName."""


@dataclass(frozen=True)
class Call:
    """One parsed instruction. Its dedupe key is a hash of these fields, so none can be added or renamed."""

    block_index: int
    target: str
    tool: str
    params: dict[str, Any]


@dataclass(frozen=True)
class Problem:
    block_index: int | None
    """None when the problem belongs to the whole message."""
    code: str
    message: str


@dataclass(frozen=True)
class Parsed:
    """There are no calls when there is a problem. With neither, the message is an ordinary one."""

    calls: tuple[Call, ...]
    problems: tuple[Problem, ...]
