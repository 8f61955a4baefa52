"""Matches a rule's command prefix: strictly to allow, generously to deny or ask."""

import shlex
from enum import IntEnum
from functools import lru_cache

from instructions.policy.shell.script import Command, Word

# With these options a program that otherwise only looks would write a file or run another program.
_NOT_LOOKING = {
    "find": ("-delete", "-fprint", "-fprint0", "-fprintf", "-fls"),
    "git": ("--output", "--ext-diff", "--textconv", "--show-signature", "--open-files-in-pager", "--help"),
    "rg": ("--pre", "--hostname-bin", "--search-zip", "-z"),
    "sed": ("--in-place", "-i"),
    "sort": ("--output", "--compress-program", "-o"),
    "tree": ("-o",),
}


class Match(IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


@lru_cache(maxsize=4096)
def split_prefix(pattern: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(pattern))
    except ValueError:
        return tuple(pattern.split())


def covers(pattern: str, command: Command) -> bool:
    """Whether the command starts with exactly these words. A prefix may spell out its wrapper: `sudo apt`."""
    prefix = tuple(Word(text) for text in split_prefix(pattern))
    spellings = [command.words]
    if command.words[:2] == (Word("git"), Word("--no-pager")):
        spellings.append((Word("git"), *command.words[2:]))
    if len(prefix) > len(command.lead):
        spellings.append(command.lead + command.words)
    return bool(prefix) and any(words[: len(prefix)] == prefix for words in spellings)


def only_looks(command: Command) -> bool:
    options = _NOT_LOOKING.get(command.program, ())
    # `git diff --text` is an option of its own, not an abbreviation of `--textconv`.
    arguments = [word for word in command.arguments if word.text != "--text"]
    return not any(word.variable or _gives(word.text, option) for option in options for word in arguments)


def resembles(pattern: str, command: Command) -> Match:
    """Like `covers`, but the program may be in any folder, and options may be in any order or place."""
    program, *rest = split_prefix(pattern) or ("",)
    if Command((Word(program),)).program != command.program:
        return Match.NO
    options = [option for text in rest if _is_option(text) for option in _single_options(text)]
    operands = [text for text in rest if not _is_option(text)]
    arguments = command.arguments
    return min([_has_operands(operands, arguments), *(_has_option(option, arguments) for option in options)])


def _is_option(text: str) -> bool:
    return text.startswith("-") and text != "-"


def _single_options(text: str) -> list[str]:
    return [text] if text.startswith("--") or len(text) > 4 else [f"-{letter}" for letter in text[1:]]


def _gives(text: str, option: str) -> bool:
    """Whether an argument gives the option: in full, with a value, abbreviated or among other letters."""
    if option.startswith("--"):
        name = text if "=" in option else text.partition("=")[0]
        return name == option or (len(name) > 3 and option.startswith(name))
    if len(option) > 2:
        return text == option
    return text.startswith("-") and not text.startswith("--") and option[1] in text


def _has_option(option: str, arguments: tuple[Word, ...]) -> Match:
    if any(_gives(word.text, option) for word in arguments):
        return Match.YES
    return Match.MAYBE if any(word.variable for word in arguments) else Match.NO


def _has_operands(wanted: list[str], arguments: tuple[Word, ...]) -> Match:
    """A subcommand must be the first operand, so `git stash push` is not `git push`. Paths may stand anywhere."""
    found = 0
    doubt = Match.NO
    previous = ""
    for word in arguments:
        if found == len(wanted):
            break
        if _plain_path(word.text) == _plain_path(wanted[found]):
            found += 1
        elif word.variable or (word.glob and _may_expand_to(word.text, wanted[found])):
            doubt = Match.MAYBE
        elif not found and not _is_option(word.text) and not set(wanted[0]) & set("./~*"):
            may_be_an_options_value = _is_option(previous) and "=" not in previous
            if not may_be_an_options_value and not word.text.startswith("+"):
                return doubt
        previous = word.text
    return Match.YES if found == len(wanted) else doubt


def _plain_path(text: str) -> str:
    return text.removeprefix("./").rstrip("/") or text[:1]


def _may_expand_to(glob: str, text: str) -> bool:
    first_wildcard = min(glob.find(wildcard) for wildcard in "*?[" if wildcard in glob)
    return _plain_path(text).startswith(glob[:first_wildcard].removeprefix("./"))
