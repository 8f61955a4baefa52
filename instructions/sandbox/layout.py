"""What a sandboxed command may do with each part of the file system, whichever system enforces it."""

import os
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from instructions.sandbox import environment, gitconfig, home, repositories, toolchains
from instructions.sandbox.gitconfig import real
from instructions.workspaces.folder import Folder


class Access(Enum):
    NONE = auto()
    READ = auto()
    WRITE = auto()


@dataclass
class Layout:
    home: Path
    temp: Path
    rules: dict[Path, Access]
    """Real paths. The longest one that holds a file decides."""
    aliases: dict[Path, Path] = field(default_factory=dict)
    """Other spellings of paths in `rules`, which go through symlinks."""
    pinned: set[Path] = field(default_factory=set)
    """Writable folders that must not be renamed, since a protected path would move with them."""
    guards: dict[Path, str | None] = field(default_factory=dict)
    """Symlinks that must stay as they are, and (None) names that must not appear."""

    def access(self, path: Path) -> Access:
        holding = [rule for rule in self.rules if _holds(rule, path)]
        return self.rules[max(holding, key=str)] if holding else Access.NONE

    def ordered(self) -> list[tuple[Path, Access]]:
        return sorted(self.rules.items(), key=lambda rule: rule[0].parts)

    def show(self, path: Path) -> None:
        target = real(path)
        if self.access(target) is Access.NONE and os.access(target, os.F_OK):
            self.rules[target] = Access.READ
        if target != path:
            self.aliases[path] = target

    def restrict(self, path: Path, access: Access) -> None:
        """Allow no more than `access` anywhere in `path`."""
        for inner, allowed in self.rules.items():
            if _holds(path, inner) and allowed.value > access.value:
                self.rules[inner] = access
        if self.access(path).value > access.value and os.access(path, os.F_OK):
            self.rules[path] = access


def _holds(folder: Path, path: Path) -> bool:
    # Much faster than Path.is_relative_to, and a command's layout takes a thousand of these.
    return f"{path!s}/".startswith(str(folder).removesuffix("/") + "/")


def plan(folder: Folder, system: dict[Path, Access], *, read_only: bool) -> Layout:
    """Lay a workspace over the system's own rules."""
    settings = gitconfig.personal(folder.root)
    layout = Layout(*home.prepare(folder, settings), rules=dict(system))
    if (personal := real(Path.home())) != Path("/"):
        layout.restrict(personal, Access.NONE)
    git = repositories.survey(folder.root, settings.get("core.hookspath", ""))
    for path in (folder.root, *git.writable):
        layout.rules[path] = Access.READ if read_only else Access.WRITE
    tools = toolchains.roots(folder.root, environment.inherited()["PATH"])
    for path in sorted({*tools, *git.readable - {folder.root}, *_listed(folder)}):
        layout.show(path)
    for path in folder.frozen:
        layout.restrict(real(path), Access.READ)
    for path in (*folder.hidden, folder.state):
        layout.restrict(real(path), Access.NONE)
    _protect(layout, git)
    for path in [*(path for path, access in layout.rules.items() if access is not Access.WRITE), *layout.guards]:
        layout.pinned |= {step for step in path.parents if layout.access(step) is Access.WRITE}
    return layout


def _listed(folder: Folder) -> list[Path]:
    # Where a listed path inside the workspace leads is up to commands.
    return [path for path in folder.readable if not path.is_relative_to(folder.root)]


def _protect(layout: Layout, git: repositories.Repositories) -> None:
    for path in sorted(git.folders | git.files):
        for step in (path, *path.parents):
            if os.path.islink(step):  # noqa: PTH114 (Path.is_symlink raises for a name that is too long)
                _guard(layout, step, str(step.readlink()))
        target = real(path)
        # Hooks kept at the very top of a workspace cannot be told from the work itself.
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
