"""Recording how a step ended. Every result leaves through here, and is masked on the way."""

from django.utils import timezone

from conductor.database import advance, atomic
from conductor.fields import storable
from conductor.journal import writer as journal
from instructions.artifacts import storing
from instructions.artifacts.paging import excerpt
from instructions.conversations.finding import lock
from instructions.masking import mask, mask_bytes
from instructions.pipeline import replies
from instructions.pipeline.advancing import advance_locked
from instructions.pipeline.models import Instruction
from instructions.tools.base import Attachment, Result

ROW_CHARACTERS = 128 * 1024
"""A longer result is kept whole as an artifact, and as an excerpt in its row."""
UNKNOWN_OUTCOME = "Its outcome is unknown, and it will not run again by itself: check what it did before you repeat it."


def finish_step(step: Instruction, result: Result, *, state: str = "") -> None:
    """End a running step, as succeeded or failed unless `state` says otherwise. Only the first call counts."""
    masked = Result(
        storable(mask(result.text)),
        error=storable(mask(result.error)),
        attachments=tuple(Attachment(file.name, file.media_type, mask_bytes(file.data)) for file in result.attachments),
    )
    _record(step, masked, state or (Instruction.State.SUCCEEDED if result.ok else Instruction.State.FAILED))


@atomic
def _record(step: Instruction, result: Result, state: str) -> None:
    conversation = lock(step.message.conversation_id)
    text, now = result.text, timezone.now()
    ending = {"result": text[:ROW_CHARACTERS], "result_characters": len(text), "error": result.error}
    if not advance(step, expected=Instruction.State.RUNNING, to=state, finished_at=now, process=None, **ending):
        return
    if len(text) > ROW_CHARACTERS or result.attachments:
        if len(text) > ROW_CHARACTERS:
            step.output = replies.store_output(step, conversation.pk, text)
            step.result = excerpt(text, len(text), ROW_CHARACTERS, step.output["key"])
        step.attachments = [
            storing.store(
                file.name, file.media_type, file.data, conversation_id=conversation.pk, message_id=step.message_id
            )
            for file in result.attachments
        ]
        step.save(update_fields=["output", "result", "attachments"])
    journal.record(
        f"step.{state}",
        step,
        conversation=conversation.pk,
        tool=step.tool,
        characters=len(text),
        milliseconds=round((now - (step.started_at or now)).total_seconds() * 1000),
    )
    advance_locked(conversation)
