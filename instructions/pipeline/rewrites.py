"""Which files' content a command is told to change. The disk does not say who wrote a file, so this is the evidence."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from fnmatch import fnmatchcase

from instructions.policy import named_files
from instructions.policy.shell.script import Command, Word

PROMPTLY = timedelta(seconds=3)
"""After this long, a change during `black . && pytest` may as well be the person's."""

_EVERYTHING = [Word(".")]
_BRIEF = frozenset({"cd", "echo", "printf", "cat", "ls", "true", "false", "test", "mkdir", "touch", "chmod", "rm"})
_BRIEF |= {"find", "xargs", "grep", "head", "tail", "sort"}
_LOOKS_OR_WAITS = re.compile(
    r"(?:sleep|wait|read|:|\[\[?|seq|date|pwd|exit|break|continue|wc|diff|stat|du|rg|sed|awk|ln|rmdir|git"
    r"|pytest|unittest|mypy|pyright|pylint|flake8|ruff|eslint|prettier|tsc|jest|vitest|mocha|rspec|gcc|g\+\+|cc|clang"
    r"|(?:make|just|npm|pnpm|yarn|cargo|go|dotnet|mvn|gradlew?)(?: run)? (?:test|check|lint|build|vet|clippy)) "
)
"""Programs that take time and leave sources alone. The forms of them that write are recognised first."""
_UPDATES = re.compile(r" --(?:fix|write|update|snapshot-update)")
_IN_PLACE = re.compile(r"(?:g?sed|perl|ruby|g?awk|yq|clang-format|yapf|autopep8) (?:.* )?(?:-[a-zE0]*i|--in-?place)")
_FORMATS = re.compile(
    r"(?:black|isort|rustfmt|dos2unix|unix2dos|(?:ruff|cargo|go|deno|dart|dotnet|terraform|zig|mix) (?:format|fmt)"
    r"|(?:gofmt|goimports|shfmt|prettier)(?= (?:.* )?-w )"
    r"|(?:ruff(?: check)?|biome \w+|prettier|eslint|stylelint|rubocop)(?= (?:.* )?--(?:fix|write|autocorrect) )"
    r"|(?:make|just|npm|pnpm|yarn)(?: run)? (?:format|fmt|fix|lint:fix)) "
)
_ONLY_LOOKS = frozenset({"--check", "--check-only", "--diff", "--dry-run"})
_GIT_WRITES = frozenset({"switch", "stash", "merge", "pull", "rebase", "revert", "cherry-pick", "apply", "am"})
_RUNNER = re.compile(r"(?:python[\d.]* -m|(?:uv|poetry|pipx) run|(?:pnpm|bundle) exec|npx|uvx) ")


@dataclass(frozen=True)
class Rewrites:
    patterns: frozenset[str]
    """Globs for the files and folders that it writes."""
    nothing_else: bool
    """It has no other part that takes time."""
    moves: tuple[tuple[str, str], ...]
    """The source and destination of each move or copy, in order."""
    late_patterns: frozenset[str]
    """Those that it may write long after its start. A program that is not known, such as a script, may write any."""

    def explain(self, path: str, elapsed: timedelta, *, ended: bool = True) -> bool:
        """Whether it accounts for a change that was made so long after its start."""
        in_time = elapsed < PROMPTLY or (ended and self.nothing_else)
        return in_time and any(_below(path, pattern) is not None for pattern in self.patterns)

    def may_explain(self, path: str) -> bool:
        """Whether it could have made a change at any time while it ran. So could a person."""
        return any(_below(path, pattern) is not None for pattern in self.late_patterns)

    def destinations(self, path: str) -> set[str]:
        """Where in the workspace the file may have been moved or copied to."""
        names = {path}
        for source, destination in self.moves:
            for name in list(names):
                if below := _below(name, source):
                    names |= {posixpath.normpath(posixpath.join(destination, *rest)) for rest in (below, below[1:])}
        return {name for name in names - {path, "."} if not posixpath.isabs(name)}


