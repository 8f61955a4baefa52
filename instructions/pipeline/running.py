"""The Celery task that runs one step, outside any transaction."""

import logging
import threading
from functools import partial

from django.db import OperationalError, close_old_connections
from django.db.models import QuerySet

from conductor.database import release_connection
from conductor.errors import storage_refusal
from conductor.prepared import prepared
from conductor.runtime import processes, tasks
from instructions.language import UnknownName
from instructions.pipeline import claiming, occupancy, questions
from instructions.pipeline.advancing import RUN_STEP
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.pipeline.finishing import UNKNOWN_OUTCOME, finish_step
from instructions.pipeline.models import UNSTARTED, Instruction
from instructions.pipeline.replies import FRAME_ROOM
from instructions.policy.judging import withholds
from instructions.tools.base import Result, StepContext, ToolError
from instructions.undo.recording import Recording
from instructions.undo.store import CheckpointError
from instructions.workspaces.folder import Folder, PathRefused

logger = logging.getLogger(__name__)

State = Instruction.State
BUG = "Conductor hit a bug, and its log has the traceback. Tell the person, or try another way."
CANCELLED = "The person stopped it, so it may be half done. Ask them how to go on."


@tasks.app.task(name=RUN_STEP)
def run_step(step_id: int) -> None:
    if not (found := _due(step_id, processes.current_node())):
        return
    step = found[0]
    try:
        assessor = claiming.assessor_of(step)
        assessment = assessor.assess(step.call, step.workspace, step.checkpoint_error)
        slow = assessment.changes or assessment.target.is_slow(step.tool)
        with occupancy.occupy(step.pk, slow=slow, send_again=_send_again) as stop:
            if stop and claiming.claim(step, assessment, assessor.reach):
                _carry_out(step, assessment, assessor, stop)
    except UnknownName as error:
        claiming.refuse(step, State.FAILED, error.message)
    except OperationalError:
        raise  # it is logged, and the sweep finds the step again
    except Exception:
        logger.exception("Step %s could not be run", step.pk)
        claiming.refuse(step, State.FAILED, BUG)
        finish_step(step, Result("", ok=False, error=BUG))


@prepared
def _due(step_id: int, node: str) -> QuerySet[Instruction]:
    return claiming.steps_with_context().filter(pk=step_id, state=State.QUEUED, node=node).exclude(dispatched_at=None)


def _send_again(step_id: int) -> None:
    tasks.send(run_step, step_id, node=processes.current_node())


def _carry_out(step: Instruction, assessment: Assessment, assessor: Assessor, stop: threading.Event) -> None:
    folder = assessment.folder
    assert folder, "a step is only ever sent to its workspace's node"
    touches_files = assessment.changes and assessment.target.uses_files
    unchanged = _unchanged_files_of_later_steps(step, folder) if touches_files else []
    release_connection()
    try:
        undoable = touches_files and not assessment.checkpoint_error
        recording = Recording(step.pk, folder, assessment.action.paths) if undoable else None
    except CheckpointError as error:
        step.checkpoint_error = str(error)
        warned = assessor.assess(step.call, step.workspace, step.checkpoint_error)
        claiming.ask_again(step, questions.draft_question(warned, assessor.reach, {}), expected=State.RUNNING)
        return

    context = StepContext(
        folder,
        instruction_id=step.pk,
        conversation_id=step.message.conversation_id,
        workspace_id=assessment.workspace.pk,
        target=step.target,
        mode=assessment.mode,
        read_only=assessment.decision.read_only,
        page_characters=step.message.typed_characters - FRAME_ROOM,
        stop=stop,
        withheld=partial(withholds, rules=assessor.rules_at(assessment.target), target=step.target),
    )
    result = Result("", ok=False) if stop.is_set() else _call(assessment, context)
    if result is None:
        Instruction.objects.filter(pk=step.pk).update(process=None)
        return
    if recording:
        recording.finish()
    for later in unchanged:
        Instruction.objects.filter(pk=later.pk).update(fingerprint=folder.fingerprint(later.params["path"]))
    state = ""
    if stop.is_set() and not result.ok:
        why = f"Conductor was stopped while it ran. {UNKNOWN_OUTCOME}" if occupancy.closing.is_set() else CANCELLED
        result, state = Result(result.text, error=why), State.INTERRUPTED
    _finish_patiently(step, result, state)


def _unchanged_files_of_later_steps(step: Instruction, folder: Folder) -> list[Instruction]:
    """The later writes whose approval still stands. What this step does to their files must not make it lapse."""
    later = Instruction.objects.filter(message=step.message_id, state__in=UNSTARTED, workspace=step.workspace_id)
    return [
        other
        for other in later.exclude(fingerprint="")
        if other.fingerprint == folder.fingerprint(other.params["path"])
    ]


def _call(assessment: Assessment, context: StepContext) -> Result | None:
    try:
        return assessment.target.run(assessment.call, context)
    except (ToolError, PathRefused) as error:
        # In the text, not the short `error`, when it is laid out in lines, as a nearest match is.
        first, _, rest = str(error).partition("\n")
        return Result(rest, ok=False, error=first)
    except Exception:
        logger.exception("Step %s raised", context.instruction_id)
        return Result("", ok=False, error=BUG)


def _finish_patiently(step: Instruction, result: Result, state: str) -> None:
    """The step has run and cannot run again, so its result waits out a locked database or a full disk."""
    while True:
        try:
            return finish_step(step, result, state=state)
        except OperationalError as error:
            logger.warning("%s", storage_refusal(error).message)
            close_old_connections()
            if occupancy.closing.wait(1):
                return None
