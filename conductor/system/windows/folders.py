"""Windows has no calls that are relative to a folder. But a folder that is held open cannot be renamed or removed, nor
can those above it, so its path keeps its meaning for as long.

Every path here has the prefix that stops Windows from reading devices, streams or fewer dots into its names.
"""

import ctypes
import errno
import os
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from stat import FILE_ATTRIBUTE_READONLY, S_IFLNK, S_ISDIR, S_ISLNK, S_ISREG, S_IWRITE
from typing import Any

assert sys.platform == "win32"

import _winapi
import msvcrt

import ntsecuritycon
import win32con
import win32file
import win32security

from conductor.system.windows.calls import os_errors

HAS_INOTIFY = False
BUSY_SECONDS = 2
"""A virus scanner, an indexer or a reader keeps a file from being replaced for a moment."""

_LITERAL = "\\\\?\\"
_STANDS_FOR_ANOTHER_NAME = 0x20000000
"""Set in the tag of a symlink or a junction, and not in that of a file in OneDrive."""
_UNFOLLOWED = win32con.FILE_FLAG_BACKUP_SEMANTICS | win32file.FILE_FLAG_OPEN_REPARSE_POINT
_SHARE_ALL = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE | win32con.FILE_SHARE_DELETE
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
# pywin32's own rounds times to milliseconds.
_get_information = ctypes.WinDLL("kernel32", use_last_error=True).GetFileInformationByHandleEx
_get_information.argtypes = (ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p, ctypes.c_uint32)


@dataclass(frozen=True)
class Handle:
    path: str
    held: Any


@dataclass(frozen=True)
class Entry:
    """Unlike `os.DirEntry`, it knows the inode, and does not take a junction for a folder."""

    parent: Handle
    name: str

    def stat(self, *, follow_symlinks: bool) -> os.stat_result:
        assert not follow_symlinks
        return stat(self.parent, self.name)

    def is_dir(self, *, follow_symlinks: bool) -> bool:
        with suppress(FileNotFoundError):
            return S_ISDIR(self.stat(follow_symlinks=follow_symlinks).st_mode)
        return False


def open_root(root: Path) -> Handle:
    return _hold(_literal(root))


def enter(parent: Handle, name: str) -> Handle:
    return _hold(_join(parent, name))


def close(folder: Handle) -> None:
    folder.held.Close()


def names(folder: Handle) -> list[str]:
    return os.listdir(folder.path)


@contextmanager
def scan(folder: Handle) -> Iterator[Iterator[Entry]]:
    yield (Entry(folder, name) for name in names(folder))


def walk(folder: Handle) -> Iterator[tuple[list[str], list[str]]]:
    for path, inner, files in os.walk(folder.path):
        inner[:] = [name for name in inner if not _is_link(os.lstat(f"{path}\\{name}"))]
        yield inner, files


def stat(parent: Handle, name: str) -> os.stat_result:
    return _stat(_join(parent, name))


def stat_path(path: Path | str) -> os.stat_result:
    return _stat(_literal(Path(path)))


def stat_folder(folder: Handle) -> os.stat_result:
    return _stat(folder.path)


def stat_file(descriptor: int) -> os.stat_result:
    return _as_on_posix(os.fstat(descriptor), _changed_at(msvcrt.get_osfhandle(descriptor)))


def open_to_read(parent: Handle, name: str) -> int:
    """Shared in full, so that the person's editor can save meanwhile."""
    path = _join(parent, name)
    if _is_link(before := os.lstat(path)):
        raise OSError(errno.ELOOP, "It is a link")
    descriptor = msvcrt.open_osfhandle(_open(path, win32con.GENERIC_READ, _SHARE_ALL, 0).Detach(), os.O_NOINHERIT)
    if not os.path.samestat(before, os.fstat(descriptor)):
        os.close(descriptor)
        raise OSError(errno.EAGAIN, "It was replaced while it was being opened")
    return descriptor


def write_new(
    parent: Handle, name: str, pieces: Iterable[bytes], *, mode: int | None, owner: os.stat_result | None = None
) -> None:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | os.O_BINARY
    with os.fdopen(os.open(_join(parent, name), flags, 0o666 if mode is None else mode & 0o777), "wb") as file:
        file.writelines(pieces)
        file.flush()
        os.fsync(file.fileno())


def make_folder(parent: Handle, name: str, mode: int | None = None) -> None:
    os.mkdir(_join(parent, name))


def read_link(parent: Handle, name: str) -> bytes:
    try:
        return os.fsencode(os.readlink(_join(parent, name)))
    except ValueError:
        raise OSError(errno.EINVAL, "It is a kind of link that cannot be read") from None


def make_link(parent: Handle, name: str, target: bytes) -> None:
    """Anyone may make a junction, which names a folder in full. A symlink takes Developer Mode."""
    path, named = _join(parent, name), os.fsdecode(target)
    if named.startswith(_LITERAL) and named[5:6] == ":" and os.path.isdir(named):
        _winapi.CreateJunction(named.removeprefix(_LITERAL), path)
    else:
        os.symlink(named, path)


def set_owner(parent: Handle, name: str, owner: os.stat_result) -> None:
    """`replace` carries over who may use a file."""


def set_time(parent: Handle, name: str, mtime_ns: int) -> None:
    if not _is_link(os.lstat(path := _join(parent, name))):
        os.utime(path, ns=(mtime_ns, mtime_ns))


def rename(origin: Handle, old_name: str, parent: Handle, name: str) -> None:
    _patiently(os.rename, _join(origin, old_name), _join(parent, name))


