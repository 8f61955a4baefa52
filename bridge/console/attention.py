"""What waits for a person: in all conversations, or in one."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q, QuerySet
from django.db.models.functions import Left, Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from bridge.console.pages import show
from bridge.deliveries.models import Delivery
from bridge.rounds.models import ACTIVE, TEXT_FIELDS, Orphan, Round
from conductor.consent.models import Consent
from conductor.console.actions import require
from instructions.conversations.models import Hold
from instructions.pipeline.models import Instruction

MOST_SHOWN = 20
RECENT = 8
CARD_CHARACTERS = 20_000
"""A longer command or diff is approved only on its own page, which shows all of it."""
STUCK = (Delivery.State.HELD, Delivery.State.FAILED, Delivery.State.UNCERTAIN)


@dataclass(frozen=True)
class Card:
    consent: Consent
    detail: str
    whole: bool
    conversation_id: int | None


def pending(conversation_id: int | None = None) -> QuerySet[Consent]:
    """Oldest first, so that a new one never takes the place of one that is being read."""
    consents = Consent.objects.filter(state=Consent.State.PENDING).order_by("pk")
    if conversation_id:
        steps = Instruction.objects.filter(state=Instruction.State.WAITING, message__conversation=conversation_id)
        rounds = Round.objects.filter(state__in=ACTIVE, conversation=conversation_id)
        return consents.filter(Q(pk__in=steps.values("consent")) | Q(pk__in=rounds.values("consent")))
    return consents


def cards(consents: QuerySet[Consent], most: int = MOST_SHOWN) -> list[Card]:
    rows = list(consents.defer("detail").annotate(head=Left("detail", CARD_CHARACTERS), size=Length("detail"))[:most])
    chats = _conversations_of([row.pk for row in rows])
    return [Card(row, row.head, row.size <= CARD_CHARACTERS, chats.get(row.pk)) for row in rows]


def needs(request: HttpRequest, conversation_id: int | None = None, *, most_cards: int = MOST_SHOWN) -> dict[str, Any]:
    """The context of `parts/needs.html`, as far as the user may see it."""
    may, here = request.user.has_perm, Q(conversation=conversation_id) if conversation_id else Q()
    found: dict[str, Any] = {}
    if may("conductor.view_consent"):
        found["cards"] = cards(pending(conversation_id), most_cards)
        found["more_cards"] = max(pending(conversation_id).count() - most_cards, 0)
    if may("instructions.view_conversation"):
        holds = Hold.objects.filter(here).exclude(conversation=None).select_related("conversation")
        found["holds"] = list(holds.order_by("-pk")[:MOST_SHOWN])
    if may("bridge.view_delivery"):
        stuck = Delivery.objects.filter(here, state__in=STUCK).select_related("conversation").defer("text_only_body")
        # A site that is still answering needs nobody.
        found["stuck"] = list(stuck.exclude(reason="busy").order_by("state", "pk")[:MOST_SHOWN])
    if may("bridge.view_orphan"):
        orphans = Orphan.objects.filter(state=Orphan.State.OPEN).select_related("round__conversation").order_by("pk")
        orphans = orphans.filter(round__conversation=conversation_id) if conversation_id else orphans
        found["orphans"] = list(orphans.defer(*(f"round__{name}" for name in TEXT_FIELDS))[:MOST_SHOWN])
    return found | {"needed": any(found.values())}


def approvals(request: HttpRequest) -> HttpResponse:
    require(request, "conductor.view_consent")
    decided = Consent.objects.exclude(state=Consent.State.PENDING).defer("detail").order_by("-pk")[:RECENT]
    more = max(pending().count() - MOST_SHOWN, 0)
    return show(request, "approvals", "Approvals", cards=cards(pending()), more=more, decided=decided)


def approval(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "conductor.view_consent")
    consent = get_object_or_404(Consent, pk=pk)
    card = Card(consent, consent.detail, True, _conversations_of([pk]).get(pk))
    return show(request, "approval", "Approval", cards=[card], alone=True)


def _conversations_of(consent_ids: list[int]) -> dict[int | None, int]:
    steps = Instruction.objects.filter(consent__in=consent_ids).values_list("consent", "message__conversation")
    return dict([*steps, *Round.objects.filter(consent__in=consent_ids).values_list("consent", "conversation")])
