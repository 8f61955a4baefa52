"""Binding a thread to a conversation, unbinding it, and killing its rounds and cycles."""

from typing import Any

from bridge.councils.advancing import kill_councils
from bridge.cycles import advancing as cycles
from bridge.deliveries import outbox
from bridge.rounds import states
from bridge.rounds.advancing import advance_rounds, open_orphans, queue_of
from bridge.rounds.asking import lock_thread
from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Orphan, Round, Thread
from bridge.tasks.advancing import kill_unstarted
from conductor.db.shortcuts import atomic, lock_name
from conductor.journal import writer as journal
from conductor.runtime.transitions import record_change
from instructions.conversations.binding import bind, unbind
from instructions.conversations.lookup import Chat, assert_in_transaction, binding_of, lock, refuse_tool_calls
from instructions.conversations.models import Binding, Conversation
from instructions.workspaces.models import Mode, Workspace


@atomic
def bind_thread(name: str, chat: Chat, workspace: Workspace | None, *, mode: str, actor: str, **more: Any) -> Binding:
    """Bind a chat that exists, and make it this thread's."""
    lock_name("thread", name)
    binding = bind(chat, workspace, mode=mode or Mode.READ_ONLY, actor=actor, **more)
    attach(name, binding.conversation, actor=actor)
    return binding


def attach(name: str, conversation: Conversation, *, actor: str) -> None:
    """Give a locked conversation this thread's name. Any conversation that had the name before is unbound."""
    assert_in_transaction()
    refuse_tool_calls(conversation)
    before = lock_thread(name)
    if before and before.conversation_id != conversation.pk:
        unbind_thread(before.conversation_id, actor=actor)
    thread, _ = Thread.objects.update_or_create(conversation=conversation, defaults={"name": name})
    Round.objects.filter(conversation=conversation, state__in=ACTIVE).update(thread=name)
    Cycle.objects.filter(conversation=conversation, state__in=CYCLING).update(thread=name)
    journal.record("thread.bound", thread, actor=actor, conversation=conversation.pk)
    advance_rounds(conversation.pk)


@atomic
def unbind_thread(conversation_id: int, *, actor: str) -> None:
    if binding := binding_of(lock(conversation_id)):
        unbind(binding, actor=actor)  # which calls `clear_unbound`, through a hook
    else:
        clear_unbound(conversation_id, actor)


def clear_unbound(conversation_id: int, actor: str) -> None:
    """A conversation that has no binding loses its rounds, cycles, orphans, thread and unsent turns."""
    _stop(conversation_id, "unbound", actor)
    open_orphans(conversation_id).update(state=Orphan.State.DISMISSED)
    for thread in Thread.objects.filter(conversation=conversation_id):
        record_change("thread.unbound", thread, actor=actor, conversation=conversation_id)
        thread.delete()
    # Last, since a round that was still active would fail as `dropped`, and not be killed as `unbound`.
    outbox.drop_all(conversation_id, actor)


def kill_threads(name: str | None, *, actor: str) -> int:
    """Stop the rounds and cycles of the thread with this name or, given None, all and the pool. Return how many."""
    others = 0 if name else kill_unstarted(actor=actor) + kill_councils(actor=actor)
    busy: list[Any] = [Round.objects.filter(state__in=ACTIVE), Cycle.objects.filter(state__in=CYCLING)]
    sources = [Thread.objects.filter(name=name)] if name else busy
    conversation_ids = {one for rows in sources for one in rows.values_list("conversation", flat=True)}
    return others + sum(_stop(one, "killed", actor) for one in conversation_ids)


@atomic
def _stop(conversation_id: int, code: str, actor: str) -> int:
    """Return how many cycles and rounds were stopped. A cycle and its round count as one."""
    lock(conversation_id)
    running = Cycle.objects.filter(conversation=conversation_id, state__in=CYCLING)
    stopped = sum(cycles.move(cycle, CYCLING, Cycle.State.STOPPED, actor) for cycle in running)
    killed = [round for round in queue_of(conversation_id) if states.kill(round, code, actor=actor)]
    return stopped + sum(round.cycle_id is None for round in killed)
