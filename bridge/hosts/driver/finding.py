"""The files that names, globs and folders stand for, and those among them that are left out."""

import glob
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from conductor.client import ClientError
from instructions.policy.secret_files import is_likely_secret
from instructions.workspaces.ignoring import INSTALLED, Rules, is_ignored, is_usable, read_rules

MOST_FILES = 2000
"""The server's limit, checked here so that a careless folder is not read first."""
UNMENTIONED = (".git", "__pycache__")
"""Nobody misses these, and naming each would bury what else is left out."""
_ONE_KIND = re.compile(r"\.\w+\Z")


class Search:
    """A file that is named goes unless it is excluded. One that a folder or a glob leads to must also look safe."""

    def __init__(self, cwd: Path, exclude: Sequence[str]) -> None:
        self.found: dict[Path, bool] = {}
        """Real paths, and whether the file was asked for by its name or its kind, and so goes even if it is binary."""
        self.left_out: dict[Path, str] = {}
        self._cwd = cwd.resolve()
        self._exclude = _compile(exclude, self._cwd)

    def add(self, pattern: str) -> None:
        if not pattern or "\0" in pattern:
            raise bad_input(f"{pattern!r} is not a file's name.")
        expanded = os.path.expanduser(pattern)  # noqa: PTH111 (Path's raises for a name such as `~notes`)
        # A name such as `[id].tsx` is that file, when there is one.
        if (exact := self._cwd / expanded).is_file():
            if not self._is_excluded(exact, exact.parent):
                self._keep(exact.resolve(), wanted=True)
        elif exact.is_dir():
            folder = exact.resolve()
            self._walk(folder, folder, _rules_above(folder, self._cwd))
        else:
            self._add_glob(expanded)

    def _add_glob(self, pattern: str) -> None:
        names = sorted(glob.glob(pattern, root_dir=self._cwd, recursive=True))  # noqa: PTH207 (Path's takes hidden files)
        parts = Path(pattern).parts
        fixed = next((index for index, part in enumerate(parts) if glob.escape(part) != part), len(parts))
        top = self._cwd.joinpath(*parts[:fixed])
        matches = [top.resolve() / os.path.relpath(self._cwd / name, top) for name in names]
        if not (files := [path for path in matches if path.is_file()]):
            raise bad_input(f"No file matches {pattern} in {self._cwd}.")
        top = top.resolve()
        rules = {top: _rules_in(top) + _rules_above(top, self._cwd)}
        ignored = {path: _ignored_part(path, top, rules) for path in files}
        is_meant = all(ignored.values())  # as in `*.log`, where every log is ignored
        for path, part in ignored.items():
            if part and not is_meant:
                self.left_out[part] = "ignored"
            elif self._is_excluded(path, top):
                continue
            elif self._leads_to_left_out(path, top, rules):
                self.left_out[path] = "link"
            else:
                self._consider(path, top, wanted=bool(_ONE_KIND.search(pattern)))

    def _leads_to_left_out(self, path: Path, top: Path, rules: dict[Path, Rules]) -> bool:
        real = Path(os.path.realpath(path))
        if real == path or not real.is_relative_to(top):
            return False
        return bool(_ignored_part(real, top, rules)) or self._is_excluded(real, top)

    def _walk(self, folder: Path, top: Path, inherited: Rules) -> None:
        rules = _rules_in(folder) + inherited
        try:
            children = sorted(child for child in folder.iterdir() if child.name not in UNMENTIONED)
        except PermissionError:
            self.left_out[folder] = "unreadable"
            return
        for path in children:
            if is_ignored(_as_rules_see(path), rules):
                self.left_out[path] = "ignored"
            elif self._is_excluded(path, top):
                continue
            elif path.is_dir() and not path.is_symlink():
                self._walk(path, top, rules)
            else:
                self._consider(path, top, wanted=False)

    def _consider(self, path: Path, top: Path, *, wanted: bool) -> None:
        real = Path(os.path.realpath(path))
        if is_likely_secret(str(path)) or is_likely_secret(str(real)):
            self.left_out[path] = "likely secret"
        elif real != path and not (wanted and real.is_file() and real.is_relative_to(top)):
            # What it leads to is either found by itself, or ignored, or outside what was asked for.
            self.left_out[path] = "link"
        elif not real.is_file():
            self.left_out[path] = "not a file"
        elif not os.access(real, os.R_OK):
            self.left_out[path] = "unreadable"
        else:
            self._keep(real, wanted=wanted)

    def _keep(self, path: Path, *, wanted: bool) -> None:
        self.found[path] = wanted or self.found.get(path, False)
        if len(self.found) > 10 * MOST_FILES:  # room for binaries, which are left out later
            raise too_many()

    def _is_excluded(self, path: Path, top: Path) -> bool:
        """A glob may be written from the current folder, or from the one that was named."""
        slash = "/" if path.is_dir() else ""
        bases = (base for base in (self._cwd, top) if path.is_relative_to(base))
        names = [f"{path.relative_to(base)}{slash}" for base in bases]
        if not path.is_relative_to(self._cwd):
            names.append(f"{os.path.relpath(path, self._cwd)}{slash}")
        if is_excluded := any(map(self._exclude.match_file, names)):
            self.left_out[path] = "excluded"
        return is_excluded

    def reasons(self) -> dict[str, list[Path]]:
        by_reason = defaultdict(list)
        for path, reason in self.left_out.items():
            by_reason[reason].append(path)
        return dict(sorted(by_reason.items()))


