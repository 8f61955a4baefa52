"""Looking at one path of the workspace, keeping what is there, and changing it. No symlink is ever followed."""

import errno
import json
import os
import stat
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from conductor.system import folders
from instructions.undo import versions
from instructions.undo.store import Store, blob_id, mark_of
from instructions.undo.versions import NOTHING, Version, bare_folder
from instructions.workspaces.descriptors import open_entry, open_folder, stat_entry

NOT_THERE = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def read_small(parent: folders.Handle, name: str) -> tuple[os.stat_result, bytes]:
    """A file's facts and content, or a symlink's facts and target."""
    facts = folders.stat(parent, name)
    if stat.S_ISLNK(facts.st_mode):
        return facts, folders.read_link(parent, name)
    with open_entry(parent, name) as file:
        facts = folders.stat_file(file.fileno())
        if facts.st_size > versions.MAX_FILE_BYTES:
            raise OSError(errno.EFBIG, "It has grown too large")
        return facts, file.read(facts.st_size)


def whole_folder(parent: folders.Handle, name: str, facts: os.stat_result) -> Version:
    """A folder that is not looked into. A repository's own time moves with use, so that of a still file stands in."""
    mtime = facts.st_mtime_ns
    if name == ".git":
        mtime = 0
        with suppress(OSError):
            mtime = folders.stat(parent, f"{name}/description").st_mtime_ns
    return Version(facts.st_mode, mtime=mtime, inode=facts.st_ino)


def contents_of(store: Store, folder: Version) -> dict[str, Version]:
    """What a folder that was kept whole holds, each folder before what is in it."""
    return {path: Version(*version) for path, version in json.loads(store.get(folder.blob)).items()}


