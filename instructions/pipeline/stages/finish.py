"""Stage 5: record how a step ended. Every result leaves through here, and is masked on the way."""

from functools import partial

from django.utils import timezone

from conductor.db.fields import storable
from conductor.db.shortcuts import atomic
from conductor.masking.results import mask, mask_bytes
from instructions.artifacts.paging import excerpt
from instructions.conversations.lookup import lock
from instructions.pipeline import seen_files, stored_output
from instructions.pipeline.advancing import advance_locked, move_step
from instructions.pipeline.errors import StepError
from instructions.pipeline.fitting import store_output
from instructions.pipeline.models import Instruction
from instructions.tools.base import Attachment, Result

ROW_CHARACTERS = 128 * 1024
"""A longer result is kept whole as an artifact, and as an excerpt in its row."""


def finish_step(step: Instruction, result: Result, error: StepError | None = None) -> None:
    """End a running step: as `error` says or, without one, as the result does. Only the first call counts."""
    masked = Result(
        storable(mask(result.text)),
        result.ok,
        tuple(Attachment(file.name, file.media_type, mask_bytes(file.data)) for file in result.attachments),
        storable(mask(result.error)),
        result.seen,
    )
    _record(step, masked, error)


@atomic
def _record(step: Instruction, result: Result, error: StepError | None) -> None:
    conversation = lock(step.message.conversation_id)
    text, now = result.text, timezone.now()
    state = error.state if error else Instruction.State.SUCCEEDED if result.ok else Instruction.State.FAILED
    facts = {"characters": len(text), "milliseconds": round((now - (step.started_at or now)).total_seconds() * 1000)}
    ending = {"result": text[:ROW_CHARACTERS], "result_characters": len(text), "finished_at": now, "process": None}
    ending |= {"error_code": error.name if error else "", "error": result.error, "output_so_far": ""}
    if not move_step(step, conversation.pk, (Instruction.State.RUNNING,), state, facts, **ending):
        return
    seen_files.remember(step, result.seen)
    if len(text) > ROW_CHARACTERS or result.attachments:
        if len(text) > ROW_CHARACTERS:
            step.output = store_output(step, text)
            step.result = excerpt(text, len(text), ROW_CHARACTERS, step.output["key"], over_mcp=step.message.over_mcp)
        store = partial(stored_output.keep, conversation_id=conversation.pk, message_id=step.message_id)
        step.attachments = [store(file.name, file.media_type, file.data) for file in result.attachments]
        step.save(update_fields=["output", "result", "attachments"])
    advance_locked(conversation)
