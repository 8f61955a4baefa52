"""A workspace as the file system sees it, and the one way to turn a model's path into a real one."""

import errno
import hashlib
import os
import re
import shutil
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from conductor.system import folders, paths
from conductor.system.real_paths import real_path
from instructions.errors import ToolError
from instructions.workspaces.descriptors import open_file

MAX_PATH_BYTES = 4095
MAX_NAME_BYTES = 255
HASHED_BYTES = 32 * 2**20

# Every name that some file system takes for ".git": NTFS drops trailing dots and spaces, and has short names.
GIT_NAME = re.compile(r"/(?:\.git|git~1)[. ]*(?::[^/]*)?/")
IGNORED_BY_HFS = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")


class PathRefused(ToolError):
    """A path that tools may not use."""


@dataclass(frozen=True)
class Folder:
    root: Path
    """The workspace, with symlinks resolved."""
    state: Path
    """Conductor's private folder for this workspace, inside the data folder. It may not exist yet."""
    hidden: tuple[Path, ...] = ()
    """Never read or written, even inside `root`: the data folder and paired extensions."""
    frozen: tuple[Path, ...] = ()
    """Never written, even inside `root`: Conductor's own code and its Python environment."""
    readable: tuple[Path, ...] = ()
    """Folders outside `root` that the operator lets commands read."""
    passed_variables: tuple[str, ...] = ()
    """Names, or globs for names, of the secret variables that the operator lets commands have."""
    closed: tuple[Path, ...] = ()
    """Folders outside `root` that commands see no more of than of the person's home folder."""

    def resolve(self, path: str, *, writing: bool = False) -> Path:
        """Return the real location of `path`, or raise PathRefused. Open it through `descriptors`."""
        real = self._locate(path)
        if self.hides(relative := self.relative(real)):
            raise PathRefused(f"{path} is in Conductor's private data, which tools cannot read or change.")
        if writing:
            if any(map(is_git_data, self._spellings(path, real))) or self._in_linked_git_folder(real):
                raise PathRefused(f"{path} is git's own data, which file tools never change. Use a git command.")
            if not self.may_write(relative):
                raise PathRefused(f"{path} is part of Conductor's own installation, which tools cannot change.")
        return real

    def moved_to(self) -> Path | None:
        """Where `root` leads, if its path now holds a symlink. Tools never follow it: a command may have made it."""
        real = Path(real_path(self.root))
        return None if real == self.root else real

    def relative(self, real: Path) -> str:
        return real.relative_to(self.root).as_posix()

    def hides(self, relative: str) -> bool:
        """Whether this symlink-free relative path is never to be read or shown."""
        return _fold(f"{self.root}/{relative}").startswith(self._hidden_prefixes)

    def may_write(self, relative: str) -> bool:
        """Whether this symlink-free relative path may be written."""
        guarded = _fold(f"{self.root}/{relative}").startswith(self._hidden_prefixes + self._frozen_prefixes)
        return not guarded and not is_git_data(relative)

    def spellings(self, path: str) -> tuple[str, ...]:
        """The relative names that policy judges: as written, and with symlinks resolved. Empty if it is outside."""
        try:
            return self._spellings(path, self._locate(path))
        except PathRefused:
            return ()

    def _spellings(self, path: str, real: Path) -> tuple[str, ...]:
        written = Path(os.path.normpath(self.root / path))
        return tuple(dict.fromkeys(self.relative(each) for each in (written, real) if each.is_relative_to(self.root)))

    def fingerprint(self, *names: str) -> str:
        """A hash that changes when one of the paths comes to mean another place, or other content."""
        # The hash of a single path is its own, as the steps that 0.1.0 left waiting have stored it.
        hashes = [hashlib.sha256(self._place_and_content(path)).hexdigest() for path in names]
        return hashes[0] if len(hashes) == 1 else hashlib.sha256("".join(hashes).encode()).hexdigest()

    def _place_and_content(self, path: str) -> bytes:
        try:
            real = self.resolve(path)
        except PathRefused:
            return b"refused"
        place = os.fsencode(real) + b"\0"
        try:
            with open_file(self.root, real) as file:
                facts = folders.stat_file(file.fileno())
                if facts.st_size > HASHED_BYTES:
                    return place + f"large {facts.st_size} {facts.st_ino} {facts.st_ctime_ns}".encode()
                return place + b"file " + file.read(HASHED_BYTES)
        except OSError as error:
            return place + f"no file {error.errno}".encode()

    def find_program(self, name: str) -> str | None:
        """Find a program to run outside the sandbox: never one that a command could have put on PATH."""
        for entry in filter(os.path.isabs, os.get_exec_path()):
            if found := shutil.which(name, path=entry):
                places = (Path(real_path(entry)), Path(real_path(found)), Path(entry))
                if not any(place.is_relative_to(ours) for place in places for ours in (self.root, self.state)):
                    return found
        return None

    def _locate(self, path: str) -> Path:
        _check_spelling(path)
        if fault := paths.fault_in(path, self.root):
            raise PathRefused(f"{path} {fault}")
        try:
            real = Path(real_path(self.root / path))
            # At a loop realpath gives up and returns the rest unresolved, which a second pass reveals.
            settled = real_path(real) == str(real)
        except (OSError, RecursionError):
            real, settled = self.root, False
        if not real.is_relative_to(self.root):
            raise PathRefused(f"{path} is outside the workspace. Use a path inside {self.root}.")
        try:
            real.stat()
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                raise PathRefused("The path is too long for this file system. Use a shorter one.") from None
            settled = settled and error.errno != errno.ELOOP
        if not settled:
            raise PathRefused(f"{path} runs into a loop of symlinks. Use the file's real path.")
        return real

    def _in_linked_git_folder(self, real: Path) -> bool:
        """`.git` may be a symlink or a `gitdir:` file, and then the hooks live under another name."""
        target = Path(real_path(self.root / ".git"))
        with suppress(OSError, ValueError), open_file(self.root, target) as file:
            named = os.fsdecode(file.read(MAX_PATH_BYTES)).removeprefix("gitdir:").strip()
            target = Path(real_path(self.root / (named or ".git")))
        return not self.root.is_relative_to(target) and _fold(str(real)).startswith(_fold(str(target)))

    @cached_property
    def _hidden_prefixes(self) -> tuple[str, ...]:
        return _prefixes((*self.hidden, self.state))

    @cached_property
    def _frozen_prefixes(self) -> tuple[str, ...]:
        return _prefixes(self.frozen)


