"""Cycles: the chat's answer is the agent's task, and the agent's result is the next round."""

from typing import Any

from bridge.rounds import asking
from bridge.rounds.advancing import kill_round
from bridge.rounds.asking import Ask
from bridge.rounds.envelopes import DONE
from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Round, Thread
from bridge.rounds.threads import thread_for
from conductor.database import advance, atomic
from conductor.errors import Conflict
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from instructions.conversations.finding import lock

State = Cycle.State


def start_cycle(ask: Ask, max_rounds: int) -> Cycle:
    return _start(asking.prepare(ask), max_rounds)


def follow_round(round: Round) -> None:
    """Move on the cycle of a round that has ended."""
    cycle = round.cycle
    if cycle is None:
        return
    if round.state != Round.State.ANSWERED:
        _move(
            cycle, State.ASKING, State.STOPPED if round.state == Round.State.KILLED else State.FAILED, error=round.error
        )
    elif not round.reply.strip():
        _move(cycle, State.ASKING, State.FAILED, error="The chat's answer was empty, so there is no task to dispatch.")
    elif says_done(round.reply):
        _move(cycle, State.ASKING, State.DONE)
    else:
        # A task whose result no round is left to review is not dispatched.
        _move(cycle, State.ASKING, State.LIMIT if cycle.number >= cycle.max_rounds else State.READY)


def says_done(reply: str) -> bool:
    """Models dress a keyword in emphasis or code marks, and Markdown may escape its underscore."""
    return reply.strip().splitlines()[-1].replace("\\_", "_").strip(" \t*_`.") == DONE


@atomic
def dispatch(cycle: Cycle, number: int, *, actor: str) -> None:
    """Hand a task out, once."""
    _lock(cycle)
    if number < cycle.number or (number == cycle.number and cycle.state == State.DISPATCHED):
        raise Conflict("already_dispatched", f"Task {number} has been dispatched already.")
    if number != cycle.number or not _move(cycle, State.READY, State.DISPATCHED, actor):
        raise _wrong_state(cycle)


def take_result(cycle: Cycle, number: int, result: str, *, ok: bool, actor: str) -> None:
    verdict = "The agent's result" if ok else "The agent failed, or its outcome is unknown. What there is of its result"
    _take_result(cycle, number, asking.prepare(Ask(f"{verdict}:\n{result.strip() or '(nothing)'}", actor)))


@atomic
def stop_cycle(cycle: Cycle, *, actor: str) -> None:
    _lock(cycle)
    _move(cycle, CYCLING, State.STOPPED, actor)
    for round in cycle.rounds.filter(state__in=ACTIVE):
        kill_round(round, actor=actor)


@atomic
def _start(ask: Ask, max_rounds: int) -> Cycle:
    if (earlier := asking.earlier_round(ask, cycle=True)) and earlier.cycle:
        return earlier.cycle
    thread = thread_for(ask.thread, ask.platform)
    cycle = Cycle.objects.create(thread=thread.name, conversation_id=thread.conversation_id, max_rounds=max_rounds)
    journal.record("cycle.started", cycle, actor=ask.actor, conversation=cycle.conversation_id, max_rounds=max_rounds)
    asking.add_round(ask, thread, cycle=cycle)
    return cycle


@atomic
def _take_result(cycle: Cycle, number: int, ask: Ask) -> None:
    _lock(cycle)
    # A repeat, or the result of an agent that was still at work when the cycle was stopped.
    if number < cycle.number or (number == cycle.number and cycle.state == State.STOPPED):
        return
    if number != cycle.number or not _move(cycle, State.DISPATCHED, State.ASKING, ask.actor, number=number + 1):
        raise _wrong_state(cycle)
    first = cycle.rounds.only("host", "requested_model").earliest("pk")
    thread = Thread.objects.get(conversation=cycle.conversation_id)
    asking.add_round(Ask(ask.task, ask.actor, host=first.host, model=first.requested_model), thread, cycle=cycle)


def _lock(cycle: Cycle) -> None:
    lock(cycle.conversation_id)
    cycle.refresh_from_db()


def _move(cycle: Cycle, expected: str | tuple[str, ...], to: str, actor: str = journal.SYSTEM, **changes: Any) -> bool:
    if not advance(cycle, expected=expected, to=to, **changes):
        return False
    journal.record(f"cycle.{to}", cycle, actor=actor, conversation=cycle.conversation_id, number=cycle.number)
    wakeups.announce(wakeups.ATTENTION)
    return True


def _wrong_state(cycle: Cycle) -> Conflict:
    return Conflict("wrong_state", f"This cycle is {cycle.state} at number {cycle.number}, so that cannot be done.")
