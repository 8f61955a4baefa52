"""Taking a snapshot: list the folders that may have changed, and read the files that have."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from typing import NamedTuple

from conductor.system import folders
from instructions.undo import versions
from instructions.undo.disk import read_small, whole_folder
from instructions.undo.snapshots import ABSENT, ListedName, Listing, load_listing, save_listing
from instructions.undo.store import CheckpointError, Damaged, Store, mark_of
from instructions.undo.versions import Version
from instructions.undo.watching import Watch, keep_watch, take_watch
from instructions.workspaces.descriptors import open_folder
from instructions.workspaces.ignoring import Rules, is_ignored, read_rules

MAX_FILES = 100_000
MAX_NEW_BYTES = 512 * 2**20
MAX_CAPTURED_BYTES = 2 * 2**30
MAX_DEPTH = 100
TIME_LIMIT_SECONDS = 60
MAX_IGNORED_FILES = 5000
"""An ignored folder's files are listed, so that undo knows when one vanishes. A larger folder's are counted."""
MAX_COUNTED_FILES = 200_000
CACHES = frozenset({"__pycache__", ".tox", ".mypy_cache", ".pytest_cache", ".ruff_cache"})
INSTALLED = frozenset({"node_modules", ".venv"})


class TooMuch(CheckpointError):
    def __init__(self, amount: str) -> None:
        advice = "Add bulky folders to .gitignore, or use a smaller one."
        super().__init__(f"The workspace has {amount}, too much to checkpoint. {advice}")


class _Bulky(Exception):
    """The ignored folder that is being listed has too many files."""


@dataclass
class _Draft:
    """A folder that was listed, and whose files may still have to be read."""

    prefix: str
    version: Version
    entries: Listing = field(default_factory=dict)
    folders: dict[str, "_Draft"] = field(default_factory=dict)


class _Unread(NamedTuple):
    new_bytes: int
    draft: _Draft
    name: str


def take_snapshot(store: Store, *, whole: bool) -> str:
    """Return the id of the workspace's present state. Past a limit, raise if `whole`, and otherwise take what fits."""
    latest = store.latest
    watch = take_watch(store.folder, latest)
    if not (watch.touched or watch.replaced):
        keep_watch(watch, latest)
        return latest
    previous, narrow = latest, False
    while True:
        try:
            snapshot = _Scan(store, watch, whole=whole, narrow=narrow).run(previous)
            break
        except Damaged:
            previous = ""
        except TooMuch:
            if whole or narrow:
                raise
            narrow = True
        watch = Watch(store.folder)
    if snapshot != latest:
        store.set_latest(snapshot)
    keep_watch(watch, snapshot)
    return snapshot


