"""Reading git's settings. This runs outside the sandbox, so it must be safe on files that a command wrote."""

import os
import stat
import subprocess
import sys
from functools import lru_cache
from pathlib import Path

from conductor.system.real_paths import real_path
from instructions.sandbox import environment

Settings = tuple[tuple[str, str], ...]

if sys.platform == "win32":
    _READING = os.O_RDONLY  # as text, with Unix's line ends
else:
    _READING = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY


def small_text(path: Path) -> str:
    """Return the start of a regular file. Anything else, such as a FIFO that would block, reads as empty."""
    try:
        if not path.is_file():
            return ""
        fd = os.open(path, _READING)
    except (OSError, ValueError):
        return ""
    try:
        return os.fsdecode(os.read(fd, 1 << 20)) if stat.S_ISREG(os.fstat(fd).st_mode) else ""
    finally:
        os.close(fd)


def real(base: Path, name: str = "") -> Path:
    """Like Path.resolve, but a symlink loop or a NUL is no error."""
    path = base / name.replace("\0", "") if name else base
    resolved = real_path(path)
    return path if resolved == str(path) else Path(resolved)  # making a Path takes longer than resolving one


def named(base: Path, value: str) -> Path:
    """Return the path that a setting names, with its symlinks still in it."""
    return Path.home() / value[2:] if value.startswith("~/") else base / value


def of_file(path: Path) -> Settings:
    """Return one file's settings, without following its includes."""
    return of_text(small_text(path))


def personal(root: Path) -> dict[str, str]:
    """Return the person's own settings as they apply in `root`, and none of the repository's."""
    files = tuple((path, small_text(path)) for path in _personal_files())
    # An included file is named only inside another, and may apply only on some branches.
    includes = any("include" in text.lower() for _, text in files)
    return dict((_ask_for_personal.__wrapped__ if includes else _ask_for_personal)(root, files))


def _personal_files() -> list[Path]:
    """Wherever git may keep the system's and the person's settings."""
    home, git = Path.home(), environment.program("git") or "/usr/bin/git"
    chosen = filter(None, map(os.environ.get, ("GIT_CONFIG_SYSTEM", "GIT_CONFIG_GLOBAL")))
    prefixes = ("/", "/usr/local", "/opt/homebrew", Path(git).parent.parent)
    usual = [home / ".gitconfig", Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config", "git/config")]
    return [*map(Path, chosen), *usual, *(Path(prefix, "etc/gitconfig") for prefix in prefixes)]


@lru_cache(maxsize=64)
def _ask_for_personal(root: Path, files: tuple[tuple[Path, str], ...]) -> Settings:
    """The answer stands for as long as `files` have the same text."""
    fields = _list("--show-scope", cwd=root) or _list("--show-scope", cwd=Path("/"))
    pairs = zip(fields[::2], fields[1::2], strict=False)
    return tuple(_setting(entry) for scope, entry in pairs if scope in ("system", "global"))


@lru_cache(maxsize=256)
def of_text(text: str) -> Settings:
    return tuple(map(_setting, _list("--file", "-", "--no-includes", cwd=Path("/"), text=text))) if text else ()


def edit(file: Path, *arguments: str) -> bool:
    """Run `git config` on a file of our own, and return whether it succeeded."""
    argv = [environment.program("git") or "git", "config", "--file", str(file), *arguments]
    return subprocess.run(argv, capture_output=True, cwd="/", env=environment.inherited()).returncode == 0


def _setting(entry: str) -> tuple[str, str]:
    key, _, value = entry.partition("\n")
    return key, value


def _list(*options: str, cwd: Path, text: str = "") -> list[str]:
    if not (git := environment.program("git")):
        return []
    try:
        listing = subprocess.run(
            [git, "config", "--list", "--null", *options],
            input=os.fsencode(text),
            capture_output=True,
            cwd=cwd,
            env=environment.inherited(),
            timeout=5,
        )
    except subprocess.TimeoutExpired:
        return []
    return os.fsdecode(listing.stdout).split("\0")[:-1]
