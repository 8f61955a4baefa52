"""Locks between processes. One lasts until its file is closed, or its process dies."""

import sys
from typing import IO, Any

assert sys.platform != "win32"

import fcntl


def lock(file: IO[Any]) -> None:
    """Wait until nobody else holds it."""
    fcntl.flock(file, fcntl.LOCK_EX)


def try_lock(file: IO[Any], *, shared: bool = False) -> bool:
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
