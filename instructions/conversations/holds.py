"""Stopping a conversation, or all of them, and letting it go on."""

from django.db.models import Q, QuerySet

from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic, lock_name
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime.transitions import record_change
from instructions.conversations.lookup import assert_in_transaction, lock
from instructions.conversations.models import HOLD_TEXTS, Conversation, Hold

PAUSED = "paused"
IDENTITY = "identity"

changed: Hook[[int | None], None] = Hook()
"""The holds on this conversation have changed or, given None, the pause of everything has."""


def holds_on(conversation_id: int) -> QuerySet[Hold]:
    return Hold.objects.filter(Q(conversation=conversation_id) | Q(conversation=None))


_holds_on = prepared(holds_on)


def is_held(conversation_id: int) -> bool:
    return bool(_holds_on(conversation_id))


def everything_is_paused() -> bool:
    return Hold.objects.filter(conversation=None).exists()


def place(conversation_id: int | None, reason: str, *, actor: str = journal.SYSTEM) -> None:
    """Add a hold, unless there is one for this reason already."""
    assert_in_transaction()
    assert reason in HOLD_TEXTS, reason
    hold, created = Hold.objects.get_or_create(
        conversation_id=conversation_id,  # type: ignore[misc]  # None means IS NULL
        reason=reason,
        defaults={"until_person_writes": reason not in (PAUSED, IDENTITY)},
    )
    if created:
        record_change("hold.placed", hold, actor=actor, conversation=conversation_id, reason=reason)


def lift(holds: QuerySet[Hold], *, actor: str = journal.SYSTEM) -> bool:
    """Remove holds, and return whether there were any. Call `changed` afterwards, to start the work that waited."""
    assert_in_transaction()
    lifted = list(holds)
    for hold in lifted:
        record_change("hold.lifted", hold, actor=actor, conversation=hold.conversation_id, reason=hold.reason)
        hold.delete()
    return bool(lifted)


@atomic
def pause(conversation_id: int | None, *, actor: str) -> None:
    """Start nothing new in this conversation or, given None, in any. A running step runs to its end."""
    _lock(conversation_id)
    place(conversation_id, PAUSED, actor=actor)
    changed(conversation_id)


@atomic
def resume(conversation_id: int | None, *, actor: str) -> None:
    """Lift every hold except the identity hold, which lasts until the right account is signed in."""
    _lock(conversation_id)
    lift(Hold.objects.filter(conversation=conversation_id).exclude(reason=IDENTITY), actor=actor)
    Conversation.objects.filter(pk=conversation_id or 0).update(automatic_turns=0, failures=0)
    changed(conversation_id)


def _lock(conversation_id: int | None) -> None:
    if conversation_id:
        lock(conversation_id)
    else:
        lock_name("everything")
