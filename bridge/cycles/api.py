"""Routes for cycles."""

from uuid import UUID

from django.http import HttpRequest
from ninja import Router
from pydantic import BaseModel, Field

from bridge.cycles import advancing
from bridge.rounds.api import AskIn, Page, RoundOut, Window, list_page, when_to_answer
from bridge.rounds.erasing import note_collected
from bridge.rounds.models import CYCLING, Cycle, Round
from conductor.access.auth import SCRIPTS, WAITING_SCRIPTS, actor_of, token_of
from conductor.db.fields import Key, MaybeName, RawText
from conductor.db.shortcuts import find, in_thread
from conductor.runtime import wakeups
from conductor.web.rest import Wait

router = Router(tags=["rounds"])


class CycleIn(AskIn):
    max_rounds: int = Field(10, ge=1, le=1000)


class DispatchIn(BaseModel):
    number: Key


class ResultIn(DispatchIn):
    result: RawText
    ok: bool = True


class CycleOut(BaseModel):
    id: UUID
    thread: str
    state: str
    number: int
    max_rounds: int
    task: str | None
    reply: str | None
    error: str | None
    round: RoundOut

    @classmethod
    def of(cls, cycle: Cycle, request: HttpRequest) -> "CycleOut":
        rounds = cycle.rounds.defer("task", "context", "bundle").order_by("-pk")
        reply = rounds.filter(state=Round.State.ANSWERED).values_list("reply", flat=True).first() or None
        return cls(
            id=cycle.key,
            thread=cycle.thread,
            state=cycle.state,
            number=cycle.number,
            max_rounds=cycle.max_rounds,
            task=reply if cycle.state in (Cycle.State.READY, Cycle.State.DISPATCHED) else None,
            reply=reply,
            error=cycle.error or None,
            round=RoundOut.of(rounds[0], request),
        )


def _read_cycle(request: HttpRequest, id: UUID) -> CycleOut:
    cycle = find(Cycle.objects.all(), key=id)
    if cycle.state not in CYCLING:
        note_collected(cycle.rounds.all())
    return CycleOut.of(cycle, request)


@router.post("/cycles", auth=WAITING_SCRIPTS, response=CycleOut)
async def create_cycle(request: HttpRequest, payload: CycleIn, wait: Wait = 0) -> CycleOut:
    """Have a web chat plan and review while the host's agent works."""
    cycle = await in_thread(advancing.start_cycle, payload.ask(token_of(request)), payload.max_rounds)
    return await get_cycle(request, cycle.key, wait)


@router.get("/cycles", auth=WAITING_SCRIPTS, response=Page[CycleOut])
async def list_cycles(request: HttpRequest, window: Window, thread: MaybeName = None, active: bool = False) -> object:
    rows = Cycle.objects.filter(thread=thread) if thread else Cycle.objects.all()
    rows = rows.filter(state__in=CYCLING) if active else rows
    return await in_thread(list_page, rows, window, lambda cycle: CycleOut.of(cycle, request))


@router.get("/cycles/{id}", auth=WAITING_SCRIPTS, response=CycleOut)
async def get_cycle(request: HttpRequest, id: UUID, wait: Wait = 0, through_consent: bool = False) -> CycleOut:
    is_news = when_to_answer(through_consent)

    def settled(cycle: CycleOut) -> bool:
        # If the round ended between reading the cycle and reading the round, the cycle is out of date: read it again.
        return cycle.state != Cycle.State.ASKING or (bool(cycle.round.waiting_for) and is_news(cycle.round))

    return await wakeups.wait_for(wakeups.ATTENTION, lambda: _read_cycle(request, id), settled, wait)


@router.post("/cycles/{id}/dispatch", auth=SCRIPTS, response=CycleOut)
def dispatch_task(request: HttpRequest, id: UUID, payload: DispatchIn) -> CycleOut:
    """Claim a task. Only one request ever succeeds, and the host dispatches only after that."""
    advancing.dispatch(find(Cycle.objects.all(), key=id), payload.number, actor=actor_of(request))
    return _read_cycle(request, id)


@router.post("/cycles/{id}/result", auth=SCRIPTS, response=CycleOut)
def report_result(request: HttpRequest, id: UUID, payload: ResultIn) -> CycleOut:
    """The agent's result becomes the next round. A repeat changes nothing."""
    cycle = find(Cycle.objects.all(), key=id)
    advancing.take_result(cycle, payload.number, payload.result, ok=payload.ok, actor=actor_of(request))
    return _read_cycle(request, id)


@router.post("/cycles/{id}/stop", auth=SCRIPTS, response=CycleOut)
def stop_cycle(request: HttpRequest, id: UUID) -> CycleOut:
    advancing.stop_cycle(find(Cycle.objects.all(), key=id), actor=actor_of(request))
    return _read_cycle(request, id)
