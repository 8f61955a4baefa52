"""Stage 6 for a tool call over MCP: its one result, as plain text within the message's budget."""

from django.template.loader import render_to_string

from conductor.masking.results import mask
from instructions.artifacts.paging import head_within, paging_call, typed_length
from instructions.pipeline.errors import StepError
from instructions.pipeline.fitting import fit, part_of
from instructions.pipeline.models import Instruction, Message

ERROR_CHARACTERS = 3000
NOTE_ROOM = 200
"""For the step's state, and the note under a result that is cut."""

_ERRORS = {
    StepError.CANCELLED.name: "It was cancelled before it ran.",
    StepError.DISCONNECTED.name: "The person disconnected this client from its workspace, so it did not run.",
    StepError.STOPPED.name: "It was stopped, so it may be half done. If you did not cancel it, ask the person.",
    StepError.DENIED_AT_INGEST.name: "{} Do not try to get round this: do without it, or ask the person.",
}
"""Where the words for a chat would mislead."""


def compose_call_result(message: Message, steps: list[Instruction], *, reserved: int) -> str:
    if not steps:
        return mask(" ".join(problem["message"] for problem in message.errors))
    [step] = steps
    step.message = message
    error = _ERRORS[step.error_code].format(step.error) if step.error_code in _ERRORS else step.error_text
    error = head_within(mask(error), ERROR_CHARACTERS)
    part = part_of(step)
    fit([part], message.typed_characters - reserved - typed_length(error) - NOTE_ROOM)
    call = paging_call(*part.place(len(part.shown)), over_mcp=True) if part.goes_on else ""
    context = {"step": step, "error": error, "part": part, "call": call}
    return render_to_string("model/call_result.txt", context).removesuffix("\n")
