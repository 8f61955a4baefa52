"""Running a shell command in a workspace, in the sandbox where there is one."""

import re
import tempfile
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from instructions.sandbox import bubblewrap, environment, loopback, processes, seatbelt
from instructions.sandbox.output import Output
from instructions.sandbox.probe import SEATBELT, probe, shell
from instructions.sandbox.processes import CannotRun, Launch, Running
from instructions.sandbox.supervisor import SCRIPT_FD
from instructions.workspaces.folder import Folder

# Linux refuses an argument of 128 KiB, so a longer command goes through a file.
ARGUMENT_BYTES = 100_000
STOP_CHECK_SECONDS = 0.05

NO_NETWORK = re.compile(
    r"network is unreachable|could not resolve|name resolution|name or service not known|nodename nor servname"
    r"|ENETUNREACH|EAI_AGAIN|ENOTFOUND|dns error|dial tcp|(?:couldn't|could not|failed to) connect|connection refused",
    re.IGNORECASE,
)
NO_ACCESS = re.compile(
    r"read-only file system|EROFS|resource busy|operation not permitted"
    r"|no new privileges|docker daemon|docker\.sock|authentication agent|^bwrap: |could not write config file"
    # A relative path's "Permission denied" is nearly always a script that is not executable.
    r"|[ ']/[^\s:]*'?: permission denied|permission denied: '/|EACCES",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Command:
    text: str
    folder: Folder
    cwd: Path
    network: bool = False
    sandbox: bool = True
    read_only: bool = False

    @property
    def confined(self) -> bool:
        return self.sandbox and probe().available


def start(command: Command, output: Output) -> Running:
    if command.read_only and not command.confined:
        raise CannotRun("This command may only run in the sandbox, with the workspace read-only, and there is none.")
    try:
        with ExitStack() as stack:
            argv, script = [shell(), "-c", command.text], None
            if len(data := command.text.encode()) > ARGUMENT_BYTES:
                file = stack.enter_context(tempfile.TemporaryFile())
                file.write(data)
                file.seek(0)
                argv[-1], script = f'eval "exec {SCRIPT_FD}<&-; $(cat <&{SCRIPT_FD})"', file.fileno()
            launch = _launch(command, argv)
            namespaces = []
            if launch.confined and not command.network:
                namespaces = stack.enter_context(loopback.shared(launch.argv[0], command.folder.root))
            return processes.spawn(launch, output, script=script, namespaces=namespaces)
    except OSError as error:
        raise CannotRun(f"The command did not start: {error}") from error


def _launch(command: Command, argv: list[str]) -> Launch:
    if not command.confined:
        return Launch(argv, environment.inherited(), str(command.cwd))
    options = {"network": command.network, "read_only": command.read_only}
    if probe().name == SEATBELT:
        return seatbelt.launch(argv, command.folder, command.cwd, **options)
    return bubblewrap.launch(str(environment.program("bwrap")), argv, command.folder, command.cwd, **options)


def run(command: Command, timeout_seconds: float, stop: threading.Event) -> Running:
    """Run a command until it exits, its time is up or `stop` is set. No process of it is left afterwards."""
    if stop.is_set():
        raise CannotRun("The step was stopped before its command started.")
    deadline = time.monotonic() + timeout_seconds
    running = start(command, Output())
    try:
        while not (running.finished.is_set() or stop.is_set()) and time.monotonic() < deadline:
            running.read(STOP_CHECK_SECONDS)
    finally:
        running.end()
        running.wait()
    return running


def advice(command: Command, output: str) -> str:
    """Name the option to use, if a failed command's output looks like the sandbox's doing."""
    if not command.confined:
        return ""
    ending = output[-20_000:]
    if not command.network and NO_NETWORK.search(ending):
        return (
            "The sandbox has no network, and its localhost reaches only this workspace's jobs. "
            'If the command needs more, send it in the JSON form with "network": true.'
        )
    if not NO_ACCESS.search(ending) and not _misses_hidden_path(command, ending):
        return ""
    if command.read_only:
        return 'This command ran with the workspace read-only. Going beyond the sandbox takes "sandbox": false.'
    return (
        "The sandbox hides the home folder and host sockets, and lets commands write only in the workspace (not git's "
        'hooks or config) and $TMPDIR. If the command needs more, send it in the JSON form with "sandbox": false.'
    )


def _misses_hidden_path(command: Command, output: str) -> bool:
    places = (f"{Path.home()}/", f"{bubblewrap.HOME}/", "/var/", "/run/", "/mnt/", "/media/", "/srv/")
    lines = (line for line in output.splitlines() if "No such file" in line and str(command.folder.root) not in line)
    return any(re.search(rf"(?<![\w./]){re.escape(place)}", line) for line in lines for place in places)


def shutdown() -> None:
    """End every command and job of this process, and let go of the private networks."""
    processes.end_all()
    loopback.release_all()
