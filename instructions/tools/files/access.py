"""Reading and saving one file for a tool, with every failure put in words that a model can act on."""

import errno
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from conductor.masking.results import holds_mask
from conductor.text.counting import counted
from instructions.tools.base import Pending, ToolError
from instructions.tools.files.near_names import describe_nearest_names
from instructions.workspaces.descriptors import NotRegular, open_file, open_folder, replace_file, stat_entry
from instructions.workspaces.folder import Folder

MAX_BYTES = 16 * 2**20

_locks = [threading.Lock() for _ in range(256)]


@contextmanager
def changing(folder: Folder, path: str) -> Iterator[Path]:
    """Hold a file from reading it to saving it, against this process's other steps in any workspace.

    Other processes are kept out by the undo store's lock, which a step holds while its file tool runs.
    """
    real = folder.resolve(path, writing=True)
    with _locks[hash(str(real).casefold()) % len(_locks)]:
        yield real


@contextmanager
def explained(folder: Folder, path: str) -> Iterator[None]:
    """Turn an OSError about `path` into a ToolError."""
    try:
        yield
    except NotRegular as error:
        if stat.S_ISDIR(error.mode):
            raise ToolError(f"{path} is a folder, not a file. Use files/list to see what is in it.") from None
        kinds = {stat.S_IFIFO: "named pipe (FIFO)", stat.S_IFSOCK: "socket", stat.S_IFLNK: "symlink"}
        raise ToolError(f"{path} is a {kinds.get(stat.S_IFMT(error.mode), 'device')}, not a regular file.") from None
    except FileNotFoundError:
        advice = describe_nearest_names(folder, path) or "Use files/list to find the right name."
        raise ToolError(f"{path} does not exist. {advice}") from None
    except OSError as error:
        if error.errno in (errno.ENOTDIR, errno.ELOOP):
            raise ToolError(f"{path} cannot be reached: one of the names before its last is not a folder.") from None
        raise ToolError(f"{path}: {error.strerror or error}.") from None


def refuse_masks(text: str) -> None:
    if holds_mask(text):
        raise ToolError(
            "Nothing was changed: the new text holds a [masked:...] placeholder. It stands for a secret that you were "
            "not shown, and saving it would destroy the real value. Use files/edit on the other lines only."
        )


def load_for_change(folder: Folder, path: str, pending: Pending, held: Path | None = None) -> tuple[Path, bytes | None]:
    """Return a writable file's location and content: None if it is new, and just over MAX_BYTES if it is larger.

    `held` is the location that `changing` has locked, which must be the one that is read.
    """
    real = held or folder.resolve(path, writing=True)
    if path.endswith("/"):
        raise ToolError(f"{path} ends with a slash, so it names a folder. Give a file's path.")
    if real in pending:
        return real, pending[real]
    with explained(folder, path):
        try:
            with open_file(folder.root, real) as file:
                if not real.stat().st_mode & 0o222:
                    raise ToolError(f"{path} is marked read-only. If it should change, run chmod u+w on it first.")
                return real, file.read(MAX_BYTES + 1)
        except FileNotFoundError:
            return real, None


def save(folder: Folder, path: str, real: Path, data: bytes) -> str:
    """Return what the result should add: nothing, or a sentence with a space in front."""
    with explained(folder, path), open_folder(folder.root, real.parent, create=True) as parent:
        old = stat_entry(parent, real.name)
        if old and not stat.S_ISREG(old.st_mode):
            raise NotRegular(old.st_mode)
        replace_file(parent, real.name, data, mode=old.st_mode if old else None)
    if old and old.st_nlink > 1:
        # Writing in place would keep the link, and so change a file outside the workspace, such as pnpm's store.
        others = counted(old.st_nlink - 1, "other name")
        return f" It was hard-linked with {others}, where the old content stays: this is now a separate file."
    return ""
