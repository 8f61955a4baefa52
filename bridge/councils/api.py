"""Routes for councils."""

from uuid import UUID

from django.http import HttpRequest
from django.urls import reverse
from ninja import Router
from pydantic import Field

from bridge.councils.advancing import kill_council
from bridge.councils.convening import LATE_SECONDS, MOST_MEMBERS, Terms, ask_council
from bridge.councils.outcome import CouncilOut, outcome_of
from bridge.rounds.api import AskIn, when_to_answer
from bridge.rounds.erasing import note_collected
from bridge.rounds.models import SITTING, Council
from conductor.access.auth import SCRIPTS, WAITING_SCRIPTS, actor_of, token_of
from conductor.db.fields import Name
from conductor.db.shortcuts import find, in_thread
from conductor.runtime import wakeups
from conductor.web.rest import Wait

router = Router(tags=["rounds"])


class CouncilIn(AskIn):
    platforms: list[Name] | None = Field(None, max_length=MOST_MEMBERS, description="Default: every site that is on.")
    threads: list[Name] | None = Field(None, max_length=MOST_MEMBERS)
    review: bool = False
    late_seconds: float = Field(
        LATE_SECONDS, ge=0, le=86_400, description="How long after the latest answer the other members are waited for."
    )


def _read_council(request: HttpRequest, id: UUID) -> CouncilOut:
    council = find(Council.objects.select_related("batch"), key=id)
    if council.state not in SITTING:
        note_collected(council.rounds.all())
    outcome = outcome_of(council)
    if outcome.consent_id:
        outcome.approve_url = request.build_absolute_uri(reverse("console:approvals"))
    return outcome


@router.post("/councils", auth=WAITING_SCRIPTS, response=CouncilOut)
async def create_council(request: HttpRequest, payload: CouncilIn, wait: Wait = 0) -> CouncilOut:
    """Ask several chats at once. With `review`, they then rank one another's answers, and one sums up."""
    terms = Terms(payload.platforms or (), payload.threads or (), payload.review, payload.late_seconds)
    council = await in_thread(ask_council, payload.ask(token_of(request)), terms)
    return await get_council(request, council.key, wait)


@router.get("/councils/{id}", auth=WAITING_SCRIPTS, response=CouncilOut)
async def get_council(request: HttpRequest, id: UUID, wait: Wait = 0, through_consent: bool = False) -> CouncilOut:
    is_news = when_to_answer(through_consent)
    return await wakeups.wait_for(
        wakeups.ATTENTION, lambda: _read_council(request, id), lambda one: not one.waiting_for or is_news(one), wait
    )


@router.post("/councils/{id}/kill", auth=SCRIPTS, response=CouncilOut)
def stop_council(request: HttpRequest, id: UUID) -> CouncilOut:
    kill_council(find(Council.objects.all(), key=id), actor=actor_of(request))
    return _read_council(request, id)
