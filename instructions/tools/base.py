"""What a tool is: a typed function, registered with the facts that parsing and policy need."""

import inspect
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict

from instructions.workspaces.folder import Folder


class ToolError(Exception):
    """An expected failure. The text tells the model what happened and what to try next."""


class Risk(StrEnum):
    READ = "read"
    CHANGE = "change"


class Params(BaseModel):
    """The base of every tool's parameters: its validation, its schema and its help text."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes


@dataclass(frozen=True)
class Result:
    text: str
    ok: bool = True
    attachments: tuple[Attachment, ...] = ()
    error: str = ""
    """A few words on why it is not ok, such as "exit code 2"."""


@dataclass(frozen=True)
class Preview:
    """What a write would do, for the person who is asked about it."""

    path: Path
    after: bytes
    diff: str


@dataclass(frozen=True)
class StepContext:
    folder: Folder
    instruction_id: int = 0
    conversation_id: int = 0
    workspace_id: int = 0
    target: str = "conductor"
    """The name that the model called it by, for the calls that a result suggests."""
    mode: str = "ask"
    read_only: bool = False
    """Policy admitted a command on condition that the sandbox keeps the workspace read-only."""
    page_characters: int = 7000
    """How much text fits in one typed reply. A tool that pages stays within it unless it is asked for more."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Set when the step is cancelled or the process is shutting down."""
    withheld: Callable[[str], bool] = lambda path: False
    """Whether policy keeps this workspace-relative file's content from tools that read many files."""


Pending = Mapping[Path, bytes]
"""Files as a message's earlier steps will have left them."""

Function = TypeVar("Function", bound=Callable[[Any, StepContext], Result])


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    params: type[Params]
    run: Callable[[Any, StepContext], Result]
    risk: Risk
    example: str
    """One correct block's content, shown by `describe` and in error replies."""
    main: str | None = None
    """The parameter that the string form fills."""
    text: str | None = None
    """The parameter that a body fills, verbatim."""
    paths: tuple[str, ...] = ()
    """The parameters that name a path in the workspace."""
    command: str | None = None
    """The parameter that holds a shell command."""
    slow: bool = False
    """Whether it may hold a worker thread for long. Slow steps are capped below the pool's size."""
    preview: Callable[[Any, Folder, Pending], Preview] | None = None


TOOLS: dict[str, Tool] = {}


def tool(name: str, *, risk: Risk, example: str, **facts: Any) -> Callable[[Function], Function]:
    """Register a function as a tool. Its docstring and its `params` annotation describe it."""

    def register(function: Function) -> Function:
        params = get_type_hints(function)["params"]
        TOOLS[name] = Tool(name, inspect.getdoc(function) or "", params, function, risk, example, **facts)
        return function

    return register
