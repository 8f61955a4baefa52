"""What is noted of the files just before a step changes them, and what follows from that afterwards."""

from contextlib import ExitStack
from dataclasses import replace

from django.db import OperationalError
from django.db.models import QuerySet

from conductor.db.prepared import prepared
from conductor.db.shortcuts import release_connection
from conductor.errors import storage_refusal
from instructions.pipeline import seen_files
from instructions.pipeline.assessing import Assessment
from instructions.pipeline.models import UNSTARTED, Instruction
from instructions.tools.base import Result, StepContext, ToolError
from instructions.undo.models import Checkpoint
from instructions.undo.recording import recording
from instructions.undo.store import CheckpointError


class Checkpointing(ExitStack):
    """Run the step inside it. Leaving it completes the checkpoint, if `take` has begun one."""

    def __init__(self, step: Instruction, assessment: Assessment, context: StepContext) -> None:
        super().__init__()
        self.step, self.assessment, self.context = step, assessment, context
        self.checkpoint: Checkpoint | None = None
        self.watch: seen_files.Watch | None = None
        self.approved: list[Instruction] = []
        """The later writes whose approval still stands. What this step does to their files must not make it lapse."""

    def take(self) -> None:
        if not (self.assessment.changes and self.assessment.target.uses_files):
            return
        step, folder, action = self.step, self.context.folder, self.assessment.action
        try:
            later = [one for one in _approved_writes(step.message_id) if one.workspace_id == step.workspace_id]
            self.approved = [other for other in later if other.fingerprint == folder.fingerprint(*other.writes)]
            if action.command is not None:
                self.watch = seen_files.Watch.start(self.context, action.command, action.cwd)
            if not self.assessment.checkpoint_error:
                # A step that declares its files and runs no command changes nothing else.
                paths = step.writes if action.command is None else ()
                self.checkpoint = self.enter_context(recording(Checkpoint(instruction=step), folder, paths))
        except OperationalError as failure:
            raise CheckpointError(storage_refusal(failure).message) from failure
        release_connection()
        if self.context.stop.is_set():  # a first checkpoint takes seconds
            raise ToolError("The step was stopped before it began.")

    def finish(self, result: Result) -> Result:
        """Add to the result what the model should know of the files."""
        if self.watch:
            result = self.watch.finish(result)
        if self.checkpoint and self.checkpoint.gap:
            result = replace(result, text=f"{result.text.rstrip()}\n[{self.checkpoint.gap}]".lstrip("\n"))
        for later in self.approved:
            Instruction.objects.filter(pk=later.pk).update(fingerprint=self.context.folder.fingerprint(*later.writes))
        return result


@prepared
def _approved_writes(message_id: int) -> QuerySet[Instruction]:
    # Were the workspace named here too, SQLite would go through every step that it has ever had.
    return Instruction.objects.filter(message=message_id, state__in=UNSTARTED).exclude(fingerprint="")
