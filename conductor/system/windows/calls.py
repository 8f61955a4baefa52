"""Calling Windows through pywin32."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

assert sys.platform == "win32"

import pywintypes


@contextmanager
def os_errors() -> Iterator[None]:
    """pywin32's errors are no OSErrors. This gives each the class and the errno that Python's own calls would."""
    try:
        yield
    except pywintypes.error as error:
        raise OSError(0, error.strerror.rstrip("."), None, error.winerror) from None
