"""The files that a list of paths and globs stands for.

Policy has judged each entry as it is written. It has not seen what a glob matches, so each match is checked here.
"""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from posixpath import join, normpath

from conductor import system
from conductor.text.counting import counted
from instructions.tools.base import StepContext, ToolError
from instructions.tools.files.access import explained
from instructions.tools.files.walking import Walk, compile_glob, show_path
from instructions.workspaces.folder import Folder

MOST_FILES = 200
MOST_NAMED = 10
DENIED = "that the person's rules deny you"
_WILDCARD = re.compile(r"[*?\[{]")


def is_glob(folder: Folder, path: str) -> bool:
    """A file that has this very name wins, as app/[id].tsx does."""
    if not _WILDCARD.search(path) or system.paths.fault_in(path, folder.root):
        return False
    return not os.path.lexists(folder.root / path)


def refuse_glob_as_path(folder: Folder, path: str) -> None:
    """For the tools that take a glob apart from their path. The nearest names would only mislead."""
    if "*" in path and is_glob(folder, path):
        raise ToolError(f'"path" takes one file or folder. Give {path} as "glob" instead.')


def select_files(entries: Sequence[str], step: StepContext) -> tuple[list[str], list[str]]:
    """Return the paths, each once and in the order asked, and notes on what was left out."""
    paths: dict[str, str] = {}
    withheld: dict[str, None] = {}
    denied: set[str] = set()
    notes: list[str] = []
    for entry in entries:
        if not is_glob(step.folder, entry):
            paths.setdefault(normpath(entry), entry)
            continue
        try:
            for written, real in _matches(system.paths.slashed(entry), step, notes):
                if step.denied(written) or step.denied(real):
                    denied.add(real)
                elif step.withheld(written) or step.withheld(real):
                    withheld[real] = None
                else:
                    paths.setdefault(real, real)
        except ToolError as error:
            notes.append(f"[{step.word(str(error), entry)}]")
    if kept_back := [show_path(path) for path in withheld if path not in paths]:
        names = ", ".join(kept_back[:MOST_NAMED]) + (" and more" if kept_back[MOST_NAMED:] else "")
        notes.append(f"[Skipped {counted(len(kept_back), 'file')} that policy withholds: {names}. Name one to ask.]")
    if denied:
        notes.append(f"[Skipped {counted(len(denied), 'file')} {DENIED}.]")
    if len(paths) > MOST_FILES:
        notes.append(f"[These are the first {MOST_FILES} of {len(paths):,} files. Use narrower globs for the rest.]")
    return list(paths.values())[:MOST_FILES], notes


def _matches(glob: str, step: StepContext, notes: list[str]) -> Iterator[tuple[str, str]]:
    """Each match as written and as resolved. As in a shell, only ** spans folders."""
    folder, slash, _ = _WILDCARD.split(glob)[0].rpartition("/")
    pattern = glob[len(folder + slash) :]
    start = step.folder.resolve(folder + slash or ".")
    spec = compile_glob(f"/{pattern}")
    walk = Walk(step, start, depth=None if "**" in pattern else pattern.count("/") + 1)
    with explained(step.folder, folder or "."):
        names = [entry.path.removeprefix(walk.prefix) for entry in walk if stat.S_ISREG(entry.mode)]
    names = sorted(filter(spec.match_file, names), key=lambda name: name.split("/"))
    notes += walk.gaps()
    if not names:
        ignored = " A glob leaves out installed packages and what .gitignore excludes." if walk.ignored else ""
        raise ToolError(f"No file matches {glob}. To look in subfolders too, write it like src/**/*.py.{ignored}")
    written = step.folder.spellings(folder + slash or ".")[0]
    return ((normpath(join(written, name)), walk.prefix + name) for name in names)
