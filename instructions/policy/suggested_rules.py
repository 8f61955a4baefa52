"""The narrow rules that a consent suggests under "Always allow", and those of "Allow edits in this project"."""

import glob
import re
import shlex

from instructions.policy import globs
from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, decide
from instructions.policy.rule_matching import Footprint, examine
from instructions.policy.rules import WRITE, Effect, Rule, check_rule
from instructions.policy.secret_files import is_likely_secret
from instructions.policy.shell.script import Command
from instructions.policy.shell.wrappers import RUNNERS, SHELLS

MAX_RULES = 8
MAX_PATTERN = 200
EDITING_TOOLS = (WRITE, "files/edit")

_INTERPRETER = re.compile(r"(?:python|pypy|node|nodejs|ruby|perl|php|lua|tsx|ts-node|rscript|pwsh|osascript)[\d.]*")
_NEVER = frozenset({"sudo", "doas", "env", "xargs", "eval", "exec", "command", "busybox", "watch", "flock", "ssh"})
# What these programs do depends on their arguments, so a rule for one spells out the whole command.
_WHOLE = frozenset(
    {"rm", "rmdir", "mv", "cp", "dd", "ln", "chmod", "chown", "kill", "pkill", "killall", "truncate", "shred", "tee"}
    | {"curl", "wget", "nc", "scp", "rsync", "find", "sed", "awk", "gawk", "tar", "source", ".", "trap"}
)
_WITH_SUBCOMMANDS = frozenset(
    {"git", "npm", "pnpm", "yarn", "bun", "deno", "cargo", "go", "pip", "pip3", "pipx", "uv", "poetry", "pipenv"}
    | {"pdm", "hatch", "conda", "pixi", "docker", "podman", "kubectl", "helm", "terraform", "gh", "aws", "gcloud"}
    | {"az", "apt", "apt-get", "brew", "dnf", "systemctl", "make", "just", "mvn", "gradle", "gradlew", "dotnet"}
    | {"bundle", "gem", "rake", "rails", "composer", "swift", "ruff", "django-admin"}
)
_GROUPS = frozenset({"run", "run-script", "exec", "x", "task", "compose", "pip", "tool", "stash", "remote", "config"})
# With some arguments these throw work away, so their rules too spell out the whole command.
_GIT_DISCARDS = frozenset({"branch", "checkout", "clean", "push", "rebase", "reset", "restore", "rm", "tag"})
_ALWAYS_GROUPED = frozenset({"gh", "aws", "gcloud", "az"})


def suggest_rules(action: Action) -> tuple[Rule, ...]:
    """Rules that allow this action and little else. Empty when none can safely be offered."""
    if action.typing:  # the same word means another thing to each program
        return ()
    footprint = examine(action, "/")
    patterns = list(dict.fromkeys(_patterns(footprint)))
    if None in patterns or len(patterns) > MAX_RULES or footprint.secrets or any(map(is_likely_secret, action.paths)):
        return ()
    rules = tuple(
        Rule(
            Effect.ALLOW,
            glob.escape(action.tool),
            glob.escape(action.target),
            pattern or "",
            network=action.network,
            unsandboxed=action.unsandboxed,
        )
        for pattern in patterns
    )
    if any(map(check_rule, rules)) or decide(action, rules, Circumstances("ask")).effect != Effect.ALLOW:
        return ()
    return rules


def edit_rules(action: Action) -> tuple[Rule, ...]:
    """Rules that allow every write and edit on this action's target. Empty unless it is one of those itself."""
    tools = EDITING_TOOLS if action.tool in EDITING_TOOLS and not action.external else ()
    return tuple(Rule(Effect.ALLOW, tool, glob.escape(action.target)) for tool in tools)


def _patterns(footprint: Footprint) -> list[str | None]:
    if footprint.script is not None:
        return [_prefix(command) for command in footprint.script.commands] if footprint.script.understood else [None]
    return [None if path == "." else globs.exactly(path) for path in footprint.action.paths] or [""]


def _prefix(command: Command) -> str | None:
    length = _prefix_length(command)
    if length is None or not all(word.literal for word in command.words[:length]):
        return None
    prefix = shlex.join(word.text for word in command.words[:length])
    return prefix if len(prefix) <= MAX_PATTERN else None


def _prefix_length(command: Command) -> int | None:
    """How many words say what the command does."""
    program = command.program
    texts = (program, *(word.text for word in command.arguments))

    def has_operands(count: int) -> bool:
        return len(texts) > count and not any(text.startswith(("-", "+")) for text in texts[1 : count + 1])

    if program in _NEVER:
        return None
    start = next((len(runner) for runner in RUNNERS if texts[: len(runner)] == runner), 0)
    if _INTERPRETER.fullmatch(program) and texts[1:2] == ("-m",):
        start = 2
    if start:
        if len(texts) == start or texts[start].startswith("-"):
            return None
        length = _prefix_length(Command(command.words[start:]))
        return length and start + length
    if program in SHELLS or _INTERPRETER.fullmatch(program):
        if texts[1:] == ("--version",):
            return 2
        return (3 if texts[1].endswith("manage.py") and has_operands(2) else 2) if has_operands(1) else None
    if program in _WITH_SUBCOMMANDS:
        if len(texts) == 1:
            return 1 if program in ("make", "just") else None
        if program == "git" and texts[1] in _GIT_DISCARDS:
            return len(texts) if len(texts) > 2 else None
        depth = 2 if texts[1] in _GROUPS or program in _ALWAYS_GROUPED else 1
        if has_operands(depth):
            return depth + 1
        # Without its subcommand, a prefix that ends in an option or a group would admit any.
        return len(texts) if texts[1:] in (("--version",), ("stash",)) or _ends_in_operand(texts, depth) else None
    if program in _WHOLE:
        return len(texts) if len(texts) > 1 else None
    return 1


def _ends_in_operand(texts: tuple[str, ...], depth: int) -> bool:
    pairs = zip(texts[depth:], texts[depth + 1 :], strict=False)
    return "-c" not in texts and any(not (before.startswith("-") or text.startswith("-")) for before, text in pairs)
