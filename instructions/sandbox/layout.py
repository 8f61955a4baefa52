"""What a sandboxed command may do with each part of the file system, whichever system enforces it."""

import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from enum import IntEnum, auto
from functools import lru_cache
from pathlib import Path

from instructions.sandbox import environment, gitconfig, private_home, repositories, toolchains
from instructions.sandbox.gitconfig import real
from instructions.workspaces.folder import Folder


class Access(IntEnum):
    NONE = auto()
    READ = auto()
    WRITE = auto()


@dataclass(frozen=True)
class Particulars:
    """What one command's sandbox has beyond its workspace's."""

    text: str = ""
    hidden: tuple[Path, ...] = ()
    """Real paths that policy keeps from it."""
    git_helper: Path | None = None
    """The folder that it shares with its GitHelper."""

    def git_variables(self, seen_at: Path | None, search_path: str) -> dict[str, str]:
        """`seen_at` is where the command finds the helper's folder."""
        if not (self.git_helper and (git := shutil.which("git", path=search_path))):
            return {}
        return {"PATH": f"{seen_at}/bin{os.pathsep}{search_path}", "BAA_GIT": git}


PLAIN = Particulars()


@dataclass
class Layout:
    home: Path
    temp: Path
    rules: dict[Path, Access]
    """By real path. The access to a file is that of the deepest path here that contains it."""
    aliases: dict[Path, Path] = field(default_factory=dict)
    """Other spellings of paths in `rules`, which go through symlinks."""
    pinned: set[Path] = field(default_factory=set)
    """Writable folders that must not be renamed, since a protected path would move with them."""
    guards: dict[Path, str | None] = field(default_factory=dict)
    """Symlinks that must stay as they are, and (None) names that must not appear."""

    def access(self, path: Path) -> Access:
        return next(filter(None, map(self.rules.get, _upwards(str(path)))), Access.NONE)

    def show(self, path: Path, target: Path | None = None) -> None:
        """`target` is its real path, if that is known already."""
        target = target or real(path)
        if self.access(target) is Access.NONE and os.access(target, os.F_OK):
            self.rules[target] = Access.READ
        if target != path:
            self.aliases[path] = target

    def restrict(self, path: Path, access: Access) -> None:
        """Allow no more than `access` anywhere in `path`."""
        for inner, allowed in self.rules.items():
            if allowed > access and holds(path, inner):
                self.rules[inner] = access
        if self.access(path) > access and os.access(path, os.F_OK):
            self.rules[path] = access


@lru_cache(maxsize=1024)
def _upwards(name: str) -> tuple[Path, ...]:
    """A path and the folders above it. Every command asks about the same ones, and making them is slow."""
    return (path := Path(name)), *path.parents


def holds(folder: Path, path: Path) -> bool:
    # Much faster than Path.is_relative_to, and a command's layout takes hundreds of these.
    return f"{path!s}/".startswith(str(folder).removesuffix("/") + "/")


def plan(folder: Folder, system: dict[Path, Access], *, read_only: bool, hidden: Iterable[Path] = ()) -> Layout:
    """Add a workspace, its git folders and the toolchains to the system's own rules."""
    settings = gitconfig.personal(folder.root)
    layout = Layout(*private_home.prepare(folder, settings), rules=dict(system))
    if (personal := real(Path.home())) != Path("/"):
        layout.restrict(personal, Access.NONE)
    for path in folder.closed:
        layout.restrict(real(path), Access.NONE)
    git = repositories.survey(folder.root, settings.get("core.hookspath", ""))
    for path in (folder.root, *git.writable):
        layout.rules[path] = Access.READ if read_only else Access.WRITE
    tools = toolchains.roots(folder.root, environment.search_path())
    # A listed folder inside the workspace is left out, since a command could replace it with a symlink to anywhere.
    listed = [path for path in folder.readable if not path.is_relative_to(folder.root)]
    for path in sorted({*tools, *git.readable - {folder.root}, *listed}, key=str):
        layout.show(path, tools.get(path))
    for path in folder.frozen:
        layout.restrict(real(path), Access.READ)
    for path in (*folder.hidden, folder.state):
        layout.restrict(real(path), Access.NONE)
    for path in hidden:
        layout.restrict(path, Access.NONE)
    _protect(layout, git)
    writable = tuple(f"{path}/" for path, access in layout.rules.items() if access is Access.WRITE)
    for path in [*(path for path, access in layout.rules.items() if access is not Access.WRITE), *layout.guards]:
        if str(path).startswith(writable):
            layout.pinned |= {parent for parent in path.parents if layout.access(parent) is Access.WRITE}
    return layout


def _protect(layout: Layout, git: repositories.Repositories) -> None:
    for path in sorted(git.folders | git.files):
        for place in (path, *path.parents):
            if os.path.islink(place):  # noqa: PTH114 (Path.is_symlink raises for a name that is too long)
                _guard(layout, place, str(place.readlink()))
        target = real(path)
        # If the hooks folder is the workspace itself, protecting it would make the whole workspace read-only.
        if layout.access(target) is not Access.WRITE or target in layout.rules:
            continue
        if not os.path.lexists(target):
            # Only something that exists can be made read-only, and git treats an empty one as a missing one.
            with suppress(OSError):
                _make(target, is_folder=path in git.folders)
        layout.restrict(target, Access.READ)
    for path in git.absent:
        _guard(layout, path, None)


def _make(path: Path, *, is_folder: bool) -> None:
    """Make an empty file or folder, following no symlink that a running job may just have put on the way."""
    if sys.platform == "win32":
        raise NotImplementedError
    with ExitStack() as stack:
        parent = None
        for name in (path if is_folder else path.parent).parts:
            if not os.access(name, os.F_OK, dir_fd=parent):
                os.mkdir(name, dir_fd=parent)
            parent = os.open(name, os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
            stack.callback(os.close, parent)
        if not is_folder:
            os.close(os.open(path.name, os.O_CREAT | os.O_EXCL, 0o666, dir_fd=parent))


def _guard(layout: Layout, path: Path, target: str | None) -> None:
    if layout.access(parent := real(path.parent)) is Access.WRITE:
        layout.guards[parent / path.name] = target
