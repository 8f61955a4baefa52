"""What a snapshot is: a commit, whose message records what a git tree cannot."""

import json
import os
import re
import stat
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from instructions.undo.repository import CheckpointError, Repository, write_whole
from instructions.workspaces.descriptors import open_entry

MAX_FILE_BYTES = 32 * 2**20
FILE, EXECUTABLE, SYMLINK = "100644", "100755", "120000"


@dataclass
class Snapshot:
    tree: str = ""
    ignored: dict[str, str] = field(default_factory=dict)
    """Files and folders that exist but are ignored, each with its `identity`."""
    skipped: dict[str, str] = field(default_factory=dict)
    """The same for those that are too large, unreadable or not regular files."""
    absent: list[str] = field(default_factory=list)
    """Paths inside ignored folders that were looked for and did not exist."""
    empty: list[str] = field(default_factory=list)
    """Folders that hold no captured file."""
    private: dict[str, int] = field(default_factory=dict)
    """The modes of files and folders that not everyone may read."""

    def save(self, repository: Repository) -> str:
        """Return the snapshot's id. Equal states have equal ids; the reference's time says when it was last seen."""
        author = "Conductor <> 0 +0000"
        message = json.dumps(vars(self), sort_keys=True)
        name = repository.put("commit", f"tree {self.tree}\nauthor {author}\ncommitter {author}\n\n{message}".encode())
        write_whole(repository.snapshots / name, f"{name}\n".encode())
        return name

    @classmethod
    def load(cls, repository: Repository, name: str) -> "Snapshot":
        if not re.fullmatch("[0-9a-f]{40}", name) or not (repository.snapshots / name).exists():
            raise CheckpointError("The checkpoint is no longer in the undo store.")
        return cls(**json.loads(repository.get("commit", name).partition(b"\n\n")[2]))


def lineage(path: str) -> Iterator[str]:
    """A relative path, then each folder above it."""
    while path:
        yield path
        path = path.rpartition("/")[0]


def covers(paths: Collection[str], path: str) -> bool:
    return "" in paths or any(each in paths for each in lineage(path))


def identity(facts: os.stat_result) -> str:
    """What a file or folder keeps when it is renamed."""
    return f"{facts.st_ino}:{facts.st_mtime_ns}"


def read_content(parent: int, name: str, facts: os.stat_result) -> tuple[str, bytes] | None:
    """An entry's git mode and bytes, or None for one that a snapshot cannot hold."""
    if stat.S_ISLNK(facts.st_mode):
        return SYMLINK, os.fsencode(os.readlink(name, dir_fd=parent))
    if not stat.S_ISREG(facts.st_mode) or facts.st_size > MAX_FILE_BYTES:
        return None
    with open_entry(parent, name) as file:
        data = file.read(facts.st_size + 1)
        if len(data) > facts.st_size:
            data += file.read(MAX_FILE_BYTES)
    return None if len(data) > MAX_FILE_BYTES else (EXECUTABLE if facts.st_mode & stat.S_IXUSR else FILE, data)
