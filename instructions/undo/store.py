"""A workspace's checkpoints, kept in a git repository of Conductor's own that never touches the person's."""

import os
import shutil
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from conductor.text import printable
from instructions.undo.capturing import capture
from instructions.undo.repository import CheckpointError, erase, opened, store_path
from instructions.undo.restoring import NOTHING, Restoration, compare
from instructions.undo.snapshots import Snapshot
from instructions.workspaces.folder import Folder

__all__ = ["GRACE_SECONDS", "Change", "CheckpointError", "Restored", "Store"]

# A step may run for an hour before it records the snapshot that was taken at its start.
GRACE_SECONDS = 70 * 60


@dataclass(frozen=True)
class Change:
    path: str
    kind: str
    """One of "added", "modified" and "deleted"."""


@dataclass(frozen=True)
class Restored:
    restored: tuple[str, ...]
    kept: tuple[str, ...]
    """Left as they are: changed since by someone else, or not to be put back without losing something."""


class Store:
    """Safe to use from several threads and processes. Every failure is a CheckpointError."""

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    @staticmethod
    def available() -> bool:
        return shutil.which("git") is not None

    def snapshot(self, also: Sequence[str] = ()) -> str:
        """Return the id of the workspace's present state. `also` names files to include even if they are ignored."""
        with opened(self.folder) as repository:
            return capture(repository, also)

    def changes(self, before: str, after: str) -> tuple[Change, ...]:
        with opened(self.folder) as repository:
            differences = compare(repository, Snapshot.load(repository, before), Snapshot.load(repository, after))
        return tuple(
            Change(
                printable(each.path),
                "added" if each.old == NOTHING else "deleted" if each.new == NOTHING else "modified",
            )
            for each in differences
        )

    def restore(self, before: str, after: str, leave: Collection[str] = ()) -> Restored:
        """Put back what changed between two snapshots, but for `leave`. A file already as it was is in neither list."""
        with opened(self.folder) as repository:
            earlier = Snapshot.load(repository, before)
            restoration = Restoration(repository, earlier)
            differences = compare(repository, earlier, Snapshot.load(repository, after))
            left = [each.path for each in differences if printable(each.path) in leave]
            restoration.run([each for each in differences if printable(each.path) not in leave])
        return Restored(_names(restoration.restored), _names([*restoration.kept, *left]))

    def prune(self, keep: Collection[str], *, force: bool = False) -> None:
        """Drop all other snapshots but the recent ones. With `force` and nothing to keep, erase the whole store."""
        if not store_path(self.folder).exists():
            return
        if force and not keep:
            erase(self.folder)
            return
        kept = set(keep)
        with opened(self.folder) as repository:
            for reference in repository.snapshots.iterdir():
                if reference.name not in kept and reference.stat().st_mtime < time.time() - GRACE_SECONDS:
                    reference.unlink()
            repository.git("prune", "--expire=now")

    def size_bytes(self) -> int:
        total = 0
        for folder, _, names in os.walk(store_path(self.folder)):
            for name in names:
                with suppress(OSError):
                    total += Path(folder, name).stat().st_size
        return total


def _names(paths: list[str]) -> tuple[str, ...]:
    return tuple(sorted(map(printable, paths)))
