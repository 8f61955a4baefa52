"""Reads what is typed into a job's terminal, so that rules about commands hold for it.

Nothing says which program will take which line, or what it will make of a key. So deny and ask rules see every likely
reading, and text that a shell could turn into something else counts as not understood.
"""

import re

from instructions.policy.actions import Typing
from instructions.policy.shell.reading import read_script
from instructions.policy.shell.script import Script

_PLAIN_SHELL = re.compile(
    r"\s*(?:exec )?(?:(?:/usr)?/bin/)?(?:ba|da)?sh(?: +(?:-[il]+|--norc|--noprofile|--login))*\s*"
)
# Whoever may type to one of these can run any code, as with `python -c`. Its lines are not shell text.
_INTERPRETER = re.compile(
    r"(?:i?python|pypy|i?pdb|pytest|node|deno|tsx|ts-node|ruby|irb|php|lua|jshell|gdb|lldb|dlv|sqlite|psql|mysql)[\d.]*"
)
_ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.|.)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# Every control character but Enter, Ctrl-C and Ctrl-D may move, recall or complete text.
_EDITING_KEY = re.compile(r"[\x00-\x02\x05-\x09\x0b-\x1f\x7f-\x9f]")
# History expansion, and the settings that change what a later key or prompt runs.
_REWRITING = re.compile(r"![^\s=]|^\s*\^|\b(?:bind|history|stty|histchars|PROMPT_COMMAND|PS[0-4])\b", re.MULTILINE)
_CHANGES_FOLDER = re.compile(r"\b(?:cd|pushd)\b")
_BACKSPACES, _LINE_ERASERS, _WORD_ERASER = "\x08\x7f", "\x03\x15", "\x17"


def as_edited(keys: str) -> str:
    """What is left once Backspace, Ctrl-W, Ctrl-U and Ctrl-C have erased what they usually do."""
    lines = []
    for typed_line in _ESCAPE.sub("", keys).split("\n"):
        line = ""
        for key in typed_line:
            if key in _BACKSPACES:
                line = line[:-1]
            elif key in _LINE_ERASERS:
                line = ""
            elif key == _WORD_ERASER:
                line = line[: line.rstrip().rfind(" ") + 1]
            else:
                line += key
        lines.append(_CONTROL.sub("", line))
    return "\n".join(lines)


def is_plain_shell(command: str) -> bool:
    """Whether the command only starts a shell whose syntax can be read. With a terminal, it runs only what is typed."""
    return _PLAIN_SHELL.fullmatch(command) is not None


def read_typing(typing: Typing) -> Script:
    keys = typing.line
    readings = {as_edited(keys), _CONTROL.sub("", _ESCAPE.sub("", keys))}
    readings |= {reading.replace("\\\n", "") for reading in readings}
    # A program may take one line as its input, and leave the next to the shell.
    pieces = readings | {line.removesuffix("\\") for reading in readings for line in reading.split("\n")}
    scripts = [read_script(piece) for piece in sorted(pieces)]
    commands = [command for script in scripts for command in script.commands]
    incidental = [command for script in scripts for command in script.incidental]
    keys_are_plain = not _EDITING_KEY.search(keys)
    if _runs_interpreter(typing.job.command or ""):
        return Script(incidental=commands + incidental, understood=keys_are_plain)
    return Script(
        commands=commands,
        incidental=incidental,
        reads=[word for script in scripts for word in script.reads],
        writes=[word for script in scripts for word in script.writes],
        understood=keys_are_plain
        and all(script.understood for script in scripts)
        and not any(map(_REWRITING.search, readings)),
        plain=all(script.plain for script in scripts),
    )


def folder_changes(typing: Typing, most: int = 6) -> Script:
    """The job's own command and the last lines that went to another folder, where a later path may start."""
    lines = [typing.job.command or "", *typing.earlier.split("\n")[:-1], typing.line]
    moving = [as_edited(line) for line in lines if _CHANGES_FOLDER.search(line)]
    return Script(commands=[command for line in moving[-most:] for command in read_script(line).commands])


def _runs_interpreter(command: str) -> bool:
    script = read_script(command)
    return script.understood and any(_INTERPRETER.fullmatch(one.program) for one in script.commands + script.incidental)
