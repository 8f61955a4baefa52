"""What a tool is: a typed function, registered with the facts that parsing and policy need."""

import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict

from conductor.text.visible import make_visible
from instructions.errors import ToolError as ToolError
from instructions.language.spelling import in_mcp_words, spell_call
from instructions.policy.actions import Typing
from instructions.policy.hiding import Hiding
from instructions.sandbox.commands import Outlet
from instructions.sandbox.limits import default_limits
from instructions.sandbox.output import Output
from instructions.sandbox.usage import Limits
from instructions.workspaces.folder import Folder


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
class Seen:
    """A file as a chat last read or wrote it."""

    path: str
    digest: str
    content: bytes | None
    """None for a large file, or one that policy withholds."""
    outdated: bool = False
    """Someone else is known to have changed it since."""
    newer_digest: str = ""
    """A later version, of whose changed lines the chat has read all but `unread_lines`."""
    unread_lines: tuple[tuple[int, int], ...] = ()
    """The start and stop of each range."""


@dataclass(frozen=True)
class Result:
    text: str
    ok: bool = True
    attachments: tuple[Attachment, ...] = ()
    error: str = ""
    """A few words on why it is not ok, such as "exit code 2"."""
    seen: tuple[Seen, ...] = ()
    """The files that the chat knows from this step."""


@dataclass(frozen=True)
class Preview:
    """What a write would do, for the person who is asked about it."""

    path: Path
    after: bytes
    diff: str
    replaces: bytes | None = None
    """The file's content, if the write drops it unseen and so must not be stale."""


@dataclass(frozen=True)
class StepContext:
    folder: Folder
    id: int = 0
    """The key of the step's row."""
    conversation_id: int = 0
    workspace_id: int = 0
    target: str = "conductor"
    """The name that the model called it by, for the calls that a result suggests."""
    over_mcp: bool = False
    """A client called it as an MCP tool. Such a client writes no blocks, and reaches only its own jobs and output."""
    mode: str = "ask"
    read_only: bool = False
    """Policy admitted a command on condition that the sandbox keeps the workspace read-only."""
    hiding: Hiding = field(default_factory=Hiding)
    """What the sandbox must keep from a command."""
    limits: Limits = field(default_factory=default_limits)
    typing: Typing | None = None
    """The input to a job, as policy judged it."""
    allows_typing: bool = False
    """The person's approval also covers input to the job that the step starts."""
    page_characters: int = 7000
    """How much text fits in one typed reply. A tool that pages stays within it unless it is asked for more."""
    stop: threading.Event = field(default_factory=threading.Event)
    """Set when the step is cancelled or the process is shutting down."""
    withheld: Callable[[str], bool] = lambda path: False
    """Whether policy keeps this workspace-relative file's content from tools that read many files."""
    denied: Callable[[str], bool] = lambda path: False
    """Whether it is withheld by a rule that denies it, so that the model should not ask for it."""
    last_seen: Callable[[str], Seen | None] = lambda path: None
    """What the chat knows of this workspace-relative file."""
    describe_target: Callable[[str], str] = lambda name: ""
    """Describes the target of this name or, given no name, lists those that the conversation may reach."""
    outlet: Callable[[str], Outlet | None] = lambda command: None
    """Makes the way out to allowed hosts for a command with this text."""
    show_output: Callable[[Output], None] = lambda output: None
    """Lets the person see a running command's output so far."""
    take_checkpoint: Callable[[], None] = lambda: None
    """Called once, before the step changes anything: by its target, or by a tool that has `takes_checkpoint`."""

    def spell(self, tool: str, params: Mapping[str, Any]) -> str:
        """A call for a result to suggest."""
        return spell_call(tool, params, self.target, over_mcp=self.over_mcp)

    def word(self, note: str, quoted: str = "") -> str:
        """A note in a result, in words that this caller can follow. An error's first line needs no such care."""
        return in_mcp_words(note, TOOLS, quoted) if self.over_mcp else note


Pending = Mapping[Path, bytes]
"""Files as a message's earlier steps will have left them."""

Function = TypeVar("Function", bound=Callable[[Any, StepContext], Result])


@dataclass(frozen=True)
class Uses:
    """What a tool reads, writes and runs, as names of its parameters. Policy, consent and undo go by this alone.

    A parameter in `reads`, `writes` or `lists` holds a path in the workspace, or a list of them.
    """

    reads: Sequence[str] = ()
    """The result may show what is in these."""
    writes: Sequence[str] = ()
    lists: Sequence[str] = ()
    """The result shows only the names under these."""
    runs: str | None = None
    """Holds a shell command."""
    cwd: str | None = None
    """Holds the folder that the command starts in."""
    types: str | None = None
    """Holds keys for the terminal of the job whose number is in `id`."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.reads, *self.writes, *self.lists]))

    def as_json(self) -> dict[str, Any]:
        return {role: names for role, names in vars(self).items() if names}

    def telling_value(self, params: Mapping[str, Any]) -> object:
        """The parameter that says most about a call. An MCP tool declares none, so the usual names are tried too."""
        if self.types:  # its control characters would not survive a chat's editor
            return make_visible(params.get(self.types, "")).strip()
        names = (self.runs, *self.paths, "command", "path", "pattern")
        return next((params[name] for name in names if name and name in params), None)


def paths_in(params: Mapping[str, Any], names: Sequence[str]) -> list[str]:
    """The paths that these parameters hold, as they were written."""
    values = (params[name] for name in names if params.get(name) is not None)
    return [path for value in values for path in ([value] if isinstance(value, str) else value)]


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
    uses: Uses = field(default_factory=Uses)
    slow: bool = False
    """Whether it may hold a worker thread for long. Slow steps are capped below the pool's size."""
    preview: Callable[[Any, Folder, Pending], Preview] | None = None
    takes_checkpoint: bool = False
    """It calls `step.take_checkpoint` before it changes anything, and so can get ready meanwhile."""


TOOLS: dict[str, Tool] = {}


def tool(name: str, *, risk: Risk, example: str, **facts: Any) -> Callable[[Function], Function]:
    """Register a function as a tool. Its docstring and its `params` annotation describe it."""

    def register(function: Function) -> Function:
        params = get_type_hints(function)["params"]
        TOOLS[name] = Tool(name, inspect.getdoc(function) or "", params, function, risk, example, **facts)
        return function

    return register
