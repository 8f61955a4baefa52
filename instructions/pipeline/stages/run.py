"""Stage 4: the Celery task that claims one step and runs it, outside any transaction."""

import logging
import threading
from dataclasses import replace
from functools import partial

from django.db import OperationalError, close_old_connections
from django.db.models import QuerySet

from conductor.db.prepared import prepared
from conductor.db.shortcuts import release_connection
from conductor.errors import storage_refusal
from conductor.runtime import processes, tasks
from instructions.language import UnknownName
from instructions.network.outlets import Outlet
from instructions.pipeline import seen_files, slots
from instructions.pipeline.advancing import RUN_STEP
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.pipeline.consent import asking
from instructions.pipeline.errors import StepError
from instructions.pipeline.live_output import LiveOutput
from instructions.pipeline.models import Instruction
from instructions.pipeline.news.changed_files import note_changed_files
from instructions.pipeline.stages.checkpointing import Checkpointing
from instructions.pipeline.stages.claim import ask_again, assessor_of, claim, refuse, steps_with_context
from instructions.pipeline.stages.finish import finish_step
from instructions.pipeline.stages.reply import FRAME_ROOM
from instructions.policy.judging import denies_reading, withholds
from instructions.sandbox.limits import limits_of
from instructions.targets.registry import describe_target
from instructions.tools.base import Result, StepContext, ToolError
from instructions.undo.store import CheckpointError
from instructions.workspaces.env_files import learn_secrets

logger = logging.getLogger(__name__)

State = Instruction.State


@tasks.app.task(name=RUN_STEP)
def run_step(step_id: int) -> None:
    if not (found := _due(step_id, processes.current_node())):
        return
    step = found[0]
    try:
        assessor = assessor_of(step)
        assessment = assessor.assess(step.call, step.workspace, step.checkpoint_error)
        learn_secrets(assessment.workspace)
        slow = assessment.changes or assessment.target.is_slow(step.tool)
        with slots.occupy(step.pk, slow=slow, send_again=partial(tasks.send, run_step, node=step.node)) as stop:
            if stop and claim(step, assessment, assessor):
                _carry_out(step, assessment, assessor, stop)
    except UnknownName as error:
        refuse(step, StepError.TARGET_GONE, error.message)
    except OperationalError:
        raise  # it is logged, and the sweep finds the step again
    except Exception:
        logger.exception("Step %s could not be run", step.pk)
        refuse(step, StepError.BUG)  # if it had not been claimed yet
        finish_step(step, Result(""), StepError.BUG)  # if it had


@prepared
def _due(step_id: int, node: str) -> QuerySet[Instruction]:
    return steps_with_context().filter(pk=step_id, state=State.QUEUED, node=node).exclude(dispatched_at=None)


def _carry_out(step: Instruction, assessment: Assessment, assessor: Assessor, stop: threading.Event) -> None:
    folder = assessment.folder
    assert folder, "a step is only ever sent to its workspace's node"
    rules = assessor.rules_at(assessment.target)
    context = StepContext(
        folder,
        id=step.pk,
        conversation_id=step.message.conversation_id,
        workspace_id=assessment.workspace.pk,
        target=step.target,
        over_mcp=step.message.over_mcp,
        mode=assessment.mode,
        read_only=assessment.decision.read_only,
        hiding=assessment.decision.hiding,
        limits=limits_of(assessment.workspace),
        typing=assessment.action.typing,
        allows_typing=step.allows_typing,
        page_characters=step.message.typed_characters - FRAME_ROOM,
        stop=stop,
        show_output=LiveOutput(step.pk),
        withheld=partial(withholds, rules=rules, target=step.target),
        denied=partial(denies_reading, rules=rules, target=step.target),
        outlet=partial(Outlet, step.message.conversation_id, assessment.workspace, folder),
        describe_target=partial(describe_target, step.message.conversation_id, assessment.workspace),
    )
    context = replace(context, last_seen=partial(seen_files.recall, context))
    checkpointing = Checkpointing(step, assessment, context)
    context = replace(context, take_checkpoint=checkpointing.take)
    release_connection()
    try:
        with checkpointing:
            result, error = (Result("", ok=False), None) if stop.is_set() else _call(assessment, context)
    except CheckpointError as failure:
        step.checkpoint_error = str(failure)
        warned = assessor.assess(step.call, step.workspace, step.checkpoint_error)
        ask_again(step, asking.draft_question(warned, assessor.reach, {}), expected=State.RUNNING)
        return
    if result is None:  # its target will finish it, whatever becomes of this process
        Instruction.objects.filter(pk=step.pk).update(process=None)
        return
    result = checkpointing.finish(result)
    # It may have made a .env file, and printed from it. A file tool writes only what the chat itself has sent.
    if assessment.changes and not assessment.action.writes:
        learn_secrets(assessment.workspace)
    note_changed_files(context, result.seen)
    if stop.is_set() and not result.ok:
        result, error = replace(result, error=""), StepError.SHUT_DOWN if slots.closing.is_set() else StepError.STOPPED
    _finish_patiently(step, result, error)


def _call(assessment: Assessment, context: StepContext) -> tuple[Result | None, StepError | None]:
    try:
        return assessment.target.run(assessment.call, context), None
    except ToolError as error:
        # An error is shown on one line, so further lines, such as an edit's nearest match, become the result's text.
        first, _, rest = str(error).partition("\n")
        return Result(rest, ok=False, error=first), None
    except CheckpointError:
        raise
    except Exception:
        logger.exception("Step %s raised", context.id)
        return Result("", ok=False), StepError.BUG


def _finish_patiently(step: Instruction, result: Result, error: StepError | None) -> None:
    """The step has run and cannot run again, so its result waits out a locked database or a full disk."""
    while True:
        try:
            return finish_step(step, result, error)
        except OperationalError as failure:
            logger.warning("%s", storage_refusal(failure).message)
            close_old_connections()
            if slots.closing.wait(1):
                return None
