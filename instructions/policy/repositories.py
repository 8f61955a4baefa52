"""Whether a command may destroy a git repository. Checkpoints leave out git's own data, so that could not be undone."""

import glob
import os
import re
import time
from collections.abc import Iterator
from fnmatch import fnmatch
from itertools import groupby, islice

from conductor.text.encodings import printable
from instructions.policy import named_files
from instructions.policy.actions import Action
from instructions.policy.shell.script import UNKNOWN, Command, Word
from instructions.workspaces.folder import Folder, is_git_data

SEARCH_SECONDS = 2
MAX_MATCHES = 10_000
REMOVERS = frozenset({"rm", "rimraf", "shred", "unlink", "truncate", "trash"})
# Most commands hold none of these words, and are not parsed again.
_SUSPECT = re.compile(rf"{'|'.join(REMOVERS)}|del|clean|remove|mv|zip", re.IGNORECASE)
_IN_A_PROGRAM = re.compile(r"(?:rmtree|rmSync|rmdirSync|rm_rf?|remove_tree|RemoveAll)\b[^\n;]{0,200}\.git(?![\w-])")
_GIT = re.compile(r"\.git(?![\w-])")
_NAME_TESTS = ("-name", "-iname", "-path", "-ipath")
_GIT_NAMES = (".git", "HEAD", "objects", "refs", "packed-refs", "pack-0.pack", "pack-0.idx")
# The programs that remove what they pack or send, each with the options that make it do so.
_CONSUMERS = {
    **dict.fromkeys(("tar", "gtar"), r"--remove(-files)?"),
    **dict.fromkeys(("7z", "7za", "7zz"), r"-sdel"),
    "zip": r"-[a-zA-Z0-9]*m[a-zA-Z0-9]*|--move",
    "gzip": r"-\w*r\w*|--recursive",
    "rsync": r"--remove-(source|sent)-files",
}


def endangered_repository(action: Action, folder: Folder) -> str:
    """The `.git` that the command may delete, or delete from. Empty if its text shows none."""
    if not action.command or not _SUSPECT.search(action.command):
        return ""
    if _IN_A_PROGRAM.search(action.command):
        return ".git"
    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy.shell.reading import read_script

    script, root = read_script(action.command), str(folder.root)
    deadline = time.monotonic() + SEARCH_SECONDS
    starts = named_files.folders(script, action.cwd)
    commands = script.commands + script.incidental
    piped = "xargs" in action.command and any(command.program in REMOVERS for command in commands)
    doomed = [(command, word) for command in commands for word in _doomed(command, piped)]
    if any(command.program == "find" for command in commands):  # what it passes on has been judged with it
        doomed = [(command, word) for command, word in doomed if word != UNKNOWN]
    for command, word in doomed:
        for path in (path for start in starts for path in _expand(word, start, root)):
            if found := _repository_at(path, root, deadline, spare_own=command.program == "git"):
                return printable(found)
    return ""


def _doomed(command: Command, piped: bool) -> list[Word]:
    """The paths that it removes, each with all that is below. With `piped`, what `find` prints is removed."""
    texts = [word.text for word in command.arguments]
    operands = [word for word in command.arguments if not word.text.startswith("-")]
    options = "".join(text for text in texts if re.fullmatch(r"-\w+", text))
    if command.program in REMOVERS:
        recursive = command.program != "rm" or "r" in options.lower() or "--recursive" in texts
        return [word for word in operands if recursive or is_git_data(word.text)]
    if command.program == "mv":  # a whole checkout can be moved back, but not what is taken out of one
        return [word for word in operands if is_git_data(word.text)]
    if command.program == "git" and "clean" in texts and options.count("f") + texts.count("--force") > 1:
        return [Word(".")]
    if command.program in _CONSUMERS and any(re.fullmatch(_CONSUMERS[command.program], text) for text in texts):
        return operands
    if command.program == "rsync" and any(text.startswith("--del") for text in texts):
        return [] if any(".git" in text for text in texts[:-1]) else operands[-1:]
    if command.program == "find" and (piped or {"-delete", *REMOVERS} & set(texts)):
        return _found_by(command, texts)
    return []


def _found_by(command: Command, texts: list[str]) -> list[Word]:
    first_test = next(place for place, text in enumerate([*texts, "-"]) if text.startswith(("-", "(", "!")))
    starts = list(command.arguments[:first_test]) or [Word(".")]
    branches = [list(branch) for is_or, branch in groupby(texts, lambda text: text in ("-o", "-or")) if not is_or]
    # `-name .git -prune -o ...` keeps all that follows out of it.
    pruned = any("-prune" in branch and any(map(_GIT.search, branch)) for branch in branches[:-1])
    selective = pruned or all(_spares_git(branch, shallow="-maxdepth" in texts) for branch in branches)
    return [word for word in starts if not selective or is_git_data(word.text)]


def _spares_git(branch: list[str], *, shallow: bool) -> bool:
    """Whether one of the alternatives in a `find` matches none of git's data."""
    for before, test, name in zip(["", *branch], branch, branch[1:], strict=False):
        if test not in _NAME_TESTS:
            continue
        if before in ("!", "-not"):  # `! -name .git` alone still matches all that is inside
            if _GIT.search(name) and (shallow or "-prune" in branch or ("path" in test and name.endswith("*"))):
                return True
        elif not (_GIT.search(name) or any(fnmatch(each, name) for each in _GIT_NAMES)):
            return True
    return "-empty" in branch


def _expand(word: Word, start: str, root: str) -> Iterator[str]:
    """The absolute paths in the workspace that a word may stand for."""
    for each in named_files.alternatives(word):
        path = named_files.locate(each.text, start, root)
        if path == root or not path.startswith("/"):
            matches = glob.iglob(path, root_dir=root)  # noqa: PTH207 (like the shell, it leaves out dot files)
            found = [path] if word.literal else islice(matches, MAX_MATCHES)
            yield from (os.path.join(root, one) for one in found)  # noqa: PTH118


def _repository_at(path: str, root: str, deadline: float, *, spare_own: bool) -> str:
    relative = os.path.relpath(path, root)
    if is_git_data(relative):
        # Removing a stale lock is routine.
        harmless = relative.endswith(".lock") or not os.path.lexists(path)
        return "" if harmless else relative[: relative.lower().rfind(".git") + len(".git")]
    for above, folders, _ in () if os.path.islink(path) else os.walk(path):  # noqa: PTH114
        if ".git" in folders and not (spare_own and above == path):
            return os.path.relpath(f"{above}/.git", root)
        folders[:] = [name for name in folders if name not in (".git", "node_modules")]
        if time.monotonic() > deadline:
            return f"that {relative} may hold"
    return ""
