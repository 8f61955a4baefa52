"""What git needs in order to work in a sandbox, and which of its files would let a command run code outside it."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from instructions.sandbox import gitconfig
from instructions.sandbox.gitconfig import named, real, small_text

# Each one takes three mounts, which get slower as they add up: 20 repositories cost 70 ms, and 100 cost 700 ms.
MOST_INNER = 50


@dataclass
class Repositories:
    readable: set[Path] = field(default_factory=set)
    writable: set[Path] = field(default_factory=set)
    folders: set[Path] = field(default_factory=set)
    """Folders that must not change. Like `files`, they may be missing, or lie behind symlinks."""
    files: set[Path] = field(default_factory=set)
    absent: set[Path] = field(default_factory=set)
    """Names that must not appear."""
    git_folders: set[Path] = field(default_factory=set)
    """Those whose settings are protected."""
    checkouts: dict[Path, Path] = field(default_factory=dict)
    """Each work tree, with the git folder that holds its index."""


def survey(root: Path, hooks_path: str) -> Repositories:
    """Look at the repository that `root` is in, those directly inside it, and their submodules and worktrees."""
    walk = _Survey(root, hooks_path)
    if top := _enclosing_checkout(root):
        walk.enclosing(top)
    for name in sorted(name for name in _folder_names(root) if os.path.lexists(f"{root}/{name}/.git"))[:MOST_INNER]:
        walk.checkout(root / name)
    return walk.found


def steers_git(root: Path, path: Path) -> bool:
    """Whether this real path is a hook or a settings file, which the sandbox would keep read-only."""
    found = survey(root, gitconfig.personal(root).get("core.hookspath", ""))
    return any(
        path.is_relative_to(place) for place in map(real, found.folders | found.files) if not root.is_relative_to(place)
    )


def shown_checkout(root: Path) -> Path | None:
    """The work tree around `root` that commands can read, if `root` is a subfolder of one."""
    top = _enclosing_checkout(root)
    return top if top and top != root and _is_own(top, root) else None


def _enclosing_checkout(root: Path) -> Path | None:
    home, temp = real(Path.home()), real(Path("/tmp"))
    for top in (root, *root.parents):
        # A repository of dotfiles would bring the whole home folder into view.
        if top != root and (home.is_relative_to(top) or top == temp):
            break
        if os.path.lexists(top / ".git"):
            return top
    return None


def _is_own(top: Path, root: Path) -> bool:
    """Whether the checkout has a git folder outside `root` that is really its own.

    A command can plant a `.git` that points anywhere, so a git folder elsewhere is trusted only if it points back.
    """
    git = _git_folder(top)
    return not git.is_relative_to(root) and (git == top / ".git" or _linked_checkout(git) == top)


def _subfolders(folder: Path) -> list[Path]:
    return [folder / name for name in _folder_names(folder)]


def _folder_names(folder: Path) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
    except OSError:
        return []


def _git_folder(top: Path) -> Path:
    text = small_text(top / ".git")
    return real(top, text.removeprefix("gitdir:").strip() if text.startswith("gitdir:") else ".git")


def _linked_checkout(git: Path) -> Path | None:
    """Return the work tree that a worktree's or a submodule's git folder says it belongs to."""
    if git.parent.name == "worktrees" and (link := small_text(git / "gitdir").strip()):
        return real(git, link).parent
    work_tree = dict(gitconfig.of_file(git / "config")).get("core.worktree")
    return real(git, work_tree) if work_tree else None


def _common_folder(git: Path) -> Path:
    return git.parent.parent if git.parent.name == "worktrees" else git


class _Survey:
    def __init__(self, root: Path, hooks_path: str) -> None:
        self.root = root
        self.hooks_path = hooks_path
        self.found = Repositories()
        self.seen: set[Path] = set()

    def enclosing(self, top: Path) -> None:
        if _is_own(top, self.root):
            self.found.writable.add(_common_folder(_git_folder(top)))
            # With the rest of the work tree out of sight, `git commit -a` would record it as deleted.
            self.found.readable.add(top)
        self.checkout(top)

    def checkout(self, top: Path) -> None:
        if top in self.seen:
            return
        self.seen.add(top)
        git = _git_folder(top)
        if git != top / ".git":
            self.found.files.add(top / ".git")
        common = _common_folder(git)
        reachable = any(common.is_relative_to(area) for area in (self.root, *self.found.writable))
        if not reachable or not os.access(common / "config", os.F_OK):
            return
        self.found.checkouts[top] = git
        self.git_folder(common)
        settings = self.settings(common / "config")
        if git != common:
            self.found.files |= {git / "commondir", git / "gitdir"}
            self.submodules(git / "modules")
        if os.path.lexists(git / "config.worktree") or "extensions.worktreeconfig" in dict(settings):
            settings += self.settings(git / "config.worktree")
        for value in (self.hooks_path, *(value for key, value in settings if key == "core.hookspath")):
            if value:
                self.hooks(named(top, value))

    def git_folder(self, git: Path) -> None:
        if git in self.seen:
            return
        self.seen.add(git)
        self.found.git_folders.add(git)
        self.found.files.add(git / "config")
        self.hooks(git / "hooks")
        # Git would take its hooks and settings from the folder that this file names.
        self.found.absent.add(git / "commondir")
        self.submodules(git / "modules")
        for worktree in _subfolders(git / "worktrees"):
            if not self.follow(worktree):
                self.found.folders.add(worktree)

    def submodules(self, folder: Path, depth: int = 0) -> None:
        for child in _subfolders(folder):
            if os.access(child / "config", os.F_OK) and not (child / "config").is_dir():
                self.git_folder(child)
                self.follow(child)
            elif depth < 16:
                self.submodules(child, depth + 1)

    def follow(self, git: Path) -> bool:
        """Protect the checkout of a linked git folder, and return whether commands work in it."""
        top = _linked_checkout(git)
        if top is None or not (top.is_relative_to(self.root) or self.root.is_relative_to(top)):
            return False
        if os.path.lexists(top / ".git"):
            self.checkout(top)
        return True

    def hooks(self, folder: Path) -> None:
        self.found.folders.add(folder)
        # A hook is often a symlink to a script in the work tree.
        with suppress(OSError), os.scandir(folder) as entries:
            self.found.files |= {Path(entry) for entry in entries if entry.is_symlink()}

    def settings(self, file: Path, depth: int = 0) -> gitconfig.Settings:
        self.found.files.add(file)
        settings = own = gitconfig.of_file(file)
        for key, value in own:
            if key.startswith(("include.", "includeif.")) and key.endswith(".path") and depth < 3:
                settings += self.settings(named(file.parent, value), depth + 1)
        return settings
