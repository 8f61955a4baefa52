"""A workspace's private home and temp folders.

Commands own everything inside the two, so the server never opens a path there: it only renames files into place.
"""

import os
import tempfile
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from conductor.installation.removing import remove_tree
from instructions.policy.secret_files import is_likely_secret
from instructions.sandbox.gitconfig import named, real, small_text
from instructions.workspaces.folder import Folder

# What decides who commits, and what a commit or a pull does. The person's other settings may hold secrets.
COPIED_SETTINGS = (
    *("user.name", "user.email", "init.defaultbranch", "core.autocrlf", "core.eol", "pull.rebase", "pull.ff"),
    *("branch.autosetupmerge", "branch.autosetuprebase", "push.default"),
    *("filter.lfs.clean", "filter.lfs.smudge", "filter.lfs.process", "filter.lfs.required"),
)
# A program that finds one of these read-only fails, where it would gladly fill an empty one.
CACHES = frozenset({".cache", ".npm"})
MOST_LENT = 40
# No command that has a scratch folder runs this long.
SCRATCH_SECONDS = 24 * 3600


def prepare(folder: Folder, settings: Mapping[str, str]) -> tuple[Path, Path]:
    """Return the home and temp folders, with the person's git settings and global ignores up to date."""
    state = real(folder.state) / "sandbox"
    home, temp = state / "home", state / "tmp"
    for private in (state, home, temp):
        private.mkdir(parents=True, exist_ok=True)
        private.chmod(0o700)
    lines = ["[core]", "\texcludesFile = ~/.gitignore"]
    for name in COPIED_SETTINGS:
        if value := settings.get(name):
            section, _, key = name.rpartition(".")
            escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            lines += [f"[{section}]", f'\t{key} = "{escaped}"']
    _install(state, ".gitconfig", "\n".join(lines) + "\n")
    _install(state, ".gitignore", _global_ignores(folder.root, settings))
    return home, temp


def lent_entries(private: Path, command_text: str) -> list[Path]:
    """What a looking command is shown of a private folder: first what it names, and then the newest."""
    ranked = []
    with os.scandir(private) as entries:
        for entry in entries:
            left_out = entry.name in CACHES or is_likely_secret(entry.name) or entry.is_symlink()
            if not left_out and (entry.is_file() or entry.is_dir()):
                with suppress(OSError):
                    wanted = entry.name in command_text or entry.name.startswith(".git")
                    ranked.append((wanted, entry.stat(follow_symlinks=False).st_mtime_ns, entry.name))
    return [private / name for *_, name in sorted(ranked, reverse=True)[:MOST_LENT]]


def empty_file(home: Path) -> Path:
    """It stands for a hidden file, which must still pass `test -f`. It lies beside `home`, out of commands' reach."""
    (file := home.with_name("empty")).touch()
    return file


def scratch(folder: Folder) -> Path:
    """Make an empty folder for one command, and delete those that were left behind."""
    parent = real(folder.state) / "sandbox" / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    for old in parent.iterdir():
        with suppress(OSError):
            if time.time() - old.lstat().st_ctime > SCRATCH_SECONDS:
                remove_tree(old)
    return Path(tempfile.mkdtemp(dir=parent))


def _global_ignores(root: Path, settings: Mapping[str, str]) -> str:
    usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/ignore")
    file = named(root, settings.get("core.excludesfile") or str(usual))
    return "" if file.is_relative_to(root) else small_text(file)


def _install(state: Path, name: str, text: str) -> None:
    """Write only when the person's own settings have changed, so that a command's `git config --global` lasts."""
    last, installed = state / name, state / "home" / name
    if os.path.lexists(installed) and last.exists() and small_text(last) == text:
        return
    for destination in (installed, last):
        with tempfile.NamedTemporaryFile(dir=state, delete=False) as draft:
            draft.write(os.fsencode(text))
        with suppress(IsADirectoryError):
            Path(draft.name).replace(destination)
        Path(draft.name).unlink(missing_ok=True)
