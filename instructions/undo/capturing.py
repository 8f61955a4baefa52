"""Taking a snapshot. git's index says quickly what may have changed; only those files are read."""

import json
import os
import re
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import islice

from instructions.undo.repository import CheckpointError, GitFailed, Repository, write_whole
from instructions.undo.snapshots import MAX_FILE_BYTES, Snapshot, covers, identity, lineage, read_content
from instructions.workspaces.descriptors import open_folder, stat_entry

MAX_FILES = 100_000
MAX_NEW_BYTES = 512 * 2**20
MAX_IDENTIFIED = 1000
UNREADABLE_FOLDER = re.compile(r"could not open directory '(.*)': ")
REMOVED = f"0 {'0' * 40}"


@dataclass
class Memory:
    """What goes with the index from one snapshot to the next. Without it, the index is built again."""

    scope: list[str]
    tree: str = ""
    files: int = 0
    private: dict[str, int] = field(default_factory=dict)
    recent: dict[str, str] = field(default_factory=dict)
    """Files changed in the second that they were read. git compares whole seconds, and could miss another change."""


def capture(repository: Repository, also: Sequence[str]) -> str:
    try:
        return Capture(repository).take(also)
    except GitFailed:
        # The cause is a damaged index, or a folder that moved while git looked. Starting afresh mends both.
        (repository.path / "memory.json").unlink(missing_ok=True)
        return Capture(repository).take(also)


