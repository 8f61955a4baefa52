"""A workspace's store: file contents by their hash, laid out as a git repository that is Conductor's own."""

import hashlib
import os
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from conductor.system import locks
from instructions.workspaces.folder import Folder

LOCK_SECONDS = 300
CHUNK_BYTES = 2**20


class CheckpointError(Exception):
    """A checkpoint could not be taken or used. The text is written for the person."""


class Damaged(CheckpointError):
    def __init__(self) -> None:
        super().__init__("The checkpoint is damaged, so it cannot be used.")


class Store:
    """Get one from `opened`, and use it only while that holds the lock."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.path = store_path(folder)
        self.added_bytes = 0
        self.repositories_seen: set[str] = set()
        """Each `.git` folder that a snapshot has come across since the store was opened."""
        self.repositories_file = self.path / "repositories"
        if not (self.path / "followed").exists():
            self.path.mkdir(mode=0o700, exist_ok=True)
            (self.path / "HEAD").write_bytes(b"ref: refs/heads/unused\n")
            for name in ("objects", "refs", "followed"):
                (self.path / name).mkdir(exist_ok=True)

    @property
    def latest(self) -> str:
        """The id of the last snapshot, which spares the next one from reading what has not changed."""
        with suppress(FileNotFoundError):
            return (self.path / "latest").read_text(errors="replace")
        return ""

    def set_latest(self, snapshot: str) -> None:
        # Written in place, which is faster than a rename. If it is torn, the next snapshot reads every file.
        with os.fdopen(os.open(self.path / "latest", os.O_WRONLY | os.O_CREAT, 0o600), "w") as file:
            file.write(snapshot)
            file.truncate()

    def expire_latest(self, seconds: float) -> None:
        """Let go of the copy of a workspace that has not been used for this long."""
        with suppress(FileNotFoundError):
            if (self.path / "latest").stat().st_mtime < time.time() - seconds:
                (self.path / "latest").unlink()
                self.repositories_file.unlink()

    def follow(self, path: str) -> None:
        """Have snapshots capture this file from now on, even if it is ignored."""
        (self.path / "followed" / mark_of(path)).touch()

    def followed(self) -> set[str]:
        """The `mark_of` each followed file."""
        return set(os.listdir(self.path / "followed"))  # noqa: PTH208 (there may be many, and only names are needed)

    def put(self, content: bytes, *, durable: bool = False) -> str:
        name = blob_id(content)
        with suppress(FileNotFoundError):
            # A power cut can leave an empty file under the right name.
            if not durable and self._place(name).stat().st_size:
                return name
        return self._write([content], len(content), level=1, durable=durable)

    def put_large(self, file: BinaryIO, size: int) -> str:
        """Store a file of any size durably, without holding it in memory."""
        return self._write(iter(partial(file.read, CHUNK_BYTES), b""), size, level=0, durable=True)

    def get(self, name: str) -> bytes:
        return b"".join(self.read(name))

    def read(self, name: str) -> Iterator[bytes]:
        """An object's content in pieces. If it is not what was stored, this raises after the last."""
        inflater, digest = zlib.decompressobj(), hashlib.sha1(usedforsecurity=False)
        with suppress(FileNotFoundError, zlib.error), self._place(name).open("rb") as file:
            for number, packed in enumerate(iter(partial(file.read, CHUNK_BYTES), b"")):
                digest.update(piece := inflater.decompress(packed))
                yield piece if number else piece.partition(b"\0")[2]
        if digest.hexdigest() != name:
            raise Damaged

    def objects(self) -> dict[str, int]:
        """Every object's id, with the bytes that it takes."""
        return {f"{path.parent.name}{path.name}": path.stat().st_size for path in self.path.glob("objects/??/*")}

    def drop(self, names: Iterable[str]) -> None:
        for place in (*map(self._place, names), self.path / "incoming"):
            place.unlink(missing_ok=True)

    def _write(self, pieces: Iterable[bytes], size: int, *, level: int, durable: bool) -> str:
        deflater, digest, header = zlib.compressobj(level), hashlib.sha1(usedforsecurity=False), _header(size)
        incoming, left = self.path / "incoming", size + len(header)
        try:
            with incoming.open("wb") as file:
                for piece in chain([header], pieces):
                    if (left := left - len(piece)) < 0:
                        break
                    digest.update(piece)
                    file.write(deflater.compress(piece))
                if left:
                    raise OSError("it changed while it was being read")
                file.write(deflater.flush())
                if durable:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError:
            incoming.unlink(missing_ok=True)
            raise
        place = self._place(digest.hexdigest())
        try:
            incoming.replace(place)
        except FileNotFoundError:
            place.parent.mkdir()
            incoming.replace(place)
        self.added_bytes += size
        return digest.hexdigest()

    def _place(self, name: str) -> Path:
        if len(name) != 40 or not name.isalnum():
            raise Damaged
        return self.path / f"objects/{name[:2]}/{name[2:]}"


@contextmanager
def opened(folder: Folder) -> Iterator[Store]:
    """Hold the store against other threads and processes. The system releases the lock if this one dies."""
    try:
        folder.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (folder.state / "undo.lock").open("ab") as lock:
            deadline = time.monotonic() + LOCK_SECONDS
            while not locks.try_lock(lock):
                if time.monotonic() > deadline:
                    raise CheckpointError("Another checkpoint of this workspace has not finished. Try again.")
                time.sleep(0.002)
            yield Store(folder)
    except OSError as error:
        raise CheckpointError(f"The undo store cannot be used: {error}") from error


def store_path(folder: Folder) -> Path:
    return folder.state.absolute() / "undo.git"


def blob_id(content: bytes) -> str:
    return hashlib.sha1(_header(len(content)) + content, usedforsecurity=False).hexdigest()


def mark_of(path: str) -> str:
    return blob_id(os.fsencode(path))


def _header(size: int) -> bytes:
    return f"blob {size}\0".encode()
