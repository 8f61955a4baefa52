"""Which deliveries a socket is given now, and which it must give up."""

from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet

from bridge.browsers.connections import Connection, note_presence
from bridge.deliveries import outbox
from bridge.deliveries.models import IN_FLIGHT, UNSENT, Delivery
from conductor.db.prepared import prepared
from conductor.db.shortcuts import advance, atomic
from conductor.journal import writer as journal
from instructions.conversations.lookup import binding_of, lock_only
from instructions.conversations.models import Hold

MOST_UNANSWERED = 10
Frame = dict[str, Any]


def collect(connection: Connection) -> list[Frame]:
    """The frames to send. Each offer is stored first, so one that is lost comes again with a higher attempt."""
    due = _due(connection)
    frames = []
    if "withdraw" in connection.features and (gone := connection.offered - {str(delivery.key) for delivery in due}):
        frames += _withdraw(connection, gone)
    if fresh := [delivery for delivery in due if delivery.connection != connection.key]:
        frames += _offer(connection, fresh)
    connection.offered = {str(delivery.key) for delivery in due if delivery.connection == connection.key}
    return frames


def _due(connection: Connection) -> list[Delivery]:
    """The first unsent delivery of each conversation that this socket or none has, unless it is stuck or on hold."""
    first: dict[int, Delivery] = {}
    for delivery in _unsent(connection.key):
        # A reply goes to the browser that relayed its message, whatever that one lists.
        if delivery.message_id or connection.browser.may_have(delivery.conversation.platform):
            first.setdefault(delivery.conversation_id, delivery)
    return [delivery for delivery in first.values() if delivery.state in IN_FLIGHT]


@prepared
def _unsent(connection_key: str) -> QuerySet[Delivery]:
    here = Q(conversation__presence__connection=connection_key) | Q(conversation__presence=None)
    holds = Hold.objects.filter(Q(conversation=OuterRef("conversation")) | Q(conversation=None))
    unsent = Delivery.objects.filter(here, ~Exists(holds), state__in=UNSENT, withheld=False)
    return unsent.select_related("conversation__binding").order_by("created_at", "pk")


@prepared
def _still_due(delivery_id: int, attempt: int) -> QuerySet[Delivery, int]:
    return Delivery.objects.filter(pk=delivery_id, attempt=attempt, withheld=False).values_list("pk", flat=True)


@atomic
def _withdraw(connection: Connection, keys: set[str]) -> list[Frame]:
    Delivery.objects.filter(key__in=keys, connection=connection.key, state__in=IN_FLIGHT).update(connection="")
    return [{"type": "browser.withdraw", "delivery_id": key} for key in sorted(keys)]


@atomic
def _offer(connection: Connection, deliveries: list[Delivery]) -> list[Frame]:
    frames = []
    for delivery in sorted(deliveries, key=lambda delivery: delivery.conversation_id):
        lock_only(delivery.conversation_id)
        if not _still_due(delivery.pk, delivery.attempt):
            continue
        if delivery.unanswered >= MOST_UNANSWERED:
            outbox.move(delivery, IN_FLIGHT, Delivery.State.UNCERTAIN, journal.SYSTEM, "no_receipt")
            continue
        offer = {"attempt": delivery.attempt + 1, "unanswered": delivery.unanswered + 1, "connection": connection.key}
        sole = connection.browser.pk if not delivery.attempt or delivery.sole_browser == connection.browser.pk else None
        if advance(delivery, expected=IN_FLIGHT, to=Delivery.State.OFFERED, reason="", sole_browser=sole, **offer):
            note_presence(connection, delivery.conversation_id)
            frames.append(_frame(delivery))
    return frames


def _frame(delivery: Delivery) -> Frame:
    conversation = delivery.conversation
    binding = binding_of(conversation)
    return {
        "type": "browser.deliver",
        "delivery_id": str(delivery.key),
        "attempt": delivery.attempt,
        "platform": conversation.platform,
        "conversation_id": conversation.site_id or None,
        "page_key": conversation.page_key or None,
        "text": delivery.text,
        "marker": delivery.marker,
        "attachments": delivery.attachments,
        "open": delivery.opens_tab,
        "model": delivery.model or None,
        "principal": (binding and binding.principal) or None,
        "strict": bool(binding and binding.strict),
        "only_here": delivery.sole_browser is not None,
        # A person's retry confirms one offer only: if that one goes unanswered, the turn may have been sent.
        "confirmed": delivery.confirmed and delivery.unanswered == 1,
    }
