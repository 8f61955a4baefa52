"""Running a shell command in a workspace, in the sandbox where there is one."""

import os
import re
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, Protocol

from instructions.policy.hiding import Hiding
from instructions.sandbox import bubblewrap, environment, loopback, processes, repositories, seatbelt
from instructions.sandbox.descriptor_numbers import GATE_FD, SCRIPT_FD
from instructions.sandbox.git_helper import GitHelper
from instructions.sandbox.hidden_paths import Hidden, find_hidden
from instructions.sandbox.layout import Particulars
from instructions.sandbox.limits import default_limits
from instructions.sandbox.output import Output
from instructions.sandbox.probe import SEATBELT, probe, shell
from instructions.sandbox.processes import CannotRun, Launch, Running
from instructions.sandbox.usage import Limits
from instructions.workspaces.folder import Folder

if sys.platform == "win32":
    from instructions.sandbox import job_objects

# Linux refuses an argument of 128 KiB, so a longer command goes through a file.
ARGUMENT_BYTES = 100_000
STOP_CHECK_SECONDS = 0.05
UNMARKING_SECONDS = 10
RUNS_GIT = re.compile(r"(?<![\w./-])git\s")


class Outlet(Protocol):
    """One command's way from the private network to the hosts that it may reach."""

    has_refused: bool
    """It has written into the command's output why a connection was not made."""

    def prepare(self, env: dict[str, str]) -> dict[str, str]:
        """Called while the sandbox is planned. Returns the command's environment."""

    def prepare_look(self) -> dict[str, str]:
        """Called in place of all else for a command that only looks. Returns variables that it gets besides."""

    def open(self, running: Running) -> None:
        """Called just before the command begins. The outlet closes when the command ends."""

    @property
    def waited_seconds(self) -> float:
        """How long the command has waited for a person."""

    def advice(self) -> str:
        """What may explain the command's failure."""


@dataclass(frozen=True)
class Command:
    text: str
    folder: Folder
    cwd: Path
    network: bool = False
    sandbox: bool = True
    read_only: bool = False
    """It only looks: nothing that it writes lasts, and it has no network, not even the workspace's own."""
    hiding: Hiding = field(default_factory=Hiding)
    limits: Limits = field(default_factory=default_limits)
    terminal: bool = False
    outlet: Outlet | None = None
    watch: Callable[[Output], None] = lambda output: None
    """Called many times a second while `run` waits for it."""
    git_helper: Path | None = None
    """Set by `run`. A job has none."""

    @cached_property
    def hidden(self) -> Hidden:
        return find_hidden(self.folder, self.hiding, read_only=self.read_only) if self.confined else Hidden()

    @property
    def confined(self) -> bool:
        return self.sandbox and probe().available

    @property
    def is_helped(self) -> bool:
        """Whether `run` puts git.sh in front of git."""
        return self.confined and bool(RUNS_GIT.search(self.text))

    @property
    def uses_bubblewrap(self) -> bool:
        return self.confined and probe().name != SEATBELT

    @property
    def shares_localhost(self) -> bool:
        return self.uses_bubblewrap and not (self.network or self.read_only)

    @property
    def proxy(self) -> Outlet | None:
        """The outlet, if this command has a use for one."""
        return self.outlet if self.shares_localhost else None


def start(command: Command, output: Output, first: Callable[[], object] = lambda: None) -> Running:
    """`first` is done before the command begins, while its sandbox is being built. If it raises, nothing runs."""
    if command.read_only and not command.confined:
        raise CannotRun("This command may only run in the sandbox, with the workspace read-only, and there is none.")
    if not command.uses_bubblewrap:
        first()
        return _spawn(command, output, {})
    with _gate() as gate:
        running = _spawn(command, output, {GATE_FD: gate.fileno()})
        try:
            if command.proxy:
                command.proxy.open(running)
            first()
            gate.write(b"!")
        except BaseException:
            running.end()
            running.wait()
            raise
    return running


def _gate() -> BinaryIO:
    """Both ends of a pipe in one. Bubblewrap would also go on at a pipe's end, which the server's death would bring."""
    read_end, write_end = os.pipe()
    with os.fdopen(read_end), os.fdopen(write_end, "w"):
        return Path(f"/proc/self/fd/{read_end}").open("r+b", buffering=0)


