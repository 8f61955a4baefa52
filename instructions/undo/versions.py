"""What stands at one path at one time."""

import os
import stat
from collections.abc import Iterator
from typing import NamedTuple

MAX_FILE_BYTES = 32 * 2**20
"""A larger file is stored only when a file tool or an undo is about to replace it."""


class Version(NamedTuple):
    mode: int = 0
    """As `stat` gives it, and 0 for nothing at all."""
    blob: str = ""
    """The id of its content. Empty if that was never captured."""
    size: int = 0
    mtime: int = 0
    inode: int = 0
    ignored: bool = False

    @classmethod
    def of(cls, facts: os.stat_result, blob: str = "") -> "Version":
        return cls(facts.st_mode, blob, facts.st_size, facts.st_mtime_ns, facts.st_ino)

    @property
    def exists(self) -> bool:
        return self.mode != 0

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)

    @property
    def uncaptured(self) -> bool:
        return self.exists and not self.blob

    @property
    def identity(self) -> tuple[int, int, int]:
        """What survives a rename. An inode alone would not do, since a new file may get a deleted one's."""
        return self.inode, self.mtime, 0 if self.is_folder else self.size

    @property
    def git_mode(self) -> str:
        return "120000" if stat.S_ISLNK(self.mode) else "100755" if self.mode & stat.S_IXUSR else "100644"

    def matches(self, other: "Version") -> bool:
        """Whether both are the same thing: by content where both have it, and otherwise by size and time."""
        if stat.S_IFMT(self.mode) != stat.S_IFMT(other.mode):
            return False
        if self.is_folder:  # only some are measured
            return self.mtime == other.mtime and (self.size == other.size or not (self.size and other.size))
        if self.blob and other.blob:
            return (self.blob, self.git_mode) == (other.blob, other.git_mode)
        return (self.size, self.mtime) == (other.size, other.mtime)

    def is_exactly(self, other: "Version") -> bool:
        """Whether they match, and a captured file's permissions are the same too."""
        captured_file = bool(self.blob and other.blob) and not self.is_folder
        return self.matches(other) and not (captured_file and (self.mode ^ other.mode) & 0o777)


NOTHING = Version()


class Difference(NamedTuple):
    path: str
    """With a final slash, this is about the folder itself. A folder without one goes whole, as `.git` does."""
    old: Version
    new: Version

    @property
    def kind(self) -> str:
        return "added" if not self.old.exists else "modified" if self.new.exists else "deleted"


def bare_folder(mode: int) -> Version:
    """A folder apart from what is in it, which its mode is enough to make again."""
    return Version(mode, "folder")


def folders_above(path: str) -> Iterator[str]:
    """Each with its final slash, the nearest first."""
    while path := path.rstrip("/").rpartition("/")[0]:
        yield f"{path}/"


def is_repository(path: str) -> bool:
    return path.rpartition("/")[2] == ".git"
