"""Steps that wait for a node that has gone: a pool's move to another of its nodes, and the rest fail."""

from contextlib import suppress

from conductor.database import atomic
from conductor.journal import writer as journal
from instructions.conversations.finding import lock
from instructions.language import UnknownName
from instructions.nodes.finding import gone
from instructions.pipeline import claiming
from instructions.pipeline.advancing import advance_locked, end_unstarted
from instructions.pipeline.models import UNSTARTED, Instruction
from instructions.workspaces.models import Workspace

State = Instruction.State
AT_ONCE = 200


def sweep_stranded() -> None:
    stranded = Instruction.objects.filter(state=State.QUEUED, node__in=gone().values("name"))
    keys = stranded.exclude(dispatched_at=None).values_list("pk", "message__conversation")
    for step_id, conversation_id in keys[:AT_ONCE]:
        _release(step_id, conversation_id)


@atomic
def _release(step_id: int, conversation_id: int) -> None:
    conversation = lock(conversation_id)
    step = claiming.steps_with_context().filter(pk=step_id, state=State.QUEUED).first()
    # With the node's row locked, a worker that joins now finds these steps either as they were or dealt with.
    if step is None or not gone().filter(name=step.node).select_for_update(skip_locked=True).first():
        return
    together = Instruction.objects.filter(message=step.message_id, node=step.node)
    if elsewhere := _other_place(step, list(together)):
        together.update(workspace=elsewhere, node=elsewhere.node, dispatched_at=None)
        journal.record("step.moved", step, conversation=conversation_id, workspace=elsewhere.pk)
    else:
        error = f"Node {step.node} went offline before this step started, so it did not run. Try another target."
        end_unstarted(step, State.FAILED, error, conversation_id)
    advance_locked(conversation)


def _other_place(step: Instruction, together: list[Instruction]) -> Workspace | None:
    """Where all of them can go instead. They stay if one has run there, or a person was asked about it there."""
    if any(other.state not in UNSTARTED or other.consent_id for other in together):
        return None
    with suppress(UnknownName):
        targets = claiming.assessor_of(step).targets
        for other in together:
            targets.signature(other.target, other.tool)
        places = {targets.find(other.target).workspace for other in together}
        return places.pop() if len(places) == 1 else None
    return None