def replace(parent: Handle, spare: str, name: str) -> None:
    new, old = _join(parent, spare), _join(parent, name)
    with suppress(OSError):  # there may be no old file, and some disks have no access lists
        if not (_is_link(os.lstat(old)) or _is_link(os.lstat(new))):
            _copy_access_list(old, new)
    with _writable(old):
        _patiently(os.replace, new, old)


def replace_path(spare: Path, path: Path) -> None:
    _patiently(os.replace, str(spare), str(path))


def unlink(parent: Handle, name: str) -> None:
    _unlink(_join(parent, name))


def remove_empty(parent: Handle, name: str) -> None:
    path = _join(parent, name)
    if _is_link(os.lstat(path)):
        raise NotADirectoryError(errno.ENOTDIR, "It is a link")
    with _writable(path):
        os.rmdir(path)


def remove_whole(parent: Handle, name: str) -> None:
    _remove_whole(_join(parent, name))


def remove_path(path: Path) -> None:
    with suppress(OSError):
        (_remove_whole if S_ISDIR(stat_path(path).st_mode) else _unlink)(_literal(path))


def _literal(path: Path) -> str:
    text = str(path.absolute())
    if text.startswith(_LITERAL):
        return text
    return f"{_LITERAL}UNC{text[1:]}" if text.startswith("\\\\") else _LITERAL + text


def _join(parent: Handle, name: str) -> str:
    if ":" in name or "\\" in name or not {".", ".."}.isdisjoint(name.split("/")):
        raise OSError(errno.EINVAL, "No file on Windows can have this name")
    return "\\".join([parent.path.removesuffix("\\"), *name.split("/")])


def _open(path: str, access: int, sharing: int, flags: int) -> Any:
    with os_errors():
        return win32file.CreateFile(path, access, sharing, None, win32con.OPEN_EXISTING, flags, None)


def _hold(path: str) -> Handle:
    sharing = _SHARE_ALL & ~win32con.FILE_SHARE_DELETE
    folder = Handle(path, _open(path, ntsecuritycon.FILE_LIST_DIRECTORY, sharing, _UNFOLLOWED))
    if _is_link(facts := os.lstat(path)) or not S_ISDIR(facts.st_mode):
        close(folder)
        raise NotADirectoryError(errno.ENOTDIR, "Not a folder")
    return folder


def _is_link(facts: os.stat_result) -> bool:
    return S_ISLNK(facts.st_mode) or bool(facts.st_reparse_tag & _STANDS_FOR_ANOTHER_NAME)


def _stat(path: str) -> os.stat_result:
    facts, changed_at = os.lstat(path), 0
    with suppress(PermissionError):
        held = _open(path, ntsecuritycon.FILE_READ_ATTRIBUTES, _SHARE_ALL, _UNFOLLOWED)
        changed_at = _changed_at(int(held))
        held.Close()
    return _as_on_posix(facts, changed_at)


def _changed_at(handle: int) -> int:
    """In nanoseconds. Python's `st_ctime` is the time of creation here."""
    basic_information = (ctypes.c_int64 * 5)()
    known = _get_information(handle, 0, basic_information, ctypes.sizeof(basic_information))
    return max(int(basic_information[3]) - _TICKS_BEFORE_1970, 0) * 100 if known else 0


def _as_on_posix(facts: os.stat_result, changed_at: int) -> os.stat_result:
    mode = S_IFLNK | 0o777 if _is_link(facts) else facts.st_mode
    if S_ISREG(mode):
        mode &= ~0o111  # Python guesses these from the name, and so only for a file that is not open
    changed_at = changed_at or facts.st_mtime_ns  # FAT keeps none
    times = {"st_atime": facts.st_atime, "st_mtime": facts.st_mtime, "st_ctime": changed_at / 10**9}
    exact = {"st_atime_ns": facts.st_atime_ns, "st_mtime_ns": facts.st_mtime_ns, "st_ctime_ns": changed_at}
    return os.stat_result((mode, *facts[1:9], changed_at // 10**9), times | exact)


def _copy_access_list(old: str, new: str) -> None:
    """A new file would have only what its folder passes down."""
    kind, part = win32security.SE_FILE_OBJECT, win32security.DACL_SECURITY_INFORMATION
    with os_errors():
        security = win32security.GetNamedSecurityInfo(old, kind, part)
        if security.GetSecurityDescriptorControl()[0] & win32security.SE_DACL_PROTECTED:
            part |= win32security.PROTECTED_DACL_SECURITY_INFORMATION
        win32security.SetNamedSecurityInfo(new, kind, part, None, None, security.GetSecurityDescriptorDacl(), None)


@contextmanager
def _writable(path: str) -> Iterator[None]:
    """What is marked read-only, as git's objects are, cannot be removed or replaced."""
    marked = False
    with suppress(FileNotFoundError):
        facts = os.lstat(path)
        if marked := bool(facts.st_file_attributes & FILE_ATTRIBUTE_READONLY) and not _is_link(facts):
            os.chmod(path, S_IWRITE)
    try:
        yield
    except OSError:
        if marked:
            os.chmod(path, 0)
        raise


def _unlink(path: str) -> None:
    with _writable(path):
        _patiently(os.unlink, path)


def _remove_whole(path: str) -> None:
    def again(function: Callable[..., object], failed: str, error: Any) -> None:
        if function not in (os.unlink, os.rmdir):
            raise error[1]
        with _writable(failed):
            function(failed)

    shutil.rmtree(path, onerror=again)


def _patiently(change: Callable[..., None], *paths: str) -> None:
    deadline = time.monotonic() + BUSY_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            return change(*paths)
        time.sleep(0.02)
    return change(*paths)
