"""Folders that only this user can get into. What is made in one is as private."""

import os
import stat
import sys
from pathlib import Path

assert sys.platform != "win32"


def make_folder(folder: Path) -> None:
    """One that exists is left as it is."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def close_to_others(folder: Path) -> None:
    folder.chmod(0o700)


def is_ours(folder: Path) -> bool:
    return folder.stat().st_uid == os.getuid() and os.access(folder, os.R_OK | os.W_OK | os.X_OK)


def opening(folder: Path) -> str:
    """What lets other users in, in a few words. Empty if nothing does."""
    mode = stat.S_IMODE(folder.stat().st_mode)
    return f"mode {mode:o}" if mode & 0o077 else ""
