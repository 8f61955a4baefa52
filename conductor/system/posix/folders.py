"""Acting on a name in a folder that is held open. Nothing here follows a symlink, whenever it was made."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from stat import S_IMODE

assert sys.platform != "win32"

Handle = int
HAS_INOTIFY = sys.platform == "linux"

_FOLDER_FLAGS = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


def open_root(root: Path) -> Handle:
    return os.open(root, _FOLDER_FLAGS)


def enter(parent: Handle, name: str) -> Handle:
    return os.open(name, _FOLDER_FLAGS, dir_fd=parent)


def close(folder: Handle) -> None:
    os.close(folder)


def names(folder: Handle) -> list[str]:
    return os.listdir(folder)


def scan(folder: Handle) -> AbstractContextManager[Iterator[os.DirEntry[str]]]:
    return os.scandir(folder)


def walk(folder: Handle) -> Iterator[tuple[list[str], list[str]]]:
    """The folders and the files in each folder, from the top. One that is taken off the first list is not entered."""
    return ((inner, files) for _, inner, files, _ in os.fwalk(dir_fd=folder))


def stat(parent: Handle, name: str) -> os.stat_result:
    """On every system, `st_ctime` is the time of the last change, and a junction counts as a symlink."""
    return os.stat(name, dir_fd=parent, follow_symlinks=False)


def stat_path(path: Path | str) -> os.stat_result:
    """Only its last name is not followed."""
    return os.lstat(path)


def stat_folder(folder: Handle) -> os.stat_result:
    return os.fstat(folder)


def stat_file(descriptor: int) -> os.stat_result:
    return os.fstat(descriptor)


def open_to_read(parent: Handle, name: str) -> int:
    return os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent)


def write_new(
    parent: Handle, name: str, pieces: Iterable[bytes], *, mode: int | None, owner: os.stat_result | None = None
) -> None:
    """Make a file, durably. With no `mode` it gets what the umask gives any new file."""
    descriptor = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600, dir_fd=parent)
    with os.fdopen(descriptor, "wb") as file:
        file.writelines(pieces)
        file.flush()
        if owner:
            with suppress(OSError):
                os.fchown(descriptor, owner.st_uid, owner.st_gid)
        if mode is not None:
            os.fchmod(descriptor, mode & 0o777)
        os.fsync(descriptor)


def make_folder(parent: Handle, name: str, mode: int | None = None) -> None:
    """Whatever `mode` says, its owner can fill and empty it. It is set apart, since the umask would cut mkdir's."""
    os.mkdir(name, 0o777 if mode is None else 0o700, dir_fd=parent)
    if mode is None:
        return
    descriptor = enter(parent, name)
    try:
        with suppress(PermissionError):  # some disks have no modes
            os.fchmod(descriptor, S_IMODE(mode) | 0o700)
    finally:
        os.close(descriptor)


def read_link(parent: Handle, name: str) -> bytes:
    return os.fsencode(os.readlink(name, dir_fd=parent))


def make_link(parent: Handle, name: str, target: bytes) -> None:
    os.symlink(target, name, dir_fd=parent)


def set_owner(parent: Handle, name: str, owner: os.stat_result) -> None:
    os.chown(name, owner.st_uid, owner.st_gid, dir_fd=parent, follow_symlinks=False)


def set_time(parent: Handle, name: str, mtime_ns: int) -> None:
    os.utime(name, ns=(mtime_ns, mtime_ns), dir_fd=parent, follow_symlinks=False)


def rename(origin: Handle, old_name: str, parent: Handle, name: str) -> None:
    """To a name that is free, or that is another spelling of its own."""
    os.rename(old_name, name, src_dir_fd=origin, dst_dir_fd=parent)


def replace(parent: Handle, spare: str, name: str) -> None:
    os.replace(spare, name, src_dir_fd=parent, dst_dir_fd=parent)


def replace_path(spare: Path, path: Path) -> None:
    """For Conductor's own files, which another process may be reading."""
    spare.replace(path)


def unlink(parent: Handle, name: str) -> None:
    os.unlink(name, dir_fd=parent)


def remove_empty(parent: Handle, name: str) -> None:
    os.rmdir(name, dir_fd=parent)


def remove_whole(parent: Handle, name: str) -> None:
    shutil.rmtree(name, dir_fd=parent)


def remove_path(path: Path) -> None:
    """Delete as much as can be. `shutil.rmtree` gives up at read-only folders, as in Go's cache, and deep nesting."""
    unlock = ["find", str(path), "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
    for command in (unlock, ["rm", "-rf", str(path)]):
        subprocess.run(command, capture_output=True, check=False)
