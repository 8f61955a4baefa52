"""Windows has many spellings for one file, and some that are no file. Looking one of those up may reach a network."""

import ntpath
import posixpath
import re
import sys
from contextlib import suppress
from pathlib import Path

assert sys.platform == "win32"

import win32file

from conductor.system.windows.calls import os_errors

_DRIVE = re.compile(r"[A-Za-z]:")
_DEVICE = re.compile(r"(?:CON|PRN|AUX|NUL|CONIN\$|CONOUT\$|(?:COM|LPT)[0-9¹²³]) *(?:\..*)?", re.IGNORECASE | re.DOTALL)
_FORBIDDEN = re.compile(r'[<>"|\x00-\x1f]')
_RELATIVE = "Use a path relative to the workspace."


def fault_in(path: str, root: Path) -> str:
    text = slashed(path)
    if text.startswith(("//", "/??/")):
        return f"is a network or device path. {_RELATIVE}"
    if _DRIVE.match(text):
        if text[2:3] != "/":
            return f"names a drive with no folder. {_RELATIVE}"
        if text[:2].upper() != root.drive.upper():
            return f"is outside the workspace. Use a path inside {root}."
        text = text[2:]
    if ":" in text:
        return "holds a colon, which names a hidden stream of a file on Windows. Name the file itself."
    if _FORBIDDEN.search(text):
        return 'holds a character that no name on Windows can: <, >, ", | or a control character.'
    for name in text.split("/"):
        if _DEVICE.fullmatch(name):
            return f"holds {name}, which is a device on Windows. Use another name."
        if name.endswith((".", " ")) and name not in (".", ".."):
            return "has a name that ends in a dot or a space, which Windows would drop. Leave that off."
    return ""


def slashed(path: str) -> str:
    return path.replace("\\", "/")


def locate(word: str, folder: str, root: str) -> str:
    top = _plain(root).rstrip("/")
    path = posixpath.normpath(posixpath.join(f"{top}/", _plain(folder), _plain(word)))
    if path.lower() == top.lower():
        return root
    if path[: len(top) + 1].lower() != f"{top}/".lower():
        return path
    relative = path[len(top) + 1 :]
    if "~" in relative:
        with suppress(OSError, ValueError), os_errors():
            whole = win32file.GetLongPathName(ntpath.normpath(f"{root}/{relative}"))
            return slashed(ntpath.relpath(whole, root))
    return relative


def native_bytes(path: Path) -> bytes:
    return str(path).encode("utf-16-le", "surrogatepass")


def _plain(path: str) -> str:
    """As Git Bash spells it, with /c for C:, and without what Windows drops from a name."""
    text = re.sub(r"^/(?:/[?.]|\?\?)/", "", slashed(path))
    text = re.sub(r"^(?:.*/)?([A-Za-z]):/", r"/\1/", text)  # after a `cd`, the drive follows the folder before
    text = re.sub(r"^[A-Za-z]:", "", text)
    # With its two slashes, whoever looked it up would reach out to that host.
    text = re.sub(r"^//+", "/unc/", text)
    return "/".join(name if name in (".", "..") else name.partition(":")[0].rstrip(". ") for name in text.split("/"))