def bad_input(message: str) -> ClientError:
    return ClientError("bad_input", message)


def too_many() -> ClientError:
    return bad_input(f"An ask takes {MOST_FILES:,} files at most. Name a smaller folder, or exclude some.")


def _compile(exclude: Sequence[str], cwd: Path) -> GitIgnoreSpec:
    lines = []
    for pattern in exclude:
        if not pattern.strip() or not is_usable(pattern):
            raise bad_input(f"{pattern!r} cannot be excluded. Write a glob as in .gitignore, such as *.md or tests/.")
        expanded = os.path.expanduser(pattern)  # noqa: PTH111
        # In .gitignore a first slash means the top folder, but a person may also mean the absolute path.
        lines.append(re.sub(r"^\./", "/", re.sub(r"^#", r"\\#", expanded)))
        if expanded.startswith("/"):
            lines.append(f"/{os.path.relpath(expanded, cwd)}")
    return GitIgnoreSpec.from_lines(lines)


def _as_rules_see(path: Path) -> str:
    return f"{path}/" if path.is_dir() and not path.is_symlink() else str(path)


def _rules_in(folder: Path) -> Rules:
    """Each governs paths by their absolute names."""
    prefix = f"{folder}/".replace("//", "/")
    files = (read_rules(folder, "", name) for name in (".gitignore", ".git/info/exclude"))
    return tuple((prefix, spec) for rules in files for _, spec in rules)


def _rules_above(folder: Path, cwd: Path) -> Rules:
    """Those of the folder's repository. A folder that is named though it is ignored is read, with what is inside it."""
    rules: Rules = ()
    for parent, child in _steps_from_top(folder, cwd):
        rules = _rules_in(parent) + rules
        if is_ignored(f"{child}/", rules):
            rules = ()
    return rules + tuple((f"{folder}/".replace("//", "/"), spec) for _, spec in INSTALLED)


def _steps_from_top(folder: Path, cwd: Path) -> Iterator[tuple[Path, Path]]:
    """From the repository's top. An unpacked project has no repository, and its top is taken to be `cwd`."""
    line = [folder, *folder.parents]
    to_cwd = line.index(cwd) if cwd in line else 0
    depth = next((index for index, one in enumerate(line) if os.path.lexists(one / ".git")), to_cwd)
    return ((line[index], line[index - 1]) for index in range(depth, 0, -1))


def _ignored_part(path: Path, top: Path, rules: dict[Path, Rules]) -> Path | None:
    """The file, or the highest folder between it and `top`, that is ignored. `rules` keeps each folder's."""
    folder = top
    for name in path.relative_to(top).parts:
        child = folder / name
        if is_ignored(_as_rules_see(child), rules[folder]):
            return child
        if child != path and child not in rules:
            rules[child] = _rules_in(child) + rules[folder]
        folder = child
    return None
