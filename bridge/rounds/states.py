"""Changing a round's state. A round that fails or is killed also loses its consent, steps and unsent turn."""

from typing import Any

from django.utils import timezone

from bridge.deliveries import outbox
from bridge.deliveries.models import UNSENT, Delivery
from bridge.rounds import consents
from bridge.rounds.models import ACTIVE, AnswerState, Round
from conductor.consent import deciding
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime.transitions import transition
from instructions.conversations.lookup import assert_in_transaction
from instructions.conversations.models import AccountMatch, Binding
from instructions.pipeline.cancelling import cancel_message
from instructions.pipeline.models import Message

ended: Hook[[Round], None] = Hook()
"""A round is answered, has failed or was killed."""


def move(round: Round, to: str, actor: str = journal.SYSTEM, **changes: Any) -> bool:
    """Change the state of a round whose conversation is locked. Return False if the round has ended already."""
    assert_in_transaction()
    changes["changed_at"] = timezone.now()
    conversation, facts = round.conversation_id, {"error": changes.get("error_code")}
    return transition(round, expected=ACTIVE, to=to, actor=actor, conversation=conversation, facts=facts, **changes)


def answer(round: Round, reply: str, via: str, model: str) -> None:
    outcome = {"reply": reply, "via": via, "model": model, "identity": _identity(round)}
    if move(round, Round.State.ANSWERED, answer_state=AnswerState.CLOSED, **outcome):
        ended(round)


def fail(round: Round, code: str, detail: str = "") -> None:
    _give_up(round, Round.State.FAILED, journal.SYSTEM, error_code=code, error_detail=detail)


def kill(round: Round, code: str = "killed", *, actor: str) -> bool:
    return _give_up(round, Round.State.KILLED, actor, error_code=code)


def silence(message_id: int, actor: str = journal.SYSTEM) -> None:
    """End a message's steps and send none of their results, so that the chat stops there."""
    unsettled = Message.objects.filter(pk=message_id, settled_at=None)
    if unsettled.update(stale=True):
        cancel_message(unsettled.only("conversation").get(), actor=actor)
    for delivery in Delivery.objects.filter(message=message_id, state__in=UNSENT):
        outbox.drop(delivery, actor=actor)


def _give_up(round: Round, to: str, actor: str, **error: str) -> bool:
    turn = round.turn()
    late = AnswerState.UNWANTED_TAKEN_OVER if round.answer_state == AnswerState.TAKEN_OVER else AnswerState.UNWANTED
    answer_state = late if turn and turn.attempt else AnswerState.CLOSED  # a turn that was offered may have been sent
    if not move(round, to, actor, answer_state=answer_state, identity=_identity(round), **error):
        return False
    deciding.withdraw(consents.KIND, [round.pk])
    if round.message_id:
        silence(round.message_id, actor)
    elif turn and turn.state in UNSENT:
        outbox.drop(turn, actor=actor)
    ended(round)
    return True


def _identity(round: Round) -> str:
    verdicts = Binding.objects.filter(conversation=round.conversation_id).values_list("identity", flat=True)
    return verdicts.first() or AccountMatch.UNKNOWN
