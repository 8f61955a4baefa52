"""Walking a workspace as git sees it, without ever passing through a symlink."""

import re
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from conductor.system import folders
from conductor.text.counting import counted
from conductor.text.encodings import printable
from instructions.tools.base import StepContext, ToolError
from instructions.workspaces.descriptors import open_folder
from instructions.workspaces.ignoring import INSTALLED, Rules, is_ignored, is_usable, read_rules

WALKING_SECONDS = 20


@dataclass(frozen=True)
class WalkedPath:
    path: str
    """Relative to the workspace."""
    mode: int
    size_bytes: int
    depth: int


class Walk:
    """The entries under a folder, nearest first. Afterwards it can tell what it left out."""

    def __init__(self, step: StepContext, start: Path, *, depth: int | None = None, ignored: bool = False) -> None:
        self.step, self.folder, self.start = step, step.folder, start
        self.depth, self.with_ignored = depth, ignored
        self.ignored = self.unreadable = 0
        self.cut_short = False
        self.prefix = "" if start == self.folder.root else f"{self.folder.relative(start)}/"

    def __iter__(self) -> Iterator[WalkedPath]:
        deadline = time.monotonic() + WALKING_SECONDS
        queue = [(self.prefix, self._inherited())]
        depth = 0
        while queue and depth != self.depth:
            depth += 1
            level, queue = queue, []
            for prefix, inherited in level:
                rules = self._rules_in(prefix) + inherited
                for entry in self._children(prefix, depth):
                    if self.step.stop.is_set() or time.monotonic() > deadline:
                        self.cut_short = True
                        return
                    slash = "/" if stat.S_ISDIR(entry.mode) else ""
                    if is_ignored(entry.path + slash, rules):
                        self.ignored += 1
                        continue
                    yield entry
                    if slash:
                        queue.append((entry.path + slash, rules))

    def selects(self, glob: GitIgnoreSpec, entry: WalkedPath) -> bool:
        """A glob may be written from the workspace or from the folder being walked."""
        verdicts = (glob.match_file(entry.path), glob.match_file(entry.path.removeprefix(self.prefix)))
        excluding = glob.patterns[-1].include is False
        return all(verdicts) if excluding else any(verdicts)

    def gaps(self) -> list[str]:
        """Notes on what the walk could not reach."""
        notes = [f"[{counted(self.unreadable, 'path')} could not be read.]"] if self.unreadable else []
        return notes + (["[Stopped early, so this is incomplete. Try a narrower path.]"] if self.cut_short else [])

    def _children(self, prefix: str, depth: int) -> list[WalkedPath]:
        entries = []
        try:
            with open_folder(self.folder.root, self.folder.root / prefix) as parent, folders.scan(parent) as found:
                for child in found:
                    if child.name != ".git" and not self.folder.hides(prefix + child.name):
                        with suppress(FileNotFoundError):
                            facts = child.stat(follow_symlinks=False)
                            entries.append(WalkedPath(prefix + child.name, facts.st_mode, facts.st_size, depth))
        except OSError:
            if depth == 1:
                raise
            self.unreadable += 1
        return sorted(entries, key=lambda entry: entry.path)

    def _inherited(self) -> Rules:
        rules = () if self.with_ignored else INSTALLED
        prefix = ""
        for name in self.start.relative_to(self.folder.root).parts:
            rules = self._rules_in(prefix) + rules
            prefix += f"{name}/"
            if is_ignored(prefix, rules):
                # The call names an ignored folder, so show what is inside it.
                rules = ()
        return rules

    def _rules_in(self, prefix: str) -> Rules:
        names = () if self.with_ignored else (".gitignore", ".git/info/exclude")
        return tuple(rule for name in names for rule in read_rules(self.folder.root, prefix, name))


def compile_glob(glob: str) -> GitIgnoreSpec:
    """A glob as .gitignore writes them, with `{a,b}` alternatives. A leading `!` selects all the rest."""
    globs = [glob.replace("./", "/", 1) if glob.startswith(("./", "!./")) else glob]
    while len(globs) <= 64 and (braces := re.search(r"\{([^{}]*,[^{}]*)\}", globs[0])):
        globs = [each.replace(braces[0], choice, 1) for each in globs for choice in braces[1].split(",")]
    if len(globs) > 64 or not all(map(is_usable, globs)):
        raise ToolError(f"The glob {glob} is malformed or too complex. Write one like *.py or src/**/*.{{js,ts}}.")
    return GitIgnoreSpec.from_lines(["*", *globs] if glob.startswith("!") else globs)


def show_path(path: str) -> str:
    """A path on one line, whatever bytes its name holds."""
    return re.sub(r"[\x00-\x1f\x7f]", lambda found: repr(found[0])[1:-1], printable(path))
