"""Measures what a command uses against its limits. It runs in the supervisor, and so imports nothing of Conductor's.

It polls, since the kernel's limits do not fit: an address-space limit breaks Node and the JVM, which reserve far more
than they use, RLIMIT_NPROC counts all of a user's threads, and few systems delegate cgroups.
"""

import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypedDict

import psutil

MB = 2**20
LOOK_SECONDS = 0.25
REST_FACTOR = 50
"""A measurement is followed by a rest this many times its processor time, so that it takes 2% of a core at most."""
LONGEST_REST_SECONDS = 2
RESERVE_BYTES = 128 * MB
"""What Conductor needs of the data folder's disk, which also holds the sandbox's temp and home folders."""
PATIENCE_LOOKS = 8
"""How long a command that wrote too little to be the cause waits for the keeper of the one that did."""
NAMED_FILES = 3

Kind = Literal["memory", "processes", "temp", "disk"]


class Limits(TypedDict):
    memory_mb: int
    processes: int
    temp_mb: int


class Overrun(TypedDict):
    kind: Kind
    limit: int
    emptied: list[str]
    """The largest of the files that were emptied to make room, as the command knew them."""
    emptied_count: int


class Meter:
    """Watches one command. Whoever has it calls `look` when `seconds_left` is 0, and `finish` once all has ended."""

    def __init__(self, limits: Limits, temp: str, home: str) -> None:
        self.limits = limits
        self.overrun: Overrun | None = None
        self.space = Space(temp, home, limits["temp_mb"] * MB) if temp else None
        self.due = time.monotonic() + LOOK_SECONDS

    def seconds_left(self) -> float:
        return max(self.due - time.monotonic(), 0)

    def look(self, find_members: Callable[[], list[psutil.Process]], memory_folders: list[str], helpers: int) -> None:
        """`helpers` counts the processes that are the sandbox's own."""
        started = time.process_time()
        members = find_members()
        if len(members) - helpers > self.limits["processes"]:
            self._note("processes", self.limits["processes"])
        elif _uses_more(members, self.limits["memory_mb"] * MB - _held_in_files(members, memory_folders)):
            self._note("memory", self.limits["memory_mb"])
        rest = min((time.process_time() - started) * REST_FACTOR, LONGEST_REST_SECONDS)
        if self.space and not self.overrun and (kind := self.space.look(members)):
            self._note(kind, self.limits["temp_mb"])
        self.due = time.monotonic() + max(rest, LOOK_SECONDS)

    def finish(self) -> Overrun | None:
        """A command can fill a disk between two looks, so the space is measured again, and then given back."""
        if self.space and (self.overrun or self.space.may_have_grown(_written([]))):
            kind, emptied = self.space.make_room(is_blamed=bool(self.overrun))
            if kind and not self.overrun:
                self._note(kind, self.limits["temp_mb"])
            if self.overrun:
                self.overrun["emptied"], self.overrun["emptied_count"] = emptied[:NAMED_FILES], len(emptied)
        return self.overrun

    def _note(self, kind: Kind, limit: int) -> None:
        self.overrun = Overrun(kind=kind, limit=limit, emptied=[], emptied_count=0)


def _total(members: list[psutil.Process], measure: Callable[[psutil.Process], int]) -> int:
    total = 0
    for process in members:
        with suppress(psutil.Error, OSError):
            total += measure(process)
    return total


def _uses_more(members: list[psutil.Process], allowed_bytes: int) -> bool:
    """Resident sizes are cheap to read, but count a shared page once for each process. Linux can apportion those."""
    if _total(members, lambda process: process.memory_info().rss) <= allowed_bytes:
        return False
    if sys.platform != "linux":
        return True
    return _total(members, lambda process: process.memory_full_info().pss) > allowed_bytes


def _held_in_files(members: list[psutil.Process], folders: list[str]) -> int:
    """The size of the sandbox's file systems that live in memory, as one of its processes sees them."""
    if sys.platform != "linux":
        return 0
    for process in reversed(members):
        with suppress(OSError):
            root = Path(f"/proc/{process.pid}/root")
            if folders and not root.samefile("/"):
                sizes = (os.statvfs(f"{root}{folder}") for folder in folders)
                return sum((size.f_blocks - size.f_bfree) * size.f_frsize for size in sizes)
    return 0


@dataclass(frozen=True)
class File:
    name: str
    inode: int
    size: int
    is_fresh: bool
    """It has appeared or changed since the command started."""
    is_dated_earlier: bool
    """It may have been moved here, and then be the only copy of a person's file."""


