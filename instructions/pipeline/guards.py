"""Trying the guards on a rewrite before a person is asked about it, so that nobody approves what cannot happen."""

from dataclasses import replace
from functools import partial

from instructions.errors import GuardRefusal, ToolError
from instructions.pipeline import seen_files
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.pipeline.consent.asking import Draft
from instructions.policy.judging import withholds
from instructions.tools.base import StepContext, paths_in
from instructions.tools.files.staleness import refuse_stale


def foreseen_refusal(draft: Draft, assessment: Assessment, assessor: Assessor, conversation_id: int) -> str:
    """What a guard would tell the model, with the files as they are now. Empty if none would refuse."""
    if assessment.obstacle:
        return assessment.obstacle
    call, target, folder = assessment.call, assessment.target, assessment.folder
    paths = paths_in(call.params, target.uses(call.tool).writes)
    if not (folder and paths):
        return ""
    withheld = partial(withholds, rules=assessor.rules_at(target), target=call.target)
    # A refusal tells something of the file, which the chat may not learn without approval.
    if any(withheld(spelling) for path in paths for spelling in folder.spellings(path)):
        return ""
    preview = draft.foreseen
    if isinstance(preview, ToolError):
        # In a chat's message, an earlier step may yet mend any other fault. A tool call has no earlier step.
        return str(preview) if isinstance(preview, GuardRefusal) or assessor.reach.over_mcp else ""
    step = StepContext(folder, conversation_id=conversation_id, workspace_id=assessment.workspace.pk, withheld=withheld)
    step = replace(step, last_seen=partial(seen_files.recall, step))
    try:
        if preview and preview.replaces is not None:
            refuse_stale(step, paths[0], preview.path, preview.replaces)
    except GuardRefusal as refusal:
        return str(refusal)
    return ""