def _spawn(command: Command, output: Output, descriptors: dict[int, int]) -> Running:
    try:
        if sys.platform == "win32":
            state = command.folder.state
            return job_objects.spawn_script(command.text, state, partial(_plan, command), output, command.terminal)
        with ExitStack() as stack:
            argv = [shell(), "-c", command.text]
            if len(data := command.text.encode()) > ARGUMENT_BYTES:
                file = stack.enter_context(tempfile.TemporaryFile())
                file.write(data)
                file.seek(0)
                argv[-1] = f'eval "exec {SCRIPT_FD}<&-; $(cat <&{SCRIPT_FD})"'
                descriptors = descriptors | {SCRIPT_FD: file.fileno()}
            namespaces = []
            if command.shares_localhost:
                bwrap = str(environment.program("bwrap"))
                namespaces = stack.enter_context(loopback.shared(bwrap, command.folder.root))
            plan = partial(_plan, command, argv)
            return processes.spawn(
                plan, output, descriptors=descriptors, namespaces=namespaces, terminal=command.terminal
            )
    except OSError as error:
        raise CannotRun(f"The command did not start: {error}") from error


def _plan(command: Command, argv: list[str]) -> Launch:
    if command.terminal and command.uses_bubblewrap:
        # Bubblewrap stays outside the terminal's session, where Ctrl-C would end it and the whole sandbox.
        argv = [environment.program("setsid") or "setsid", "-c", *argv]
    looks = command.read_only and command.uses_bubblewrap
    further = command.outlet.prepare_look() if looks and command.outlet else {}
    launch = _launch(command, argv)
    env = launch.env | (environment.IN_TERMINAL if command.terminal else further)
    return replace(launch, limits=command.limits, env=command.proxy.prepare(env) if command.proxy else env)


def _launch(command: Command, argv: list[str]) -> Launch:
    if not command.confined:
        return Launch(argv, environment.inherited(command.folder.passed_variables), str(command.cwd))
    particulars = Particulars(command.text, command.hidden.paths + command.hidden.channels, command.git_helper)
    options: dict[str, Any] = {"network": command.network, "read_only": command.read_only, "particulars": particulars}
    if not command.uses_bubblewrap:
        return seatbelt.launch(argv, command.folder, command.cwd, **options)
    return bubblewrap.launch(str(environment.program("bwrap")), argv, command.folder, command.cwd, **options)


def run(
    command: Command, timeout_seconds: float, stop: threading.Event, first: Callable[[], object] = lambda: None
) -> Running:
    """Run a command until it exits, its time is up or `stop` is set. No process of it is left afterwards."""
    if stop.is_set():
        raise CannotRun("The step was stopped before its command started.")
    if not command.is_helped:
        return _follow(command, first, timeout_seconds, stop)
    with closing(_git_helper(command)) as helper:
        ran = _follow(replace(command, git_helper=helper.place), first, timeout_seconds, stop, helper.answer)
        _unmark(command, helper)
        return ran


def tidy_after(command: Command) -> None:
    """Do what `run` does last, for a command whose server was killed."""
    if command.is_helped:
        with suppress(CannotRun), closing(_git_helper(command)) as helper:
            _unmark(command, helper)


def _unmark(command: Command, helper: GitHelper) -> None:
    if not command.read_only and (text := helper.unmarking_command()):
        root = command.folder.root
        tidying = replace(command, text=text, cwd=root, outlet=None, git_helper=helper.place, watch=lambda output: None)
        with suppress(CannotRun):  # the next git takes the marks off
            _follow(tidying, lambda: None, UNMARKING_SECONDS, threading.Event())


def _git_helper(command: Command) -> GitHelper:
    try:
        return GitHelper(command.folder, repositories.survey(command.folder.root, ""), command.hidden)
    except OSError as error:
        raise CannotRun(f"The command did not start: {error}") from error


def _follow(
    command: Command,
    first: Callable[[], object],
    timeout_seconds: float,
    stop: threading.Event,
    meanwhile: Callable[[], None] = lambda: None,
) -> Running:
    running = start(command, Output(), first)
    deadline = time.monotonic() + timeout_seconds
    try:
        while not (running.finished.is_set() or stop.is_set()) and time.monotonic() - _waited(command) < deadline:
            running.read(STOP_CHECK_SECONDS)
            meanwhile()
            command.watch(running.output)
    finally:
        running.end()
        running.wait()
    return running


def _waited(command: Command) -> float:
    """The time that a person takes to allow a host is not the command's."""
    return command.outlet.waited_seconds if command.outlet else 0


def shutdown() -> None:
    """End every command and job of this process, and let go of the private networks."""
    processes.end_all()
    loopback.release_all()
