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

from conductor.system import folders


class NotRegular(OSError):
    """A folder, pipe, socket or device stands where a file was expected."""

    def __init__(self, mode: int) -> None:
        super().__init__(errno.EINVAL, "Not a regular file")
        self.mode = mode


@contextmanager
def open_folder(root: Path, real: Path, *, create: bool = False) -> Iterator[folders.Handle]:
    """Yield a descriptor of the folder `real`, reached from `root` one name at a time."""
    descriptor = folders.open_root(root)
    try:
        for name in real.relative_to(root).parts:
            if create:
                with suppress(FileExistsError):
                    folders.make_folder(descriptor, name)
            parent, descriptor = descriptor, folders.enter(descriptor, name)
            folders.close(parent)
        yield descriptor
    finally:
        folders.close(descriptor)


def open_entry(parent: folders.Handle, name: str) -> BinaryIO:
    """Open a regular file for reading. It never blocks on a pipe."""
    # Merely opening a pipe would release a writer that waits on it, so look first.
    mode = folders.stat(parent, name).st_mode
    if stat.S_ISREG(mode):
        descriptor = folders.open_to_read(parent, name)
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


def stat_entry(parent: folders.Handle, name: str) -> os.stat_result | None:
    try:
        return folders.stat(parent, name)
    except FileNotFoundError:
        return None


@contextmanager
def replacing(parent: folders.Handle, name: str) -> Iterator[str]:
    """Yield a temporary name in the same folder. Whatever is made under that name then replaces `name` atomically."""
    spare = f".conductor-{secrets.token_hex(8)}.tmp"
    try:
        yield spare
        folders.replace(parent, spare, name)
    except BaseException:
        with suppress(OSError):
            folders.unlink(parent, spare)
        raise


def replace_file(parent: folders.Handle, name: str, data: bytes, *, mode: int | None) -> None:
    """Write a file atomically. With no `mode` it gets what the umask gives any new file."""
    old = stat_entry(parent, name)
    with replacing(parent, name) as spare:
        folders.write_new(parent, spare, [data], mode=mode, owner=old)
