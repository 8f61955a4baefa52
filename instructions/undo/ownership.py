"""Whose change it is, when several commands ran at once. The disk does not say, so their text is the evidence."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from conductor.system.real_paths import real_path
from instructions.policy import named_files
from instructions.policy.shell.script import Command, Script, Word
from instructions.undo.versions import Difference, folders_above, is_repository

WRITE_NOTHING = frozenset(
    {"sleep", "true", "false", ":", "echo", "printf", "test", "[", "[[", "wait", "cd", "pwd", "exit", "seq", "date"}
    | {"ls", "cat", "head", "tail", "wc", "grep", "stat", "du", "break", "continue"}
)
WRITE_THEIR_ARGUMENTS = frozenset({"rm", "rmdir", "mv", "touch", "mkdir", "tee", "truncate", "chmod", "unlink"})
WRITE_THEIR_LAST = frozenset({"cp", "ln"})
_BACKUP_OR_TARGET = re.compile(r"--(backup|suffix|target)|-[a-zA-Z]*[bSt]")
_UNLIKE_FNMATCH = re.compile(r"^~|\*\*|\[[\^\[]|\(")


@dataclass(frozen=True)
class Claim:
    patterns: tuple[str, ...] = ()
    """Globs for the paths that the command plainly writes."""
    bounded: bool = False
    """It can write nothing but these and what is below them."""
    fills: frozenset[str] = frozenset()
    creates: frozenset[str] = frozenset()
    removes: frozenset[str] = frozenset()
    """These three are spelled out in full: what it gives content, what it makes empty, and what it takes away."""

    def names(self, path: str) -> bool:
        return any(_matches(path.rstrip("/"), pattern) for pattern in self.patterns)

    def reaches(self, path: str) -> bool:
        # Without regard to case, as some disks have it.
        path, folded = path.casefold(), Claim(tuple(pattern.casefold() for pattern in self.patterns))
        folder = f"{path}/" if is_repository(path) else path
        on_the_way = folder.endswith("/") and any(pattern.startswith(folder) for pattern in folded.patterns)
        return not self.bounded or on_the_way or any(map(folded.names, (path, *folders_above(path))))

    def explains(self, change: Difference, gone_with: Collection[str]) -> bool:
        """Whether the command spells out this very change. A glob also matches what others make, so it never does."""
        path = change.path.rstrip("/")
        if not change.new.exists:
            return not self.removes.isdisjoint([path, *(folder.rstrip("/") for folder in gone_with)])
        return path in self.fills or (path in self.creates and not (change.old.exists or change.new.size))


def claim_of(command: str, cwd: str, root: str) -> Claim:
    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy.shell.reading import read_script

    script = read_script(command)
    written = [_written_by(one) for one in script.commands]
    words = [*script.writes, *(word for some in written for word in some or ())]
    plain = [word for word in words if not (word.variable and re.fullmatch(r"[*./]*", word.text))]
    folders = named_files.folders(script, cwd)

    def places(words: list[Word]) -> frozenset[str]:
        named = {named_files.locate(word.text, folder, root) for word in words for folder in folders}
        return frozenset(named | {_behind_symlinks(path, root) for path in named})

    fills = list(script.writes)
    creates: list[Word] = []
    removes: list[Word] = []
    for one, some in zip(script.commands, written, strict=True):
        if one.program in ("rm", "rmdir", "unlink"):
            removes += some or ()
        elif one.program in ("touch", "mkdir"):
            creates += some or ()
        elif one.program == "mv" and some:
            removes += some[:-1]
            fills.append(some[-1])
        elif one.program != "chmod":
            fills += some or ()
    patterns = tuple(places(plain))
    # A variable, a list in braces or the workspace itself may stand for any path.
    exact = not any(word.variable or _UNLIKE_FNMATCH.search(word.text) for word in words) and root not in patterns
    bounded = script.understood and None not in written and exact and (not words or _folders_are_known(script))
    spelled_out = (places([word for word in some if word.literal]) for some in (fills, creates, removes))
    return Claim(patterns, bounded, *spelled_out)


def suspects(change: Difference, claims: Mapping[int, Claim], *, gone_with: Collection[str] = ()) -> list[int]:
    """The commands that may have made this change: at least one, and only one if its owner is known.

    `gone_with` are the folders above it that were removed too. Naming a folder that stays says little of its files.
    """
    if any(claim.explains(change, gone_with) for claim in claims.values()):
        return [key for key, claim in claims.items() if any(map(claim.names, (change.path, *gone_with)))]
    return [key for key, claim in claims.items() if claim.reaches(change.path)] or list(claims)


def _behind_symlinks(path: str, root: str) -> str:
    with suppress(ValueError):  # no file can have such a name
        return named_files.locate(real_path(f"{root}/{path}" if path[:1] != "/" else path), ".", root)
    return path


def _folders_are_known(script: Script) -> bool:
    """After a second `cd`, the text no longer shows where a path starts: the first may have been in a subshell."""
    targets = [one.arguments for one in script.commands if one.program == "cd"]
    plain = all(len(words) == 1 and words[0].literal and words[0].text[:1] not in "~-" for words in targets)
    return plain and len(targets) < 2


def _matches(path: str, pattern: str) -> bool:
    return path == pattern or (path.count("/") == pattern.count("/") and fnmatchcase(path, pattern))


def _written_by(command: Command) -> list[Word] | None:
    """None if it may write anything."""
    operands = [word for word in command.arguments if not word.text.startswith("-")]
    options = [word.text for word in command.arguments if word.text.startswith("-")]
    if command.program in WRITE_NOTHING:
        return []
    if "--" in options or (command.program == "rmdir" and options):
        return None
    if command.program in ("mv", *WRITE_THEIR_LAST) and any(map(_BACKUP_OR_TARGET.match, options)):
        return None
    if command.program in WRITE_THEIR_ARGUMENTS or (command.program == "sed" and "-i" in options):
        return operands
    if command.program in WRITE_THEIR_LAST and len(operands) > 1:
        return operands[-1:]
    return None
