"""Programs that run other commands, and how to find those commands among their arguments."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from instructions.policy.shell.script import UNKNOWN, Command, Word

SHELLS = frozenset({"sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh"})
RUNNERS = (
    *((name, "run") for name in ("uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "conda", "pixi")),
    *((name, "exec") for name in ("npm", "pnpm", "yarn", "bundle")),
    *((name, "dlx") for name in ("pnpm", "yarn")),
    *((name, "-m") for name in ("python", "python3")),
    ("npx",),
    ("uvx",),
    ("bunx",),
)
"""These start a package's program. An allow rule for the runner is enough, but deny rules see the program."""

_OPAQUE = frozenset(
    {"su", "runuser", "sg", "script", "parallel", "chroot", "unshare", "nsenter", "systemd-run", "pkexec", "strace"}
    | {"ltrace", "at", "batch", "alias", "enable", "hash", "fc", "mapfile", "readarray", "compgen"}
)
# The grammar takes a reserved word for a program's name after `time` and `coproc`.
_RESERVED = frozenset({"coproc", "!", "{", "}", "if", "then", "elif", "else", "while", "until", "do", "for", "case"})
_HARMLESS_VARIABLE = re.compile(r"CI|TZ|LANG|LC_[A-Z]+|NO_COLOR|FORCE_COLOR|COLUMNS|PYTHONUNBUFFERED|RUST_BACKTRACE")
_STREAM = re.compile(r"^-$|(?:^|/)(?:dev|proc)/")


@dataclass(frozen=True)
class Unwrapped:
    commands: tuple[Command, ...] = ()
    scripts: tuple[Word, ...] = ()
    """Text that it hands to a shell."""
    suspects: tuple[Command, ...] = ()
    """What it may run, for deny and ask rules alone."""
    harmless: bool = False
    """It adds nothing to what it runs, and so needs no allow rule of its own."""
    understood: bool = True
    plain: bool = True
    runs_input: bool = False


@dataclass(frozen=True)
class _Syntax:
    """A wrapper's options. All are listed, because an unknown one might take the next word as its value."""

    flags: str = ""
    valued: str = ""
    operands: int = 0
    harmless: bool = True


_PREFIXES = {
    "builtin": _Syntax(),
    "busybox": _Syntax(harmless=False),
    "caffeinate": _Syntax("-d -i -m -s -u", "-t -w"),
    "command": _Syntax("-p"),
    "doas": _Syntax("-n", "-u", harmless=False),
    "env": _Syntax("- -i -0 -v --ignore-environment --null", "-u -C --unset --chdir"),
    "exec": _Syntax("-c -l", "-a"),
    "flock": _Syntax("-s -x -n -o -u --nonblock", "-w -E --timeout", operands=1, harmless=False),
    "ionice": _Syntax("-t", "-c -n"),
    "nice": _Syntax(" ".join(f"-{digit}" for digit in range(10)), "-n --adjustment"),
    "nohup": _Syntax(),
    "setsid": _Syntax("-c -f -w --fork --wait"),
    "stdbuf": _Syntax("", "-i -o -e --input --output --error"),
    "sudo": _Syntax("-A -b -E -H -k -n -P -S --preserve-env", "-u -g -p -C -D --user --group", harmless=False),
    "taskset": _Syntax("-a -c", operands=1),
    "time": _Syntax("-p -v -l --verbose", "-f --format"),
    "timeout": _Syntax("-v --foreground --preserve-status --verbose", "-s -k --signal --kill-after", operands=1),
    "watch": _Syntax("-b -c -d -e -g -t -x", "-n --interval", harmless=False),
    "xargs": _Syntax(
        "-0 -r -t -x --null --no-run-if-empty --verbose",
        "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs",
    ),
}


def is_harmless_variable(name: str) -> bool:
    return _HARMLESS_VARIABLE.fullmatch(name) is not None


def unwrap(command: Command) -> Unwrapped:
    program = command.program
    if program in _RESERVED:
        return Unwrapped(commands=_inner(command, 1), understood=False)
    if program in _OPAQUE:
        return _guess(command)
    if program in SHELLS:
        return _shell(command)
    if program in _SPECIAL:
        return _SPECIAL[program](command)
    if program in _PREFIXES:
        return _prefix(command)
    return Unwrapped(suspects=_started_by_runner(command))


def _inner(command: Command, start: int) -> tuple[Command, ...]:
    words = command.words[start:]
    return (Command(words, command.lead + command.words[:start]),) if words else ()


def _guess(command: Command) -> Unwrapped:
    """For a wrapper that cannot be followed: an argument with a space in it is probably a command."""
    scripts = tuple(word for word in command.arguments if " " in word.text)
    return Unwrapped(scripts=scripts, understood=False)


def _options(command: Command) -> tuple[dict[str, str], int] | None:
    """The wrapper's options, and where its command starts. None if they cannot be told apart."""
    syntax, words = _PREFIXES[command.program], command.words
    flags, valued = syntax.flags.split(), syntax.valued.split()
    options: dict[str, str] = {}
    index = 1
    while index < len(words) and (text := words[index].text).startswith("-"):
        index += 1
        if text == "--":
            break
        if not text.startswith("--"):
            while len(text) > 2 and text[:2] in flags and len(text) < 16:
                options[text[:2]], text = "", f"-{text[2:]}"
        name, value = text.partition("=")[::2] if text.startswith("--") else (text[:2], text[2:])
        if name in valued and text == name and index < len(words):
            value, index = words[index].text, index + 1
        elif name not in valued and text not in flags:
            return None
        options[name] = value
    index += syntax.operands
    return (options, index) if all(word.literal for word in words[:index]) else None


