"""What has gone wrong or takes long, oldest first: in all conversations, or in one."""

from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.http import HttpRequest
from django.utils import timezone

from bridge.browsers.sites import unreadable
from bridge.deliveries.undelivered import needs_a_person, undelivered
from bridge.rounds.models import TEXT_FIELDS, Orphan
from bridge.rounds.status import active_rounds, blocked_rounds
from conductor.console.listing import Listing, first_of, rows_wanted
from instructions.pipeline.status import held_chats, running_steps

ROWS = 20
LONG_RUN = timedelta(seconds=10)
SEES_ALL = ("conductor.view_consent", "instructions.view_conversation", "bridge.view_delivery", "bridge.view_orphan")


def runs_long() -> Q:
    return Q(started_at__lt=timezone.now() - LONG_RUN)


def trouble(request: HttpRequest, conversation_id: int | None = None) -> dict[str, Listing]:
    """The lists of `parts/needs.html`, as far as the user may see them."""

    def here(field: str = "conversation") -> Q:
        return Q((field, conversation_id)) if conversation_id else Q()

    may = request.user.has_perm
    found: dict[str, Any] = {}
    if may("instructions.view_conversation"):
        found["slow_steps"] = running_steps().filter(here("message__conversation"), runs_long())
        found["holds"] = held_chats().filter(here())
        # In a timeline, the round's own entry says what blocks it.
        found["blocked_rounds"] = [] if conversation_id else list(blocked_rounds(active_rounds()).items())
    if not conversation_id:
        found["unreadable_sites"] = unreadable().order_by("unreadable_at")
    if may("bridge.view_delivery"):
        found["stuck"] = undelivered().filter(here(), needs_a_person())
    if may("bridge.view_orphan"):
        orphans = Orphan.objects.filter(here("round__conversation"), state=Orphan.State.OPEN).order_by("pk")
        unlisted = (f"round__{name}" for name in TEXT_FIELDS)
        found["orphans"] = orphans.select_related("round__conversation").defer(*unlisted)
    return {name: first_of(rows, rows_wanted(request, ROWS)) for name, rows in found.items()}
