import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from conductor.hooks import Hook
from instructions.conversations.models import Binding
from instructions.policy.rules import Effect, Rule, check_rule, describe_rule
from instructions.workspaces.models import Workspace


@dataclass(frozen=True)
class Flaw:
    """Why a rule matches nothing."""

    text: str
    may_pass: bool = False
    """What it names may yet be added, so the rule is flagged and not refused."""


rule_checks: Hook[[Sequence[Rule]], list[Flaw | None]] = Hook()
"""Says for each well-formed rule why it matches nothing. Only the layer that knows the targets can tell."""

RULE_COLUMNS = ("effect", "tool", "target", "pattern", "looking", "network", "unsandboxed", "id")
"""In the order of a Rule's fields."""


class PolicyRule(models.Model):
    effect = models.CharField(
        max_length=8,
        choices=[(effect.value, effect.value) for effect in Effect],
        help_text="Deny beats ask beats allow, and a rule beats the mode. Read-only never changes anything.",
    )
    tool = models.CharField(max_length=200, help_text="A tool, such as exec or files/write, or a glob: files/*.")
    target = models.CharField(max_length=200, default="conductor", help_text="A target, or a glob: mcp.*.")
    pattern = models.TextField(
        blank=True, help_text="A command prefix (git status) or a path glob (docs/**). Empty matches every use."
    )
    workspace = models.ForeignKey(
        Workspace, models.CASCADE, null=True, blank=True, help_text="Leave empty for every workspace."
    )
    binding = models.ForeignKey(Binding, models.CASCADE, null=True, blank=True, help_text="Leave empty for every chat.")
    looking = models.BooleanField(
        "looking only",
        default=False,
        help_text="Allow the command in every mode, but only in the sandbox with the workspace read-only.",
    )
    network = models.BooleanField(default=False, help_text="Also allow the command to use the network.")
    unsandboxed = models.BooleanField(default=False, help_text="Also allow the command to run outside the sandbox.")
    created_at = models.DateTimeField(default=timezone.now, editable=False)

    problems: Sequence[str] = ()
    """Why it matches nothing, once `stored_rules.flagged` has looked."""

    def __str__(self) -> str:
        return describe_rule(self.rule)

    @property
    def rule(self) -> Rule:
        return rule_from(*(getattr(self, name) for name in RULE_COLUMNS))

    def clean(self) -> None:
        if self.effect not in list(Effect):
            return
        [flaws] = flaws_of([self.rule])
        if problems := [flaw.text for flaw in flaws if not flaw.may_pass]:
            raise ValidationError(problems)


def flaws_of(rules: Sequence[Rule]) -> list[list[Flaw]]:
    """Takes many at once, since the targets are looked up once for all of them."""
    answers = rule_checks(rules)
    return [
        list(map(Flaw, check_rule(rule))) or [flaw for answer in answers if (flaw := answer[index])]
        for index, rule in enumerate(rules)
    ]


@functools.lru_cache(maxsize=1024)
def rule_from(effect: str, *columns: Any) -> Rule:
    return Rule(Effect(effect), *columns)
