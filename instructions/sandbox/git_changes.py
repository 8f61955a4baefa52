"""The changes that a sandboxed git may make to a repository's settings: those that name no program and no address."""

import os
import re
import tempfile
from pathlib import Path

from instructions.sandbox import gitconfig
from instructions.workspaces.descriptors import open_folder

_BRANCHS_REMOTE = re.compile(r"branch\..+\.(?:remote|pushremote)")
_HARMLESS = re.compile(
    r"branch\..+\.(?:merge|rebase|description|[a-z-]+-merge-base)|branch\.(?:autosetupmerge|autosetuprebase|sort)"
    r"|user\.(?:name|email)|pull\.(?:rebase|ff)|merge\.(?:ff|conflictstyle)|push\.autosetupremote|fetch\.prune"
    r"|core\.(?:autocrlf|eol|filemode|quotepath)"
)
# With anything else in these, git refuses to start, or to read a branch.
_WORDS = re.compile(r"true|false|input|lf|crlf|native|only|merges|always|never|simple|inherit|merge|z?diff3")
_FREE_TEXT = re.compile(r"user\..+|branch\..+\.(?:merge|description|[a-z-]+-merge-base)|branch\.sort")
MOST_CHANGES = 50


class Refused(Exception):
    """Its message is the cause, as a clause."""


def take_over(git: Path, before: str, after: str) -> None:
    """Make the changes from `before` to `after` in this git folder's settings: all of them, or none."""
    old, new = _values(before), _values(after)
    changes = {key: new.get(key, []) for key in old | new if old.get(key) != new.get(key)}
    if sum(len(values) + 1 for values in changes.values()) > MOST_CHANGES:
        raise Refused(f"over {MOST_CHANGES} settings would change at once")
    with open_folder(git, git) as folder:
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
        elif _HARMLESS.fullmatch(key):
            allowed = bool(_FREE_TEXT.fullmatch(key)) or all(map(_WORDS.fullmatch, values))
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
