"""The files that a command plainly names."""

import posixpath
import re
from collections.abc import Iterator

from conductor.system import paths
from instructions.policy.shell.script import Command, Script, Word

_READ_NO_FILE = frozenset(
    {"ls", "echo", "printf", "test", "stat", "touch", "mkdir", "rm", "rmdir", "chmod", "chown", "cd", "pushd", "du"}
    | {"basename", "dirname", "realpath", "readlink", "tee", "which"}
)
_GIT_READS_NO_FILE = frozenset({"status", "check-ignore", "ls-files", "rm"})
_TAKE_A_PATTERN_FIRST = frozenset({"grep", "egrep", "fgrep", "rg", "ag", "sed", "awk", "jq", "yq"})
_PATTERN_OPTION = re.compile(r"-[a-zA-Z]*[ef]|--(?:regexp|file|expression|from-file)")
_EXCLUSION = re.compile(r"!|:[!^]|--(?:exclude|ignore)")
_BRACES = re.compile(r"\{([^{},]*+,[^{}]*+)\}")
_MAX_PATH = 4096
_MAX_FOLDERS = 8
_MAX_FOLDER_PATH = 512


def read_files(script: Script) -> Iterator[Word]:
    yield from script.reads
    for command in script.commands:
        for word in _read_arguments(command):
            if len(word.text) <= _MAX_PATH and not _EXCLUSION.match(word.text):
                yield from alternatives(word)


def folders(script: Script, cwd: str) -> list[str]:
    """The folders that a relative path may start from: `cwd`, and each that the script changes to."""
    found = [cwd]
    for command in script.commands:
        if command.program in ("cd", "pushd") and command.arguments and len(found) < _MAX_FOLDERS:
            found.append(posixpath.join(found[-1], command.arguments[-1].text)[:_MAX_FOLDER_PATH])
    return found


def locate(text: str, folder: str, root: str) -> str:
    """The path relative to the workspace, or absolute when it lies outside."""
    return paths.locate(text[:_MAX_PATH], folder, root)


def _read_arguments(command: Command) -> list[Word]:
    program, arguments = command.program, list(command.arguments)
    if program in _READ_NO_FILE or (program == "git" and arguments and arguments[0].text in _GIT_READS_NO_FILE):
        return []
    if program == "find" and not any(word.text.startswith(("-exec", "-ok")) for word in arguments):
        return []
    if program in ("cp", "mv") and not any(re.match(r"-\w*t|--t", word.text) for word in arguments):
        return arguments[:-1]
    no_file_follows = ("--exclude", "-m", "-am", "--message") if program == "git" else ("--exclude", "--exclude-dir")
    arguments = [
        word for before, word in zip(command.words, arguments, strict=False) if before.text not in no_file_follows
    ]
    if program in _TAKE_A_PATTERN_FIRST and not any(_PATTERN_OPTION.match(word.text) for word in arguments):
        for index, word in enumerate(arguments):
            is_a_count = word.text.isdigit() and index > 0 and arguments[index - 1].text in ("-A", "-B", "-C", "-m")
            if not word.text.startswith("-") and not is_a_count:
                return arguments[:index] + arguments[index + 1 :]
    return arguments


def alternatives(word: Word) -> Iterator[Word]:
    """The word, or its brace expansions, and the path in `--file=PATH`, `HEAD:PATH` or `@PATH`."""
    texts = [word.text]
    if word.variable and (braces := _BRACES.search(word.text)):
        texts = [word.text[: braces.start()] + part + word.text[braces.end() :] for part in braces[1].split(",")[:16]]
    for text in texts:
        tail = re.split(r"[=:@]", text)[-1]
        for path in dict.fromkeys((tail,) if text.startswith("-") else (tail, text)):
            if path and not path.startswith("-"):
                yield Word(path, word.glob, word.variable)
