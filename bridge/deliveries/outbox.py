"""What happens to a delivery: queued, reported on by a browser, or steered by a person."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from bridge.browsers.connections import wake_browser_of
from bridge.deliveries import alterations, shortening
from bridge.deliveries.models import (
    EXPLANATIONS,
    IN_FLIGHT,
    STALE,
    TOO_LONG,
    UNSENT,
    UPLOAD_FAILED,
    Alteration,
    Delivery,
    Verdict,
)
from bridge.deliveries.sampling import sample_outcome
from conductor.db.prepared import insert, prepared
from conductor.db.shortcuts import atomic
from conductor.errors import Conflict
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.journal.retention import delete_in_batches, past_retention, spare
from conductor.runtime.transitions import transition
from instructions.artifacts.storing import Manifest
from instructions.conversations.lookup import assert_in_transaction, lock_only
from instructions.conversations.models import Binding
from instructions.pipeline.models import Message
from instructions.pipeline.news.telling import without_uploads
from instructions.pipeline.stages.reply import Reply

State = Delivery.State

moved: Hook[[Delivery], None] = Hook()
"""A delivery has a new state, after a receipt or a person's action. Its conversation is locked."""


def enqueue(conversation_id: int, body: str, attachments: Sequence[Manifest] = (), **fields: Any) -> Delivery:
    """Add a turn to the conversation's outbox."""
    assert_in_transaction()
    untold = alterations.untold(conversation_id)
    body = alterations.note_for_the_model(untold) + body
    delivery = insert(Delivery(conversation_id=conversation_id, body=body, attachments=[*attachments], **fields))
    alterations.mark_told(untold, delivery)
    journal.record(
        "delivery.queued", delivery, conversation=conversation_id, characters=len(body), attachments=len(attachments)
    )
    wake_browser_of(conversation_id)
    return delivery


def deliver_reply(message: Message, reply: Reply | None) -> None:
    if reply is None or message.source != Message.Source.BROWSER:
        return
    fields: dict[str, Any] = {"message": message}
    if message.stale:
        if not Binding.objects.filter(conversation=message.conversation_id).exists():
            return
        fields |= {"state": State.HELD, "reason": STALE, "withheld": True}
    enqueue(message.conversation_id, reply.text, reply.attachments, text_only_body=_text_only(message, reply), **fields)


def send_rest(delivery: Delivery) -> bool:
    """Send what the site cut off a reply, if anything. Call it when the model has answered that reply with no block."""
    if delivery.verdict != Verdict.CUT or _next_unsent(delivery.conversation_id):
        return False
    cut = next((one for one in alterations.untold(delivery.conversation_id) if one.turn_id == delivery.turn_id), None)
    if not (cut and (body := shortening.rest_of(delivery, cut))):
        return False
    alterations.mark_told([cut], delivery)
    enqueue(delivery.conversation_id, body, message_id=delivery.message_id)
    return True


@atomic
def take_receipt(
    delivery: Delivery,
    state: str,
    *,
    reason: str = "",
    attempt: int | None = None,
    taken: int | None = None,
    socket: str = "",
    actor: str,
) -> None:
    """Believe `sent` whenever it comes. Anything else counts only for the current offer.

    `socket` is the one that the receipt came by, which gives the offer up by itself and so needs no wake-up.
    `taken` is how many characters the page's editor held of a text that is too long.
    """
    lock_only(delivery.conversation_id)
    if state == State.SENT:
        sent = _record(delivery, (*UNSENT, State.DROPPED), State.SENT, actor, withheld=False, sent_at=timezone.now())
        if sent and (not socket or socket != delivery.connection or _next_unsent(delivery.conversation_id)):
            wake_browser_of(delivery.conversation_id)
        return
    delivery.refresh_from_db()
    is_on_offer = not delivery.withheld and delivery.state in (State.OFFERED, State.HELD)
    if not is_on_offer or attempt not in (None, delivery.attempt):
        return
    is_refused = (state, reason) == (State.FAILED, TOO_LONG)
    budget = shortening.learn_from_refusal(delivery, taken, actor=actor) if is_refused else None
    if budget and (message := delivery.message):
        reply = shortening.shorter_reply(delivery, message, budget)
        _replace(delivery, reply, _text_only(message, reply), reason, actor)
    elif reason == UPLOAD_FAILED and delivery.text_only_body:
        _replace(delivery, Reply(delivery.text_only_body), "", reason, actor)
    elif (state, reason, 0) != (delivery.state, delivery.reason, delivery.unanswered):
        if state == State.FAILED and reason in shortening.FAILURES_LIKE_LENGTH:
            shortening.unlearn(delivery, actor=actor)
        confirmed = delivery.confirmed and state == State.HELD
        move(delivery, IN_FLIGHT, state, actor, reason, unanswered=0, confirmed=confirmed)


