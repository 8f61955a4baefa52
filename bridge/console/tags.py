"""Tags and filters for the console's templates that know of conversations and their steps."""

import json

from django import template

from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Round
from instructions.conversations.admin import link_to, timeline_url
from instructions.pipeline.admin import key_source
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.replies import summarize
from instructions.undo.models import Checkpoint

register = template.Library()

for piece in (link_to, timeline_url, key_source, summarize):
    register.filter(piece)


@register.filter
def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


@register.filter
def opening(text: str) -> str:
    """A message's first words, up to its first fence."""
    return text[:200].partition("```")[0].strip() or "The message"


@register.filter
def took(step: Instruction) -> str:
    if not (step.started_at and step.finished_at):
        return ""
    seconds = (step.finished_at - step.started_at).total_seconds()
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


@register.filter
def under_way(row: Round | Cycle) -> bool:
    return row.state in (*ACTIVE, *CYCLING)


@register.filter
def undoable(message: Message) -> bool:
    checkpoints: list[Checkpoint | None] = [getattr(step, "checkpoint", None) for step in message.steps.all()]
    return bool(message.settled_at) and any(one and not one.undone_at for one in checkpoints)
