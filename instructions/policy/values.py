"""The frozen values that policy reasons about."""

from dataclasses import dataclass
from enum import StrEnum


class Effect(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True)
class Action:
    """One step, reduced to what policy looks at."""

    target: str
    tool: str
    changes: bool
    command: str | None = None
    cwd: str = "."
    """Where the command starts, relative to the workspace."""
    paths: tuple[str, ...] = ()
    """Workspace-relative, normalised paths: as written and, where that differs, with symlinks resolved."""
    network: bool = False
    unsandboxed: bool = False
    external: bool = False
    """It runs beyond Conductor's sandbox, as an MCP server's tool does."""


@dataclass(frozen=True)
class Rule:
    effect: Effect
    tool: str
    """A tool's name, or a glob such as `files/*`."""
    target: str = "conductor"
    """A target's name, or a glob such as `mcp.*`."""
    pattern: str = ""
    """A command prefix or a path glob. Empty matches every use of the tool."""
    looking: bool = False
    """It allows a command only in the sandbox with the workspace read-only, and so holds in every mode."""
    network: bool = False
    unsandboxed: bool = False
    id: int | None = None
    extends_to: str = ""
    """A target that it holds for as well, such as a node under another of its names."""


@dataclass(frozen=True)
class Circumstances:
    mode: str
    """`read-only`, `ask` or `auto`."""
    root: str = "/"
    """The workspace's absolute path, to recognise absolute spellings in commands."""
    sandboxed: bool = True
    """Whether a sandbox works where the step would run."""
    trust_unsandboxed: bool = False
    """The operator lets `auto` run commands although there is no sandbox."""


@dataclass(frozen=True)
class Decision:
    effect: Effect
    reason: str
    """One sentence for the person and the model, naming the rule or the mode that decided."""
    rule_id: int | None = None
    read_only: bool = False
    """Run the command with the workspace read-only; the step then counts as changing nothing."""