def rewrites_of(command: str, cwd: str, root: str) -> Rewrites:
    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy.shell.reading import read_script

    script = read_script(command)
    folders = named_files.folders(script, cwd)

    def places(word: Word) -> list[str]:
        found = (named_files.locate(word.text, folder, root) for folder in folders)
        return ["." if place == root else place for place in found]

    def moves(commands: Sequence[Command]) -> tuple[tuple[str, str], ...]:
        pairs = (pair for one in commands for pair in _moved_by(one))
        return tuple(move for source, to in pairs for move in zip(places(source), places(to), strict=True))

    def patterns(commands: Sequence[Command]) -> frozenset[str]:
        words = [word for word in script.writes if not word.variable]
        words += [word for one in commands for word in _written_by(one) or ()]
        # The folder that a file is moved to holds other files too.
        arrivals = (posixpath.normpath(f"{to}/{posixpath.basename(source)}") for source, to in moves(commands))
        files = (to for _, to in moves(commands) if not posixpath.isdir(posixpath.join(root, to)))
        # `cd web && prettier --write .` does not reach the folder that it left.
        named = (place for word in words for place in places(word)[-1 if word.text == "." else 0 :])
        return frozenset({*named, *arrivals, *files})

    commands = script.commands
    slow = [one for one in commands if _written_by(one) is None]
    if not (script.understood and all(map(_only_looks, slow))):
        late = frozenset({"."})
    else:
        late = patterns(commands[commands.index(slow[0]) :]) if slow else frozenset()
    return Rewrites(patterns(commands), script.understood and not slow, moves(commands), late)


def _below(path: str, pattern: str) -> list[str] | None:
    """If the pattern names the path or a folder above it, the parts of the path from that name on."""
    parts, wanted = path.split("/"), pattern.split("/")
    if pattern == ".":
        return [".", *parts]
    alike = all(part == glob or fnmatchcase(part, glob) for part, glob in zip(parts, wanted, strict=False))
    return parts[len(wanted) - 1 :] if alike and len(parts) >= len(wanted) else None


def _operands(words: tuple[Word, ...]) -> list[Word]:
    return [word for word in words if not word.text.startswith("-")]


def _moved_by(command: Command) -> Iterator[tuple[Word, Word]]:
    operands = _operands(command.arguments)
    if command.program == "git" and operands[:1] == [Word("mv")]:
        del operands[0]
    elif command.program not in ("mv", "cp"):
        return
    if len(operands) > 1 and not any(word.variable for word in operands):
        destination = operands.pop(0 if Word("-t") in command.arguments else -1)
        yield from ((source, destination) for source in operands)


def _without_runner(command: Command) -> tuple[Word, ...]:
    words = (Word(command.program), *command.arguments)
    runner = _RUNNER.match(_spelled(words))
    return (runner and words[runner[0].count(" ") :]) or words


def _only_looks(command: Command) -> bool:
    line = _spelled(words := _without_runner(command))
    checks = any(word.text in _ONLY_LOOKS for word in words)
    return checks or bool(_LOOKS_OR_WAITS.match(line) and not _UPDATES.search(line))


def _written_by(command: Command) -> list[Word] | None:
    """None for a program that is not known to be a writer, or to be brief. Moves and copies are counted apart."""
    words = _without_runner(command)
    line, operands = _spelled(words), _operands(words[1:])
    if any(word.text in _ONLY_LOOKS for word in words):
        return None
    if formatter := _FORMATS.match(line):
        return _targets(_operands(words[formatter[0].count(" ") :]))
    if _IN_PLACE.match(line):
        return _targets(operands)
    if command.program in ("tee", "truncate", "sponge"):
        return [word for word in operands if not word.variable]
    if command.program == "patch":
        return _EVERYTHING
    if command.program == "git" and operands:
        return _written_by_git(operands[0].text, operands[1:], {word.text for word in words})
    return [] if words[0].text in _BRIEF | {"mv", "cp"} else None


def _written_by_git(action: str, operands: list[Word], words: set[str]) -> list[Word] | None:
    if action == "restore" or (action == "checkout" and "--" in words):
        return _targets(operands)
    if action in _GIT_WRITES or action == "checkout" or (action == "reset" and "--hard" in words):
        return [] if words & {"-b", "-c", "list", "show"} else _EVERYTHING
    return [] if action in ("mv", "add", "status", "diff") else None


def _targets(operands: list[Word]) -> list[Word]:
    """A writer with no file of its own, or one that a loop or `find` supplies, may write any."""
    unknown = not operands or operands[-1].variable or operands[-1].text in ("{}", "./...")
    return _EVERYTHING if unknown else operands


def _spelled(words: tuple[Word, ...]) -> str:
    return "".join(f"{word.text} " for word in words)
