"""The one place that decides what a conversation does next."""

from collections.abc import Sequence

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from conductor.consent import deciding
from conductor.database import advance, atomic
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.prepared import prepared, update
from conductor.runtime import tasks, wakeups
from instructions.conversations.finding import lock
from instructions.conversations.holds import is_held
from instructions.conversations.models import Conversation
from instructions.pipeline import guard, questions, replies
from instructions.pipeline.models import UNFINISHED, UNSTARTED, WENT_WRONG, Instruction, Message, topic_of

RUN_STEP = "instructions.run_step"
UNDER_WAY = (Message.State.WAITING, Message.State.RUNNING)

settled: Hook[[Message, replies.Reply | None], None] = Hook()
"""A message has left its conversation's queue. It has no reply when there was nothing to say to the model."""


@atomic
def advance_conversation(conversation_id: int) -> None:
    """Start the next step, or settle finished messages. Calling it again is harmless."""
    advance_locked(lock(conversation_id))


def advance_locked(conversation: Conversation) -> None:
    """The same, for a caller that has the conversation's lock."""
    while messages := _first_two_unsettled(conversation.pk):
        message = messages[0]
        message.conversation = conversation
        steps = _steps_of(message.pk)
        if step := _next_step(message, steps):
            state = _start(step, conversation)
            # Those behind it wait for whatever it waits for.
            if len(messages) > 1 or message.state != state:
                _show(conversation, state)
            return
        _settle(message, steps)
        if len(messages) == 1:
            return


def end_unstarted(step: Instruction, state: str, error: str, conversation_id: int, actor: str = journal.SYSTEM) -> None:
    """Close a step that will never run."""
    if advance(step, expected=UNSTARTED, to=state, error=error, finished_at=timezone.now()):
        journal.record(f"step.{state}", step, actor=actor, conversation=conversation_id, tool=step.tool)
        if step.consent_id:
            deciding.withdraw(questions.KIND, [step.pk])


def dispatch(step: Instruction) -> None:
    if settings.CLUSTER:  # by the database's clock, which is the only one that its machines share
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
    wrong = None
    if message.continued:
        earlier = message.same_answer().filter(pk__lt=message.pk, state=Message.State.DONE)
        wrong = Instruction.objects.filter(message__in=earlier).exclude(state=Instruction.State.SUCCEEDED).first()
    for step in steps:
        if wrong and step.changes and step.state in UNSTARTED:
            reason = f"It would change something, and block {wrong.block_index} before it did not succeed."
            end_unstarted(step, Instruction.State.SKIPPED, reason, message.conversation_id)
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


def _show(conversation: Conversation, state: str) -> None:
    others = [other for other in UNDER_WAY if other != state]
    messages = Message.objects.filter(conversation=conversation, settled_at=None, state__in=others)
    for message_id in messages.values_list("pk", flat=True):
        wakeups.announce(topic_of(message_id))
    if messages.update(state=state):
        wakeups.announce(wakeups.ATTENTION)


def _settle(message: Message, steps: Sequence[Instruction]) -> None:
    reply = replies.Reply(message.reply) if message.reply else None
    if message.state in UNDER_WAY:
        message.state = Message.State.DONE
        if steps:
            reply = replies.compose_results(message, steps, attach=message.source == Message.Source.BROWSER)
            message.reply = reply.text
        journal.record("message.done", message, conversation=message.conversation_id, reply=len(message.reply))
    update(message, {"state": message.state, "reply": message.reply, "settled_at": timezone.now()})
    if message.stale and not any(step.started_at for step in steps):
        reply = None
    if reply and message.source == Message.Source.BROWSER and not message.stale:
        guard.count_turn(message.conversation, message, steps)
    settled(message, reply)
    wakeups.announce(topic_of(message.pk))
    wakeups.announce(wakeups.ATTENTION)
