"""The changes that a sandboxed git may make to a repository's settings: those that name no program and no address."""

import os
import re
import sys
import tempfile
from pathlib import Path

from instructions.sandbox import gitconfig
from instructions.workspaces.descriptors import open_folder

_BRANCHS_REMOTE = re.compile(r"branch\..+\.(?:remote|pushremote)")
_SWITCH = "true|false"
# The values that each may have. With any other, the person's git would refuse to start, or to read a branch.
_HARMLESS = {
    r"user\.(?:name|email)|branch\..+\.(?:description|[a-z-]+-merge-base)": r"(?s).*",
    r"branch\..+\.merge": r"[^\s:~^?*\[\\-][^\s:~^?*\[\\]*",
    r"branch\..+\.rebase|pull\.rebase": f"{_SWITCH}|merges",
    r"branch\.autosetupmerge": f"{_SWITCH}|always|inherit|simple",
    r"branch\.autosetuprebase": "never|local|remote|always",
    r"branch\.sort": "-?(?:refname|(?:committer|author|creator)date)",
    r"(?:pull|merge)\.ff": f"{_SWITCH}|only",
    r"merge\.conflictstyle": "merge|z?diff3",
    r"core\.autocrlf": f"{_SWITCH}|input",
    r"core\.eol": "lf|crlf|native",
    r"push\.autosetupremote|fetch\.prune|core\.(?:filemode|quotepath)": _SWITCH,
}
MOST_CHANGES = 50


class Refused(Exception):
    """Its message is the cause, as a clause."""


def take_over(area: Path, git: Path, before: str, after: str) -> None:
    """Make the changes from `before` to `after` in this git folder's settings: all of them, or none.

    Commands can write in `area`, so no symlink is followed from there on.
    """
    if sys.platform == "win32":
        raise NotImplementedError
    old, new = _values(before), _values(after)
    changes = {key: new.get(key, []) for key in old | new if old.get(key) != new.get(key)}
    if sum(len(values) + 1 for values in changes.values()) > MOST_CHANGES:
        raise Refused(f"over {MOST_CHANGES} settings would change at once")
    with open_folder(area, git) as folder:
        os.close(os.open("config.lock", os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder))
        try:
            # In place: a new file would not be read-only to the commands and jobs that are running.
            with os.fdopen(os.open("config", os.O_RDWR | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "r+b") as file:
                present = file.read()
                _check(changes, _values(os.fsdecode(present)))
                changed = _with_changes(present, changes)
                file.seek(0)
                file.write(changed.ljust(len(present), b"\n"))
                file.truncate(len(changed))
        finally:
            os.unlink("config.lock", dir_fd=folder)


def _values(text: str) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for key, value in gitconfig.of_text(text):
        values.setdefault(key, []).append(value)
    return values


def _check(changes: dict[str, list[str]], present: dict[str, list[str]]) -> None:
    for key, values in changes.items():
        if _BRANCHS_REMOTE.fullmatch(key):  # git would also take an address here
            allowed = all(value == "." or f"remote.{value}.url" in present for value in values)
        elif form := next((form for keys, form in _HARMLESS.items() if re.fullmatch(keys, key)), None):
            allowed = all(re.fullmatch(form, value) for value in values)
        else:
            allowed = key.startswith("branch.") and not values
        if not allowed:
            raise Refused(f"the sandbox does not let a command make this change to {key[:200]}")


def _with_changes(text: bytes, changes: dict[str, list[str]]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        (draft := Path(folder, "config")).write_bytes(text)
        for key, values in changes.items():
            gitconfig.edit(draft, "--unset-all", key)
            if not all(gitconfig.edit(draft, "--add", key, value) for value in values):
                raise Refused(f"git could not set {key[:200]}")
        return draft.read_bytes()
