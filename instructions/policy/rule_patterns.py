"""Why a rule's pattern would not match what it seems to, and what was probably meant."""

import re
import shlex

from instructions.policy import globs

_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*"|\\.""")
_ENDING_WILDCARD = re.compile(r"(?:\s+\.?|[:.]?)\*+\s*$")
_WRAPPED = re.compile(r"(?:Bash|Shell|exec)\((.+)\)|\^(.+?)\$?|\$ (.+)|`(.+)`")
# Options that start like another, where forgetting the longer one would leave a rule with a hole.
_LONGER_OPTIONS = {"--force": "--force-with-lease"}


def check_glob(pattern: str) -> list[str]:
    bare = re.sub(r"\\.", "", pattern)
    if pattern.startswith(("~/", "$HOME/")) or ".." in pattern.split("/"):
        return ["A path glob is relative to the workspace and stays inside it, such as src/**."]
    if pattern != pattern.lstrip():
        return [f"A space at the start counts as part of the name. Did you mean `{pattern.strip()}`?"]
    if pattern.startswith(("^", ".*\\.")) or (not pattern.startswith("/") and re.search(r"\||\$$", bare)):
        return ["A path glob is not a regular expression. Write it as in .gitignore: secrets/** or *.pem."]
    if "/" not in pattern and re.search(r"\\\w|\w\\\*(?:\*|\.|$)", pattern):
        meant = pattern.replace("\\", "/")
        return [f"A path glob has / between folders. Did you mean `{meant}`?"]
    if braces := re.search(r"\{([^{},]*(?:,[^{},]*)+)\}", bare):
        each = ", ".join(f"`{pattern.replace(braces[0], part.strip(), 1)}`" for part in braces[1].split(",")[:8])
        return [f"A path glob has no {{a,b}} lists. Make a rule for each: {each}."]
    if not globs.is_valid(pattern):
        return ["The pattern is not a path glob. Write it as in .gitignore, with no leading ! or #."]
    return []


def check_prefix(pattern: str, *, allows: bool) -> list[str]:
    if wrapped := _WRAPPED.fullmatch(pattern.strip()):
        meant = _ENDING_WILDCARD.sub("", wrapped[wrapped.lastindex or 0])
        return [f"A command prefix is the command's first words, with nothing around them. Did you mean `{meant}`?"]
    lexer = shlex.shlex(pattern, posix=True, punctuation_chars=True)
    lexer.quotes, lexer.commenters = "'\"", ""
    try:
        words = shlex.split(pattern)
        has_operator = any(token not in words and not token.strip("();<>|&") for token in lexer if token)
    except ValueError:
        return ["The command prefix has an unclosed quote or ends in a backslash."]
    if has_operator or {"|", "||", "&&", "&", ">", ">>", "<"} & set(pattern.split()):
        return ["A prefix is the start of one command, with no pipe, list or redirection. Make a rule for each."]
    if not words[0] or "=" in words[0]:
        return ["A command prefix starts with a program's name."]
    if "*" in words[0] or _has_wildcard(pattern, allows=allows):
        return [f"A command prefix has no wildcards. {_without_wildcards(pattern)}"]
    return []


def _has_wildcard(pattern: str, *, allows: bool) -> bool:
    """A deny or ask rule may spell a shell's own glob, as `rm -rf /*` does, and matches a command that spells it so."""
    starred = [word for word in _QUOTED.sub("_", pattern).split() if "*" in word]
    return any(allows or not re.search(r"/|\*\.\w|^\.\w", word) for word in starred)


def _without_wildcards(pattern: str) -> str:
    meant = _ENDING_WILDCARD.sub("", pattern.strip())
    if not meant.strip():
        return "Leave the pattern empty to match every command."
    if "*" in meant or meant.endswith("/"):
        start = " ".join(pattern.partition("*")[0].split(" ")[:-1])
        return f"Spell the words out{f', or use `{start}`, which matches whatever follows it' if start else ''}."
    advice = f"Did you mean `{meant}`? It already matches whatever follows it"
    if re.search(r"\s\.?\*+\s*$", pattern):
        return f"{advice}."
    shorter, _, last = meant.rpartition(" ")
    example = f", such as `{_LONGER_OPTIONS[last]}`" if last in _LONGER_OPTIONS else ""
    wider = f", or use `{shorter}` for them all" if shorter else ""
    return f"{advice}, but no longer word that starts with `{last}`{example}. Make a rule for each such word{wider}."