class Disk:
    """Paths are relative, and failures are OSErrors. A path with a final slash means the folder itself."""

    def __init__(self, store: Store) -> None:
        self.store, self.root = store, store.folder.root

    def spelled(self, path: str) -> str:
        """The path as the disk writes it. One that ignores case also answers to other spellings."""
        found: list[str] = []
        for name in (names := path.split("/")):
            try:
                with open_folder(self.root, self.root.joinpath(*found)) as parent:
                    found.append(_spelled(parent, name))
            except OSError:
                break
        return "/".join(found + names[len(found) :])

    def look(self, path: str, *, whole: bool = False) -> Version:
        """What has exactly this name. A folder counts for a path without a slash only if it is wanted `whole`."""
        try:
            with self._at(path) as (parent, name):
                facts = folders.stat(parent, name)
                is_folder = stat.S_ISDIR(facts.st_mode)
                if self.spelled(path.rstrip("/")) != path.rstrip("/"):
                    return NOTHING
                if path.endswith("/"):
                    return bare_folder(facts.st_mode) if is_folder else NOTHING
                if is_folder:
                    return self._measure(path, whole_folder(parent, name, facts)) if whole else NOTHING
                with suppress(OSError):
                    facts, content = read_small(parent, name)
                    return Version.of(facts, blob_id(content))
                return Version.of(facts)
        except OSError as error:
            if error.errno in NOT_THERE:
                return NOTHING
            raise

    def glance(self, path: str) -> Version:
        """What is there, as a snapshot would list it: nothing is read or measured."""
        with suppress(OSError), self._at(path) as (parent, name):
            facts = folders.stat(parent, name)
            return whole_folder(parent, name, facts) if stat.S_ISDIR(facts.st_mode) else Version.of(facts)
        return NOTHING

    def children(self, path: str) -> list[str]:
        """The paths in a folder. Its own has a final slash, as do those of the folders in it."""
        with open_folder(self.root, self.root / path) as parent, folders.scan(parent) as found:
            return [f"{path}{one.name}/" if one.is_dir(follow_symlinks=False) else path + one.name for one in found]

    def keep(self, path: str, *, durable: bool = True) -> Version:
        """Store what is there, whatever its size."""
        with self._at(path) as (parent, name):
            facts = folders.stat(parent, name)
            if stat.S_ISDIR(facts.st_mode):
                folder = whole_folder(parent, name, facts)
                contents = {
                    inner: Version.of(each) if stat.S_ISDIR(each.st_mode) else self.keep(f"{path}/{inner}")
                    for inner, each in self.below(path)
                }
                return self.kept_folder(folder, contents, durable=True)
            if facts.st_size > versions.MAX_FILE_BYTES and stat.S_ISREG(facts.st_mode):
                with open_entry(parent, name) as file:
                    return Version.of(facts, self.store.put_large(file, facts.st_size))
            facts, content = read_small(parent, name)
            return Version.of(facts, self.store.put(content, durable=durable))

    def kept_folder(self, folder: Version, contents: dict[str, Version], *, durable: bool) -> Version:
        """A whole folder, given the stored versions of all that is in it."""
        listing = self.store.put(json.dumps(contents).encode(), durable=durable)
        return folder._replace(blob=listing, size=_size_of(contents.items()))

    def remove(self, path: str) -> None:
        with self._at(path) as (parent, name):
            if path.endswith("/"):
                folders.remove_empty(parent, name)
            elif stat.S_ISDIR(folders.stat(parent, name).st_mode):
                # Renamed first, so that a kill never leaves half a repository under its own name.
                folders.rename(parent, name, parent, _spare(path))
                self.clear_spare(path)
            else:
                folders.unlink(parent, name)

    def make_folder(self, path: str, mode: int) -> None:
        with self._at(path, create=True) as (parent, name):
            facts = stat_entry(parent, name)
            if facts and stat.S_ISDIR(facts.st_mode):  # under another spelling, on a disk that ignores case
                folders.rename(parent, _spelled(parent, name), parent, name)
            else:
                folders.make_folder(parent, name, mode)

    def move(self, source: str, path: str) -> None:
        with self._at(source) as (origin, old_name), self._at(path, create=True) as (parent, name):
            there = stat_entry(parent, name)
            # On a disk that ignores case, what answers to the new name may be the file itself.
            if there and not os.path.samestat(there, folders.stat(origin, old_name)):
                raise FileExistsError(errno.EEXIST, "Something else has that name")
            folders.rename(origin, old_name, parent, name)

    def put(self, path: str, version: Version, *, replacing: Version) -> None:
        """Write a stored version atomically, provided that `replacing` is still what is there."""
        spare = _spare(path)
        # A restored source must look new to a build. The others are recognised by their time.
        dated = version.ignored or version.size > versions.MAX_FILE_BYTES
        with self._at(path, create=True) as (parent, name):
            try:
                self._write(f"{path.removesuffix(name)}{spare}", version, dated=dated)
                there = stat_entry(parent, name)
                if there and stat.S_ISDIR(there.st_mode):
                    folders.remove_empty(parent, name)
                elif there and Version.of(there).identity != replacing.identity:
                    raise FileExistsError(errno.EEXIST, "Something else has that name")
                if there:
                    with suppress(OSError):
                        folders.set_owner(parent, spare, there)
                folders.replace(parent, spare, name)
            finally:
                self.clear_spare(path)

    def clear_spare(self, path: str) -> None:
        """Remove the temporary file or folder that changing this path uses, which a kill may have left."""
        with suppress(OSError), self._at(path) as (parent, _):
            if stat.S_ISDIR(folders.stat(parent, _spare(path)).st_mode):
                folders.remove_whole(parent, _spare(path))
            else:
                folders.unlink(parent, _spare(path))

    def is_still(self, path: str, version: Version) -> bool:
        """A last, quick check that nobody has written to what was just kept."""
        with self._at(path) as (parent, name):
            facts = folders.stat(parent, name)
        return version.is_folder or Version.of(facts).identity == version.identity

    def _write(self, path: str, version: Version, *, dated: bool) -> None:
        with self._at(path) as (parent, name):
            if version.is_folder:
                folders.make_folder(parent, name, version.mode)
                for inner, each in contents_of(self.store, version).items() if version.blob else ():
                    self._write(f"{path}/{inner}", each, dated=True)
            elif stat.S_ISLNK(version.mode):
                folders.make_link(parent, name, self.store.get(version.blob))
            else:
                folders.write_new(parent, name, self.store.read(version.blob), mode=version.mode)
            if dated:
                folders.set_time(parent, name, version.mtime)

    def _measure(self, path: str, folder: Version) -> Version:
        return folder._replace(size=_size_of((inner, Version.of(facts)) for inner, facts in self.below(path)))

    def below(self, path: str) -> Iterator[tuple[str, os.stat_result]]:
        """All that is in a folder but pipes and sockets, each folder before what is in it."""
        prefixes = [""]
        for prefix in prefixes:
            with open_folder(self.root, self.root / path / prefix) as parent, folders.scan(parent) as found:
                children = [(prefix + child.name, child.stat(follow_symlinks=False)) for child in found]
            prefixes += [f"{inner}/" for inner, facts in children if stat.S_ISDIR(facts.st_mode)]
            kinds = (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK)
            yield from (child for child in children if stat.S_IFMT(child[1].st_mode) in kinds)

    @contextmanager
    def _at(self, path: str, *, create: bool = False) -> Iterator[tuple[folders.Handle, str]]:
        above, _, name = path.rstrip("/").rpartition("/")
        with open_folder(self.root, self.root / above, create=create) as parent:
            yield parent, name


def _size_of(contents: Iterable[tuple[str, Version]]) -> int:
    """Any commit adds bytes. Git's index is left out, since merely looking at a repository rewrites it."""
    return sum(each.size for inner, each in contents if inner != "index" and not each.is_folder)


def _spare(path: str) -> str:
    return f".conductor-{mark_of(path)[:16]}.tmp"


def _spelled(parent: folders.Handle, name: str) -> str:
    # Listing a large folder is slow, and needless where another spelling leads nowhere.
    if name.isascii() and (name == name.swapcase() or not stat_entry(parent, name.swapcase())):
        return name
    names = folders.names(parent)
    if name in names or not stat_entry(parent, name):
        return name
    return next((each for each in names if _fold(each) == _fold(name)), name)


def _fold(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
