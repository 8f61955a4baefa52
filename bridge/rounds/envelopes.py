"""The turn that carries a round into its chat."""

from typing import Any

from django.template.loader import render_to_string

from bridge.browsers.sites import site_of
from bridge.rounds.models import Round
from instructions.artifacts import storing
from instructions.pipeline.replies import MARKER_ROOM

DONE = "CONDUCTOR_DONE"
"""The last line of the answer that ends a cycle."""


def compose(round: Round, primer: str) -> str:
    """Return the text to type. What does not fit joins the round's attachments, whole: first the task, then all."""
    room = site_of(round.conversation.platform).typed_characters - MARKER_ROOM
    request = _render("request", round=round, cycle=round.cycle, done=DONE)
    whole = _render("envelope", round=round, primer=primer, request=request)
    if _fits(whole, room):
        return whole
    name = f"task-{round.key.hex[:8]}.txt"
    typed = _render("envelope", round=round, primer=primer, file=name)
    if not _fits(typed, room):
        typed, request = _render("envelope", round=round, file=name), whole
    file = storing.store(name, storing.TEXT, request.encode(), conversation_id=round.conversation_id)
    round.attachments = [*round.attachments, file]
    return typed


def _fits(text: str, room: int) -> bool:
    return len(text.encode("utf-16-le")) <= 2 * room


def _render(name: str, **context: Any) -> str:
    return render_to_string(f"model/{name}.txt", context).strip()
