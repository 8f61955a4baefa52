"""What a rule is: which tools it is for, how it is put in words, and whether it is well formed."""

from dataclasses import dataclass
from enum import StrEnum
from fnmatch import fnmatchcase

from instructions.policy.rule_patterns import check_glob, check_prefix

EXEC = "exec"
READ = "files/read"
WRITE = "files/write"
START_JOB = "jobs/start"
TYPE_INPUT = "jobs/input"
_COMMAND_TOOLS = (EXEC, START_JOB, TYPE_INPUT)


class Effect(StrEnum):
    ALLOW = "allow"
    ASK = "ask"
    DENY = "deny"


@dataclass(frozen=True)
class Rule:
    effect: Effect
    tool: str
    """A tool's name, or a glob such as `files/*`."""
    target: str = "conductor"
    """A target's name, or a glob such as `mcp.*`."""
    pattern: str = ""
    """A command prefix or a path glob. Empty matches every use of the tool."""
    looking: bool = False
    """It allows a command only in the sandbox with the workspace read-only, and so holds in every mode."""
    network: bool = False
    unsandboxed: bool = False
    id: int | None = None
    extends_to: str = ""
    """A further target that it applies to, such as the same node under its pool's name."""


STARTER_RULES: tuple[Rule, ...] = tuple(
    Rule(Effect.ALLOW, EXEC, pattern=prefix, looking=True)
    for prefix in ("ls", "cat", "grep", "rg", "head", "tail", "wc", "git status", "git diff", "git log", "git show")
)
"""The rules that a new installation starts with."""


def is_for(rule: Rule, target: str, tool: str) -> bool:
    return fnmatchcase(tool, rule.tool) and is_for_target(rule, target)


def is_for_target(rule: Rule, target: str) -> bool:
    return target == rule.extends_to or fnmatchcase(target, rule.target)


def is_for_commands(rule: Rule) -> bool:
    return any(fnmatchcase(tool, rule.tool) for tool in _COMMAND_TOOLS)


def describe_rule(rule: Rule) -> str:
    """Such as: allow exec `npm install` with the network."""
    parts = [str(rule.effect), rule.tool if rule.target == "conductor" else f"@{rule.target}::{rule.tool}"]
    if rule.pattern:
        parts.append(f"`{rule.pattern}`")
    if rule.looking:
        parts.append("with the workspace read-only")
    if rule.network:
        parts.append("with the network")
    if rule.unsandboxed:
        parts.append("outside the sandbox")
    return " ".join(parts)


def check_rule(rule: Rule) -> list[str]:
    """What is wrong with the rule, a sentence for each problem."""
    problems = []
    if rule.effect not in tuple(Effect):
        problems.append("The effect must be allow, ask or deny.")
    for part, name, example in (("tool", rule.tool, "exec or files/*"), ("target", rule.target, "conductor or mcp.*")):
        if name.split() != [name] or name.startswith("@") or "::" in name:
            problems.append(f"The {part} must be one name or glob, such as {example}.")
    takes_commands = is_for_commands(rule)
    if rule.looking or rule.network or rule.unsandboxed:
        problems += _check_flags(rule, takes_commands)
    if rule.pattern:
        problems += _check_pattern(rule, takes_commands)
    return problems


def _check_flags(rule: Rule, takes_commands: bool) -> list[str]:
    problems = []
    if rule.effect != Effect.ALLOW or not takes_commands:
        problems.append("Only a rule that allows commands can be marked looking, network or unsandboxed.")
    elif rule.tool == TYPE_INPUT:
        problems.append("A rule for input has no options: input has the network and the sandbox of its job.")
    elif rule.looking and not fnmatchcase(EXEC, rule.tool):
        problems.append("A looking rule is for exec: it never admits a job.")
    if rule.looking and (rule.network or rule.unsandboxed):
        problems.append("A looking rule keeps its command in the sandbox, with no network.")
    return problems


def _check_pattern(rule: Rule, takes_commands: bool) -> list[str]:
    if not rule.pattern.strip() or any(character in rule.pattern for character in "\n\r\0"):
        return ["The pattern must be one line of text. Leave it empty to match every use of the tool."]
    if rule.target.startswith("mcp.") or rule.tool in ("describe", "status", "jobs/list", "jobs/output", "jobs/stop"):
        return ["This tool has no command or path for a pattern to match. Leave the pattern empty."]
    # For a tool such as `*`, one pattern is matched both ways. Several words with no slash are meant as a command.
    reads_as_command = len(rule.pattern.split()) > 1 and "/" not in rule.pattern
    if takes_commands and (reads_as_command or not fnmatchcase(READ, rule.tool)):
        return check_prefix(rule.pattern, allows=rule.effect == Effect.ALLOW)
    return check_glob(rule.pattern)
