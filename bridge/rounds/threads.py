"""Giving a thread its conversation, taking it away, and stopping what it has going."""

import uuid
from typing import Any

from django.db.models import QuerySet

from bridge.browsers.models import Presence
from bridge.browsers.sites import PLATFORMS, all_sites
from bridge.rounds import ending
from bridge.rounds.advancing import advance_rounds, open_orphans, queue_of
from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Orphan, Round, Thread
from conductor.database import atomic, lock_name
from conductor.errors import Conflict, Invalid
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from instructions.conversations.binding import bind, unbind
from instructions.conversations.finding import Chat, binding_of, lock
from instructions.conversations.models import Binding, Conversation
from instructions.workspaces.models import Mode, Workspace


def threads() -> QuerySet[Thread]:
    return Thread.objects.select_related("conversation__binding__workspace")


def thread_for(name: str, platform: str, caller: Conversation | None = None) -> Thread:
    """Inside a transaction, the thread of this name, locked. A new one gets a conversation that is yet to be opened."""
    name = name or str(uuid.uuid4())
    if thread := _locked(name):
        conversation = thread.conversation
        if binding_of(conversation) or queue_of(conversation.pk).exists():
            if platform not in ("", conversation.platform):
                advice = f"Unbind it, or use another thread for {platform}."
                raise Conflict("wrong_platform", f"This thread is on {conversation.platform}. {advice}")
            return thread
        platform = platform or conversation.platform
        thread.delete()
    known = [site.platform for site in all_sites()]
    seen = Presence.objects.filter(conversation__platform__in=known).order_by("created_at")
    platform = platform or seen.values_list("conversation__platform", flat=True).last() or PLATFORMS[0]
    if platform not in known:
        raise Invalid("unknown_platform", f"No conversation can be opened on {platform}. Known: {', '.join(known)}.")
    conversation = Conversation.objects.create(platform=platform, page_key=str(uuid.uuid4()))
    return Thread.objects.create(name=name, conversation=conversation, caller=caller)


@atomic
def bind_thread(name: str, chat: Chat, workspace: Workspace | None, *, mode: str, actor: str, **more: Any) -> Binding:
    """Bind a chat that exists, and make it this thread's."""
    lock_name("thread", name)
    binding = bind(chat, workspace, mode=mode or Mode.READ_ONLY, actor=actor, **more)
    attach(name, binding.conversation, actor=actor)
    return binding


def attach(name: str, conversation: Conversation, *, actor: str) -> None:
    """The thread gives up any other conversation, and the conversation any other name. The caller has its lock."""
    before = _locked(name)
    if before and before.conversation_id != conversation.pk:
        unbind_thread(before, actor=actor)
    thread, _ = Thread.objects.update_or_create(conversation=conversation, defaults={"name": name})
    Round.objects.filter(conversation=conversation, state__in=ACTIVE).update(thread=name)
    Cycle.objects.filter(conversation=conversation, state__in=CYCLING).update(thread=name)
    journal.record("thread.bound", thread, actor=actor, conversation=conversation.pk)
    advance_rounds(conversation.pk)


@atomic
def unbind_thread(thread: Thread, *, actor: str) -> None:
    release(thread.conversation_id, actor)


def release(conversation_id: int, actor: str) -> None:
    """Inside a transaction, take a conversation's binding away, and with it its thread."""
    if binding := binding_of(lock(conversation_id)):
        unbind(binding, actor=actor)
    else:
        forget(conversation_id, actor)


def forget(conversation_id: int, actor: str) -> None:
    """A conversation without a binding has no thread. The caller has its lock."""
    _stop(conversation_id, "unbound", actor)
    open_orphans(conversation_id).update(state=Orphan.State.DISMISSED)
    for thread in Thread.objects.filter(conversation=conversation_id):
        journal.record("thread.unbound", thread, actor=actor, conversation=conversation_id)
        thread.delete()


def kill_all(thread: Thread | None, *, actor: str) -> int:
    """Stop the thread's rounds and cycles or, given None, everyone's. Return how many there were."""
    rounds = Round.objects.filter(state__in=ACTIVE).values_list("conversation", flat=True)
    cycles = Cycle.objects.filter(state__in=CYCLING).values_list("conversation", flat=True)
    return sum(_stop(one, "killed", actor) for one in ([thread.conversation_id] if thread else {*rounds, *cycles}))


@atomic
def _stop(conversation_id: int, code: str, actor: str) -> int:
    lock(conversation_id)
    cycles = Cycle.objects.filter(conversation=conversation_id, state__in=CYCLING)
    for cycle in cycles:
        journal.record("cycle.stopped", cycle, actor=actor, conversation=conversation_id)
    count = cycles.update(state=Cycle.State.STOPPED)
    wakeups.announce(wakeups.ATTENTION)
    return count + sum(
        ending.kill(round, code, actor=actor) and not round.cycle_id for round in queue_of(conversation_id)
    )


def _locked(name: str) -> Thread | None:
    lock_name("thread", name)
    named = threads().filter(name=name)
    for conversation_id in named.values_list("conversation", flat=True):
        lock(conversation_id)
    return named.first()
