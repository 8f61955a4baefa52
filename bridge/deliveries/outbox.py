"""What happens to a delivery: queued, reported on by a browser, or steered by a person."""

from collections.abc import Sequence
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from bridge.browsers.connections import wake_browser_of
from bridge.deliveries.models import EXPLANATIONS, IN_FLIGHT, STALE, UNSENT, Delivery
from conductor.database import advance, atomic
from conductor.errors import Conflict
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.journal.retention import delete_in_batches, past_retention, spare
from conductor.prepared import insert, prepared
from conductor.runtime import wakeups
from instructions.artifacts.storing import Manifest
from instructions.conversations.finding import lock_only
from instructions.conversations.models import Binding
from instructions.pipeline.models import Message
from instructions.pipeline.replies import Reply, compose_results

State = Delivery.State
UPLOAD_FAILED = "upload_failed"

moved: Hook[[Delivery], None] = Hook()
"""A delivery has a new state, after a receipt or a person's action. The caller has its conversation's lock."""
replaced: Hook[[Delivery, Delivery], None] = Hook()
"""A delivery is about to be dropped for its text-only version."""


def enqueue(conversation_id: int, body: str, attachments: Sequence[Manifest] = (), **fields: Any) -> Delivery:
    """Add a turn to the conversation's outbox. The caller has its lock."""
    delivery = insert(Delivery(conversation_id=conversation_id, body=body, attachments=[*attachments], **fields))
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
    if reply.attachments:
        fields["text_only_body"] = compose_results(message, list(message.steps.all()), attach=False).text
    enqueue(message.conversation_id, reply.text, reply.attachments, **fields)


@atomic
def take_receipt(
    delivery: Delivery, state: str, *, reason: str = "", attempt: int | None = None, socket: str = "", actor: str
) -> None:
    """Believe `sent` whenever it comes. Anything else counts only for the current offer.

    `socket` is the one that the receipt came by, which needs no telling to give the offer up.
    """
    lock_only(delivery.conversation_id)
    if state == State.SENT:
        sent = _record(delivery, (*UNSENT, State.DROPPED), State.SENT, actor, withheld=False, sent_at=timezone.now())
        if sent and (not socket or socket != delivery.connection or _next_unsent(delivery.conversation_id)):
            wake_browser_of(delivery.conversation_id)
        return
    delivery.refresh_from_db()
    if (
        delivery.withheld
        or delivery.state not in (State.OFFERED, State.HELD)
        or attempt not in (None, delivery.attempt)
    ):
        return
    if reason == UPLOAD_FAILED and delivery.text_only_body:
        kept = {name: getattr(delivery, name) for name in ("message_id", "opens_tab", "model", "created_at")}
        replaced(delivery, enqueue(delivery.conversation_id, delivery.text_only_body, **kept))
        move(delivery, IN_FLIGHT, State.DROPPED, actor, reason)
    elif (state, reason, 0) != (delivery.state, delivery.reason, delivery.unanswered):
        move(
            delivery,
            IN_FLIGHT,
            state,
            actor,
            reason,
            unanswered=0,
            confirmed=delivery.confirmed and state == State.HELD,
        )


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
    """After a regenerate or an edit, unsent replies answer a branch that is gone. The caller has the lock."""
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


def _record(
    delivery: Delivery, expected: tuple[str, ...], to: str, actor: str, reason: str = "", **changes: Any
) -> bool:
    if not advance(delivery, expected=expected, to=to, reason=reason, **changes):
        return False
    # Only a known reason is journalled, since a client may put anything there.
    code = reason if reason in EXPLANATIONS else None
    journal.record(f"delivery.{to}", delivery, actor=actor, conversation=delivery.conversation_id, reason=code)
    moved(delivery)
    wakeups.announce(wakeups.ATTENTION)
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


def _steer(delivery: Delivery, expected: tuple[str, ...], to: str, actor: str, **changes: Any) -> None:
    lock_only(delivery.conversation_id)
    if not move(delivery, expected, to, actor, **changes):
        delivery.refresh_from_db(fields=["state"])
        raise Conflict("wrong_state", f"This delivery is {delivery.state}, so that cannot be done.")
