"""Reading and saving one file for a tool, with every failure put in words that a model can act on."""

import errno
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from instructions.masking import holds_mask
from instructions.tools.base import Pending, ToolError
from instructions.workspaces.descriptors import NotRegular, open_file, open_folder, replace_file, stat_entry
from instructions.workspaces.folder import Folder

MAX_BYTES = 16 * 2**20


@contextmanager
def explained(path: str) -> Iterator[None]:
    """Turn an OSError about `path` into a ToolError."""
    try:
        yield
    except NotRegular as error:
        if stat.S_ISDIR(error.mode):
            raise ToolError(f"{path} is a folder, not a file. Use files/list to see what is in it.") from None
        kinds = {stat.S_IFIFO: "named pipe (FIFO)", stat.S_IFSOCK: "socket", stat.S_IFLNK: "symlink"}
        raise ToolError(f"{path} is a {kinds.get(stat.S_IFMT(error.mode), 'device')}, not a regular file.") from None
    except FileNotFoundError:
        raise ToolError(f"{path} does not exist. Use files/list to find the right name.") from None
    except OSError as error:
        if error.errno in (errno.ENOTDIR, errno.ELOOP):
            raise ToolError(f"{path} cannot be reached: one of the names before its last is not a folder.") from None
        raise ToolError(f"{path}: {error.strerror or error}.") from None


def describe_size(size_bytes: int) -> str:
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size_bytes >= scale:
            return f"{size_bytes / scale:.1f} {unit}"
    return counted(size_bytes, "byte")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def refuse_masks(text: str) -> None:
    if holds_mask(text):
        raise ToolError(
            "Nothing was changed: the new text holds a [masked:...] placeholder. It stands for a secret that you were "
            "not shown, and saving it would destroy the real value. Use files/edit on the other lines only."
        )


def load_for_change(folder: Folder, path: str, pending: Pending) -> tuple[Path, bytes | None]:
    """Return a writable file's location and content: None if it is new, and just over MAX_BYTES if it is larger."""
    real = folder.resolve(path, writing=True)
    if path.endswith("/"):
        raise ToolError(f"{path} ends with a slash, so it names a folder. Give a file's path.")
    if real in pending:
        return real, pending[real]
    with explained(path):
        try:
            with open_file(folder.root, real) as file:
                if not real.stat().st_mode & 0o222:
                    raise ToolError(f"{path} is marked read-only. If it should change, run chmod u+w on it first.")
                return real, file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            return real, None


def save(folder: Folder, path: str, real: Path, data: bytes) -> None:
    with explained(path), open_folder(folder.root, real.parent, create=True) as parent:
        old = stat_entry(parent, real.name)
        if old and not stat.S_ISREG(old.st_mode):
            raise NotRegular(old.st_mode)
        replace_file(parent, real.name, data, mode=old.st_mode if old else None)
