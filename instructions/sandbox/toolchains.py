"""The parts of the home folder that hold compilers and interpreters, listed narrowly to leave credentials out."""

import os
from functools import lru_cache
from pathlib import Path

from instructions.sandbox.gitconfig import real, small_text

# The variable that tells a version manager where it lives, its usual place, and the parts to show ("" is all of it).
MANAGERS = {
    "PYENV_ROOT": (".pyenv", [""]),
    "RBENV_ROOT": (".rbenv", [""]),
    "RUSTUP_HOME": (".rustup", [""]),
    "NVM_DIR": (".nvm", ["versions", "alias", "nvm.sh", "nvm-exec"]),
    "VOLTA_HOME": (".volta", ["bin", "tools"]),
    "ASDF_DATA_DIR": (".asdf", ["bin", "lib", "libexec", "installs", "plugins", "shims"]),
    "MISE_DATA_DIR": (".local/share/mise", ["installs", "shims"]),
    "SDKMAN_DIR": (".sdkman", ["candidates"]),
}
FOLDERS = [
    ".cargo/bin",
    ".bun/bin",
    ".deno/bin",
    ".local/share/uv/python",
    ".local/share/uv/tools",
    ".local/share/pipx/venvs",
    ".local/pipx/venvs",
    ".local/share/fnm/node-versions",
    "go/bin",
]
# An installation's `etc` and `share` are left out: they hold npmrc and, under ~/.local, every application's data.
PREFIX_PARTS = ["bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg"]


def variables() -> dict[str, str]:
    """Say where the version managers are, since they would look in the private home."""
    home = Path.home()
    places = {name: os.environ.get(name) or f"{home}/{usual}" for name, (usual, _) in MANAGERS.items()}
    return {name: place for name, place in places.items() if os.access(place, os.F_OK)}


def roots(workspace: Path, search_path: str) -> dict[Path, Path]:
    """Each folder to show, with its real path."""
    home = Path.home()
    usual, environments = _candidates(home, tuple(variables().items()), workspace, search_path)
    found = usual.union(*(_base_python(environment, workspace) for environment in environments))
    too_wide = {real_home := real(home), *real_home.parents}
    return {path: target for path in found if os.access(path, os.F_OK) and (target := real(path)) not in too_wide}


@lru_cache(maxsize=64)
def _candidates(
    home: Path, managers: tuple[tuple[str, str], ...], workspace: Path, search_path: str
) -> tuple[frozenset[Path], tuple[Path, ...]]:
    """The folders that may hold tools, and those that may be Python environments."""
    found = {home / name for name in FOLDERS}
    found |= {Path(place, part) for name, place in managers for part in MANAGERS[name][1]}
    environments = [workspace / ".venv", workspace / "venv"]
    for entry in map(Path, search_path.split(os.pathsep)):
        if not entry.is_absolute() or _leads_through(entry, workspace):
            continue
        found.add(entry)
        if entry.name == "bin" and entry.parent != home:
            found |= {entry.parent / part for part in PREFIX_PARTS}
            environments.append(entry.parent)
    return frozenset(found), tuple(environments)


@lru_cache(maxsize=1024)
def _leads_through(path: Path, workspace: Path) -> bool:
    """Whether a command could decide, with a symlink, where this path leads."""
    return any(real(place).is_relative_to(workspace) for place in (path, *path.parents))


def _base_python(environment: Path, workspace: Path) -> set[Path]:
    for line in small_text(environment / "pyvenv.cfg").splitlines():
        key, _, value = line.partition("=")
        if key.strip() == "home" and value.strip().startswith("/") and "\0" not in value:
            base = Path(value.strip()).parent
            # A command can write this file, so only what really is a Python installation is shown.
            trusted = os.access(base, os.X_OK) and not _leads_through(base, workspace)
            if trusted and any(base.glob("lib/python3*/os.py")):
                return {base / part for part in PREFIX_PARTS}
            break
    return set()
