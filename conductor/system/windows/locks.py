"""A lock here also stops others from reading what it covers, so it covers one byte far past the file's end."""

import sys
from typing import IO, Any

assert sys.platform == "win32"

import msvcrt

import pywintypes
import win32con
import win32file
import winerror

from conductor.system.windows.calls import os_errors


def lock(file: IO[Any]) -> None:
    _lock(file, win32con.LOCKFILE_EXCLUSIVE_LOCK)


def try_lock(file: IO[Any], *, shared: bool = False) -> bool:
    try:
        _lock(file, win32con.LOCKFILE_FAIL_IMMEDIATELY | (0 if shared else win32con.LOCKFILE_EXCLUSIVE_LOCK))
    except OSError as error:
        if error.winerror != winerror.ERROR_LOCK_VIOLATION:
            raise
        return False
    return True


def _lock(file: IO[Any], flags: int) -> None:
    place = pywintypes.OVERLAPPED()
    place.Offset = 2**30
    with os_errors():
        win32file.LockFileEx(msvcrt.get_osfhandle(file.fileno()), flags, 1, 0, place)
