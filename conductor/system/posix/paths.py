"""How paths are spelled. Here a name means just what it says."""

import os
import posixpath
from pathlib import Path


def fault_in(path: str, root: Path) -> str:
    """Why a path from a chat must not even be looked up, as the rest of a sentence about it. Empty if it may be."""
    return ""


def slashed(path: str) -> str:
    """With a slash between its names."""
    return path


def locate(word: str, folder: str, root: str) -> str:
    """The path that a command's word names from `folder`: relative to `root`, `root` itself, or else from a slash."""
    return posixpath.normpath(posixpath.join(root, folder, word)).removeprefix(root.rstrip("/") + "/")


def native_bytes(path: Path) -> bytes:
    """As the system's own calls take it."""
    return os.fsencode(path)