class Capture:
    def __init__(self, repository: Repository) -> None:
        self.repository, self.folder = repository, repository.folder
        self.memory_path = repository.path / "memory.json"
        self.memory = self._recall()
        self.snapshot = Snapshot(private=dict(self.memory.private))
        self.entries: dict[str, str] = {}
        """The mode and object of each file that was read."""
        self.changed_at: dict[str, float] = {}

    def take(self, also: Sequence[str]) -> str:
        stale, untracked = self._survey()
        named = {real for path in also for real in self.folder.spellings(path)[-1:] if self.folder.may_write(real)}
        known = stale | self.memory.recent.keys()
        wanted = self._explore(known, named - {"."}, untracked)
        self._read(wanted)

        removed = known - self.entries.keys()
        unchanged = {path for path in self.memory.recent.keys() - stale if self._is_as_remembered(path)}
        updated = {path: entry for path, entry in self.entries.items() if path not in unchanged}
        self.snapshot.absent = sorted(
            path for path in named - wanted.keys() if covers(self.snapshot.ignored, path.rpartition("/")[0])
        )
        for path in removed:
            if path not in self.snapshot.empty:
                self.snapshot.private.pop(path, None)
        holding = {folder for path in self.entries for folder in lineage(path.rpartition("/")[0])}
        self.snapshot.empty = sorted(set(self.snapshot.empty) - holding)

        # The file system's clock runs up to a tick behind this one.
        this_second = int(time.time() - 0.05)
        recent = {path: entry for path, entry in self.entries.items() if self.changed_at[path] >= this_second}
        tree, files = self.memory.tree, self.memory.files
        if removed or updated or not tree:
            self.memory_path.unlink(missing_ok=True)
            # git would skip a changed file whose times still match, so it must first forget them.
            unnoticed = (updated.keys() & known) - stale
            tree, files = self._write_tree(removed | unnoticed, updated), self._count_indexed()
        self.snapshot.tree = tree
        name = self.snapshot.save(self.repository)
        memory = Memory(self.memory.scope, tree, files, self.snapshot.private, recent)
        write_whole(self.memory_path, json.dumps(vars(memory)).encode())
        return name

    def _is_as_remembered(self, path: str) -> bool:
        return self.entries.get(path) == self.memory.recent[path]

    def _recall(self) -> Memory:
        scope = [str(path) for path in (self.folder.root, *self.folder.hidden, *self.folder.frozen)]
        index = self.repository.path / "index"
        with suppress(FileNotFoundError, ValueError):
            memory = Memory(**json.loads(self.memory_path.read_bytes()))
            if memory.scope == scope and index.exists():
                return memory
        index.unlink(missing_ok=True)
        return Memory(scope)

    def _survey(self) -> tuple[set[str], set[str]]:
        """Ask git for the indexed files that look different, and for the topmost paths that it does not know."""
        repository = self.repository
        with (
            repository.running("diff-files", "-z", "--name-only") as comparing,
            repository.running("ls-files", "-z", "--others", "--directory") as listing,
        ):
            stale, _ = repository.finish(comparing)
            untracked, warnings = repository.finish(listing)
        for name in UNREADABLE_FOLDER.findall(warnings):
            # git prints "?" for a control character, so only the folders before one are certain.
            self.snapshot.skipped[name.partition("?")[0].rpartition("/")[0]] = ""
        return set(stale), {path.removesuffix("/") for path in untracked}

    def _explore(self, known: set[str], named: set[str], untracked: set[str]) -> dict[str, os.stat_result]:
        """Find the files to read, a level at a time. Unlike git, this goes into nested repositories."""
        wanted = {path: facts for path, _, facts in self._visit(named) if not stat.S_ISDIR(facts.st_mode)}
        level = known | self._unignored(untracked - wanted.keys())
        while level:
            children: set[str] = set()
            for path, _, facts in self._visit(level):
                if stat.S_ISDIR(facts.st_mode):
                    children.update(self._enter(path, facts))
                else:
                    wanted[path] = facts
            level = self._unignored(children - wanted.keys())
            if self.memory.files + len(wanted.keys() - known) + len(level) > MAX_FILES:
                raise _too_much(f"over {MAX_FILES:,} files")
        if sum(facts.st_size for facts in wanted.values() if facts.st_size <= MAX_FILE_BYTES) > MAX_NEW_BYTES:
            raise _too_much(f"over {MAX_NEW_BYTES // 2**20} MiB of new files")
        return wanted

    def _enter(self, path: str, facts: os.stat_result) -> list[str]:
        try:
            with open_folder(self.folder.root, self.folder.root / path) as folder, os.scandir(folder) as found:
                children = [f"{path}/{child.name}" for child in found]
        except OSError:
            self.snapshot.skipped[path] = identity(facts)
            return []
        self.snapshot.empty.append(path)
        self._note_mode(path, facts)
        return children

    def _unignored(self, paths: set[str]) -> set[str]:
        paths = set(filter(self.folder.may_write, paths))
        if not paths:
            return paths
        # The "./" keeps git from reading a leading colon as pathspec magic.
        feed = (f"./{path}" for path in sorted(paths))
        found = self.repository.git("check-ignore", "-z", "--stdin", "--no-index", feed=feed, fine=(0, 1))
        ignored = dict.fromkeys((path.removeprefix("./") for path in found), "")
        ignored.update((path, identity(facts)) for path, _, facts in self._visit(islice(ignored, MAX_IDENTIFIED)))
        self.snapshot.ignored.update(ignored)
        return paths - ignored.keys()

    def _visit(self, paths: Iterable[str]) -> Iterator[tuple[str, int, os.stat_result]]:
        """Yield each path that exists, with its open parent folder and its facts."""
        by_parent = defaultdict(list)
        for path in paths:
            by_parent[path.rpartition("/")[0]].append(path)
        for above, siblings in by_parent.items():
            with ExitStack() as stack:
                parent = None
                for path in siblings:
                    self.repository.check_time()
                    try:
                        if parent is None:
                            parent = stack.enter_context(open_folder(self.folder.root, self.folder.root / above))
                        facts = stat_entry(parent, path.rpartition("/")[2])
                    except (FileNotFoundError, NotADirectoryError):
                        break
                    except OSError:
                        self.snapshot.skipped[path] = ""
                        continue
                    if facts:
                        yield path, parent, facts

    def _read(self, paths: Iterable[str]) -> None:
        for path, parent, facts in self._visit(paths):
            try:
                content = read_content(parent, path.rpartition("/")[2], facts)
            except OSError:
                content = None
            if content is None:
                self.snapshot.skipped[path] = identity(facts)
                continue
            self.entries[path] = f"{content[0]} {self.repository.put('blob', content[1])}"
            self.changed_at[path] = facts.st_ctime
            self._note_mode(path, facts)

    def _note_mode(self, path: str, facts: os.stat_result) -> None:
        if facts.st_mode & stat.S_IROTH:
            self.snapshot.private.pop(path, None)
        else:
            self.snapshot.private[path] = stat.S_IMODE(facts.st_mode)

    def _write_tree(self, removed: set[str], updated: dict[str, str]) -> str:
        git = self.repository.git
        if removed:
            self._set_entries(dict.fromkeys(removed, REMOVED))
        try:
            # This records each file's times and hash, and stores nothing. If git saw other bytes than we did,
            # the tree names an object that does not exist, and write-tree refuses it.
            if updated:
                git("update-index", "--add", "--replace", "--info-only", "-z", "--stdin", feed=sorted(updated))
            return git("write-tree")[0].strip()
        except GitFailed:
            self._set_entries(updated)
            return git("write-tree")[0].strip()

    def _set_entries(self, entries: dict[str, str]) -> None:
        records = (f"{entries[path]}\t{path}" for path in sorted(entries))
        self.repository.git("update-index", "--add", "--replace", "-z", "--index-info", feed=records)

    def _count_indexed(self) -> int:
        """The index's header is a signature, a version and the number of entries, four bytes each."""
        with suppress(FileNotFoundError), (self.repository.path / "index").open("rb") as index:
            return int.from_bytes(index.read(12)[8:])
        return 0


def _too_much(amount: str) -> CheckpointError:
    return CheckpointError(
        f"The workspace has {amount}, too much to checkpoint. Add bulky folders to .gitignore, or use a smaller one."
    )
