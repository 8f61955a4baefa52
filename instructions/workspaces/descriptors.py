"""Opening and replacing files through folder descriptors.

A sandboxed job can swap a folder for a symlink between a check and a use. Nothing here follows a symlink,
so such a swap raises an OSError, and never leads outside the workspace.
"""

import errno
import os
import secrets
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class NotRegular(OSError):
    """A folder, pipe, socket or device stands where a file was expected."""

    def __init__(self, mode: int) -> None:
        super().__init__(errno.EINVAL, "Not a regular file")
        self.mode = mode


@contextmanager
def open_folder(root: Path, real: Path, *, create: bool = False) -> Iterator[int]:
    """Yield a descriptor of the folder `real`, reached from `root` one name at a time."""
    descriptor = os.open(root, FOLDER_FLAGS)
    try:
        for name in real.relative_to(root).parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=descriptor)
            parent, descriptor = descriptor, os.open(name, FOLDER_FLAGS, dir_fd=descriptor)
            os.close(parent)
        yield descriptor
    finally:
        os.close(descriptor)


def open_entry(parent: int, name: str) -> BinaryIO:
    """Open a regular file for reading. It never blocks on a pipe."""
    # Merely opening a pipe would release a writer that waits on it, so look first.
    mode = os.stat(name, dir_fd=parent, follow_symlinks=False).st_mode
    if stat.S_ISREG(mode):
        descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)
        mode = os.fstat(descriptor).st_mode
        if stat.S_ISREG(mode):
            return os.fdopen(descriptor, "rb")
        os.close(descriptor)
    raise NotRegular(mode)


def open_file(root: Path, real: Path) -> BinaryIO:
    if real == root:
        raise NotRegular(stat.S_IFDIR)
    with open_folder(root, real.parent) as parent:
        return open_entry(parent, real.name)


def stat_entry(parent: int, name: str) -> os.stat_result | None:
    try:
        return os.stat(name, dir_fd=parent, follow_symlinks=False)
    except FileNotFoundError:
        return None


@contextmanager
def replacing(parent: int, name: str) -> Iterator[str]:
    """Yield a temporary name in the same folder. Whatever is made under that name then replaces `name` atomically."""
    spare = f".conductor-{secrets.token_hex(8)}.tmp"
    try:
        yield spare
        os.replace(spare, name, src_dir_fd=parent, dst_dir_fd=parent)
    except BaseException:
        with suppress(OSError):
            os.unlink(spare, dir_fd=parent)
        raise


def replace_file(parent: int, name: str, data: bytes, *, mode: int | None) -> None:
    """Write a file atomically. With no `mode` it gets what the umask gives any new file."""
    old = stat_entry(parent, name)
    first_mode = 0o666 if mode is None else 0o600
    with replacing(parent, name) as spare:
        descriptor = os.open(spare, os.O_WRONLY | os.O_CREAT | os.O_EXCL, first_mode, dir_fd=parent)
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if old:
                with suppress(OSError):
                    os.fchown(descriptor, old.st_uid, old.st_gid)
            if mode is not None:
                os.fchmod(descriptor, mode & 0o777)
            os.fsync(descriptor)
