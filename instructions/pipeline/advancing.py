"""The one place that decides what a conversation does next."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from conductor.consent import deciding
from conductor.db.prepared import prepared, update
from conductor.db.shortcuts import atomic
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime import tasks, wakeups
from conductor.runtime.transitions import transition
from instructions.conversations.holds import is_held
from instructions.conversations.lookup import assert_in_transaction, lock
from instructions.conversations.models import Conversation
from instructions.pipeline import loop_guard
from instructions.pipeline.consent import asking
from instructions.pipeline.errors import StepError
from instructions.pipeline.models import UNFINISHED, UNSTARTED, WENT_WRONG, Instruction, Message, topic_of
from instructions.pipeline.news.recording import note_unanswered
from instructions.pipeline.news.telling import compose_reply
from instructions.pipeline.stages.reply import Reply

RUN_STEP = "instructions.run_step"
UNDER_WAY = (Message.State.WAITING, Message.State.RUNNING)

settled: Hook[[Message, Reply | None], None] = Hook()
"""A message has left its conversation's queue. It has no reply when there was nothing to say to the model."""


@atomic
def advance_conversation(conversation_id: int) -> None:
    """Start the next step, or settle finished messages. Calling it again is harmless."""
    advance_locked(lock(conversation_id))


def advance_locked(conversation: Conversation) -> None:
    """Like `advance_conversation`, given the row that `lock` returned."""
    assert_in_transaction()
    while messages := _first_two_unsettled(conversation.pk):
        message = messages[0]
        message.conversation = conversation
        steps = _steps_of(message.pk)
        if step := _next_step(message, steps):
            state = _start(step, conversation)
            # The messages queued behind this one take its state: they are waiting if it is.
            if len(messages) > 1 or message.state != state:
                _set_unsettled_state(conversation, state)
            return
        _settle(message, steps)
        if len(messages) == 1:
            return


def advance_after_holds(conversation_id: int | None) -> None:
    """Follow a change of the holds on this conversation or, given None, on all of them."""
    unsettled = Message.objects.filter(settled_at=None).order_by("conversation_id")
    for one in [conversation_id] if conversation_id else unsettled.values_list("conversation", flat=True).distinct():
        advance_conversation(one)


def end_unstarted(
    step: Instruction, conversation_id: int, error: StepError, detail: str = "", *, actor: str = journal.SYSTEM
) -> None:
    """Close a step that will never run."""
    details: dict[str, Any] = {"error_code": error.name, "error": detail, "finished_at": timezone.now()}
    if move_step(step, conversation_id, UNSTARTED, error.state, {}, actor=actor, **details) and step.consent_id:
        deciding.withdraw(asking.KIND, [step.pk])


def move_step(
    step: Instruction, conversation: int, expected: tuple[str, ...], to: str, facts: dict[str, Any], **details: Any
) -> bool:
    """`transition` for a step, whose events all name its tool."""
    event = "step.started" if to == Instruction.State.RUNNING else f"step.{to}"
    facts = {"tool": step.tool, **facts}
    return transition(step, expected=expected, to=to, event=event, conversation=conversation, facts=facts, **details)


def dispatch(step: Instruction) -> None:
    if settings.CLUSTER:  # the database's clock is the only one that a cluster's machines share
        Instruction.objects.filter(pk=step.pk).update(dispatched_at=Now())
    else:
        update(step, {"dispatched_at": timezone.now()})
    tasks.send(tasks.app.tasks[RUN_STEP], step.pk, node=step.node)


@prepared
def _first_two_unsettled(conversation_id: int) -> QuerySet[Message]:
    return Message.objects.filter(conversation=conversation_id, settled_at=None).defer("raw_text").order_by("pk")[:2]


@prepared
def _steps_of(message_id: int) -> QuerySet[Instruction]:
    return Instruction.objects.filter(message=message_id)


def _next_step(message: Message, steps: Sequence[Instruction]) -> Instruction | None:
    """Return the first unfinished step. Once a step has gone wrong, skip the later ones that would change something."""
    wrong = None
    if message.continued:
        earlier = message.same_answer().filter(pk__lt=message.pk, state=Message.State.DONE)
        wrong = Instruction.objects.filter(message__in=earlier).exclude(state=Instruction.State.SUCCEEDED).first()
    for step in steps:
        if wrong and step.changes and not step.looks and step.state in UNSTARTED:
            end_unstarted(step, message.conversation_id, StepError.EARLIER_BLOCK_FAILED, str(wrong.block_index))
        elif step.state in WENT_WRONG:
            wrong = wrong or step
    return next((step for step in steps if step.state in UNFINISHED), None)


def _start(step: Instruction, conversation: Conversation) -> str:
    """Hand the step to a worker if it may go, and return the state that its message is then in."""
    if step.state == Instruction.State.RUNNING:
        return Message.State.RUNNING
    if step.state == Instruction.State.WAITING or is_held(conversation.pk):
        return Message.State.WAITING
    if step.dispatched_at is None:
        dispatch(step)
    return Message.State.RUNNING


def _set_unsettled_state(conversation: Conversation, state: str) -> None:
    others = [other for other in UNDER_WAY if other != state]
    messages = Message.objects.filter(conversation=conversation, settled_at=None, state__in=others)
    for message_id in messages.values_list("pk", flat=True):
        wakeups.announce(topic_of(message_id))
    if messages.update(state=state):
        wakeups.announce(wakeups.ATTENTION)


def _settle(message: Message, steps: Sequence[Instruction]) -> None:
    reply = None
    if message.reply or (steps and message.state in UNDER_WAY):
        reply = compose_reply(message, steps, attach=message.source == Message.Source.BROWSER)
        message.reply = reply.text
        if message.stale:
            note_unanswered(message.conversation_id, message.pk)
    if message.state in UNDER_WAY:
        message.state = Message.State.DONE
        journal.record("message.done", message, conversation=message.conversation_id, reply=len(message.reply))
    update(message, {"state": message.state, "reply": message.reply, "settled_at": timezone.now()})
    if message.stale and not any(step.started_at for step in steps):
        reply = None
    if reply and message.source == Message.Source.BROWSER and not message.stale:
        loop_guard.count_turn(message.conversation, message, steps)
    settled(message, reply)
    wakeups.announce(topic_of(message.pk))
    wakeups.announce(wakeups.ATTENTION)
