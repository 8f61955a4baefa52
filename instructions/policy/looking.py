"""Recognises everyday commands that only look. They run unasked, and an earlier step's failure does not skip them.

The sandbox, not this module, keeps them from changing anything. A command that is wrongly taken for a look fails and
costs a turn, so a doubtful one is left out.
"""

import re
from dataclasses import replace
from itertools import pairwise

from instructions.policy import one_liners, prefixes
from instructions.policy.actions import Action
from instructions.policy.rules import EXEC
from instructions.policy.shell.script import UNKNOWN, Command, Script

_GLUE = frozenset(
    {"cd", "pushd", "popd", "echo", "printf", "true", "false", ":", "set", "shopt", "export", "read", "exit"}
    | {"continue", "break", "sleep", "seq"}
)
"""These change nothing, but alone they show nothing either: `echo done` after a failure would only mislead."""
_ACTIVATES = re.compile(r"(?:source|\.) \S*/bin/activate")
_TEST_OR_VARIABLE = re.compile(r"\[ |\$\{?\w")
_REDEFINES_PROGRAMS = re.compile(r"\b(?:PATH|LD_\w+)(?::?=| in )|(?:^|[;&\s])\w+ ?\(\) *\{", re.M)

_SHOW_NO_CONTENT = frozenset(
    {"pwd", "ls", "tree", "find", "fd", "fdfind", "stat", "du", "df", "test", "[", "basename", "dirname", "realpath"}
    | {"readlink", "which", "whereis", "type", "whoami", "id", "groups", "uname", "arch", "nproc", "free", "uptime"}
    | {"ps", "pgrep", "printenv", "env", "locale", "getconf", "lscpu", "lsb_release", "sw_vers", "date", "hostname"}
    | {"command", "tr", "expr", "bc"}
)
_READ_NAMED_FILES = frozenset(
    {"cat", "bat", "less", "more", "head", "tail", "wc", "nl", "tac", "rev", "cut", "sort", "uniq", "paste", "join"}
    | {"comm", "column", "fold", "fmt", "expand", "numfmt", "cmp", "jq", "yq", "od", "xxd", "hexdump", "strings"}
    | {"file", "zcat", "zgrep", "bzcat", "xzcat", "zipinfo", "base64", "cksum", "md5sum", "shasum", "sha1sum"}
    | {"sha256sum", "sha512sum", "ldd", "nm", "readelf", "objdump", "sed", "awk", "grep", "egrep", "fgrep", "diff"}
)
_SEARCH_FOLDERS = frozenset({"rg", "ag", "ack", "cloc", "tokei"})
_LOOKERS = _SHOW_NO_CONTENT | _READ_NAMED_FILES | _SEARCH_FOLDERS

