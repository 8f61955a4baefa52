"""The program that starts commands for a server, and ends them even if the server is killed.

One supervisor serves a server process, and forks a keeper for each command, which costs far less than starting Python.
The keeper ends the command's whole tree when the command exits or when the server's end of its socket closes.
This file runs as a script and imports next to nothing of Conductor's, to stay small.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

assert sys.platform != "win32"

import fcntl

import psutil

from instructions.sandbox.descriptor_numbers import FIRST_SOURCE_FD
from instructions.sandbox.usage import Limits, Meter, Overrun

CANNOT_START = 126
GRACE_SECONDS = 0.5
GIVE_UP_SECONDS = 5
BUBBLEWRAP_PROCESSES = 2
MARK = "BAA_COMMAND"
NEW_SOCKET = {b"4": socket.AF_INET, b"6": socket.AF_INET6}
"""Messages that ask for a socket. Any other starts a command."""
RECEIVED = b"."

PR_SET_CHILD_SUBREAPER = 36
PR_SET_NO_NEW_PRIVS = 38
LANDLOCK_CREATE_RULESET = 444
LANDLOCK_RESTRICT_SELF = 446
LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET = 1

libc = ctypes.CDLL(None, use_errno=True)


class Request(TypedDict):
    argv: list[str]
    env: dict[str, str]
    cwd: str
    confined: bool
    """Whether `argv` is bubblewrap."""
    descriptors: list[int]
    """The numbers under which the program gets the first passed descriptors. The others are namespaces to join."""
    sources: list[str]
    """Paths to open for bubblewrap, from FIRST_SOURCE_FD up."""
    guards: dict[str, str | None]
    """Names that no mount can protect, each with the symlink that it must be, or None if it must not exist."""
    terminal: bool
    """Whether the output's descriptor is a terminal, which is then the program's input too."""
    limits: Limits
    temp: str
    home: str
    """`temp` and `home` are the sandbox's own folders on the disk, if it has any."""
    memory_folders: list[str]
    """Folders in the sandbox whose files are held in memory, and count as that."""


def main() -> None:
    server = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while (received := socket.recv_fds(server, 1, 8))[1]:
        message, fds = received[:2]
        with suppress(OSError):
            server.send(RECEIVED)
        # If the fork fails, the descriptors are closed below, which the server sees as the command's end.
        with suppress(BlockingIOError):
            if os.fork() == 0:
                server.close()
                try:
                    for fd in fds:
                        os.set_inheritable(fd, False)
                    if message in NEW_SOCKET:
                        send_socket(socket.socket(fileno=fds[0]), NEW_SOCKET[message], fds[1:])
                    else:
                        keep(socket.socket(fileno=fds[0]), fds[1], fds[2:])
                finally:
                    os._exit(0)
        for fd in fds:
            os.close(fd)


def send_socket(reply: socket.socket, family: socket.AddressFamily, namespaces: list[int]) -> None:
    """A socket stays in the network where it was made. A process with threads, like the server, cannot go there."""
    if not any(libc.setns(namespace, 0) for namespace in namespaces):
        with socket.socket(family) as made:
            socket.send_fds(reply, [b"!"], [made.fileno()])


def keep(control: socket.socket, output: int, passed: list[int]) -> None:
    signals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGIO, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    if sys.platform == "linux":
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        # Should the machine run out of memory between two looks, the kernel ends a command and not Conductor.
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
    # Last, since the server is still making it.
    request: Request = json.loads(control.makefile("rb").readline())
    if sys.platform != "linux":
        request["env"][MARK] = os.urandom(16).hex()
    meter = Meter(request["limits"], request["temp"], request["home"])
    try:
        leader = start(request, output, passed)
    except Exception as error:
        os.write(output, f"conductor: the command did not start: {error}\n".encode(errors="replace"))
        return report(control, CANNOT_START, set(), None)
    tree = Tree(leader, signals, request)
    restored: set[str] = set()
    try:
        while tree.exit_code is None and not meter.overrun:
            ready = select.select([control.fileno(), signals], [], [], meter.seconds_left())[0]
            if control.fileno() in ready or (ready and signal.SIGTERM in os.read(signals, 4096)):
                break
            if ready:
                tree.reap()
                restored |= restore(request["guards"])
            if not meter.seconds_left():
                meter.look(tree.members, request["memory_folders"], BUBBLEWRAP_PROCESSES if request["confined"] else 0)
    finally:
        # A command that is over a limit gets no time to take more.
        tree.kill() if meter.overrun else tree.end()
    return report(control, tree.exit_code, restored | restore(request["guards"]), meter.finish())


def report(control: socket.socket, exit_code: int | None, restored: set[str], overrun: Overrun | None) -> None:
    control.sendall(json.dumps({"exit_code": exit_code, "restored": sorted(restored), "overrun": overrun}).encode())
    control.shutdown(socket.SHUT_WR)  # so that the server need not wait for this process to go


