"""The pipeline's upkeep: finding lost work again, closing what a dead process left, and pruning."""

from datetime import timedelta

from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from conductor.consent.models import Consent
from conductor.database import atomic
from conductor.journal.retention import delete_in_batches, past_retention
from conductor.runtime import processes
from instructions.conversations.models import Conversation, Hold
from instructions.pipeline import occupancy
from instructions.pipeline.advancing import advance_conversation, dispatch
from instructions.pipeline.finishing import UNKNOWN_OUTCOME, finish_step
from instructions.pipeline.models import UNFINISHED, Instruction, Message
from instructions.tools.base import Result
from instructions.tools.jobs.models import Job

State = Instruction.State
RESEND_SECONDS = 5
RESEND_AT_ONCE = 200


def interrupt_steps(process_ids: list[int]) -> None:
    steps = Instruction.objects.filter(state=State.RUNNING, process__in=process_ids)
    # The order in which every transaction that needs several conversations locks them.
    for step in steps.order_by("message__conversation_id"):
        _interrupt(step, "Conductor stopped while it ran.")


def sweep_steps() -> None:
    """Send again what the broker may have lost, and pass on a cancel whose wake-up may have been."""
    me = processes.alive().filter(pk=processes.current_id() or 0).values("started_at")
    overdue = Now() - timedelta(seconds=RESEND_SECONDS)
    queued = Instruction.objects.filter(state=State.QUEUED, node=processes.current_node())
    lost = queued.filter(dispatched_at__lt=overdue) | queued.filter(dispatched_at__lt=me)
    if lost.exists():
        _dispatch_again(lost)

    running = Instruction.objects.filter(state=State.RUNNING, process=processes.current_id() or 0)
    mine = dict(running.values_list("pk", "cancelled"))
    in_hand = occupancy.in_hand()
    for step_id, cancelled in mine.items():
        if step_id not in in_hand:
            # Its thread gave up on an error before it could record anything.
            for step in running.filter(pk=step_id):
                _interrupt(step, "Conductor could not record its result.")
        elif cancelled:
            in_hand[step_id].set()


def advance_after_holds(conversation_id: int | None) -> None:
    unsettled = Message.objects.filter(settled_at=None).order_by("conversation_id")
    for one in [conversation_id] if conversation_id else unsettled.values_list("conversation", flat=True).distinct():
        advance_conversation(one)


def sweep_released() -> None:
    """Start what saw a hold that was being lifted: PostgreSQL shows neither transaction the other's rows."""
    unfinished = Instruction.objects.filter(state__in=UNFINISHED).order_by()
    firsts = unfinished.values("message__conversation").annotate(first=Min("pk")).values("first")
    holds = Hold.objects.filter(Q(conversation=OuterRef("message__conversation")) | Q(conversation=None))
    idle = Instruction.objects.filter(~Exists(holds), pk__in=firsts, state=State.QUEUED, dispatched_at=None)
    for conversation_id in idle.values_list("message__conversation", flat=True):
        advance_conversation(conversation_id)


def prune_messages() -> None:
    """Consents, artifacts, checkpoints and deliveries go with their messages. Dedupe keys stay."""
    messages = past_retention(Message.objects.only("pk")).exclude(settled_at=None)
    asked = Instruction.objects.filter(message__in=messages).values("consent")
    delete_in_batches(Consent.objects.filter(pk__in=asked).only("pk"))
    delete_in_batches(messages)
    delete_in_batches(past_retention(Job.objects.only("pk"), "ended_at").exclude(ended_at=None))
    delete_in_batches(past_retention(Conversation.objects.all()).filter(binding=None, message=None, jobs=None))


@atomic
def _dispatch_again(lost: QuerySet[Instruction]) -> None:
    # Without their conversations' locks, waiting for a step's row could deadlock. A locked one is in good hands.
    for step in lost.select_for_update(skip_locked=True).only("node").order_by("dispatched_at")[:RESEND_AT_ONCE]:
        dispatch(step)


def _interrupt(step: Instruction, what: str) -> None:
    finish_step(step, Result("", error=f"{what} {UNKNOWN_OUTCOME}"), state=State.INTERRUPTED)
