"""The environment variables that commands get, and the programs that Conductor itself runs."""

import os
import shutil
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from conductor.masking.variables import is_secret
from conductor.system import shells
from instructions.workspaces.variables import is_conductors

MISLEADING = {"PWD", "OLDPWD", "GPG_TTY", "FORCE_COLOR", "CLICOLOR_FORCE"}
# Set when the server is started from a git hook or alias, and they would point git at another repository.
MISLEADING |= {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"}

UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "MANPAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_SEQUENCE_EDITOR": "false",
    "GIT_MERGE_AUTOEDIT": "no",
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    # Python holds back what it prints to a pipe, so a job would seem silent and a time-out would lose its output.
    "PYTHONUNBUFFERED": "1",
}

# On Windows, Python would write to a pipe in a code page that has few characters, and that no other program uses.
PYTHON_IN_UTF_8 = {"PYTHONIOENCODING": "utf-8"}
if sys.platform == "win32":
    UNATTENDED |= PYTHON_IN_UTF_8

IN_TERMINAL = {
    "TERM": "linux",  # what pyte emulates
    "HISTFILE": "",
    # Python's newer prompt indents typed lines again, and prompt_toolkit waits for a report that never comes.
    "PYTHON_BASIC_REPL": "1",
    "PROMPT_TOOLKIT_NO_CPR": "1",
}

# These name sockets and folders that a sandbox hides. Without them, programs fall back on the private home.
HOST_ONLY = {"SSH_AUTH_SOCK", "SSH_AGENT_PID", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY"}
HOST_ONLY |= {"XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "TMP", "TEMP"}
HOST_ONLY |= {"GIT_CONFIG_GLOBAL", "CARGO_HOME", "GOPATH", "GOCACHE", "GOMODCACHE", "UV_CACHE_DIR", "PIP_CACHE_DIR"}
PROXIES = {"http_proxy", "https_proxy", "all_proxy"}

OWN_PROGRAMS = "Scripts" if sys.platform == "win32" else "bin"
SYSTEM_PATH = "/usr/bin:/bin:/usr/local/bin:/opt/homebrew/bin:/run/current-system/sw/bin"


@cache
def program(name: str) -> str | None:
    """Find a program, in the system's folders first: PATH may lead through a workspace, where commands write."""
    if sys.platform == "win32":
        return shells.find(name)
    found = shutil.which(name, path=SYSTEM_PATH) or shutil.which(name)
    return found and os.path.realpath(found)


def withheld_secrets(passed: Sequence[str]) -> list[str]:
    """The names of the secrets that commands do not get, and would if the workspace listed them."""
    secrets = (name for name, value in os.environ.items() if is_secret(name, value) and not is_conductors(name))
    return [name for name in secrets if not any(fnmatchcase(name, glob) for glob in passed)]


def inherited(passed: Sequence[str] = ()) -> dict[str, str]:
    """Return the server's environment, less our settings, our own virtual environment, and secrets not `passed`."""
    withheld = MISLEADING.union(withheld_secrets(passed))
    if any(name.startswith("GIT_CONFIG_VALUE_") for name in withheld):
        withheld.add("GIT_CONFIG_COUNT")  # git refuses to start when one of the settings that this counts is missing
    env = {name: value for name, value in os.environ.items() if name not in withheld and not is_conductors(name)}
    if "VIRTUAL_ENV" in env and _is_ours(env["VIRTUAL_ENV"]):
        del env["VIRTUAL_ENV"]
        env.pop("VIRTUAL_ENV_PROMPT", None)
    return env | UNATTENDED | {"PATH": search_path()}


def search_path() -> str:
    """The server's PATH, less our own virtual environment."""
    entries = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(entry for entry in entries if not _is_ours(entry, OWN_PROGRAMS)) or os.defpath


@cache
def _same_place(one: str, other: str) -> bool:
    return os.path.realpath(one) == os.path.realpath(other)


def _is_ours(path: str, part: str = "") -> bool:
    return sys.prefix != sys.base_prefix and _same_place(path, f"{sys.prefix}/{part}")


def confined(home: Path, temp: Path, *, network: bool, passed: Sequence[str] = ()) -> dict[str, str]:
    # With no network a proxy is out of reach, and curl would still try it for the workspace's own dev server.
    useless = () if network else PROXIES
    env = inherited(passed)
    kept = {name: value for name, value in env.items() if name not in HOST_ONLY and name.lower() not in useless}
    return kept | {"HOME": str(home), "TMPDIR": str(temp)}
