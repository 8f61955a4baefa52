"""Recognises everyday commands that only look, so that an earlier step's failure does not skip them.

It grants nothing: policy judges such a command like any other. A doubtful one is left out, and so is skipped.
"""

import re
from itertools import pairwise

from instructions.policy import prefixes
from instructions.policy.actions import Action
from instructions.policy.rules import EXEC
from instructions.policy.shell.script import Command

_GLUE = frozenset({"cd", "echo", "printf", "true", "false", ":", "set", "read", "exit", "continue", "break", "sleep"})
"""These change nothing, but alone they show nothing either: `echo done` after a failure would only mislead."""
_TEST_OR_VARIABLE = re.compile(r"\[ |\$\w")
_LOOKERS = frozenset(
    {"pwd", "ls", "tree", "find", "stat", "file", "du", "df", "test", "[", "basename", "dirname", "realpath"}
    | {"readlink", "which", "type", "whoami", "id", "uname", "ps", "printenv", "cat", "head", "tail", "wc", "nl", "tac"}
    | {"grep", "egrep", "fgrep", "rg", "cut", "tr", "sort", "paste", "comm", "column", "diff", "cmp", "jq", "od"}
    | {"hexdump", "strings", "zcat", "md5sum", "shasum", "sha1sum", "sha256sum"}
)
_GIT = (
    r"(?:status|diff|log|show|blame|grep|shortlog|describe|ls-files|ls-tree|cat-file|rev-parse|rev-list|merge-base"
    r"|check-ignore|stash (?:list|show)|worktree list|config (?:--get|--list|-l))(?: .*)?"
    r"|(?:branch|tag|remote|reflog)(?: (?:-[arvl]+|-\d+|--(?:all|list|show-current|sort=\S+)))*"
)
_FORMS = {
    "git": rf"(?:--no-pager |-C \S+ )*(?:{_GIT})",
    "pip": r"(?:list|show|freeze)(?: .*)?",
    "python": r"-m pip (?:list|show|freeze)(?: .*)?",
    "npm": r"(?:ls|list)(?: .*)?",
    "tar": r"-?[vzjJ]*t[vzjJ]*f \S+",
    "unzip": r"-l .*",
    # A second operand of these is a file to write.
    **dict.fromkeys(("uniq", "xxd"), r"(?:-\w+(?: |$))*\S*"),
}
_SED_ADDRESS = r"(?:\+?\d+|\$|/(?:[^/\\]|\\.)*/)"
_SED_PRINTS = re.compile(
    rf"(?:\s*(?:{_SED_ADDRESS}(?:,{_SED_ADDRESS})?!?)?(?:[pdq=l]|s(?:/(?:[^/\\]|\\.)*){{2}}/[gpI\d]*)(?:;|$))+"
)
_AWK_ACTS = re.compile(r"\bprintf?\b.*[>|]|\bsystem\b|\bgetline\b|@|^-(?![Fv])", re.S)
_MOST_CHARACTERS = 2000


def is_look(action: Action) -> bool:
    if action.tool != EXEC or action.command is None or len(action.command) > _MOST_CHARACTERS:
        return False

    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy.shell.reading import read_script

    script = read_script(action.command)
    commands = [command for command in script.commands if command.words[0].text not in _GLUE]
    shows = bool(commands or _TEST_OR_VARIABLE.search(action.command))
    return shows and script.understood and not script.writes and all(map(_looks, commands))


def _looks(command: Command) -> bool:
    texts = [word.text for word in command.arguments]
    program = re.sub(r"^(?:.*/)?(python|pip)[\d.]*$", r"\1", command.words[0].text)
    if texts == ["--version"] and "/" not in program:
        return True
    if program == "sed":
        return _sed_only_prints(texts)
    if program == "awk":
        return not any(map(_AWK_ACTS.search, texts))
    if program in _FORMS:
        return prefixes.only_looks(command) and bool(re.fullmatch(_FORMS[program], " ".join(texts)))
    return program in _LOOKERS and prefixes.only_looks(command)


def _sed_only_prints(texts: list[str]) -> bool:
    if any(text.startswith("-") and not re.fullmatch(r"-[nEr]*e?", text) for text in texts):
        return False
    named = [text for option, text in pairwise(texts) if re.fullmatch(r"-\w*e", option)]
    programs = named or [text for text in texts if not text.startswith("-")][:1]
    return all(map(_SED_PRINTS.fullmatch, programs))