def start(request: Request, output: int, passed: list[int]) -> int:
    """The keeper takes on what the command must inherit, since spawning it then costs far less than another fork."""
    copies = [(output, 1), (output, 2), *zip(passed, request["descriptors"], strict=False)]
    for namespace in passed[len(request["descriptors"]) :]:
        if libc.setns(namespace, 0):
            raise OSError(f"cannot join the private network: {os.strerror(ctypes.get_errno())}")
    for fd, path in enumerate(request["sources"], FIRST_SOURCE_FD):
        open_source(path, fd)
    if sys.platform == "linux":
        for folder in {Path(path).parent for path in request["guards"]}:
            with suppress(OSError):
                fcntl.fcntl(os.open(folder, os.O_DIRECTORY), fcntl.F_NOTIFY, fcntl.DN_CREATE | fcntl.DN_MULTISHOT)
    if request["confined"]:
        shut_out_abstract_sockets()
    actions: list[tuple[object, ...]] = [(os.POSIX_SPAWN_DUP2, *pair) for pair in copies]
    if request["terminal"] and request["confined"]:
        actions.append((os.POSIX_SPAWN_DUP2, 1, 0))
    elif request["terminal"]:
        # A session's leader that opens a terminal by name controls it, which Ctrl-C and /dev/tty need.
        actions.append((os.POSIX_SPAWN_OPEN, 0, os.ttyname(output), os.O_RDWR, 0))
    os.chdir(request["cwd"])
    leader = os.posix_spawn(
        request["argv"][0],
        request["argv"],
        request["env"],
        file_actions=actions,
        setsid=True,
        # An ignored signal stays ignored across exec, and `yes | head` relies on SIGPIPE.
        setsigdef=(signal.SIGPIPE, signal.SIGXFSZ, signal.SIGINT, signal.SIGQUIT, signal.SIGHUP),
    )
    os.chdir("/")
    return leader


def open_source(path: str, fd: int) -> None:
    """Open what is to be mounted, so that a running job cannot swap it for a symlink to somewhere else."""
    if sys.platform != "linux":
        raise NotImplementedError
    opened = os.open(path, os.O_PATH)
    if Path(f"/proc/self/fd/{opened}").readlink() != Path(path):
        raise OSError(f"{path} was moved")
    os.dup2(opened, fd)
    os.close(opened)


def shut_out_abstract_sockets() -> None:
    """Abstract sockets (X11, D-Bus) come with the host's network. Landlock can withhold them from Linux 6.12 on."""
    attributes = (ctypes.c_uint64 * 3)(0, 0, LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET)
    ruleset = libc.syscall(LANDLOCK_CREATE_RULESET, attributes, ctypes.c_size_t(ctypes.sizeof(attributes)), 0)
    if ruleset >= 0:
        libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        libc.syscall(LANDLOCK_RESTRICT_SELF, ruleset, 0)


def restore(guards: dict[str, str | None]) -> set[str]:
    restored = set()
    for name, target in guards.items():
        path = Path(name)
        with suppress(OSError):
            if path.parent.resolve() != path.parent:
                continue
            if not os.access(path.parent, os.W_OK | os.X_OK):
                path.parent.chmod(path.parent.stat().st_mode | 0o700)
            if path.is_symlink():
                if target is not None and path.readlink() == Path(target):
                    continue
                path.unlink()
            elif path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink(missing_ok=target is not None)
            if target is not None:
                path.symlink_to(target)
            restored.add(name)
    return restored


def send(number: signal.Signals, processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.send_signal(number)


class Tree:
    """A command's processes. On Linux every orphan among them becomes the keeper's child, so none is missed."""

    def __init__(self, leader: int, signals: int, request: Request) -> None:
        self.leader = leader
        self.signals = signals
        self.request = request
        self.exit_code: int | None = None

    def reap(self) -> bool:
        """Collect the children that have ended, and return whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.leader:
                    code = os.waitstatus_to_exitcode(ended[1])
                    self.exit_code = code if code >= 0 else 128 - code
        except ChildProcessError:
            return False
        return True

    def members(self) -> list[psutil.Process]:
        found = psutil.Process().children(recursive=True)
        if mark := self.request["env"].get(MARK):
            for process in psutil.process_iter():
                # On macOS, psutil raises SystemError for some processes whose environment it may not read.
                with suppress(psutil.Error, OSError, SystemError):
                    if os.getsid(process.pid) == self.leader or process.environ().get(MARK) == mark:
                        found.append(process)
        return list({process.pid: process for process in found}.values())

    def alive(self) -> bool:
        return self.reap() or (MARK in self.request["env"] and bool(self.members()))

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.alive() and (left := deadline - time.monotonic()) > 0:
            if select.select([self.signals], [], [], min(left, 0.05))[0]:
                os.read(self.signals, 4096)

    def ask_to_end(self, spare: int | None) -> None:
        """Pause all while sending SIGTERM, or a shell would see its command end and start the next one."""
        parents_first = [process for process in self.members() if process.pid != spare]
        send(signal.SIGSTOP, parents_first)
        send(signal.SIGTERM, parents_first)
        send(signal.SIGCONT, parents_first[::-1])

    def end(self) -> None:
        """Send SIGTERM first, so that programs such as git remove their lock files, and then SIGKILL."""
        confined = self.request["confined"]
        if confined and self.exit_code is not None:
            # The kernel is already emptying the sandbox, which saves a walk through every process.
            self.wait(0.05)
        if self.alive():
            # Ending bubblewrap itself would kill everything in it outright.
            self.ask_to_end(spare=self.leader if confined else None)
            self.wait(GRACE_SECONDS)
        self.kill()

    def kill(self) -> None:
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while self.alive() and time.monotonic() < deadline:
            if self.exit_code is None:
                with suppress(OSError):
                    os.killpg(self.leader, signal.SIGKILL)
            send(signal.SIGKILL, self.members())
            self.wait(0.05)


if __name__ == "__main__":
    main()