def is_git_data(relative: str) -> bool:
    return GIT_NAME.search(_fold(f"/{relative}")) is not None


def _prefixes(folders: tuple[Path, ...]) -> tuple[str, ...]:
    return tuple(_fold(real_path(folder)) for folder in folders)


def _fold(path: str) -> str:
    """One form, ending in a slash, for all the spellings that a case-insensitive file system takes as equal."""
    if not path.isascii():
        path = unicodedata.normalize("NFD", IGNORED_BY_HFS.sub("", path))
    return paths.slashed(path).casefold().replace("//", "/").rstrip("/") + "/"


def _check_spelling(path: str) -> None:
    try:
        encoded = path.encode()
    except UnicodeEncodeError:
        raise PathRefused("The path is not valid Unicode. Use exec for a file with such a name.") from None
    names = paths.slashed(path).encode().split(b"/")
    if b"\0" in encoded:
        raise PathRefused("The path holds a NUL character, which no file name can.")
    if len(encoded) > MAX_PATH_BYTES or any(len(name) > MAX_NAME_BYTES for name in names):
        raise PathRefused(f"The path is too long: the limit is {MAX_NAME_BYTES} bytes a name, {MAX_PATH_BYTES} in all.")
    if paths.slashed(path).partition("/")[0] == "~":
        raise PathRefused(f"{path} starts with ~, which is not expanded. Use a path relative to the workspace.")
