"""A copy of each repository's `.git`, so that one which a command destroys can come back.

Snapshots do not look into `.git`: a commit is no change that undo takes back. The copy is brought up to date before
each command that could reach it, and becomes a change only if the repository is then gone or gutted.
"""

import json
import re
import stat
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from instructions.undo.disk import Disk, contents_of
from instructions.undo.ownership import Claim
from instructions.undo.store import Damaged, Store
from instructions.undo.versions import NOTHING, Difference, Version

MAX_BYTES = 256 * 2**20
MAX_FILES = 20_000
"""Both are for all of a workspace's repositories together."""
ESSENTIAL = ("HEAD", "objects", "refs")
NEVER_REMOVED_BY_GIT = frozenset({*ESSENTIAL, "config", "refs/heads", "packed-refs", "modules"})
_OBJECT = re.compile(r"(?:^|/)objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/pack-[0-9a-f]+\.pack)$")


def copies(store: Store) -> dict[str, Version]:
    """By the path of each `.git`. One that is too large to copy has no blob."""
    with suppress(FileNotFoundError, ValueError):
        return {path: Version(*one) for path, one in json.loads(store.repositories_file.read_text()).items()}
    return {}


def copy_repositories(store: Store, claim: Claim) -> None:
    """Before a command, just after a snapshot."""
    if due := [path for path in store.repositories_seen if claim.reaches(path)]:
        _update(store, due)


def with_destroyed(store: Store, differences: Sequence[Difference], claims: Collection[Claim]) -> list[Difference]:
    """A snapshot's differences, where each repository that has been destroyed has its copy as its old version."""
    found, disk = {each.path: each for each in differences}, Disk(store)
    destroyed = []
    for path, old in copies(store).items() if any(claim.patterns or not claim.bounded for claim in claims) else ():
        if not any(claim.reaches(path) for claim in claims):
            continue
        with suppress(OSError, Damaged):
            if path in found:
                moved = any(each.new.identity == old.identity for each in differences)
                if moved or found[path].old.identity != old.identity or not old.blob:
                    continue
            elif not _is_gutted(disk, path, old):
                continue
            if old.blob:
                found[path] = Difference(path, old, disk.look(path, whole=True))
            else:
                found[f"{path}/*"] = Difference(f"{path}/*", old._replace(mode=stat.S_IFREG), NOTHING)
            destroyed.append(path)
    if destroyed:  # so that it is recorded only once
        _update(store, destroyed)
    return sorted(found.values())


def _is_gutted(disk: Disk, path: str, old: Version) -> bool:
    """In the sandbox, removing `.git` stops at its hooks and settings, and so leaves the folder itself."""
    if disk.glance(path).inode != old.inode:
        return False
    if not old.blob:
        return not all(disk.glance(f"{path}/{name}").exists for name in ESSENTIAL)
    before, now = contents_of(disk.store, old), dict(disk.below(path))
    if NEVER_REMOVED_BY_GIT & (before.keys() - now.keys()):
        return True
    repacked = any(name.endswith(".pack") for name in now.keys() - before.keys())
    lost = (name for name, was in before.items() if name not in now or now[name].st_size < was.size)
    return not repacked and any(map(_OBJECT.search, lost))


def _update(store: Store, paths: Iterable[str]) -> None:
    disk, earlier = Disk(store), copies(store)
    due = sorted(paths, key=lambda path: (path.count("/"), path))
    found = {path: one for path, one in earlier.items() if path not in due and disk.glance(path).is_folder}
    room_bytes, room_files = MAX_BYTES - sum(one.size for one in found.values()), MAX_FILES
    for path in due:
        if not all(disk.glance(f"{path}/{name}").exists for name in ESSENTIAL):
            continue
        found[path] = disk.glance(path)._replace(ignored=True)
        with suppress(OSError):
            if contents := _copy(disk, path, earlier.get(path, NOTHING), room_bytes, room_files):
                found[path] = disk.kept_folder(found[path], contents, durable=False)
                room_bytes, room_files = room_bytes - found[path].size, room_files - len(contents)
    if found != earlier:
        store.repositories_file.write_text(json.dumps(found))


def _copy(disk: Disk, path: str, earlier: Version, room_bytes: int, room_files: int) -> dict[str, Version]:
    """Empty if it does not fit. Only files that the earlier copy lacks are read."""
    listed, known = {}, {}
    for name, facts in disk.below(path):
        listed[name] = Version.of(facts)
        if (room_bytes := room_bytes - facts.st_size) < 0 or len(listed) > room_files:
            return {}
    with suppress(Damaged):
        known = contents_of(disk.store, earlier) if earlier.blob else {}
    contents = {}
    for name, version in listed.items():
        if version.is_folder:
            contents[name] = version
        elif name in known and known[name]._replace(blob="") == version:
            contents[name] = known[name]
        else:
            with suppress(FileNotFoundError):  # a lock of the person's git
                contents[name] = disk.keep(f"{path}/{name}", durable=False)
    return contents
