"""Moving a cycle on: the chat's answer is the agent's task, and the agent's result is the next round."""

from typing import Any

from bridge.rounds import asking
from bridge.rounds.advancing import kill_round
from bridge.rounds.asking import Ask
from bridge.rounds.envelopes import DONE
from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Round, Thread
from conductor.db.shortcuts import atomic
from conductor.errors import Conflict
from conductor.journal import writer as journal
from conductor.runtime.transitions import transition
from instructions.conversations.lookup import lock

State = Cycle.State


def start_cycle(ask: Ask, max_rounds: int) -> Cycle:
    ask = asking.prepare(ask)
    with atomic:
        if (earlier := asking.earlier_round(ask, cycle=True)) and earlier.cycle:
            return earlier.cycle
        thread = asking.thread_for(ask.thread, ask.platform)
        conversation_id = thread.conversation_id
        cycle = Cycle.objects.create(thread=thread.name, conversation_id=conversation_id, max_rounds=max_rounds)
        journal.record("cycle.started", cycle, actor=ask.actor, conversation=conversation_id, max_rounds=max_rounds)
        asking.add_round(ask, thread, cycle=cycle)
        return cycle


def follow_round(round: Round) -> None:
    """Move on the cycle of a round that has ended."""
    cycle = round.cycle
    if cycle is None:
        return
    if round.state != Round.State.ANSWERED:
        to = State.STOPPED if round.state == Round.State.KILLED else State.FAILED
        move(cycle, State.ASKING, to, error_code=round.error_code, error_detail=round.error_detail)
    elif not round.reply.strip():
        move(cycle, State.ASKING, State.FAILED, error_code="empty_answer")
    elif says_done(round.reply):
        move(cycle, State.ASKING, State.DONE)
    else:
        # The last answer that is allowed is not dispatched, since no round is left to review the agent's result.
        move(cycle, State.ASKING, State.LIMIT if cycle.number >= cycle.max_rounds else State.READY)


def says_done(reply: str) -> bool:
    """Whether the last line is `DONE`. Models may put it in emphasis or code marks, or escape its underscore."""
    return reply.strip().splitlines()[-1].replace("\\_", "_").strip(" \t*_`.") == DONE


@atomic
def dispatch(cycle: Cycle, number: int, *, actor: str) -> None:
    """Let a host claim the task with this number. Only one claim succeeds."""
    _lock(cycle)
    if number < cycle.number or (number == cycle.number and cycle.state == State.DISPATCHED):
        raise Conflict("already_dispatched", f"Task {number} has been dispatched already.")
    if number != cycle.number or not move(cycle, State.READY, State.DISPATCHED, actor):
        raise _wrong_state(cycle)


def take_result(cycle: Cycle, number: int, result: str, *, ok: bool, actor: str) -> None:
    verdict = "The agent's result" if ok else "The agent failed, or its outcome is unknown. What there is of its result"
    task = asking.prepare(Ask(f"{verdict}:\n{result.strip() or '(nothing)'}", actor)).task
    with atomic:
        _lock(cycle)
        # Ignore a repeat, and the result of an agent that was still at work when the cycle was stopped.
        if number < cycle.number or (number == cycle.number and cycle.state == State.STOPPED):
            return
        if number != cycle.number or not move(cycle, State.DISPATCHED, State.ASKING, actor, number=number + 1):
            raise _wrong_state(cycle)
        first = cycle.rounds.only("host", "requested_model").earliest("pk")
        thread = Thread.objects.get(conversation=cycle.conversation_id)
        asking.add_round(Ask(task, actor, host=first.host, model=first.requested_model), thread, cycle=cycle)


@atomic
def stop_cycle(cycle: Cycle, *, actor: str) -> None:
    _lock(cycle)
    move(cycle, CYCLING, State.STOPPED, actor)
    for round in cycle.rounds.filter(state__in=ACTIVE):
        kill_round(round, actor=actor)


def stop_revoked(actor: str) -> None:
    """Stop the cycles that were started with a token that has since been revoked."""
    for cycle in Cycle.objects.filter(state__in=CYCLING, rounds__token__revoked_at__isnull=False).distinct():
        stop_cycle(cycle, actor=actor)


def move(cycle: Cycle, expected: str | tuple[str, ...], to: str, actor: str = journal.SYSTEM, **changes: Any) -> bool:
    conversation, facts = cycle.conversation_id, {"number": changes.get("number", cycle.number)}
    return transition(cycle, expected=expected, to=to, actor=actor, conversation=conversation, facts=facts, **changes)


def _lock(cycle: Cycle) -> None:
    lock(cycle.conversation_id)
    cycle.refresh_from_db()


def _wrong_state(cycle: Cycle) -> Conflict:
    return Conflict("wrong_state", f"This cycle is {cycle.state} at number {cycle.number}, so that cannot be done.")
