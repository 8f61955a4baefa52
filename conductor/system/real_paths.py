"""Resolving symlinks, which a file edit does about 30 times and a sandboxed command about 70."""

import ctypes
import os
import sys
from pathlib import Path

PATH_MAX = 4096

_SIGNATURE = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)
# On macOS the C library would also respell names as the disk has them.
_realpath = _SIGNATURE(("realpath", ctypes.CDLL(None))) if sys.platform == "linux" else None


def real_path(path: Path | str) -> str:
    """The same as `os.path.realpath`. For a path that exists, the C library takes a fifth of the time."""
    name, found = os.fsencode(path), ctypes.create_string_buffer(PATH_MAX)
    if _realpath and b"\0" not in name and _realpath(name, found):
        return os.fsdecode(found.value)
    return os.path.realpath(path)