class Space:
    """The sandbox's temp folder, which a workspace's commands share, and the disk that it is on."""

    def __init__(self, temp: str, home: str, allowed_bytes: int) -> None:
        self.folders = {"$TMPDIR": temp, "~": home}
        self.allowed_bytes = allowed_bytes
        # Files are stamped by a coarser clock, which may be a tick behind.
        self.started_at = time.time() - 0.01
        # The free and the written bytes are those of the last look at which all was well.
        self.free_bytes, whole_bytes = self._disk()
        self.reserve_bytes = min(RESERVE_BYTES, whole_bytes // 10)
        self.written_bytes = 0
        self.looks_over = 0
        self.due = 0.0

    def look(self, members: list[psutil.Process]) -> Kind | None:
        """Return what the command has overfilled, if it is to blame."""
        started, free, written = time.process_time(), self._disk()[0], _written(members)
        if not (self.looks_over or self.may_have_grown(written)):
            return None
        # A walk through many files is put off, unless the disk shows that much has been written.
        if time.monotonic() < self.due and self.free_bytes - free < min(self.allowed_bytes, free) / 10:
            return None
        kind, excess, _ = self._measure(self._unnamed(members))
        if not kind:
            self.free_bytes, self.written_bytes, self.looks_over = free, written, 0
            self.due = time.monotonic() + (time.process_time() - started) * REST_FACTOR
            return None
        self.looks_over += 1
        return kind if self._has_written(excess, written) or self.looks_over > PATIENCE_LOOKS else None

    def may_have_grown(self, written: int) -> bool:
        """Most commands write little, and are spared a walk through the folder."""
        free = self._disk()[0]
        return max(self.free_bytes - free, written - self.written_bytes) > MB / 2 or free < min(
            self.reserve_bytes, self.free_bytes
        )

    def make_room(self, *, is_blamed: bool) -> tuple[Kind | None, list[str]]:
        """Empty the largest of the files written meanwhile. They keep their names, so that removing them succeeds."""
        if sys.platform == "win32":
            raise NotImplementedError
        kind, excess, fresh = self._measure([])
        if kind and not is_blamed and not self._has_written(excess, _written([])):
            time.sleep(PATIENCE_LOOKS * LOOK_SECONDS)
            kind, excess, fresh = self._measure([])
        if not kind:
            return None, []
        wanted = excess + (self.allowed_bytes // 10 if kind == "temp" else self.reserve_bytes)
        chosen = []
        for file in sorted(fresh, key=lambda file: (file.is_dated_earlier, -file.size)):
            if wanted > 0 and (kind == "disk" or not file.is_dated_earlier):
                chosen.append(file)
                wanted -= file.size
        inodes = {file.inode for file in chosen}
        for folder in self.folders.values():
            for parent, _, name, facts in _walk(folder):
                if facts.st_ino in inodes:
                    with suppress(OSError):
                        os.close(os.open(name, os.O_WRONLY | os.O_TRUNC | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=parent))
        return kind, [file.name for file in chosen]

    def _has_written(self, excess: int, written: int) -> bool:
        return written - self.written_bytes >= excess / 2

    def _measure(self, unnamed: list[File]) -> tuple[Kind | None, int, list[File]]:
        """Return what is overfilled, by how many bytes, and the files that may have done it."""
        files = [*self._files("$TMPDIR"), *unnamed]
        fresh = [file for file in files if file.is_fresh and file.size]
        if (free := self._disk()[0]) < self.reserve_bytes:
            both = fresh + [file for file in self._files("~") if file.is_fresh and file.size]
            # On a disk that something else has filled, a command fails only for taking most of what was left.
            if sum(file.size for file in both) > free:
                return "disk", self.reserve_bytes - free, both
        excess = sum(file.size for file in files) - self.allowed_bytes
        return ("temp", excess, fresh) if excess > 0 and fresh else (None, 0, [])

    def _files(self, shown: str) -> list[File]:
        folder = self.folders[shown]
        by_inode = {
            facts.st_ino: self._file(f"{shown}{path.removeprefix(folder)}/{name}", facts)
            for _, path, name, facts in _walk(folder)
        }
        return list(by_inode.values())

    def _unnamed(self, members: list[psutil.Process]) -> list[File]:
        """The files that are deleted but still open, as `sort` and Python's `TemporaryFile` have them."""
        found = {}
        for process in members:
            with suppress(OSError):
                for link in Path(f"/proc/{process.pid}/fd").iterdir():
                    if str(link.readlink()).startswith("/tmp/") and not (facts := link.stat()).st_nlink:
                        found[facts.st_ino] = self._file("", facts)
        return list(found.values())

    def _file(self, name: str, facts: os.stat_result) -> File:
        if sys.platform == "win32":
            raise NotImplementedError
        is_fresh, is_dated_earlier = facts.st_ctime >= self.started_at, facts.st_mtime < self.started_at
        return File(name, facts.st_ino, facts.st_blocks * 512, is_fresh, is_dated_earlier)

    def _disk(self) -> tuple[int, int]:
        """The free and the whole size. A folder that has gone is short of nothing."""
        if sys.platform == "win32":
            raise NotImplementedError
        try:
            disk = os.statvfs(self.folders["$TMPDIR"])
        except OSError:
            return 0, 0
        return disk.f_bavail * disk.f_frsize, disk.f_blocks * disk.f_frsize


def _walk(folder: str) -> Iterator[tuple[int, str, str, os.stat_result]]:
    """Each plain file, with its folder's descriptor and path. No symlink is followed, whenever it is made."""
    if sys.platform == "win32":
        raise NotImplementedError
    with suppress(OSError, RecursionError):
        for path, _, names, parent in os.fwalk(folder):
            for name in names:
                with suppress(OSError):
                    if stat.S_ISREG((facts := os.stat(name, dir_fd=parent, follow_symlinks=False)).st_mode):
                        yield parent, path, name, facts


def _written(members: list[psutil.Process]) -> int:
    """What they have written anywhere. Linux adds an ended child's count to its parent's; macOS keeps none."""
    total = 0
    for pid in [os.getpid(), *(process.pid for process in members)]:
        # The second line is `wchar: N`.
        with suppress(OSError, IndexError):
            total += int(Path(f"/proc/{pid}/io").read_bytes().split()[3])
    return total
