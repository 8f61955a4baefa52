"""Knowing which folders may have changed since the last snapshot, so that the next need not look at the others."""

import glob
import os
import stat
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from conductor.system import folders
from conductor.system.real_paths import real_path
from instructions.undo.ownership import Claim
from instructions.undo.versions import folders_above
from instructions.workspaces.folder import Folder

# The kernel sees the writes to these. It does not see what another machine writes to a network or shared folder.
LOCAL = frozenset({"ext2", "ext3", "ext4", "xfs", "btrfs", "zfs", "f2fs", "bcachefs", "tmpfs", "overlay"})

_watches: dict[Path, "Watch"] = {}


class Watch:
    """Folders are named by their prefix: empty for the workspace, and otherwise with a final slash."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.root = folder, folder.root.stat()
        self.snapshot = ""
        self.prefixes: dict[int, str] = {}
        self.restless: set[str] = set()
        """Folders to look at next time, whatever the kernel says."""
        self.blind = False
        """Whether to look at every folder next time."""
        self.at_risk: set[str] = set()
        """Files to read in the coming snapshot, whatever the kernel and their times say."""
        self.touched: set[str] = set()
        self.named: dict[str, set[str]] = {}
        """For the folders of which the kernel has told all, the names in them that it reported, folded."""
        self.replaced: set[str] = {""}
        """Folders of which nothing is known, down to the bottom."""
        self.events = None
        if folders.HAS_INOTIFY and _is_local(folder.root):
            from inotify_simple import INotify

            with suppress(OSError):  # the user has too many
                self.events = INotify()

    def add(self, prefix: str, descriptor: folders.Handle) -> None:
        """Call this before listing the folder, so that no change falls in between."""
        if self.events is None:
            return
        from inotify_simple import flags

        if folders.stat_folder(descriptor).st_dev != self.root.st_dev:
            self.restless.add(prefix)
        writes = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
        names = flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
        try:
            self.prefixes[self.events.add_watch(f"/proc/self/fd/{descriptor}", writes | names)] = prefix
        except OSError:  # the limit on watches, which the person's editor needs too
            self.events.close()
            self.events = None

    def catch_up(self) -> None:
        restless, named = self.restless, defaultdict(set)
        self.restless, self.replaced = set(), {""} if self.blind else set()
        for path in self.at_risk:
            above, slash, name = path.rpartition("/")
            named[above + slash].add(name.casefold())
        if self.events is None:
            self.replaced.add("")
            return
        from inotify_simple import flags

        for event in self.events.read(timeout=0):
            prefix = self.prefixes.get(event.wd, "")
            named[prefix].add(event.name.casefold())
            if event.mask & (flags.Q_OVERFLOW | flags.UNMOUNT | flags.IGNORED) or event.name == ".gitignore":
                self.replaced.add(prefix)
            elif event.mask & flags.ISDIR and event.name:
                self.replaced.add(f"{prefix}{event.name}/")
            if event.mask & flags.IGNORED:
                self.prefixes.pop(event.wd, None)
        self.touched = {one for prefix in (*restless, *named) for one in ("", prefix, *folders_above(prefix))}
        self.named = {prefix: named[prefix] for prefix in self.touched - restless}


def take_watch(folder: Folder, snapshot: str) -> Watch:
    """What changed since `snapshot`. The caller holds the store's lock, and hands the watch back if it succeeds."""
    watch = _watches.pop(folder.state, None)
    current = watch and (watch.folder, watch.snapshot) == (folder, snapshot)
    if watch and current and os.path.samestat(watch.root, folder.root.stat()):
        watch.catch_up()
        return watch
    return Watch(folder)


def keep_watch(watch: Watch, snapshot: str) -> None:
    watch.snapshot, watch.blind, watch.at_risk = snapshot, False, set()
    _watches[watch.folder.state] = watch


def distrust(folder: Folder, claim: Claim, *, ended: bool) -> None:
    """Have the next snapshot check for itself all that a command may write. The caller holds the store's lock.

    The kernel reports a write only under the name that was used, and one through a mapping not until that is closed.
    """
    if watch := _watches.get(folder.state):
        watch.at_risk.update(path for path in claim.patterns if not path.startswith("/"))
        plain = claim.bounded and all(_is_one_file(folder.root, path, ended=ended) for path in claim.patterns)
        watch.blind = watch.blind or not plain


def _is_one_file(root: Path, pattern: str, *, ended: bool) -> bool:
    """Whether writing to this can change no file of another name."""
    path = root / pattern
    try:
        if glob.escape(pattern) != pattern or real_path(path) != str(path):
            return False
        facts = path.lstat()
    except FileNotFoundError:
        return not ended  # it may have been a link meanwhile
    except (OSError, ValueError):
        return False
    return facts.st_nlink == 1 and not stat.S_ISDIR(facts.st_mode)


def forget_watches() -> None:
    """Give idle workspaces' watches back. The full look that follows also finds what the kernel did not report."""
    _watches.clear()


def _is_local(root: Path) -> bool:
    mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    return next((mounts[place] for place in (root, *root.parents) if place in mounts), "") in LOCAL
