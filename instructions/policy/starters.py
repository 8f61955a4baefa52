"""The rules that a new installation starts with."""

from instructions.policy.rule_text import EXEC
from instructions.policy.values import Effect, Rule

STARTER_RULES: tuple[Rule, ...] = tuple(
    Rule(Effect.ALLOW, EXEC, pattern=prefix, looking=True)
    for prefix in ("ls", "cat", "grep", "rg", "head", "tail", "wc", "git status", "git diff", "git log", "git show")
)
