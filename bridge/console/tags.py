"""Template filters for conversations, messages, steps and rounds. Templates load them as `timeline`."""

import json
from typing import Any

from django import template
from django.contrib.auth.models import User

from bridge.console.trying import TrialForm
from bridge.deliveries.undelivered import why_undelivered
from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Round
from conductor.consent.deciding import NARROW
from conductor.console.actions import WIDEN
from instructions.conversations.admin import chat_name, link_to, timeline_url
from instructions.conversations.holds import everything_is_paused
from instructions.pipeline.admin import key_source, step_url
from instructions.pipeline.consent.cards import CardChoice
from instructions.pipeline.models import Instruction
from instructions.pipeline.stages.reply import summarize

TAIL_LINES = 8

register = template.Library()

for piece in (chat_name, link_to, timeline_url, key_source, step_url, summarize, why_undelivered):
    register.filter(piece)
register.simple_tag(everything_is_paused)


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@register.filter
def opening(text: str) -> str:
    """A message's first words, up to its first fence."""
    return text[:200].partition("```")[0].strip() or "The message"


@register.filter
def open_to(choices: list[CardChoice], user: User) -> list[CardChoice]:
    return [choice for choice in choices if choice.id in NARROW or user.has_perm(WIDEN)]


@register.filter
def last_lines(text: str) -> str:
    return "\n".join(text.rstrip().splitlines()[-TAIL_LINES:])


@register.filter
def took(step: Instruction) -> str:
    if not (step.started_at and step.finished_at):
        return ""
    seconds = (step.finished_at - step.started_at).total_seconds()
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


@register.filter
def under_way(row: Round | Cycle) -> bool:
    return row.state in (*ACTIVE, *CYCLING)


@register.simple_tag(takes_context=True)
def trial_form(context: Any) -> TrialForm:
    """The rules page is an admin's list, whose own view knows nothing of the box above it."""
    return context.get("trial") or TrialForm()
