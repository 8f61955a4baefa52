"""A workspace's private home and temp folders.

Commands own everything inside the two, so the server never opens a path there: it only renames files into place.
"""

import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from instructions.sandbox.gitconfig import named, real, small_text
from instructions.workspaces.folder import Folder


def prepare(folder: Folder, settings: Mapping[str, str]) -> tuple[Path, Path]:
    """Return the home and temp folders, with the person's git name, email and global ignores up to date."""
    state = real(folder.state) / "sandbox"
    home, temp = state / "home", state / "tmp"
    for private in (state, home, temp):
        private.mkdir(parents=True, exist_ok=True)
        private.chmod(0o700)
    lines = ["[core]", "\texcludesFile = ~/.gitignore"]
    for section, key in (("user", "name"), ("user", "email"), ("init", "defaultbranch")):
        if value := settings.get(f"{section}.{key}"):
            escaped = value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
            lines += [f"[{section}]", f'\t{key} = "{escaped}"']
    _install(state, ".gitconfig", "\n".join(lines) + "\n")
    _install(state, ".gitignore", _global_ignores(folder.root, settings))
    return home, temp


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
