"""Steps that would otherwise never end: lost by the broker, left by a dead process, or queued for a node that left."""

from contextlib import suppress
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, Min, OuterRef, Q, QuerySet
from django.db.models.functions import Now

from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from conductor.runtime import processes, tasks
from instructions.conversations.lookup import lock
from instructions.conversations.models import Hold
from instructions.language import UnknownName
from instructions.nodes.joining import note_last_beats
from instructions.nodes.online import gone
from instructions.pipeline import slots
from instructions.pipeline.advancing import advance_conversation, advance_locked, dispatch, end_unstarted
from instructions.pipeline.errors import StepError
from instructions.pipeline.git_marks import remove_git_marks
from instructions.pipeline.models import UNFINISHED, UNSTARTED, Instruction
from instructions.pipeline.stages.claim import assessor_of, steps_with_context
from instructions.pipeline.stages.finish import finish_step
from instructions.policy.rules import EXEC
from instructions.tools.base import Result
from instructions.tools.jobs.stopping import lose_jobs
from instructions.workspaces.models import Workspace

State = Instruction.State
RESEND_SECONDS = 5
AT_ONCE = 200


def close_dead_processes(process_ids: list[int]) -> None:
    steps = Instruction.objects.filter(state=State.RUNNING, process__in=process_ids)
    # Every transaction that locks several conversations does so in this order, so that none can deadlock.
    for step in steps.order_by("message__conversation_id"):
        finish_step(step, Result(""), StepError.PROCESS_DIED)
        if step.tool == EXEC and step.changes:
            tasks.send(remove_git_marks, step.pk, node=step.node)
    lose_jobs(process_ids)
    if settings.CLUSTER:
        note_last_beats(process_ids)


def sweep_steps() -> None:
    """Send again the steps that the broker may have lost, and stop the cancelled ones whose wake-up was lost."""
    me = processes.alive().filter(pk=processes.current_id() or 0).values("started_at")
    overdue = Now() - timedelta(seconds=RESEND_SECONDS)
    queued = Instruction.objects.filter(state=State.QUEUED, node=processes.current_node())
    lost = queued.filter(dispatched_at__lt=overdue) | queued.filter(dispatched_at__lt=me)
    if lost.exists():
        _dispatch_again(lost)

    running = Instruction.objects.filter(state=State.RUNNING, process=processes.current_id() or 0)
    mine = dict(running.values_list("pk", "cancelled"))
    in_hand = slots.in_hand()
    for step_id, cancelled in mine.items():
        if step_id not in in_hand:
            # Its thread gave up on an error before it could record anything.
            for step in running.filter(pk=step_id):
                finish_step(step, Result(""), StepError.NOT_RECORDED)
        elif cancelled:
            in_hand[step_id].set()


def sweep_released() -> None:
    """On PostgreSQL, a step queued while its hold was being lifted is missed by both transactions, so start it here."""
    unfinished = Instruction.objects.filter(state__in=UNFINISHED).order_by()
    firsts = unfinished.values("message__conversation").annotate(first=Min("pk")).values("first")
    holds = Hold.objects.filter(Q(conversation=OuterRef("message__conversation")) | Q(conversation=None))
    idle = Instruction.objects.filter(~Exists(holds), pk__in=firsts, state=State.QUEUED, dispatched_at=None)
    for conversation_id in idle.values_list("message__conversation", flat=True):
        advance_conversation(conversation_id)


def sweep_offline_nodes() -> None:
    """Of the steps queued for a node that has gone, move those sent to a pool to another node, and fail the rest."""
    stranded = Instruction.objects.filter(state=State.QUEUED, node__in=gone().values("name"))
    keys = stranded.exclude(dispatched_at=None).values_list("pk", "message__conversation")
    for step_id, conversation_id in keys[:AT_ONCE]:
        _move_or_fail(step_id, conversation_id)


@atomic
def _dispatch_again(lost: QuerySet[Instruction]) -> None:
    # This holds no conversation's lock, so waiting for a step's row could deadlock. Whoever has locked one handles it.
    for step in lost.select_for_update(skip_locked=True).only("node").order_by("dispatched_at")[:AT_ONCE]:
        dispatch(step)


@atomic
def _move_or_fail(step_id: int, conversation_id: int) -> None:
    conversation = lock(conversation_id)
    step = steps_with_context().filter(pk=step_id, state=State.QUEUED).first()
    # Lock the node's row, so that its worker cannot join again while its steps are half moved.
    if step is None or not gone().filter(name=step.node).select_for_update(skip_locked=True).first():
        return
    together = Instruction.objects.filter(message=step.message_id, node=step.node)
    if elsewhere := _other_place(step, list(together)):
        together.update(workspace=elsewhere, node=elsewhere.node, dispatched_at=None)
        journal.record("step.moved", step, conversation=conversation_id, workspace=elsewhere.pk)
    else:
        end_unstarted(step, conversation_id, StepError.NODE_OFFLINE, step.node)
    advance_locked(conversation)


def _other_place(step: Instruction, together: list[Instruction]) -> Workspace | None:
    """Another workspace for all of these steps. None if one has started, or if a person was asked about one."""
    if any(other.state not in UNSTARTED or other.consent_id for other in together):
        return None
    with suppress(UnknownName):
        targets = assessor_of(step).targets
        for other in together:
            targets.signature(other.target, other.tool)
        places = {targets.find(other.target).workspace for other in together}
        return places.pop() if len(places) == 1 else None
    return None
