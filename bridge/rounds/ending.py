"""How a round ends, and what it leaves behind is cleared away. The caller has the conversation's lock."""

from typing import Any

from django.utils import timezone

from bridge.deliveries import outbox
from bridge.deliveries.models import UNSENT, Delivery
from bridge.rounds import permission
from bridge.rounds.models import ACTIVE, Round
from conductor.consent import deciding
from conductor.database import advance
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from instructions.conversations.models import Binding, Identity
from instructions.pipeline.cancelling import cancel_message
from instructions.pipeline.models import Message

ERRORS = {
    "killed": "It was stopped before the chat answered.",
    "unbound": "Its thread was unbound before the chat answered.",
    "denied": "The person did not allow it.",
    "consent_expired": "Nobody approved it in time. Ask again.",
    "upload_failed": "The site did not take its attachments, so nothing was sent. Ask again with fewer or other files.",
    "dropped": "Its turn was dropped before it was sent.",
    "person_took_over": "The person took a turn in the chat before it was answered.",
    "incomplete": "The chat's answer was stopped or cut off. Look at the chat, or ask again.",
    "no_reply": "The chat's blocks had no result to send back, so it will not go on. Ask again.",
    "no_answer": "The task was sent, but no answer came in time. Look at the chat.",
}

ended: Hook[[Round], None] = Hook()
"""A round is answered, has failed or was killed."""


def move(round: Round, to: str, actor: str = journal.SYSTEM, **changes: Any) -> bool:
    """Take an active round to a checkpoint."""
    if not advance(round, expected=ACTIVE, to=to, changed_at=timezone.now(), **changes):
        return False
    journal.record(
        f"round.{to}", round, actor=actor, conversation=round.conversation_id, error=round.error_code or None
    )
    wakeups.announce(wakeups.ATTENTION)
    return True


def answer(round: Round, reply: str, via: str, model: str) -> None:
    if move(round, Round.State.ANSWERED, reply=reply, via=via, model=model, identity=_identity(round)):
        ended(round)


def fail(round: Round, code: str, error: str = "") -> None:
    _give_up(round, Round.State.FAILED, code, error or ERRORS[code], journal.SYSTEM)


def kill(round: Round, code: str = "killed", *, actor: str) -> bool:
    return _give_up(round, Round.State.KILLED, code, ERRORS[code], actor)


def silence(message_id: int, actor: str = journal.SYSTEM) -> None:
    """End a reply's steps and send none of their results, so that the chat stops there."""
    unsettled = Message.objects.filter(pk=message_id, settled_at=None)
    if unsettled.update(stale=True):
        cancel_message(unsettled.only("conversation").get(), actor=actor)
    for delivery in Delivery.objects.filter(message=message_id, state__in=UNSENT):
        outbox.drop(delivery, actor=actor)


def _give_up(round: Round, to: str, code: str, error: str, actor: str) -> bool:
    turn = round.turn()
    outcome = {"error_code": code, "error": error, "identity": _identity(round)}
    if not move(round, to, actor, abandoned=bool(turn and turn.attempt), **outcome):
        return False
    deciding.withdraw(permission.KIND, [round.pk])
    if round.message_id:
        silence(round.message_id, actor)
    elif turn and turn.state in UNSENT:
        outbox.drop(turn, actor=actor)
    ended(round)
    return True


def _identity(round: Round) -> str:
    verdicts = Binding.objects.filter(conversation=round.conversation_id).values_list("identity", flat=True)
    return verdicts.first() or Identity.UNKNOWN