@atomic
def retry(delivery: Delivery, *, actor: str) -> None:
    stuck = (State.HELD, State.FAILED, State.UNCERTAIN)
    _steer(delivery, stuck, State.QUEUED, actor, withheld=False, confirmed=True, connection="", unanswered=0)


@atomic
def drop(delivery: Delivery, *, actor: str) -> None:
    _steer(delivery, UNSENT, State.DROPPED, actor)


@atomic
def mark_sent(delivery: Delivery, *, actor: str) -> None:
    _steer(delivery, UNSENT, State.SENT, actor, withheld=False, sent_at=timezone.now())


def withhold_replies(conversation_id: int, *, actor: str) -> None:
    """After a regenerate or an edit, unsent replies answer a branch that is gone."""
    assert_in_transaction()
    replies = Delivery.objects.filter(conversation=conversation_id, state__in=UNSENT, withheld=False)
    for delivery in replies.exclude(message=None):
        move(delivery, UNSENT, State.HELD, actor, STALE, withheld=True)


def drop_all(conversation_id: int, actor: str) -> None:
    for delivery in Delivery.objects.filter(conversation=conversation_id, state__in=UNSENT):
        move(delivery, UNSENT, State.DROPPED, actor)


def move(delivery: Delivery, expected: tuple[str, ...], to: str, actor: str, reason: str = "", **changes: Any) -> bool:
    if changed := _record(delivery, expected, to, actor, reason, **changes):
        wake_browser_of(delivery.conversation_id)
    return changed


def _text_only(message: Message, reply: Reply) -> str:
    return without_uploads(message, reply) if reply.attachments else ""


def _replace(delivery: Delivery, reply: Reply, text_only_body: str, reason: str, actor: str) -> None:
    """Put another version in the delivery's place in the queue, under a new id."""
    kept = {name: getattr(delivery, name) for name in ("message_id", "opens_tab", "model", "created_at")}
    Alteration.objects.filter(told_in=delivery).update(is_told=False)
    enqueue(delivery.conversation_id, reply.text, reply.attachments, text_only_body=text_only_body, **kept)
    move(delivery, IN_FLIGHT, State.DROPPED, actor, reason)


def _record(
    delivery: Delivery, expected: tuple[str, ...], to: str, actor: str, reason: str = "", **changes: Any
) -> bool:
    # Only a known reason is journalled, since a client may put anything there.
    facts = {"reason": reason if reason in EXPLANATIONS else None}
    changes["reason"], chat = reason, delivery.conversation_id
    if not transition(delivery, expected=expected, to=to, actor=actor, conversation=chat, facts=facts, **changes):
        return False
    moved(delivery)
    sample_outcome(delivery)
    return True


@prepared
def _next_unsent(conversation_id: int) -> QuerySet[Delivery, int]:
    return Delivery.objects.filter(conversation=conversation_id, state__in=UNSENT).values_list("pk", flat=True)[:1]


def spare_unsent() -> None:
    """A reply that is still to be sent needs its message's artifacts. A withheld one waits for nobody."""
    spare(Delivery.objects.filter(state__in=UNSENT, withheld=False), "conversation", "message")


def prune_deliveries() -> None:
    old = past_retention(Delivery.objects.all())
    delete_in_batches(old.exclude(state__in=UNSENT) | old.filter(withheld=True))
    delete_in_batches(past_retention(Alteration.objects.all()))


def _steer(delivery: Delivery, expected: tuple[str, ...], to: str, actor: str, **changes: Any) -> None:
    lock_only(delivery.conversation_id)
    if not move(delivery, expected, to, actor, **changes):
        delivery.refresh_from_db(fields=["state"])
        raise Conflict("wrong_state", f"This delivery is {delivery.state}, so that cannot be done.")
