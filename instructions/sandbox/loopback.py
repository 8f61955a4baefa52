"""The private network that a workspace's commands and jobs share.

Bubblewrap makes the namespaces, since some systems let no other program do so. Open descriptors then keep them alive,
so no process has to hold them, and they go when the server goes.
"""

import os
import socket
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from instructions.sandbox.processes import CannotRun, socket_in

_lock = threading.Lock()
_namespaces: dict[Path, list[int]] = {}
_closers: list[Callable[[], None]] = []


def create(bwrap: str) -> list[int]:
    """Return descriptors of a new user namespace and of the network that it owns, in the order of joining."""
    argv = [bwrap, "--unshare-user", "--unshare-net", "--ro-bind", "/", "/", "/bin/sh", "-c", "echo $$; read -r _"]
    pipe = subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd="/", env={}, text=True) as maker:
        assert maker.stdout
        if pid := maker.stdout.readline().strip():
            return [os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]
        raise CannotRun(maker.communicate()[1].strip() or f"bwrap ended with exit code {maker.returncode}")


@contextmanager
def shared(bwrap: str, root: Path) -> Iterator[list[int]]:
    """Lend copies of the workspace's descriptors, which stay open for as long as the block runs."""
    with _lock:
        if root not in _namespaces:
            _namespaces[root] = create(bwrap)
    with _copies(root) as copies:
        yield copies


def new_socket(root: Path, family: socket.AddressFamily) -> socket.socket:
    """Return a TCP socket with which the server can listen or connect on the workspace's private localhost."""
    with _copies(root) as copies:
        return socket_in(copies, family)


def root_of(pid: int) -> Path | None:
    """The workspace in whose private network this process is, if any."""
    with _lock, suppress(OSError):
        network = Path(f"/proc/{pid}/ns/net").stat()
        return next((root for root, fds in _namespaces.items() if os.path.samestat(network, os.fstat(fds[-1]))), None)
    return None


def before_release(close: Callable[[], None]) -> None:
    """A socket keeps its network alive, so whoever holds one says here how to close it."""
    _closers.append(close)


@contextmanager
def _copies(root: Path) -> Iterator[list[int]]:
    with _lock:
        if root not in _namespaces:
            raise OSError("the private network has been closed")
        copies = [os.dup(fd) for fd in _namespaces[root]]
    try:
        yield copies
    finally:
        for fd in copies:
            os.close(fd)


def release_all() -> None:
    while _closers:
        _closers.pop()()
    with _lock:
        while _namespaces:
            for fd in _namespaces.popitem()[1]:
                os.close(fd)
