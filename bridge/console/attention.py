"""What waits for a person: in all conversations, or in one."""

from typing import Any

from django.db.models import Case, F, OuterRef, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Coalesce, Left, Length
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from bridge.console.layout import show
from bridge.console.trouble import trouble
from bridge.rounds.models import Round
from conductor.consent.models import Consent
from conductor.console.actions import require
from instructions.network.models import HostQuestion
from instructions.pipeline.consent import cards
from instructions.pipeline.models import Instruction

MOST_SHOWN = 20
RECENT = 8
CARD_CHARACTERS = 20_000
"""A card with more is approved only on its own page, which shows all of it."""
CUT_CHARACTERS = 500


def pending(conversation_id: int | None = None) -> QuerySet[Consent]:
    """Oldest first, so that a new consent never takes the place of one that is being read."""
    consents = _consents().filter(state=Consent.State.PENDING).order_by("pk")
    return consents.filter(conversation_id=conversation_id) if conversation_id else consents


def first_cards(
    conversation_id: int | None = None, most: int = MOST_SHOWN, *, kind: str = ""
) -> tuple[list[cards.Card], int]:
    """Cards for `parts/card.html`, and how many more there are.

    A consent's `shown` is the start of its detail, and `whole` says if that is all of it.
    """
    consents = pending(conversation_id).filter(Q(kind=kind) if kind else Q())
    groups = cards.group(consents)
    sizes = dict(
        consents.filter(pk__in=[pk for ids in groups[:most] for pk in ids]).values_list("pk", Length("detail"))
    )
    fitting = [pk for ids in groups[:most] if sum(sizes.get(pk, 0) for pk in ids) <= CARD_CHARACTERS for pk in ids]
    shown = Case(When(pk__in=fitting, then="detail"), default=Left("detail", CUT_CHARACTERS), output_field=TextField())
    rows = consents.defer("detail").annotate(shown=shown, whole=Case(When(pk__in=fitting, then=True), default=False))
    return cards.load(groups[:most], rows), len(groups[most:])


def needs(request: HttpRequest, conversation_id: int | None = None, *, most_cards: int = MOST_SHOWN) -> dict[str, Any]:
    """The context of `parts/needs.html`, as far as the user may see it."""
    found: dict[str, Any] = {}
    if request.user.has_perm("conductor.view_consent"):
        found["cards"], found["more_cards"] = first_cards(conversation_id, most_cards)
    found |= trouble(request, conversation_id)
    return found | {"needed": any(found.values())}


def approvals(request: HttpRequest) -> HttpResponse:
    require(request, "conductor.view_consent")
    decided = Consent.objects.exclude(state=Consent.State.PENDING).defer("detail").order_by("-pk")[:RECENT]
    shown, more = first_cards()
    return show(request, "approvals", "Approvals", cards=shown, more=more, decided=decided)


def approval(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "conductor.view_consent")
    consents = _consents().annotate(shown=F("detail"), whole=Value(True))
    get_object_or_404(Consent.objects.only("pk"), pk=pk)
    its_card = next((ids for ids in cards.group(pending()) if pk in ids), [pk])
    return show(request, "approval", "Approval", cards=cards.load([its_card], consents), alone=True)


def _consents() -> QuerySet[Any]:
    """Each with the `conversation_id` of the round, step or command that asked for it."""
    of_round = Round.objects.filter(consent=OuterRef("pk")).values("conversation")[:1]
    of_step = Instruction.objects.filter(consent=OuterRef("pk")).values("message__conversation")[:1]
    of_host = HostQuestion.objects.filter(consent=OuterRef("pk")).values("conversation")[:1]
    return Consent.objects.annotate(conversation_id=Coalesce(of_round, of_step, of_host))
