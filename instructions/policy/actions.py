"""What policy is told about a step."""

import re
from dataclasses import dataclass

_ENTERED = re.compile(r"(?:.*(?<!\\)\n)?", re.DOTALL)


@dataclass(frozen=True)
class Action:
    target: str
    tool: str
    changes: bool
    command: str | None = None
    cwd: str = "."
    """Where the command starts, relative to the workspace."""
    reads: tuple[str, ...] = ()
    """Like `writes` and `lists`, relative to the workspace: each as written and, if that differs, as resolved."""
    writes: tuple[str, ...] = ()
    lists: tuple[str, ...] = ()
    network: bool = False
    unsandboxed: bool = False
    read_only: bool | None = None
    """What the step says of its command: that it only looks, or that it must write. None leaves that to policy."""
    external: bool = False
    """It runs beyond Conductor's sandbox, as an MCP server's tool does."""
    recipients: str = ""
    """Who gets its text, where the target's name does not say. A grant covers no others."""
    terminal: bool = False
    """It starts a job with a terminal."""
    typing: "Typing | None" = None
    """It types into one. `command` is then the line as a person would read it."""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.reads + self.writes + self.lists))


@dataclass(frozen=True)
class Typing:
    job_id: int
    job: Action
    """The step that would start the job."""
    earlier: str
    """All that has been typed into it before `text`. In both, Enter is a newline."""
    text: str
    allowed: bool
    """A person let the chat type into this job."""
    hidden_globs: tuple[str, ...] = ()
    """Those of the rules about reading that its sandbox was built with."""

    @property
    def line(self) -> str:
        """`text`, after the unfinished line that it continues. A backslash keeps a line unfinished."""
        return _ENTERED.sub("", self.earlier, count=1) + self.text