_REST = r"(?: .*)?"
_LISTING = (
    r"(?: (?:-[arvil]+|-n\d*|--(?:all|remotes|list|verbose|show-current|no-color|(?:sort|format)=.*)"
    r"|--(?:contains|merged|no-merged|points-at|sort|format)(?: [^-\s]\S*)?))*"
)
_GIT = (
    r"(?:status|diff|log|show|blame|annotate|grep|shortlog|describe|whatchanged|cherry|range-diff|ls-files|ls-tree"
    r"|cat-file|rev-parse|rev-list|name-rev|merge-base|show-ref|show-branch|for-each-ref|diff-tree|diff-index"
    r"|diff-files|count-objects|check-ignore|check-attr|version|(?:stash|notes) (?:list|show)|worktree list"
    rf"|submodule status|remote get-url|lfs (?:ls-files|status|env|version)|(?:branch|tag) (?:-l|--list)){_REST}"
    rf"|(?:branch|tag){_LISTING}|remote(?: -v| --verbose)?|submodule|reflog(?: (?:show|-){_REST}\S*{_REST})?"
    r"|symbolic-ref(?: --short| -q)* [^-\s]\S*"
    rf"|config(?: --(?:local|global|show-\w+))* (?:(?:--get\S*|--list|-l|get|list){_REST}|\w+\.\S+)"
)
_PIP = rf"(?:list|show|freeze|check|config list)(?!.* (?:--outdated|-o)\b){_REST}"
_COLLECTS = rf"(?:.* )?(?:--collect-only|--co|--fixtures|--markers){_REST}"
_NODE_PACKAGES = rf"(?:ls|list|why|explain|root|prefix|pkg get|config (?:get|list)|workspaces (?:list|info)){_REST}|run"
# What the arguments must be, for programs that can also do more than look.
_FORMS = {
    "git": rf"(?:--no-pager |-P |--no-optional-locks |-C \S+ |-c (?:color\.\w+|core\.quote[pP]ath)=\w+ )*(?:{_GIT})",
    "pip": _PIP,
    "python": rf"-m (?:pip {_PIP}|json\.tool(?: [^-\s]\S*)?|site|pydoc [^-\s]\S*|pytest {_COLLECTS}|\w+ --version)",
    "pytest": _COLLECTS,
    "sqlite3": r"(?:-\w+ )*\S+(?: (?:\.(?:tables|schema|indexes)(?: \w+)?|(?i:select\b[^;]*+|pragma \w+\(\w+\));?))+",
    "uv": rf"pip (?:{_PIP}|tree{_REST})|python (?:find|dir)",
    "poetry": rf"(?:show(?!.* --(?:outdated|latest))|env (?:info|list)){_REST}",
    "conda": rf"(?:list|info|env list){_REST}",
    "pyenv": r"versions",
    **dict.fromkeys(("npm", "pnpm", "yarn"), _NODE_PACKAGES),
    "npx": r"(?:--no-install )?(?:tsc (?:-v|--showConfig)|[\w-]+ --version)",
    "tsc": r"--showConfig",
    "cargo": rf"(?:tree|metadata|pkgid|locate-project|version|--list){_REST}",
    "rustc": rf"-vV|--version --verbose|--print {_REST}\S+",
    "rustup": rf"(?:show|which|(?:toolchain|target|component) list){_REST}",
    "go": rf"(?:version|doc|list(?!.* -u\b)|env(?!.* -[wu]\b)|mod (?:graph|why)){_REST}",
    "gofmt": r"-[ld](?: -[lds])*(?: [^-\s]\S*)+",
    "just": r"--list|-l|--summary",
    "tar": r"(?:-?[vzjJ]*t[vzjJ]*f|--list -f) .*",
    "unzip": r"-[lp] .*",
    **dict.fromkeys(("gzip", "gunzip"), r"-(?:l|d?c|cd) .*"),
    "command": r"-[vV] .*",
    "hostname": r"",
    "env": r"",
    "yq": r"(?!(?:.* )?(?:-i|--in-?place)\b).*",
    **dict.fromkeys(("fd", "fdfind"), r"(?!(?:.* )?(?:-[xX]|--exec)\b).*"),
    # A second operand of these is a file to write.
    **dict.fromkeys(("uniq", "xxd"), r"(?:-\w+(?: \d+)?(?: |$))*\S*"),
}
_SHORT_VERSION = {
    "-v": frozenset({"node", "npm", "pnpm", "yarn", "bun", "tsc", "ruby", "php", "perl", "gcc", "clang"}),
    "-V": frozenset({"python", "pip", "cargo", "rustc", "uv", "deno"}),
    "-version": frozenset({"java", "javac"}),
}
_INSTALLED = re.compile(r"^(?:/usr(?:/local)?/bin/|/bin/|(?:\S*/)?(?:\.?venv/bin|node_modules/\.bin)/)")
_VERSIONED = re.compile(r"^(?:.*/)?(python|pip)[\d.]*$")

_SED_ADDRESS = r"(?:[+~]?[\d*]+|\$|/(?:[^/\\]|\\.)*/I?)"
_SED_REPLACES = r"s(?P<mark>[/|#,:@])(?:(?:(?!(?P=mark))[^\\]|\\.)*(?P=mark)){2}[gpiI\d]*"
_SED_PRINTS = re.compile(
    rf"(?>[\s;}}]*+(?:{_SED_ADDRESS}(?:[,~]{_SED_ADDRESS})?\s*!?\s*)?"
    rf"(?:\{{|(?:[pPdDq=lnNgGhHx]|{_SED_REPLACES})(?=[\s;}}]|$)))++[\s;}}]*"
)
_AWK_TEXT = re.compile(r'"(?:[^"\\]|\\.)*"')
_AWK_ACTS = re.compile(r"\bprintf?\b[^;}\n]*[>|]|\bsystem\b|\|\s*getline\b|@(?:include|load)|^-(?![Fv])")
_RECURSIVE = re.compile(r"-[a-zA-Z]*[rR]|--(?:dereference-)?recursive|--directories")
_MOST_CHARACTERS = 8000


