"""What policy is told about a step."""

from dataclasses import dataclass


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

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.reads + self.writes + self.lists))
