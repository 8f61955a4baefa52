"""The host contract: what the driver may ask of the program that it runs in."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

Json = dict[str, Any]
Wanted = Callable[[], bool]
"""A dialog calls this about twice a second, and closes unanswered once it is false."""


class Identity(Protocol):
    name: str
    """The kind of host, as consents and saved rules name it."""
    thread: str | None
    """The host's own thread. If it is None, an ask that names no thread starts a new conversation."""
    cwd: Path
    workspace_root: Path | None
    repository_root: Path | None


class UI(Protocol):
    """Every method is optional. A dialog returns None when no person answered it, and that never means yes."""

    def notify(self, message: str) -> None:
        return None

    def status(self, text: str | None) -> None:
        """Show what is going on now, or clear it."""
        return

    def confirm(self, question: str, wanted: Wanted) -> bool | None:
        return None

    def select(self, question: str, options: Sequence[str], wanted: Wanted) -> int | None:
        return None

    def input(self, question: str, wanted: Wanted) -> str | None:
        return None


class Lifecycle(Protocol):
    """The defaults suit a host that lives for one call and has no turns of its own."""

    def on_start(self, callback: Callable[[], None]) -> None:
        """Call back when a session that outlives its commands starts, or is taken up again."""
        return

    def on_end(self, callback: Callable[[], None]) -> None:
        """Call back when the host is going away. The callback is safe in a signal handler."""
        return

    def turn_settled(self, timeout_seconds: float) -> bool:
        """Wait until the host's agent is not in the middle of a turn."""
        return True


@dataclass(frozen=True)
class Report:
    """What an action produced, for a person and for a program."""

    text: str
    data: Any
    from_chat: bool = False


@dataclass(frozen=True)
class Usage:
    name: str
    help: str
    add_arguments: Callable[[ArgumentParser], object]
    takes_task: bool = False
    """Whether free text follows the options. The host puts it in `task`."""


class Commands(Protocol):
    def register(self, usage: Usage, run: Callable[[Namespace], Report]) -> None: ...


@dataclass(frozen=True)
class Outcome:
    text: str
    ok: bool
    aborted: bool = False
    """The person interrupted the agent, which stops the cycle."""


class Execution(Protocol):
    def dispatch(self, task: str, *, follow_up: bool) -> None:
        """Start the agent on a task: as a user message, or as a follow-up to its last one."""

    def wait(self, timeout_seconds: float) -> bool:
        """Return whether the agent has settled."""

    def result(self) -> Outcome: ...

    def stop(self) -> None:
        """End the task if it is still going."""


class Persistence(Protocol):
    @property
    def root(self) -> Path:
        """A private folder that exists."""

    def load(self, key: str) -> Json:
        """Return what was saved, or an empty object."""

    def save(self, key: str, value: Json) -> None:
        """Replace the key's value atomically. An empty object deletes it."""


@dataclass(frozen=True)
class Host:
    identity: Identity
    ui: UI
    lifecycle: Lifecycle
    persistence: Persistence
    commands: Commands | None = None
    execution: Execution | None = None


@dataclass(frozen=True)
class Caller:
    """Who calls Conductor's tools over MCP: the holder of a connector's grant, or a local client in a folder."""

    folder: Path | None = None
    grant: int | None = None
    client: str = ""
    """With a folder: the client's name."""
    seat: str = ""
    """With a folder: tells apart clients of one name that run at once."""
