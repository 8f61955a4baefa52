"""What a snapshot is, and how two differ.

Each folder has a listing in the store, which names its files' contents and its folders' listings. A snapshot's id is
that of the top listing, so only the folders above a change are written or compared.
"""

import json
import stat
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from instructions.undo.store import Store
from instructions.undo.versions import NOTHING, Difference, Version, bare_folder, folders_above, is_repository


class ListedName(NamedTuple):
    version: Version = NOTHING
    """A listed folder has its listing as `blob`, and the bytes captured below it as `size`."""
    ctime: int = 0
    """0 if the file was read so soon after a change that another could leave its times the same."""
    files: int = 1

    @property
    def listing(self) -> str:
        return self.version.blob if self.version.is_folder else ""


Listing = dict[str, ListedName]
ABSENT = ListedName()
RECENT_NAMES = 1000
_recent: deque[tuple[str, Listing]] = deque(maxlen=8)
"""The small listings that were saved last. The next snapshot and comparison need those very ones."""


def save_listing(store: Store, listing: Listing) -> str:
    name = store.put(json.dumps(listing, sort_keys=True, separators=(",", ":")).encode())
    if len(listing) <= RECENT_NAMES:
        _recent.append((name, listing))
    return name


def load_listing(store: Store, name: str) -> Listing:
    """The result may be shared, and must not be changed."""
    content = store.get(name) if name else b"{}"  # read even if it is remembered, so that damage shows
    if listing := dict(_recent.copy()).get(name):
        return listing
    found = json.loads(content)
    return {child: ListedName(Version._make(version), ctime, files) for child, (version, ctime, files) in found.items()}


def objects_of(store: Store, listing: str) -> Iterator[str]:
    """A listing and all that it needs."""
    yield listing
    for entry in load_listing(store, listing).values():
        yield from objects_of(store, entry.listing) if entry.listing else [entry.version.blob]


def is_out_of_sight(store: Store, listing: str, path: str) -> bool:
    """Whether it lies in an ignored folder whose files the snapshot does not list."""
    for name in path.split("/")[:-1]:
        entry = load_listing(store, listing).get(name, ABSENT)
        if not (listing := entry.listing):
            return entry.version.is_folder and entry.version.ignored
    return False


def compare(store: Store, before: str, after: str, is_named: Callable[[str], bool]) -> list[Difference]:
    """What changed, leaving out what merely appeared or was rebuilt among the ignored files.

    A file is not taken to be rebuilt if a command plainly wrote to it, which `is_named` tells.
    """
    found = list(_walk(store, before, after, "", inside_ignored=False)) if before != after else []
    left = {each.old.identity for each, _ in found if each.old.inode}
    arrived = {each.new.identity: each.new for each, _ in found if each.new.inode and each.new.identity in left}
    captured = {old.identity: old.blob for (_, old, _), _ in found if old.blob and not old.is_folder}
    differences: list[Difference] = []
    ignored_folders: list[Difference] = []
    for each, inside_ignored in found:
        path, old, new = each
        if path.endswith("/"):
            (ignored_folders if old.ignored or new.ignored else differences).append(each)
        elif old.identity in arrived:
            # A file that was renamed into view has been captured under its new name.
            differences.append(Difference(path, old._replace(blob=old.blob or arrived[old.identity].blob), new))
        elif new.identity in arrived or _matters(each, inside_ignored) or (old.exists and is_named(path)):
            # A hard link may have been captured under another name.
            differences.append(Difference(path, old._replace(blob=old.blob or captured.get(old.identity, "")), new))
    moved = [path for path, old, new in differences if old.identity in arrived or new.identity in arrived]
    needed = {folder for path in moved for folder in folders_above(path)}
    return sorted(differences + [each for each in ignored_folders if each.path in needed])


def _matters(difference: Difference, inside_ignored: bool) -> bool:
    path, old, new = difference
    if not old.exists:
        return not new.ignored or (is_repository(path) and path != ".git" and not inside_ignored)
    # Every build rewrites the files in its folder. There, only one that lost most of its content is news.
    return not (inside_ignored and old.uncaptured and new.exists and new.size * 2 >= old.size)


def _walk(
    store: Store, before: str, after: str, prefix: str, *, inside_ignored: bool
) -> Iterator[tuple[Difference, bool]]:
    earlier, later = load_listing(store, before), load_listing(store, after)
    for name in {name for name, _ in earlier.items() ^ later.items()}:
        one, other = earlier.get(name, ABSENT), later.get(name, ABSENT)
        old, new, path = one.version, other.version, prefix + name
        if old == new and one.files == other.files:
            continue
        if old.is_folder and new.is_folder and not (one.listing and other.listing):
            # One side was not looked into, so all that can show is another repository, or fewer files.
            if is_repository(path) and old.identity != new.identity:
                yield Difference(path, old, new), False
            elif old.ignored and new.ignored and other.files < one.files:
                vanished = old._replace(mode=stat.S_IFREG, blob="", size=0)
                yield Difference(f"{path}/*", vanished, NOTHING), False
            continue
        if one.listing != other.listing:
            ignored = (old if one.listing else new).ignored
            yield from _walk(store, one.listing, other.listing, f"{path}/", inside_ignored=ignored)
        if bool(one.listing) != bool(other.listing):
            yield Difference(f"{path}/", _as_folder(one), _as_folder(other)), inside_ignored
        old, new = NOTHING if one.listing else old, NOTHING if other.listing else new
        if not old.is_exactly(new):
            yield Difference(path, old, new), inside_ignored


def _as_folder(entry: ListedName) -> Version:
    return bare_folder(entry.version.mode)._replace(ignored=entry.version.ignored) if entry.listing else NOTHING
