"""Stopping a conversation, or all of them, and letting it go on."""

from django.db.models import Q, QuerySet

from conductor.database import atomic, lock_name
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.prepared import prepared
from conductor.runtime import wakeups
from instructions.conversations.finding import lock
from instructions.conversations.models import Conversation, Hold

PAUSED = "paused"
IDENTITY = "identity"

changed: Hook[[int | None], None] = Hook()
"""A person has paused or resumed this conversation or, given None, all of them."""


def holds_on(conversation_id: int) -> QuerySet[Hold]:
    return Hold.objects.filter(Q(conversation=conversation_id) | Q(conversation=None))


_holds_on = prepared(holds_on)


def is_held(conversation_id: int) -> bool:
    return bool(_holds_on(conversation_id))


def everything_is_paused() -> bool:
    return Hold.objects.filter(conversation=None).exists()


def place(
    conversation_id: int | None,
    reason: str,
    text: str,
    *,
    until_person_writes: bool = True,
    actor: str = journal.SYSTEM,
) -> None:
    """Add a hold. The caller has the conversation's lock."""
    hold, created = Hold.objects.get_or_create(
        conversation_id=conversation_id,  # type: ignore[misc]  # None means IS NULL
        reason=reason,
        defaults={"text": text, "until_person_writes": until_person_writes},
    )
    if created:
        journal.record("hold.placed", hold, actor=actor, conversation=conversation_id, reason=reason)
        wakeups.announce(wakeups.ATTENTION)


def lift(holds: QuerySet[Hold], *, actor: str = journal.SYSTEM) -> bool:
    """Remove holds, and return whether there were any. The caller has the lock, and calls `changed` afterwards."""
    lifted = list(holds)
    for hold in lifted:
        journal.record("hold.lifted", hold, actor=actor, conversation=hold.conversation_id, reason=hold.reason)
        hold.delete()
        wakeups.announce(wakeups.ATTENTION)
    return bool(lifted)


@atomic
def pause(conversation_id: int | None, *, actor: str) -> None:
    """Start nothing new, here or, given None, anywhere. A running step runs to its end."""
    _lock(conversation_id)
    text = "You paused this chat." if conversation_id else "You paused everything."
    place(conversation_id, PAUSED, text, until_person_writes=False, actor=actor)
    changed(conversation_id)


@atomic
def resume(conversation_id: int | None, *, actor: str) -> None:
    """Lift every hold but that for the wrong account, which only the right account lifts."""
    _lock(conversation_id)
    lift(Hold.objects.filter(conversation=conversation_id).exclude(reason=IDENTITY), actor=actor)
    Conversation.objects.filter(pk=conversation_id or 0).update(automatic_turns=0, failures=0)
    changed(conversation_id)


def _lock(conversation_id: int | None) -> None:
    if conversation_id:
        lock(conversation_id)
    else:
        lock_name("everything")
