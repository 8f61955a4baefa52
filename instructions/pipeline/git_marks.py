"""A git that is cut off with its server leaves hidden files marked, and the person's git would miss their changes."""

from contextlib import suppress

from conductor.runtime import tasks
from instructions.language import UnknownName
from instructions.pipeline.stages.claim import assessor_of, steps_with_context
from instructions.policy.rules import Effect
from instructions.sandbox import commands


@tasks.app.task(name="instructions.remove_git_marks")
def remove_git_marks(step_id: int) -> None:
    """That takes a git which may write. It gets the step's own sandbox, and only if policy still admits the step."""
    for step in steps_with_context().filter(pk=step_id):
        with suppress(UnknownName):
            assessment = assessor_of(step).assess(step.call, step.workspace, step.checkpoint_error)
            folder, text, decision = assessment.folder, assessment.action.command, assessment.decision
            if folder and text and decision.effect != Effect.DENY:
                commands.tidy_after(commands.Command(text, folder, folder.root, hiding=decision.hiding))
