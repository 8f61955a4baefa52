"""What waits for a person: in all conversations, or in one."""

from typing import Any

from django.db.models import F, OuterRef, QuerySet, Value
from django.db.models.functions import Coalesce, Left, Length
from django.db.models.lookups import LessThanOrEqual
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from bridge.console.layout import show
from bridge.console.trouble import trouble
from bridge.rounds.models import Round
from conductor.consent.models import Consent
from conductor.console.actions import require
from instructions.network.models import HostQuestion
from instructions.pipeline.models import Instruction

MOST_SHOWN = 20
RECENT = 8
CARD_CHARACTERS = 20_000
"""A longer command or diff is approved only on its own page, which shows all of it."""


def pending(conversation_id: int | None = None) -> QuerySet[Consent]:
    """Oldest first, so that a new consent never takes the place of one that is being read."""
    consents = _consents().filter(state=Consent.State.PENDING).order_by("pk")
    return consents.filter(conversation_id=conversation_id) if conversation_id else consents


def cards(consents: QuerySet[Consent], most: int = MOST_SHOWN) -> list[Consent]:
    """Consents for `parts/consent.html`. `shown` is the start of the detail, and `whole` says if that is all of it."""
    whole = LessThanOrEqual(Length("detail"), CARD_CHARACTERS)
    return list(consents.defer("detail").annotate(shown=Left("detail", CARD_CHARACTERS), whole=whole)[:most])


def needs(request: HttpRequest, conversation_id: int | None = None, *, most_cards: int = MOST_SHOWN) -> dict[str, Any]:
    """The context of `parts/needs.html`, as far as the user may see it."""
    found: dict[str, Any] = {}
    if request.user.has_perm("conductor.view_consent"):
        found["cards"] = cards(pending(conversation_id), most_cards)
        found["more_cards"] = max(pending(conversation_id).count() - most_cards, 0)
    found |= trouble(request, conversation_id)
    return found | {"needed": any(found.values())}


def approvals(request: HttpRequest) -> HttpResponse:
    require(request, "conductor.view_consent")
    decided = Consent.objects.exclude(state=Consent.State.PENDING).defer("detail").order_by("-pk")[:RECENT]
    more = max(pending().count() - MOST_SHOWN, 0)
    return show(request, "approvals", "Approvals", cards=cards(pending()), more=more, decided=decided)


def approval(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "conductor.view_consent")
    consent = get_object_or_404(_consents().annotate(shown=F("detail"), whole=Value(True)), pk=pk)
    return show(request, "approval", "Approval", cards=[consent], alone=True)


def _consents() -> QuerySet[Any]:
    """Each with the `conversation_id` of the round, step or command that asked for it."""
    of_round = Round.objects.filter(consent=OuterRef("pk")).values("conversation")[:1]
    of_step = Instruction.objects.filter(consent=OuterRef("pk")).values("message__conversation")[:1]
    of_host = HostQuestion.objects.filter(consent=OuterRef("pk")).values("conversation")[:1]
    return Consent.objects.annotate(conversation_id=Coalesce(of_round, of_step, of_host))
