"""The shadow repository: its folder, its lock, its objects, and git run on it."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from instructions.workspaces.folder import Folder

TIME_LIMIT_SECONDS = 60
NO_GIT = "Undo needs git, which was not found. Install it (apt install git, or xcode-select --install on macOS)."

LAYOUT = {
    "info/attributes": "* -text -filter -ident -working-tree-encoding\n",
    "info/exclude": "node_modules/\n.venv/\n/venv/\n__pycache__/\n.tox/\n.mypy_cache/\n.pytest_cache/\n.ruff_cache/\n",
    # The only configuration that git reads here. It defines no program, so no attribute can name one.
    "config": (
        "[core]\nrepositoryformatversion = 0\nfilemode = true\nsymlinks = true\nfsmonitor = false\n"
        "hooksPath = /dev/null\nprotectNTFS = false\nlooseCompression = 1\n[gc]\nauto = 0\n[index]\nversion = 4\n"
    ),
    "HEAD": "ref: refs/heads/unused\n",
}


class CheckpointError(Exception):
    """A checkpoint could not be taken or used. The text is written for the person."""


class GitFailed(CheckpointError):
    pass


class Repository:
    """One locked use of a workspace's store, which must end within the time limit."""

    def __init__(self, folder: Folder, lock: int) -> None:
        program = folder.find_program("git")
        if program is None:
            raise CheckpointError(NO_GIT)
        self.folder, self.program, self.lock = folder, program, lock
        self.path = store_path(folder)
        self.snapshots = self.path / "refs" / "snapshots"
        self.deadline = time.monotonic() + TIME_LIMIT_SECONDS
        if not (self.path / "HEAD").exists():
            self.path.mkdir(mode=0o700, exist_ok=True)
            for name in ("objects", "info", "refs/snapshots"):
                (self.path / name).mkdir(parents=True, exist_ok=True)
            for name, content in LAYOUT.items():
                write_whole(self.path / name, content.encode())
        # Every git started here inherits our lock, so none is alive now, and this can only be a killed one's.
        (self.path / "index.lock").unlink(missing_ok=True)

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise _too_slow()

    def git(self, *arguments: str, feed: Iterable[str] = (), fine: tuple[int, ...] = (0,)) -> list[str]:
        """Run git, with NUL-terminated records in and out."""
        with self.running(*arguments) as process:
            return self.finish(process, feed=feed, fine=fine)[0]

    @contextmanager
    def running(self, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
        environment = {
            "GIT_DIR": str(self.path),
            "GIT_WORK_TREE": str(self.folder.root),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_FLUSH": "0",
            "HOME": str(self.path),
            "LC_ALL": "C",
            "PATH": os.defpath,
        }
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [self.program, *arguments],
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=self.folder.root,
            env=environment,
            pass_fds=[self.lock],
        ) as process:
            try:
                yield process
            finally:
                process.kill()

    def finish(
        self, process: "subprocess.Popen[bytes]", *, feed: Iterable[str] = (), fine: tuple[int, ...] = (0,)
    ) -> tuple[list[str], str]:
        """Return a running git's records and its warnings."""
        try:
            data = os.fsencode("".join(f"{record}\0" for record in feed))
            output, warnings = process.communicate(data, timeout=self.deadline - time.monotonic())
        except subprocess.TimeoutExpired:
            raise _too_slow() from None
        if process.returncode not in fine:
            reason = warnings.decode(errors="backslashreplace").strip()[-300:]
            raise GitFailed(f"git failed in the undo store: {reason or f'exit code {process.returncode}'}")
        return [record for record in os.fsdecode(output).split("\0") if record], os.fsdecode(warnings)

    def put(self, kind: str, content: bytes) -> str:
        """Store an object. git is never asked to, since it would open workspace files by paths that a job can swap."""
        name = object_id(kind, content)
        path = self._object_path(name)
        with suppress(FileNotFoundError):
            # A power cut can leave an empty file under the right name.
            if path.stat().st_size:
                return name
        path.parent.mkdir(exist_ok=True)
        write_whole(path, zlib.compress(_header(kind, content) + content, 1))
        return name

    def get(self, kind: str, name: str) -> bytes:
        """Read an object back, verified. The store is never packed, so each is a file."""
        with suppress(FileNotFoundError, zlib.error):
            content = zlib.decompress(self._object_path(name).read_bytes()).partition(b"\0")[2]
            if object_id(kind, content) == name:
                return content
        raise CheckpointError("The checkpoint is damaged, so it cannot be used.")

    def _object_path(self, name: str) -> Path:
        return self.path / f"objects/{name[:2]}/{name[2:]}"


@contextmanager
def locked(folder: Folder) -> Iterator[int]:
    """Hold the store against other threads and processes. The system releases the lock if this one dies."""
    try:
        folder.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder.state / "undo.lock").open("ab") as lock:
            deadline = time.monotonic() + 2 * TIME_LIMIT_SECONDS
            while not _try_lock(lock.fileno()):
                if time.monotonic() > deadline:
                    raise CheckpointError("Another checkpoint of this workspace has not finished. Try again.")
                time.sleep(0.005)
            yield lock.fileno()
    except OSError as error:
        raise CheckpointError(f"The undo store cannot be used: {error}") from error


@contextmanager
def opened(folder: Folder) -> Iterator[Repository]:
    with locked(folder) as lock:
        yield Repository(folder, lock)


def erase(folder: Folder) -> None:
    with locked(folder), suppress(FileNotFoundError):
        # Without HEAD, a half-erased store is laid out again.
        (store_path(folder) / "HEAD").unlink(missing_ok=True)
        (store_path(folder) / "index").unlink(missing_ok=True)
        shutil.rmtree(store_path(folder))


def store_path(folder: Folder) -> Path:
    return folder.state.absolute() / "undo.git"


def object_id(kind: str, content: bytes) -> str:
    return hashlib.sha1(_header(kind, content) + content, usedforsecurity=False).hexdigest()


def write_whole(path: Path, data: bytes) -> None:
    """Replace a file of the store in one step. The spare name is one that git overlooks among references."""
    spare = path.with_name(f"{path.name}.lock")
    spare.write_bytes(data)
    spare.replace(path)


def _header(kind: str, content: bytes) -> bytes:
    return f"{kind} {len(content)}\0".encode()


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _too_slow() -> CheckpointError:
    return CheckpointError(
        f"The checkpoint took over {TIME_LIMIT_SECONDS} s. Add bulky folders to .gitignore, or use a smaller workspace."
    )
