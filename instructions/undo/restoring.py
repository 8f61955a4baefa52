"""Comparing two snapshots, and putting the earlier one's files back."""

import errno
import os
import stat
from contextlib import suppress
from dataclasses import dataclass

from instructions.undo.repository import Repository, object_id
from instructions.undo.snapshots import EXECUTABLE, SYMLINK, Snapshot, covers, identity, lineage, read_content
from instructions.workspaces.descriptors import open_folder, replace_file, replacing, stat_entry


@dataclass(frozen=True)
class Version:
    mode: str
    blob: str


NOTHING = Version("000000", "0" * 40)
UNKNOWN = Version("", "")
"""Something is there that a snapshot cannot hold."""


@dataclass(frozen=True)
class Difference:
    path: str
    old: Version
    new: Version


def compare(repository: Repository, before: Snapshot, after: Snapshot) -> list[Difference]:
    """What changed. A file that a snapshot did not look at is never taken to have been absent."""
    if before.tree == after.tree:
        return []
    records = repository.git("diff-tree", "-r", "-z", "--no-renames", before.tree, after.tree)
    differences = []
    for facts, path in zip(records[::2], records[1::2], strict=True):
        old_mode, new_mode, old_blob, new_blob, _ = facts.removeprefix(":").split()
        old, new = Version(old_mode, old_blob), Version(new_mode, new_blob)
        if old == NOTHING and path in before.skipped:
            old = UNKNOWN
        elif old == NOTHING and _overlooked(before, path):
            continue
        if new == NOTHING and covers(after.skipped, path):
            new = UNKNOWN
        if repository.folder.may_write(path):
            differences.append(Difference(path, old, new))
    return differences


def _overlooked(snapshot: Snapshot, path: str) -> bool:
    return path not in snapshot.absent and (covers(snapshot.ignored, path) or covers(snapshot.skipped, path))


class Restoration:
    def __init__(self, repository: Repository, before: Snapshot) -> None:
        self.repository, self.root, self.before = repository, repository.folder.root, before
        self.uncaptured = {*before.ignored.values(), *before.skipped.values()}
        self.lasting_folders = {*before.empty}
        self.restored: list[str] = []
        self.kept: list[str] = []

    def run(self, differences: list[Difference]) -> None:
        # A damaged store must show itself before the first file is touched.
        for each in differences:
            if each.old not in (NOTHING, UNKNOWN):
                self.repository.get("blob", each.old.blob)
        # Decided first, since removing a file changes the identity of its folder.
        only_copies = {each.path for each in differences if self._was_moved_from_uncaptured(each.path)}
        # Removals go first, because a file may have to return where a folder now stands.
        for each in sorted(differences, key=lambda each: each.old != NOTHING):
            try:
                present = self._present(each.path)
                if present == each.old != UNKNOWN:
                    continue
                if present != each.new or UNKNOWN in (each.old, each.new) or each.path in only_copies:
                    self.kept.append(each.path)
                    continue
                if each.old == NOTHING:
                    self._remove(each.path)
                else:
                    self._put_back(each.path, each.old)
                self.restored.append(each.path)
            except OSError:
                self.kept.append(each.path)

    def _was_moved_from_uncaptured(self, path: str) -> bool:
        """After `mv .env settings`, removing the "new" file would destroy the only copy."""
        for each in lineage(path):
            with suppress(OSError):
                if identity((self.root / each).lstat()) in self.uncaptured and not covers(self.before.ignored, each):
                    return True
        return False

    def _present(self, path: str) -> Version:
        real = self.root / path
        try:
            with open_folder(self.root, real.parent) as parent:
                facts = stat_entry(parent, real.name)
                if facts is None or stat.S_ISDIR(facts.st_mode):
                    return NOTHING
                content = read_content(parent, real.name, facts)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return NOTHING
            raise
        return Version(content[0], object_id("blob", content[1])) if content else UNKNOWN

    def _remove(self, path: str) -> None:
        real = self.root / path
        with open_folder(self.root, real.parent) as parent:
            os.unlink(real.name, dir_fd=parent)
        with suppress(OSError):
            for above in lineage(path.rpartition("/")[0]):
                if above in self.lasting_folders:
                    break
                with open_folder(self.root, (self.root / above).parent) as parent:
                    os.rmdir(above.rpartition("/")[2], dir_fd=parent)

    def _put_back(self, path: str, version: Version) -> None:
        real = self.root / path
        data = self.repository.get("blob", version.blob)
        for above in reversed(list(lineage(path.rpartition("/")[0]))):
            if above in self.before.private:
                with (
                    open_folder(self.root, (self.root / above).parent, create=True) as parent,
                    suppress(FileExistsError),
                ):
                    os.mkdir(above.rpartition("/")[2], self.before.private[above] | 0o700, dir_fd=parent)
        with open_folder(self.root, real.parent, create=True) as parent:
            facts = stat_entry(parent, real.name)
            if facts and stat.S_ISDIR(facts.st_mode):
                os.rmdir(real.name, dir_fd=parent)
            if version.mode == SYMLINK:
                with replacing(parent, real.name) as spare:
                    os.symlink(data, spare, dir_fd=parent)
                return
            executable = version.mode == EXECUTABLE
            mode = self.before.private.get(path)
            if mode is None and facts and stat.S_ISREG(facts.st_mode):
                mode = facts.st_mode
                if executable != bool(mode & stat.S_IXUSR):
                    mode = mode | (mode & 0o444) >> 2 if executable else mode & ~0o111
            replace_file(parent, real.name, data, mode=mode, executable=executable)
