"""Ending work early: on request, when a chat is disconnected, when the person takes a turn, and at shutdown."""

from django.db.models import QuerySet
from django.utils import timezone

from conductor.db.shortcuts import atomic
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime import upkeep, wakeups
from instructions.conversations import holds
from instructions.conversations.lookup import assert_in_transaction, lock
from instructions.conversations.models import Conversation, Hold
from instructions.pipeline import slots
from instructions.pipeline.advancing import advance_locked, end_unstarted
from instructions.pipeline.errors import StepError
from instructions.pipeline.models import UNSTARTED, Instruction, Message
from instructions.pipeline.stages.finish import finish_step
from instructions.policy.rules import EXEC
from instructions.targets.mcp import connections
from instructions.tools.base import Result
from instructions.tools.jobs import running as jobs
from instructions.tools.jobs.read_only import mode_of
from instructions.tools.jobs.stopping import stop_jobs
from instructions.workspaces.models import Mode

PERSON, EDIT = "person", "edit"

deferred_cancelled: Hook[[Instruction], None] = Hook()
"""A step whose target was to finish it later has been cancelled, so the target should give up what it started."""


@atomic
def cancel_message(message: Message, *, actor: str) -> None:
    """End the running step and skip the rest. A finished message stays as it is."""
    conversation = lock(message.conversation_id)
    journal.record("message.cancelled", message, actor=actor, conversation=conversation.pk)
    _end(Instruction.objects.filter(message=message), StepError.CANCELLED, conversation.pk, actor)
    advance_locked(lock(conversation.pk))


def cancel_revoked(actor: str) -> None:
    """Cancel the unfinished messages that came with a token that has since been revoked."""
    messages = Message.objects.filter(settled_at=None, token__revoked_at__isnull=False).exclude(steps__cancelled=True)
    # Newest first, so that cancelling one does not start the next in its conversation.
    for message in messages.only("conversation").order_by("-conversation", "-pk"):
        cancel_message(message, actor=actor)


def leave_workspace(conversation_id: int, actor: str) -> None:
    """End a chat's steps and jobs, and send no reply."""
    assert_in_transaction()
    _make_stale(conversation_id)
    _end(_steps_under_way(conversation_id), StepError.DISCONNECTED, conversation_id, actor)
    stop_jobs(conversation_id)
    advance_locked(lock(conversation_id))


def take_turn(conversation: Conversation, kind: str, *, actor: str) -> None:
    """The person wrote, regenerated or edited, so skip the steps that have not started."""
    assert_in_transaction()
    journal.record("turn.taken", conversation, actor=actor, conversation=conversation.pk, kind=kind)
    conversation.rewound = kind != PERSON and _old_answer_changed_something(conversation, kind)
    conversation.automatic_turns = conversation.failures = 0
    if kind == PERSON:
        conversation.person_at = timezone.now()
    conversation.save(update_fields=["rewound", "automatic_turns", "failures", "person_at"])
    # A new turn, unlike a regenerate or an edit, keeps the earlier answers. One that loses no step still gets a reply.
    _make_stale(conversation.pk, **({"steps__state__in": UNSTARTED} if kind == PERSON else {}))
    _skip(_steps_under_way(conversation.pk), StepError.PERSON_TOOK_TURN, conversation.pk, actor)
    if holds.lift(Hold.objects.filter(conversation=conversation, until_person_writes=True), actor=actor):
        holds.changed(conversation.pk)
    advance_locked(conversation)


def stop_commands_of_read_only_chats() -> None:
    """A command can go on writing for an hour. Steps that have not started are refused when they are claimed."""
    steps = Instruction.objects.filter(state=Instruction.State.RUNNING, tool=EXEC, changes=True).exclude(process=None)
    related = steps.select_related("workspace", "message__conversation__binding__workspace").defer("message__raw_text")
    for step in related.order_by("pk"):
        if step.workspace and mode_of(step.message.conversation, step.workspace) == Mode.READ_ONLY:
            _tell_to_stop(step)


def shut_down() -> None:
    # The steps are told first, so that one whose server or command then ends is interrupted, and has not failed.
    upkeep.run_each([slots.close, connections.close_all, jobs.shutdown])


def _old_answer_changed_something(conversation: Conversation, kind: str) -> bool:
    messages = Message.objects.filter(conversation=conversation)
    last = messages.filter(source=Message.Source.BROWSER).defer("raw_text").order_by("pk").last()
    if conversation.rewound or last is None or last.rewound:
        return conversation.rewound or last is not None
    # An edit replaces at least every answer since the person's last turn, and a regenerate only the last one.
    replaced = last.same_answer()
    if kind == EDIT:
        replaced |= messages.filter(created_at__gte=conversation.person_at)
    return Instruction.objects.filter(message__in=replaced, changes=True).exclude(started_at=None).exists()


def _make_stale(conversation_id: int, **lookup: object) -> None:
    messages = Message.objects.filter(conversation=conversation_id, settled_at=None, source=Message.Source.BROWSER)
    messages.filter(**lookup).update(stale=True)


def _steps_under_way(conversation_id: int) -> QuerySet[Instruction]:
    return Instruction.objects.filter(message__conversation=conversation_id, message__settled_at=None)


def _skip(steps: QuerySet[Instruction], why: StepError, conversation_id: int, actor: str) -> None:
    for step in steps.filter(state__in=UNSTARTED):
        end_unstarted(step, conversation_id, why, actor=actor)


def _end(steps: QuerySet[Instruction], why: StepError, conversation_id: int, actor: str) -> None:
    _skip(steps, why, conversation_id, actor)
    for step in steps.filter(state=Instruction.State.RUNNING):
        _tell_to_stop(step)
        if step.process_id is None:
            finish_step(step, Result(""), StepError.STOPPED)
            deferred_cancelled(step)


def _tell_to_stop(step: Instruction) -> None:
    Instruction.objects.filter(pk=step.pk).update(cancelled=True)
    wakeups.announce(slots.stop_topic(step.pk))
