"""The console, and the code page in which older programs write for it."""

import io
import sys
import time
from collections.abc import Callable
from contextlib import suppress

assert sys.platform == "win32"

import msvcrt

import win32console

from conductor.system.windows.calls import os_errors

_COLOURS = 4
"""ENABLE_VIRTUAL_TERMINAL_PROCESSING"""
_SPECIAL_KEY = ("\x00", "\xe0")


def prepare() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    with suppress(OSError), os_errors():  # it may be no console
        if console := win32console.GetStdHandle(win32console.STD_OUTPUT_HANDLE):
            console.SetConsoleMode(console.GetConsoleMode() | _COLOURS)


def decode(output: bytes | bytearray) -> str:
    """Line by line, since one command may run git, which writes UTF-8, and a program that does not."""
    with suppress(UnicodeDecodeError):
        return output.decode()
    return "".join(map(_decode_line, output.splitlines(keepends=True)))


def _decode_line(line: bytes | bytearray) -> str:
    with suppress(UnicodeDecodeError):
        return line.decode()
    return line.decode("oem", "replace")


def ask(question: str, wanted: Callable[[], bool]) -> str | None:
    try:
        with os_errors():  # `isatty` is also true of NUL
            win32console.GetStdHandle(win32console.STD_ERROR_HANDLE).GetConsoleMode()
    except OSError:
        return None
    while msvcrt.kbhit():
        msvcrt.getwch()
    print(question, end=" ", file=sys.stderr, flush=True)
    line = ""
    try:
        while (key := _next_key(wanted)) != "\r":
            if key in (None, "\x1a"):
                return None
            if key == "\x03":
                raise KeyboardInterrupt
            if key == "\b" and line:
                line = line[:-1]
                print("\b \b", end="", file=sys.stderr, flush=True)
            elif key in _SPECIAL_KEY and msvcrt.kbhit():
                msvcrt.getwch()
            elif key and key.isprintable():
                line += key
                print(key, end="", file=sys.stderr, flush=True)
        return line.strip()
    finally:
        print(file=sys.stderr)


def _next_key(wanted: Callable[[], bool]) -> str | None:
    while True:
        for _ in range(25):
            if msvcrt.kbhit():
                return msvcrt.getwch()
            time.sleep(0.02)
        if not wanted():
            return None
