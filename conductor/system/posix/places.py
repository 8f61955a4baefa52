"""Folders that a person meets outside Conductor: in a browser's folder picker, or in the system's own prompts."""

import os
import platform
import shutil
import subprocess
from functools import cache
from pathlib import Path

import platformdirs

ASKED_ABOUT_ON_MACOS = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents")
ANSWER_SECONDS = 10


def for_browsers() -> Path:
    """Where a browser can read, and a service can write with nobody there to allow it."""
    if platform.system() == "Darwin":
        return Path.home()
    # Snap browsers cannot read hidden folders, and Flatpak's Firefox reads only Downloads in the home folder.
    return (_is_wsl() and _windows_profile()) or platformdirs.user_downloads_path()


def as_picked(path: Path) -> str:
    """As the folder picker of the person's usual browser takes it."""
    return (_is_wsl() and _wslpath("-w", str(path))) or str(path)


def service_warning(workspace: Path) -> str:
    """What may keep a login service from working in this folder. It names no path. Empty if nothing does."""
    if _is_wsl():
        return "A service does not keep WSL running. Leave a WSL terminal open, or Conductor stops with it."
    guarded = (f"{Path.home().resolve() / name}/".casefold() for name in ASKED_ABOUT_ON_MACOS)
    if platform.system() == "Darwin" and f"{workspace}/".casefold().startswith(tuple(guarded)):
        return (
            "macOS asks before a program uses Desktop, Documents, Downloads or iCloud Drive, and the login service "
            "may wait for that unseen. Move the project out of there, or start Conductor from a terminal."
        )
    return ""


def _is_wsl() -> bool:
    return "microsoft" in platform.release().lower()


@cache
def _windows_profile() -> Path | None:
    """None where WSL is set not to run Windows' programs."""
    # Not from anywhere on PATH, which may lead through a workspace.
    folders = (entry for entry in os.get_exec_path() if entry.lower().rstrip("/").endswith("/windows/system32"))
    if not (cmd := shutil.which("cmd.exe", path=os.pathsep.join(folders))):
        return None
    # With /u it prints UTF-16, whatever the code page.
    lines = _printed(cmd, "/d", "/u", "/c", "set", "USERPROFILE").decode("utf-16-le", "replace").splitlines()
    named = next((line.partition("=")[2] for line in lines if line.startswith("USERPROFILE=")), "")
    found = named and _wslpath("-u", named)
    return Path(found) if found and Path(found).is_dir() else None


def _wslpath(option: str, path: str) -> str:
    program = shutil.which("wslpath", path=os.defpath)
    return os.fsdecode(_printed(program, option, path)).rstrip("\n") if program else ""


def _printed(*command: str) -> bytes:
    try:
        return subprocess.check_output(
            command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL, timeout=ANSWER_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return b""
