"""The stored rules: reading those that apply, adding and removing."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet

from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Invalid
from conductor.journal import writer as journal
from instructions.conversations.models import Binding
from instructions.policy.models import RULE_COLUMNS, PolicyRule, flaws_of, rule_from
from instructions.policy.rules import Rule
from instructions.workspaces.models import Workspace


def rules_for(workspace: Workspace, binding: Binding | None) -> list[Rule]:
    return [rule_from(*row) for row in _applicable(workspace.pk, binding.pk if binding else None)]


@prepared
def _applicable(workspace: int, binding: int | None) -> QuerySet[PolicyRule, Any]:
    rows = PolicyRule.objects.filter(Q(workspace=None) | Q(workspace=workspace), Q(binding=None) | Q(binding=binding))
    return rows.order_by("pk").values_list(*RULE_COLUMNS)


def flagged(rows: Iterable[PolicyRule]) -> list[PolicyRule]:
    """The rows, each with its `problems`. An earlier version may have saved it, or its target may have gone."""
    rows = list(rows)
    for row, flaws in zip(rows, flaws_of([row.rule for row in rows]), strict=True):
        row.problems = [flaw.text for flaw in flaws]
    return rows


@atomic
def add_rule(rule: Rule, *, workspace: Workspace | None, binding: Binding | None = None, actor: str) -> PolicyRule:
    """Save a rule, unless the same one is there already."""
    fields = {name: getattr(rule, name) for name in RULE_COLUMNS if name != "id"}
    fields |= {"effect": rule.effect.value, "workspace": workspace, "binding": binding}
    lock_name("rules")
    if same := PolicyRule.objects.filter(**fields).first():
        _check(same)
    return same or save_rule(PolicyRule(**fields), actor=actor)


def _check(row: PolicyRule) -> None:
    try:
        row.full_clean()
    except ValidationError as error:
        raise Invalid("bad_rule", " ".join(error.messages)) from None


@atomic
def save_rule(row: PolicyRule, *, actor: str) -> PolicyRule:
    _check(row)
    row.save()
    journal.record("rule.saved", row, actor=actor, effect=row.effect, tool=row.tool, pattern_length=len(row.pattern))
    return row


@atomic
def remove_rule(row: PolicyRule, *, actor: str) -> None:
    journal.record("rule.removed", row, actor=actor, effect=row.effect, tool=row.tool)
    row.delete()