class _Scan:
    def __init__(self, store: Store, watch: Watch, *, whole: bool, narrow: bool) -> None:
        """A `narrow` scan goes into no new folder."""
        self.store, self.folder, self.watch = store, store.folder, watch
        self.whole, self.narrow = whole, narrow
        self.deadline = time.monotonic() + TIME_LIMIT_SECONDS
        self.followed: set[str] | None = None
        self.unread: list[_Unread] = []
        self.files = self.ignored_files = self.captured_bytes = 0

    def run(self, previous: str) -> str:
        top = _Draft("", Version(stat.S_IFDIR))
        with open_folder(self.folder.root, self.folder.root) as descriptor:
            self._list(top, descriptor, previous, (), afresh="" in self.watch.replaced)
        self._read()
        return self._save(top).listing

    def _list(self, draft: _Draft, descriptor: folders.Handle, previous: str, rules: Rules, *, afresh: bool) -> None:
        self.watch.add(draft.prefix, descriptor)
        known = load_listing(self.store, previous)
        with folders.scan(descriptor) as found:
            children = {child.name: child for child in found}
        if ".gitignore" in children:
            rules = read_rules(self.folder.root, draft.prefix) + rules
        named = None if afresh else self.watch.named.get(draft.prefix)
        for name, child in children.items():
            old = known.get(name, ABSENT)
            reported = named is None or name.casefold() in named or f"{draft.prefix}{name}/" in self.watch.touched
            if old is not ABSENT and not reported:
                self._carry_over(draft, name, old)
                continue
            try:
                facts = child.stat(follow_symlinks=False)
            except FileNotFoundError:
                continue
            # Only new names and folders are asked about, since asking takes longer than all the rest.
            doubtful = name != ".git" and (old is ABSENT or stat.S_ISDIR(facts.st_mode))
            if doubtful and not self.folder.may_write(draft.prefix + name):
                continue
            if stat.S_ISDIR(facts.st_mode):
                if name not in CACHES:
                    self._add_folder(draft, descriptor, name, facts, old, rules, afresh=afresh)
            elif stat.S_ISREG(facts.st_mode) or stat.S_ISLNK(facts.st_mode):
                self._add_file(draft, name, facts, old, rules)
        if self.ignored_files > MAX_IGNORED_FILES and draft.version.ignored:
            raise _Bulky
        if self.files > MAX_FILES and not self.narrow:
            raise TooMuch(f"over {MAX_FILES:,} files")
        if time.monotonic() > self.deadline:
            raise _too_slow()

    def _carry_over(self, draft: _Draft, name: str, old: ListedName) -> None:
        draft.entries[name] = old
        self.captured_bytes += old.version.size if old.version.blob else 0
        if old.version.ignored:
            self.ignored_files += old.files
        else:
            self.files += old.files

    def _add_file(self, draft: _Draft, name: str, facts: os.stat_result, old: ListedName, rules: Rules) -> None:
        version, was = Version.of(facts), old.version
        captured_before = bool(was.blob) and not was.is_folder
        if not captured_before and self._leaves_out(draft, name, rules):
            draft.entries[name] = ListedName(version._replace(ignored=True))
            self.ignored_files += 1
            return
        self.files += 1
        looks_the_same = captured_before and was._replace(blob="") == version
        self.captured_bytes += was.size if looks_the_same else 0
        if looks_the_same and old.ctime == facts.st_ctime_ns and draft.prefix + name not in self.watch.at_risk:
            draft.entries[name] = old
            return
        draft.entries[name] = ListedName(version)
        if version.size <= versions.MAX_FILE_BYTES:
            self.unread.append(_Unread(0 if looks_the_same else version.size, draft, name))

    def _leaves_out(self, draft: _Draft, name: str, rules: Rules) -> bool:
        path = draft.prefix + name
        if not (name == ".git" or draft.version.ignored or is_ignored(path, rules)):
            return False
        if self.followed is None:
            self.followed = self.store.followed()
        return mark_of(path) not in self.followed

    def _add_folder(
        self,
        draft: _Draft,
        parent: folders.Handle,
        name: str,
        facts: os.stat_result,
        old: ListedName,
        rules: Rules,
        *,
        afresh: bool,
    ) -> None:
        prefix = f"{draft.prefix}{name}/"
        if name == ".git" and not draft.version.ignored:
            self.store.repositories_seen.add(draft.prefix + name)
        afresh = afresh or prefix in self.watch.replaced or old.version.inode != facts.st_ino
        if old.listing and not afresh and prefix not in self.watch.touched:
            self._carry_over(draft, name, old)
            return
        closed = name == ".git" or name in INSTALLED or prefix == "venv/"
        ignored = closed or draft.version.ignored or is_ignored(prefix, rules)
        known_bulky = ignored and old.version.ignored and not old.listing and old.version.inode == facts.st_ino
        if not (closed or known_bulky or (self.narrow and not old.listing) or prefix.count("/") > MAX_DEPTH):
            inner = _Draft(prefix, Version(facts.st_mode, inode=facts.st_ino, ignored=ignored))
            if self._enter(inner, parent, name, old.listing, rules, afresh=afresh, outermost=not draft.version.ignored):
                draft.folders[name] = inner
                return
        if not ignored:  # it is tried again next time
            self.watch.restless.add(draft.prefix)
        files = 1
        with suppress(OSError), _opened(parent, name) as descriptor:
            self.watch.add(prefix, descriptor)  # its time, by which it is recognised, moves with its entries
            facts = folders.stat_folder(descriptor)
            if ignored and not closed:
                files = _count_files(descriptor)
        draft.entries[name] = ListedName(whole_folder(parent, name, facts)._replace(ignored=ignored), files=files)

    def _enter(
        self,
        draft: _Draft,
        parent: folders.Handle,
        name: str,
        previous: str,
        rules: Rules,
        *,
        afresh: bool,
        outermost: bool,
    ) -> bool:
        """Return False for a folder that cannot be read, or is ignored and bulky."""
        if outermost:
            self.ignored_files = 0
        try:
            with _opened(parent, name) as descriptor:
                self._list(draft, descriptor, previous, rules, afresh=afresh or not previous)
        except OSError:
            return False
        except _Bulky:
            if not outermost:
                raise
            return False
        return True

    def _read(self) -> None:
        """The smallest go first, so that a flood of output does not crowd out an edit."""
        room = min(MAX_NEW_BYTES, MAX_CAPTURED_BYTES - self.captured_bytes)
        self.unread.sort(key=lambda file: file.new_bytes)
        fitting = sum(total <= room for total in accumulate(file.new_bytes for file in self.unread))
        if fitting < len(self.unread) and self.whole:
            new, captured = f"{MAX_NEW_BYTES // 2**20} MiB of new files", f"{MAX_CAPTURED_BYTES // 2**30} GiB of files"
            raise TooMuch(f"over {new if room == MAX_NEW_BYTES else captured}")
        by_folder = sorted(self.unread[:fitting], key=lambda file: file.draft.prefix)
        for prefix, files in groupby(by_folder, key=lambda file: file.draft.prefix):
            with suppress(OSError), open_folder(self.folder.root, self.folder.root / prefix) as parent:
                for _, draft, name in files:
                    if time.monotonic() < self.deadline:
                        self._capture(draft, parent, name)
                    elif self.whole:
                        raise _too_slow()
        self.watch.restless.update(at.prefix for _, at, name in self.unread if not at.entries[name].version.blob)

    def _capture(self, draft: _Draft, parent: folders.Handle, name: str) -> None:
        now = time.time_ns()
        try:
            facts, content = read_small(parent, name)
        except OSError:
            return
        try:
            blob = self.store.put(content)
        except OSError as error:
            if self.whole:
                raise CheckpointError(f"The undo store cannot be used: {error}") from error
            return
        # The file system's clock moves in ticks, which on some disks are whole seconds.
        tick = 50_000_000 if facts.st_ctime_ns % 10**9 else 2 * 10**9
        draft.entries[name] = ListedName(
            Version.of(facts, blob), facts.st_ctime_ns if now - facts.st_ctime_ns > tick else 0
        )

    def _save(self, draft: _Draft) -> ListedName:
        entries = draft.entries | {name: self._save(inner) for name, inner in draft.folders.items()}
        size = sum(entry.version.size for entry in entries.values() if entry.version.blob)
        files = sum(entry.files for entry in entries.values() if entry.version.ignored == draft.version.ignored)
        return ListedName(draft.version._replace(blob=save_listing(self.store, entries), size=size), files=files)


@contextmanager
def _opened(parent: folders.Handle, name: str) -> Iterator[folders.Handle]:
    descriptor = folders.enter(parent, name)
    try:
        yield descriptor
    finally:
        folders.close(descriptor)


def _count_files(descriptor: folders.Handle) -> int:
    count = 0
    for inner, files in folders.walk(descriptor):
        inner[:] = set(inner) - CACHES
        if (count := count + len(files)) >= MAX_COUNTED_FILES:
            return MAX_COUNTED_FILES
    return count


def _too_slow() -> TooMuch:
    return TooMuch(f"more than can be read in {TIME_LIMIT_SECONDS} s")
