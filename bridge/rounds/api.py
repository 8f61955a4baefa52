"""Routes for rounds and cycles."""

from collections.abc import Callable
from typing import Annotated, Any, Generic, TypeVar
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from ninja import Query, Router
from pydantic import BaseModel

from bridge.rounds import cycles
from bridge.rounds.advancing import kill_round
from bridge.rounds.asking import ask_round
from bridge.rounds.erasing import note_collected
from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Round
from bridge.rounds.schemas import CycleIn, CycleOut, RoundIn, RoundOut
from conductor.access.auth import SCRIPTS, WAITING_SCRIPTS, actor_of
from conductor.database import find, in_thread
from conductor.fields import Key, MaybeName, RawText
from conductor.rest import Paging, Wait
from conductor.runtime import wakeups

router = Router(tags=["rounds"])

T = TypeVar("T")
Window = Annotated[Paging.Input, Query(...)]


class Page(BaseModel, Generic[T]):
    items: list[T]
    count: int


class DispatchIn(BaseModel):
    number: Key


class ResultIn(DispatchIn):
    result: RawText
    ok: bool = True


def page_of(rows: QuerySet[Any], window: Paging.Input, show: Callable[[Any], object]) -> dict[str, object]:
    """For lists whose items are read from several rows."""
    newest = rows.order_by("-pk")[window.offset : window.offset + window.limit]
    return {"items": [show(row) for row in newest], "count": rows.count()}


def _approve_url(request: HttpRequest) -> str:
    return request.build_absolute_uri(reverse("console:approvals"))


def _rounds() -> QuerySet[Round]:
    return Round.objects.select_related("conversation__binding").defer("task", "context")


def _read_round(request: HttpRequest, id: UUID) -> RoundOut:
    round = find(_rounds(), key=id)
    if round.state not in ACTIVE:
        note_collected(Round.objects.filter(pk=round.pk))
    return RoundOut.of(round, _approve_url(request))


def _read_cycle(request: HttpRequest, id: UUID) -> CycleOut:
    cycle = find(Cycle.objects.all(), key=id)
    if cycle.state not in CYCLING:
        note_collected(cycle.rounds.all())
    return CycleOut.of(cycle, _approve_url(request))


def _worth_telling(through_consent: bool) -> Callable[[RoundOut], bool]:
    """Whether a wait on an active round ends: when it needs a person or, if asked, when it waits for something new."""
    seen: set[str | None] = set()

    def is_news(round: RoundOut) -> bool:
        seen.add(round.waiting_for)
        return len(seen) > 1 if through_consent else round.needs_person

    return is_news


# A round waits on browsers, consents, holds and steps, so its waiters hear of everything that a person would.
async def _wait_for_round(request: HttpRequest, id: UUID, seconds: float, through_consent: bool = False) -> RoundOut:
    is_news = _worth_telling(through_consent)
    return await wakeups.wait_for(
        wakeups.ATTENTION, lambda: _read_round(request, id), lambda one: not one.waiting_for or is_news(one), seconds
    )


async def _wait_for_cycle(request: HttpRequest, id: UUID, seconds: float, through_consent: bool = False) -> CycleOut:
    is_news = _worth_telling(through_consent)

    def settled(cycle: CycleOut) -> bool:
        # A cycle that is asking, beside a round that has ended, was read just as that happened.
        return cycle.state != Cycle.State.ASKING or (bool(cycle.round.waiting_for) and is_news(cycle.round))

    return await wakeups.wait_for(wakeups.ATTENTION, lambda: _read_cycle(request, id), settled, seconds)


@router.post("/rounds", auth=WAITING_SCRIPTS, response=RoundOut)
async def create_round(request: HttpRequest, payload: RoundIn, wait: Wait = 0) -> RoundOut:
    """Ask a web chat. Without `thread`, a new thread is made."""
    round = await in_thread(ask_round, payload.ask(actor_of(request)))
    return await _wait_for_round(request, round.key, wait)


@router.get("/rounds", auth=WAITING_SCRIPTS, response=Page[RoundOut])
async def list_rounds(request: HttpRequest, window: Window, thread: MaybeName = None, active: bool = False) -> object:
    rounds = _rounds().filter(thread=thread) if thread else _rounds()
    rounds = rounds.filter(state__in=ACTIVE) if active else rounds
    return await in_thread(page_of, rounds, window, lambda round: RoundOut.of(round, _approve_url(request)))


@router.get("/rounds/{id}", auth=WAITING_SCRIPTS, response=RoundOut)
async def get_round(request: HttpRequest, id: UUID, wait: Wait = 0, through_consent: bool = False) -> RoundOut:
    """With `through_consent`, the wait ends only when the round does, or when `waiting_for` changes."""
    return await _wait_for_round(request, id, wait, through_consent)


@router.post("/rounds/{id}/kill", auth=SCRIPTS, response=RoundOut)
def kill(request: HttpRequest, id: UUID) -> RoundOut:
    kill_round(find(_rounds(), key=id), actor=actor_of(request))
    return _read_round(request, id)


@router.post("/cycles", auth=WAITING_SCRIPTS, response=CycleOut)
async def create_cycle(request: HttpRequest, payload: CycleIn, wait: Wait = 0) -> CycleOut:
    """Have a web chat plan and review while the host's agent works."""
    cycle = await in_thread(cycles.start_cycle, payload.ask(actor_of(request)), payload.max_rounds)
    return await _wait_for_cycle(request, cycle.key, wait)


@router.get("/cycles", auth=WAITING_SCRIPTS, response=Page[CycleOut])
async def list_cycles(request: HttpRequest, window: Window, thread: MaybeName = None, active: bool = False) -> object:
    rows = Cycle.objects.filter(thread=thread) if thread else Cycle.objects.all()
    rows = rows.filter(state__in=CYCLING) if active else rows
    return await in_thread(page_of, rows, window, lambda cycle: CycleOut.of(cycle, _approve_url(request)))


@router.get("/cycles/{id}", auth=WAITING_SCRIPTS, response=CycleOut)
async def get_cycle(request: HttpRequest, id: UUID, wait: Wait = 0, through_consent: bool = False) -> CycleOut:
    return await _wait_for_cycle(request, id, wait, through_consent)


@router.post("/cycles/{id}/dispatch", auth=SCRIPTS, response=CycleOut)
def dispatch_task(request: HttpRequest, id: UUID, payload: DispatchIn) -> CycleOut:
    """Claim a task. Only one request ever succeeds, and the host dispatches only after that."""
    cycles.dispatch(find(Cycle.objects.all(), key=id), payload.number, actor=actor_of(request))
    return _read_cycle(request, id)


@router.post("/cycles/{id}/result", auth=SCRIPTS, response=CycleOut)
def report_result(request: HttpRequest, id: UUID, payload: ResultIn) -> CycleOut:
    """The agent's result becomes the next round. A repeat changes nothing."""
    cycle = find(Cycle.objects.all(), key=id)
    cycles.take_result(cycle, payload.number, payload.result, ok=payload.ok, actor=actor_of(request))
    return _read_cycle(request, id)


@router.post("/cycles/{id}/stop", auth=SCRIPTS, response=CycleOut)
def stop_cycle(request: HttpRequest, id: UUID) -> CycleOut:
    cycles.stop_cycle(find(Cycle.objects.all(), key=id), actor=actor_of(request))
    return _read_cycle(request, id)