def _prefix(command: Command) -> Unwrapped:
    parsed = _options(command)
    if parsed is None:
        return _guess(command)
    options, start = parsed
    words, program = command.words, command.program
    plain = not (program in ("env", "exec") and options)
    while program in ("env", "sudo", "time") and start < len(words) and "=" in words[start].text:
        if not words[start].literal:
            return Unwrapped(commands=_inner(command, start + 1), understood=False)
        plain &= is_harmless_variable(words[start].text.partition("=")[0])
        start += 1
    inner = _inner(command, start)
    if not inner:
        return Unwrapped(plain=plain)
    if words[start].text.startswith("-"):
        return _guess(command)
    if program == "watch":
        return Unwrapped(scripts=(_joined(words[start:]),))
    if program == "xargs":
        inner = (_filled(inner[0], options["-I"]) if "-I" in options else Command((*words[start:], UNKNOWN)),)
    return Unwrapped(commands=inner, harmless=_PREFIXES[program].harmless, plain=plain)


def _filled(command: Command, placeholder: str) -> Command:
    def fill(word: Word) -> Word:
        return Word(word.text.replace(placeholder, "*"), variable=True) if placeholder in word.text else word

    return Command(tuple(map(fill, command.words)))


def _joined(words: tuple[Word, ...]) -> Word:
    return Word(" ".join(word.text for word in words), variable=not all(word.literal for word in words))


def _shell(command: Command) -> Unwrapped:
    words, letters, index = command.words, "", 1
    if [word.text for word in command.arguments] in (["--version"], ["--help"]):
        return Unwrapped()
    while index < len(words) and (text := words[index].text).startswith(("-", "+")):
        index += 1
        if text in ("-", "--"):
            break
        if not text.startswith("--"):
            letters += text[1:]
            index += text.lower().count("o")
        elif text not in ("--login", "--norc", "--noprofile", "--posix"):
            return _guess(command)
    if not all(word.literal for word in words[:index]):
        return _guess(command)
    if "c" in letters:
        # Other shells have syntax of their own, which runs commands where bash's grammar sees none.
        understood = command.program in ("sh", "bash", "dash", "ash")
        plain = set(letters) <= set("celuxvo") and all(word.text != "keyword" for word in words[:index])
        return Unwrapped(scripts=words[index : index + 1], harmless=True, understood=understood, plain=plain)
    return _script_file(() if "s" in letters else words[index:])


def _script_file(arguments: tuple[Word, ...]) -> Unwrapped:
    if arguments and arguments[0].literal and not _STREAM.search(arguments[0].text):
        return Unwrapped()
    return Unwrapped(understood=False, runs_input=True)


def _find(command: Command) -> Unwrapped:
    found: list[list[Word]] = []
    inside = False
    for word in command.arguments:
        if not inside:
            if inside := word.text in ("-exec", "-execdir", "-ok", "-okdir"):
                found.append([])
        elif word.text == ";" or (word.text == "+" and found[-1][-1:] == [Word("{}")]):
            inside = False
        else:
            found[-1].append(word)
    return Unwrapped(commands=tuple(_filled(Command(tuple(words)), "{}") for words in found if words))


def _command(command: Command) -> Unwrapped:
    only_looks_up = command.arguments[:1] in ((Word("-v"),), (Word("-V"),))
    return Unwrapped() if only_looks_up else _prefix(command)


def _operands(command: Command) -> tuple[Word, ...]:
    return command.arguments[1:] if command.arguments[:1] == (Word("--"),) else command.arguments


def _started_by_runner(command: Command) -> tuple[Command, ...]:
    texts = (command.program, *(word.text for word in command.words[1:16]))
    start = next((len(runner) for runner in RUNNERS if texts[: len(runner)] == runner), len(texts))
    suspects: list[Command] = []
    for index in range(start, len(texts)):
        if not texts[index].startswith("-"):
            suspects += _inner(command, index)
            may_be_an_options_value = index > start and texts[index - 1].startswith("-") and texts[index - 1] != "--"
            if not may_be_an_options_value:
                break
    return tuple(suspects)


_SPECIAL: dict[str, Callable[[Command], Unwrapped]] = {
    ".": lambda command: _script_file(_operands(command)),
    "source": lambda command: _script_file(_operands(command)),
    "command": _command,
    "eval": lambda command: Unwrapped(scripts=(_joined(_operands(command)),), harmless=True),
    "find": _find,
    "git": lambda command: Unwrapped(understood=not any(w.text.lower().startswith("alias.") for w in command.words)),
    "printf": lambda command: Unwrapped(plain=not any(w.text.startswith(("-v", "*")) for w in command.words[1:2])),
    "read": lambda command: Unwrapped(plain=all(w.literal and w.text == w.text.lower() for w in command.words)),
    "trap": lambda command: Unwrapped(scripts=_operands(command)[:1]),
}