def is_look(action: Action) -> bool:
    if action.tool != EXEC or action.command is None:
        return False
    if action.read_only is not None:
        return action.read_only
    if not (script := _read(action.command)) or script.writes or _REDEFINES_PROGRAMS.search(action.command):
        return False
    if "sleep" in action.command and "tmp" in action.command.lower():
        return False  # it may wait for a job's file, which would never appear in a throwaway temp folder
    commands = _telling(script)
    shows = bool(commands or _TEST_OR_VARIABLE.search(action.command))
    return shows and all(_looks(command, script) for command in commands)


def may_pass_over_hidden(text: str, *, folders: bool) -> bool:
    """Whether hidden files, or `folders`, can change the command's output without an error that says so."""
    script = _read(text)
    return script is None or any(_sweeps(command, folders=folders) for command in _telling(script))


def _read(text: str) -> Script | None:
    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy.shell.reading import read_script

    return script if len(text) <= _MOST_CHARACTERS and (script := read_script(text)).understood else None


def _telling(script: Script) -> list[Command]:
    return [command for command in script.commands if not _is_glue(command)]


def _is_glue(command: Command) -> bool:
    activates = _ACTIVATES.fullmatch(" ".join(word.text for word in command.words))
    return command.words[0].text in _GLUE or bool(activates)


def _sweeps(command: Command, *, folders: bool) -> bool:
    program, texts = command.words[0].text, [word.text for word in command.arguments]
    by_name = all(word.literal for word in command.arguments)
    recursive = program in ("grep", "egrep", "fgrep", "diff", "ls") and any(map(_RECURSIVE.match, texts))
    if program in _SHOW_NO_CONTENT:
        return folders and (recursive or not by_name or program in ("find", "fd", "fdfind", "tree", "du"))
    if program == "git":
        return not {"log", "show", "branch", "blame", "remote", "rev-parse"} & set(texts[:2])
    return texts != ["--version"] and (recursive or not by_name or program not in _READ_NAMED_FILES)


def _looks(command: Command, script: Script) -> bool:
    texts = [word.text for word in command.arguments]
    program = _VERSIONED.sub(r"\1", _INSTALLED.sub("", command.words[0].text))
    if (texts in (["--version"], ["--help"]) and "/" not in program) or program in _SHORT_VERSION.get(
        " ".join(texts), ()
    ):
        return True
    if program in ("rg", "sed", "awk") and command.arguments[:1] == (UNKNOWN,):
        return False
    if program == "sed":
        return _sed_only_prints(texts)
    if program == "awk":
        return not any(_AWK_ACTS.search(_AWK_TEXT.sub('""', text)) for text in texts)
    if program == "python" and texts[:1] == ["-c"]:
        return len(texts) > 1 and one_liners.python_only_shows(texts[1])
    if program == "python" and texts in ([], ["-"]):
        return bool(script.inputs) and all(map(one_liners.python_only_shows, script.inputs))
    if program == "node" and texts[:1] in (["-p"], ["-e"]):
        return len(texts) > 1 and one_liners.javascript_only_shows(texts[1])
    # A variable is nearly always a file's or a commit's name.
    if not prefixes.only_looks(replace(command, words=tuple(word for word in command.words if not word.variable))):
        return False
    return bool(re.fullmatch(_FORMS[program], " ".join(texts), re.S)) if program in _FORMS else program in _LOOKERS


def _sed_only_prints(texts: list[str]) -> bool:
    if any(text.startswith("-") and not re.fullmatch(r"-[nErs]*e?|--quiet", text) for text in texts):
        return False
    named = [text for option, text in pairwise(texts) if re.fullmatch(r"-\w*e", option)]
    programs = named or [text for text in texts if not text.startswith("-")][:1]
    return all(map(_SED_PRINTS.fullmatch, programs))
