"""The server's side of the supervisor: start a program, read its output, end it."""

import asyncio
import json
import os
import selectors
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from pathlib import Path

assert sys.platform != "win32"

import pty
import termios

import psutil

from instructions.sandbox import environment, supervisor
from instructions.sandbox.descriptor_numbers import SCRIPT_FD
from instructions.sandbox.launches import COLUMNS, ROWS, Launch, Piped
from instructions.sandbox.output import Output
from instructions.sandbox.sockets import socket_inodes
from instructions.sandbox.usage import Overrun

CHUNK_BYTES = 65536
FULL_TERMINAL_SECONDS = 0.02
# The supervisor passes one descriptor, which becomes standard output. Standard input comes through a named pipe.
_REDIRECT = 'exec <"$0" >&3 3>&- && exec "$@"'


class Running:
    """A started program. One thread calls `read` until it has finished; any thread may `end` it or `type`."""

    def __init__(self, control: socket.socket, pipe: int, output: Output) -> None:
        self.output = output
        self.exit_code: int | None = None
        """None while it runs, and if the supervisor's process that watched it was killed."""
        self.restored: list[str] = []
        """Guarded paths that it changed, and that were put back."""
        self.overrun: Overrun | None = None
        self.was_ended = False
        self.finished = threading.Event()
        self.at_end: list[Callable[[], None]] = []
        """Called once its processes are gone, before it counts as finished."""
        self.keeper_inode = 0
        """Of the other end of `control`, by which its keeper is known."""
        self._keeper_id: int | None = None
        self._control = control
        self._pipe = pipe
        os.set_blocking(pipe, False)
        self._lock = threading.Lock()
        self._selector = selectors.PollSelector()
        self._selector.register(control, selectors.EVENT_READ)
        self._selector.register(pipe, selectors.EVENT_READ)

    def read(self, timeout_seconds: float | None = None) -> None:
        """Wait for more output or for the end."""
        ready = {key.fileobj for key, _ in self._selector.select(timeout_seconds)}
        if self._control in ready:
            self._finish()
        elif ready and self._read_chunk() == 0:
            self._selector.unregister(self._pipe)

    def _read_chunk(self) -> int | None:
        """Return how many bytes came: 0 at the end, and None if there are none yet."""
        try:
            data = os.read(self._pipe, CHUNK_BYTES)
        except BlockingIOError:
            return None
        except OSError:  # a terminal ends with EIO
            return 0
        self.output.add(data)
        return len(data)

    def type(self, keys: bytes) -> None:
        """Write to its terminal, and wait while that is full. What is left when the program ends is dropped."""
        while keys:
            with self._lock, suppress(OSError):
                if self.finished.is_set():
                    return
                keys = keys[os.write(self._pipe, keys) :]
            if keys:
                self.finished.wait(FULL_TERMINAL_SECONDS)

    def wait(self) -> None:
        while not self.finished.is_set():
            self.read()

    def end(self) -> None:
        with self._lock, suppress(OSError):
            if not self.finished.is_set():
                self.was_ended = True
                self._control.shutdown(socket.SHUT_WR)

    def keeper_id(self) -> int | None:
        """On Linux, the id of the process that keeps it, while it runs."""
        if self._keeper_id is None and (current := _supervisor):
            with suppress(psutil.Error):
                keepers = (child.pid for child in psutil.Process(current.process.pid).children())
                self._keeper_id = next((pid for pid in keepers if self.keeper_inode in socket_inodes(pid)), None)
        return None if self.finished.is_set() else self._keeper_id

    def process_ids(self) -> list[int]:
        """On Linux, its keeper and then all of its processes."""
        with suppress(psutil.Error):
            if keeper := self.keeper_id():
                return [keeper, *(process.pid for process in psutil.Process(keeper).children(recursive=True))]
        return []

    def _finish(self) -> None:
        with suppress(OSError, ValueError), self._control.makefile("rb") as stream:
            report = json.load(stream)
            self.exit_code, self.restored, self.overrun = report["exit_code"], report["restored"], report["overrun"]
        # Read no more than a pipe can hold: a process that could not be ended may go on writing for ever.
        most = self.output.size + 16 * CHUNK_BYTES
        while self.output.size < most and self._read_chunk():
            pass
        for callback in self.at_end:
            callback()
        with self._lock:
            os.close(self._pipe)
            self._control.close()
            self.finished.set()
        _running.discard(self)


