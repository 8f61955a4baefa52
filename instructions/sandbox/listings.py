"""What is in a workspace's folders, as far as hiding goes. A folder is listed again only when it has changed."""

import os
import sys
import time
from array import array
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from instructions.policy.hiding import Hiding, Secrecy

# Their files are other people's, or made by a build. A key in there is a package's sample, and no secret.
PACKAGES = frozenset({"node_modules", "site-packages", "__pycache__"})
PACKAGE_MARKS = ("CACHEDIR.TAG", "pyvenv.cfg")


@dataclass
class Listing:
    stamp: tuple[int, int] | None
    """The folder's inode and change time. None if it may change again without showing a new time."""
    inherited: tuple[Secrecy, bool]
    """The folder's own secrecy, and whether it lies among packages."""
    folders: list[tuple[str, tuple[Secrecy, bool]]] = field(default_factory=list)
    """Those to go into, each with what it inherits."""
    secret: dict[str, Secrecy] = field(default_factory=dict)
    """The paths in it that are more secret than the folder itself."""
    inodes: "array[int]" = field(default_factory=lambda: array("Q"))
    """Of its files, to find hard links."""
    secret_inodes: set[int] = field(default_factory=set)
    channels: list[str] = field(default_factory=list)
    """Sockets and named pipes."""
    closed: bool = False
    """It cannot be listed, and yet a command could get at what it holds."""


def list_tree(root: Path, hiding: Hiding, skipped: tuple[Path, ...]) -> dict[str, Listing]:
    """The listings by their folder's prefix, which is empty for `root` and otherwise ends in a slash."""
    known, found = _memory(root, hiding), {}
    base, skipped_places = f"{root}/", {f"{path}/" for path in skipped}
    pending = [("", (Secrecy.OPEN, False))]
    while pending:
        prefix, inherited = pending.pop()
        if (place := base + prefix) in skipped_places:
            continue
        try:
            facts = os.lstat(place[:-1] or "/")
        except OSError:
            continue
        listing = known.get(prefix)
        if not listing or listing.stamp != (facts.st_ino, facts.st_ctime_ns) or listing.inherited != inherited:
            listing = known[prefix] = _list(place, prefix, facts, inherited, hiding)
        found[prefix] = listing
        pending += listing.folders
    if len(known) > len(found):
        for prefix in known.copy().keys() - found.keys():
            known.pop(prefix, None)
    return found


@lru_cache(maxsize=16)
def _memory(root: Path, hiding: Hiding) -> dict[str, Listing]:
    return {}


def _list(place: str, prefix: str, facts: os.stat_result, inherited: tuple[Secrecy, bool], hiding: Hiding) -> Listing:
    if sys.platform == "win32":
        raise NotImplementedError
    # The file system's clock moves in ticks, which on some disks are whole seconds.
    tick = 50_000_000 if facts.st_ctime_ns % 10**9 else 2 * 10**9
    settled = time.time_ns() - facts.st_ctime_ns > tick
    listing = Listing((facts.st_ino, facts.st_ctime_ns) if settled else None, inherited)
    try:
        with os.scandir(place) as found:
            entries = list(found)
    except OSError as error:
        within_reach = facts.st_uid == os.getuid() or os.access(place, os.X_OK)
        listing.closed = isinstance(error, PermissionError) and within_reach
        return listing
    around, packaged = inherited
    packaged = packaged or (bool(prefix) and any(entry.name in PACKAGE_MARKS for entry in entries))
    for entry in entries:
        path, is_file = prefix + entry.name, entry.is_file(follow_symlinks=False)
        is_link = entry.is_symlink()
        own = hiding.secrecy(path, is_folder=os.path.isdir(entry) if is_link else entry.is_dir())  # noqa: PTH112
        own = Secrecy.OPEN if packaged and own is Secrecy.LIKELY_SECRET else own
        secrecy = max(own, around)
        if own > around:
            listing.secret[path] = secrecy
        if is_file:
            listing.inodes.append(entry.inode())
            if secrecy:
                listing.secret_inodes.add(entry.inode())
        elif entry.is_dir(follow_symlinks=False):
            among_packages = packaged or entry.name in PACKAGES or entry.name == ".git"
            # A glob such as `*.pack` or `config` is not meant for git's own data.
            spelled = ".git/" if entry.name == ".git" else ""
            if not among_packages or hiding.may_reach_into(path, spelled=spelled):
                listing.folders.append((f"{path}/", (secrecy, among_packages)))
        elif not is_link:
            listing.channels.append(path)
    return listing
