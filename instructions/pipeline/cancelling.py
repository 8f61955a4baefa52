"""Ending work early: on request, when a chat is disconnected, and when the person takes a turn."""

from django.db.models import QuerySet
from django.utils import timezone

from conductor.database import atomic
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from instructions.conversations import holds
from instructions.conversations.finding import lock
from instructions.conversations.models import Conversation, Hold
from instructions.pipeline import occupancy
from instructions.pipeline.advancing import advance_locked, end_unstarted
from instructions.pipeline.finishing import finish_step
from instructions.pipeline.models import UNSTARTED, Instruction, Message
from instructions.pipeline.running import CANCELLED
from instructions.tools.base import Result
from instructions.tools.jobs.stopping import stop_jobs

PERSON, REGENERATE, EDIT = "person", "regenerate", "edit"

deferred_cancelled: Hook[[Instruction], None] = Hook()
"""A deferred step has been cancelled, so its target should give up what it started."""


@atomic
def cancel_message(message: Message, *, actor: str) -> None:
    """End the running step and skip the rest. A finished message stays as it is."""
    conversation = lock(message.conversation_id)
    journal.record("message.cancelled", message, actor=actor, conversation=conversation.pk)
    steps = Instruction.objects.filter(message=message)
    _skip(steps, "The person cancelled this message.", conversation, actor)
    _stop(steps)
    advance_locked(lock(conversation.pk))


def leave_workspace(conversation_id: int, actor: str) -> None:
    """End all that a chat has going, with no reply. The caller has the lock."""
    _make_stale(conversation_id)
    steps = _steps_under_way(conversation_id)
    _skip(steps, "The chat was disconnected from its workspace.", lock(conversation_id), actor)
    _stop(steps)
    stop_jobs(conversation_id)
    advance_locked(lock(conversation_id))


def take_turn(conversation: Conversation, kind: str, *, actor: str) -> None:
    """The person wrote, regenerated or edited, so what has not started is stale. The caller has the lock."""
    journal.record("turn.taken", conversation, actor=actor, conversation=conversation.pk, kind=kind)
    conversation.rewound = kind != PERSON and _old_answer_changed_something(conversation, kind)
    conversation.automatic_turns = conversation.failures = 0
    if kind == PERSON:
        conversation.person_at = timezone.now()
    conversation.save(update_fields=["rewound", "automatic_turns", "failures", "person_at"])
    # After a plain turn the branch is the same, so a message that loses no step still gets its reply.
    _make_stale(conversation.pk, **({"steps__state__in": UNSTARTED} if kind == PERSON else {}))
    _skip(_steps_under_way(conversation.pk), "The person took a turn before it started.", conversation, actor)
    if holds.lift(Hold.objects.filter(conversation=conversation, until_person_writes=True), actor=actor):
        holds.changed(conversation.pk)
    advance_locked(conversation)


def _old_answer_changed_something(conversation: Conversation, kind: str) -> bool:
    messages = Message.objects.filter(conversation=conversation)
    last = messages.filter(source=Message.Source.BROWSER).defer("raw_text").order_by("pk").last()
    if conversation.rewound or last is None or last.rewound:
        return conversation.rewound or last is not None
    # An edit may go back further than the last answer, as far as the person's own last turn at least.
    replaced = last.same_answer()
    if kind == EDIT:
        replaced |= messages.filter(created_at__gte=conversation.person_at)
    return Instruction.objects.filter(message__in=replaced, changes=True).exclude(started_at=None).exists()


def _make_stale(conversation_id: int, **lookup: object) -> None:
    messages = Message.objects.filter(conversation=conversation_id, settled_at=None, source=Message.Source.BROWSER)
    messages.filter(**lookup).update(stale=True)


def _steps_under_way(conversation_id: int) -> QuerySet[Instruction]:
    return Instruction.objects.filter(message__conversation=conversation_id, message__settled_at=None)


def _skip(steps: QuerySet[Instruction], why: str, conversation: Conversation, actor: str) -> None:
    for step in steps.filter(state__in=UNSTARTED):
        end_unstarted(step, Instruction.State.SKIPPED, why, conversation.pk, actor)


def _stop(steps: QuerySet[Instruction]) -> None:
    for step in steps.filter(state=Instruction.State.RUNNING):
        Instruction.objects.filter(pk=step.pk).update(cancelled=True)
        wakeups.announce(occupancy.stop_topic(step.pk))
        if step.process_id is None:
            finish_step(step, Result("", error=CANCELLED), state=Instruction.State.INTERRUPTED)
            deferred_cancelled(step)