class Supervisor:
    def __init__(self) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            # Its own session keeps it out of reach of a signal sent to the server's whole process group.
            self.process = subprocess.Popen(
                [sys.executable, "-P", supervisor.__file__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                env=environment.inherited() | {"PYTHONPATH": str(Path(__file__).parents[2])},
                start_new_session=True,
            )

    def close(self) -> None:
        self.socket.close()
        self.process.wait()


_lock = threading.Lock()
_supervisor: Supervisor | None = None
_running: set[Running] = set()


def spawn(
    plan: Callable[[], Launch],
    output: Output,
    *,
    descriptors: Mapping[int, int] = {},
    namespaces: Sequence[int] = (),
    terminal: bool = False,
) -> Running:
    """Start the program that `plan` returns, which is called while the supervisor forks a keeper for it.

    `descriptors` are given to the program, each under the number that is its key.
    """
    control, theirs = socket.socketpair()
    pipe, sink = pty.openpty() if terminal else os.pipe()
    if terminal:
        termios.tcsetwinsize(sink, (ROWS, COLUMNS))
    running = Running(control, pipe, output)
    try:
        with theirs, os.fdopen(sink, "wb"), _lock:
            running.keeper_inode = os.fstat(theirs.fileno()).st_ino
            _send(b"!", [theirs.fileno(), sink, *descriptors.values(), *namespaces])
            _running.add(running)
        request = vars(plan()) | {"descriptors": list(descriptors), "terminal": terminal}
        control.sendall(json.dumps(request).encode() + b"\n")
    except BaseException:
        running.end()
        running.wait()
        raise
    return running


@asynccontextmanager
async def spawn_piped(launch: Launch, errors: Output, line_bytes: int) -> AsyncIterator[Piped]:
    """Start a program with pipes for its input and output. It exits with NOT_FOUND if there is no such program."""
    loop = asyncio.get_running_loop()
    with ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix="conductor-mcp-")
        fifo = Path(stack.enter_context(folder), "stdin")
        os.mkfifo(fifo)
        # A named pipe opens for writing only while it has a reader.
        stack.callback(os.close, os.open(fifo, os.O_RDONLY | os.O_NONBLOCK))
        stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, stack.enter_context(fifo.open("wb", 0)))
        stack.callback(stdin.close)
        ours, theirs = os.pipe()
        with os.fdopen(theirs, "wb"):
            lines = asyncio.StreamReader(limit=line_bytes)
            pipe = stack.enter_context(os.fdopen(ours, "rb", 0))
            stdout, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), pipe)
            stack.callback(stdout.close)
            redirected = replace(launch, argv=["/bin/sh", "-c", _REDIRECT, str(fifo), *launch.argv])
            running = spawn(lambda: redirected, errors, descriptors={SCRIPT_FD: theirs})
        threading.Thread(target=running.wait, name="mcp-stderr", daemon=True).start()
        try:
            yield Piped(running.finished, lambda: running.exit_code, running.end, lines, stdin, folder.cleanup)
        finally:
            stdout.close()
            stdin.abort()


def socket_in(namespaces: Sequence[int], family: socket.AddressFamily) -> socket.socket:
    """Return a new TCP socket of the network that these descriptors stand for."""
    message = next(message for message, known in supervisor.NEW_SOCKET.items() if known == family)
    reply, theirs = socket.socketpair()
    with reply:
        with theirs, _lock:
            _send(message, [theirs.fileno(), *namespaces])
        if not (fds := socket.recv_fds(reply, 1, 1)[1]):
            raise OSError("no socket could be made in the private network")
    os.set_inheritable(fds[0], False)
    return socket.socket(fileno=fds[0])


def _send(message: bytes, fds: list[int]) -> None:
    global _supervisor
    assert _lock.locked()
    if _supervisor and _supervisor.process.poll() is not None:
        _supervisor.close()
        _supervisor = None
    _supervisor = _supervisor or Supervisor()
    socket.send_fds(_supervisor.socket, [message], fds)
    # The caller closes its copies next, and macOS may discard a socket that is open only in a message under way.
    _supervisor.socket.recv(len(supervisor.RECEIVED))


def end_all() -> None:
    global _supervisor
    with _lock:
        ending = _running.copy()
        for running in ending:
            running.end()
        if _supervisor:
            _supervisor.close()
            _supervisor = None
    for running in ending:
        running.finished.wait(supervisor.GIVE_UP_SECONDS)
