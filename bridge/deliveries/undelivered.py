"""The turns that have not reached their chats, and why. The dashboard and `conductor status` both show these."""

from datetime import timedelta
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from bridge.browsers.connections import connected
from bridge.browsers.models import Presence
from bridge.deliveries.models import UNSENT, Delivery
from conductor.runtime import status
from instructions.conversations.models import Hold

State = Delivery.State
PATIENCE = timedelta(seconds=30)
"""How long a turn may be on its way before it needs a person."""


def undelivered() -> QuerySet[Any]:
    """Oldest first, with what `why_undelivered` reads."""
    here = Q(conversation=OuterRef("conversation"))
    earlier = Delivery.objects.filter(here, state__in=UNSENT, withheld=False, created_at__lt=OuterRef("created_at"))
    unsent = Delivery.objects.filter(state__in=UNSENT).select_related("conversation").defer("text_only_body")
    return unsent.order_by("created_at", "pk").annotate(
        is_paused=Exists(Hold.objects.filter(conversation=None)),
        is_on_hold=Exists(Hold.objects.filter(here)),
        is_behind=Exists(earlier),
        has_browser=Exists(connected()) & ~Exists(Presence.objects.filter(here, browser__process=None)),
    )


def needs_a_person() -> Q:
    # `busy` means that the site is still answering, which at first passes by itself.
    refused = Q(state__in=(State.HELD, State.FAILED, State.UNCERTAIN)) & ~Q(reason="busy")
    return refused | Q(has_browser=False) | Q(created_at__lt=timezone.now() - PATIENCE)


def why_undelivered(delivery: Any) -> str:
    explanation: str = delivery.explanation
    if delivery.withheld or delivery.state in (State.FAILED, State.UNCERTAIN):
        return explanation or "It was not sent."
    if delivery.is_paused or delivery.is_on_hold:
        return "Everything is paused." if delivery.is_paused else "Its chat is paused or on hold."
    if not delivery.has_browser:
        return "No browser is connected for this chat. Open it in one that has the extension."
    if delivery.is_behind:
        return "An earlier turn in this chat has to go first."
    if delivery.state == State.OFFERED:
        return "The browser was given it, and has not said what became of it."
    return explanation or "It waits for a browser to take it."


def undelivered_section() -> dict[str, Any]:
    """This part of `GET /status`."""
    return status.listed(
        "undelivered",
        undelivered().defer("body"),
        lambda one: {
            "id": str(one.key),
            "message": one.message_id,
            "conversation": str(one.conversation),
            "state": one.state,
            "reason": why_undelivered(one),
            "since": one.created_at,
        },
    )
