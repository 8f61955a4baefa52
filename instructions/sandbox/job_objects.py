"""Running programs on Windows. Each is in a Job Object that only the server holds, so its tree ends with the server."""

import asyncio
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

assert sys.platform == "win32"

import psutil

from conductor.system.windows import programs, shells
from instructions.sandbox import environment
from instructions.sandbox.launches import NOT_FOUND, CannotRun, Launch, Piped
from instructions.sandbox.output import Output
from instructions.sandbox.usage import MB, Meter, Overrun

HEADROOM = 1.25
"""The Job Object refuses more than this much of a limit. Up to there the meter ends the command, and can say why."""
CONSOLE_PROCESSES = 1
END_CHECK_SECONDS = 0.05
GIVE_UP_SECONDS = 5
NO_TERMINAL = 'A job cannot have a terminal on Windows. Leave "terminal" out, or run Conductor in WSL2.'


class Running:
    """`supervised.Running` explains it. Here threads of the server's do the work, and `read` only waits."""

    def __init__(self, output: Output) -> None:
        self.output = output
        self.exit_code: int | None = None
        self.restored: list[str] = []
        self.overrun: Overrun | None = None
        self.was_ended = False
        self.finished = threading.Event()
        self.at_end: list[Callable[[], None]] = []
        self._changed = threading.Event()

    def read(self, timeout_seconds: float | None = None) -> None:
        if not self.finished.is_set() and self._changed.wait(timeout_seconds):
            self._changed.clear()

    def type(self, keys: bytes) -> None:
        raise CannotRun(NO_TERMINAL)

    def wait(self) -> None:
        self.finished.wait()

    def end(self) -> None:
        if not self.finished.is_set():
            self.was_ended = True

    def keeper_id(self) -> int | None:
        return None

    def process_ids(self) -> list[int]:
        return []

    def start(self, launch: Launch, stdin: int = subprocess.DEVNULL, stdout: int | None = None) -> None:
        """Without `stdout`, that goes to the output too."""
        pipe, sink = os.pipe()
        reader = threading.Thread(target=self._read_all, args=[pipe], name="command-output", daemon=True)
        reader.start()
        with os.fdopen(sink, "wb"):
            job = programs.new_job(
                ends_with_us=True,
                memory_bytes=int(launch.limits["memory_mb"] * MB * HEADROOM),
                processes=int(launch.limits["processes"] * HEADROOM) + CONSOLE_PROCESSES + 1,
            )
            streams = {"stdin": stdin, "stdout": sink if stdout is None else stdout, "stderr": sink}
            tree = programs.Tree(
                launch.argv, job, subprocess.CREATE_NO_WINDOW, cwd=launch.cwd, env=launch.env, **streams
            )
        _running.add(self)
        threading.Thread(target=self._keep, args=[tree, launch, reader], name="command", daemon=True).start()

    def _read_all(self, pipe: int) -> None:
        with os.fdopen(pipe, "rb", 0) as file:
            while data := file.read(programs.CHUNK_BYTES):
                self.output.add(data)
                self._changed.set()

    def _keep(self, tree: programs.Tree, launch: Launch, reader: threading.Thread) -> None:
        meter = Meter(launch.limits, "", "")
        try:
            while tree.returncode is None and not (self.was_ended or meter.overrun):
                with suppress(subprocess.TimeoutExpired):
                    tree.wait(END_CHECK_SECONDS)
                if not meter.seconds_left():
                    meter.look(lambda: _members(tree), [], CONSOLE_PROCESSES)
            tree.kill_all()
            deadline = time.monotonic() + GIVE_UP_SECONDS
            while tree.process_ids() and time.monotonic() < deadline:
                time.sleep(0.01)
            self.exit_code, self.overrun = tree.poll(), meter.finish()
            reader.join(GIVE_UP_SECONDS)
            for callback in self.at_end:
                callback()
        finally:
            tree.job.Close()
            self.finished.set()
            self._changed.set()
            _running.discard(self)


_running: set[Running] = set()


def _members(tree: programs.Tree) -> list[psutil.Process]:
    found = []
    for pid in tree.process_ids():
        with suppress(psutil.Error):
            found.append(psutil.Process(pid))
    return found


def spawn(
    plan: Callable[[], Launch],
    output: Output,
    *,
    descriptors: Mapping[int, int] = {},
    namespaces: Sequence[int] = (),
    terminal: bool = False,
) -> Running:
    assert not any((descriptors, namespaces, terminal))
    running = Running(output)
    running.start(plan())
    return running


def spawn_script(
    text: str, state: Path, plan: Callable[[list[str]], Launch], output: Output, terminal: bool
) -> Running:
    """Run a command in the shell. Its script is in the workspace's private folder for as long as it runs."""
    shell, folder = shells.current(), state / "scripts"
    folder.mkdir(parents=True, exist_ok=True)
    with _scripts_lock:
        if folder not in _swept:  # of what a killed server left
            _swept.add(folder)
            for left in folder.iterdir():
                left.unlink(missing_ok=True)
    with tempfile.NamedTemporaryFile(suffix=shell.suffix, dir=folder, delete=False) as file:
        file.write(shell.script(text))
    script, running = Path(file.name), Running(output)
    running.at_end.append(lambda: script.unlink(missing_ok=True))
    try:
        if terminal:
            raise CannotRun(NO_TERMINAL)
        running.start(plan([shell.program, *shell.options, str(script)]))
    except BaseException:
        script.unlink()
        raise
    return running


_scripts_lock = threading.Lock()
_swept: set[Path] = set()


@asynccontextmanager
async def spawn_piped(launch: Launch, errors: Output, line_bytes: int) -> AsyncIterator[Piped]:
    # Windows compares names without case, and would be given both of PATH and Path.
    env = environment.PYTHON_IN_UTF_8 | {name.upper(): value for name, value in launch.env.items()}
    named = launch.argv[0]
    # Windows would not find npx.cmd by the name npx.
    program = shells.find(str(Path(launch.cwd, named)) if Path(named).name != named else named, env.get("PATH"))
    (reads, to_program), (from_program, writes) = os.pipe(), os.pipe()
    lines, writer = await asyncio.open_connection(sock=programs.as_socket(to_program, from_program), limit=line_bytes)
    running = Running(errors)
    try:
        with os.fdopen(reads, "rb"), os.fdopen(writes, "wb"):
            if program:
                running.start(Launch([program, *launch.argv[1:]], env, launch.cwd, limits=launch.limits), reads, writes)
            else:
                running.exit_code = NOT_FOUND
                running.finished.set()
        yield Piped(running.finished, lambda: running.exit_code, running.end, lines, writer.transport, lambda: None)
    finally:
        writer.transport.abort()


def socket_in(namespaces: Sequence[int], family: socket.AddressFamily) -> socket.socket:
    raise OSError("Windows has no private networks")


def end_all() -> None:
    ending = _running.copy()
    for running in ending:
        running.end()
    for running in ending:
        running.finished.wait(GIVE_UP_SECONDS)
