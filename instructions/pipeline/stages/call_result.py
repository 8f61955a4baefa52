"""Stage 6 for a tool call over MCP: its one result, as plain text within the message's budget."""

from django.template.loader import render_to_string

from conductor.masking.results import mask
from instructions.artifacts.paging import head_within, paging_call, typed_length
from instructions.artifacts.tokens import MOST_TOKENS, estimate_tokens, room_within_tokens
from instructions.language.spelling import in_mcp_words
from instructions.pipeline.errors import StepError
from instructions.pipeline.fitting import fit, part_of
from instructions.pipeline.models import Instruction, Message
from instructions.tools.base import TOOLS

ERROR_CHARACTERS = 3000
NOTE_ROOM = 200
"""For the step's state, and the note under a result that is cut."""
LEAST_TOKENS = 500

DISCONNECTED = "The person disconnected this client from its workspace, so it did not run."
_ERRORS = {
    StepError.CANCELLED.name: "It was cancelled before it ran.",
    StepError.DISCONNECTED.name: DISCONNECTED,
    StepError.STOPPED.name: "It was stopped, so it may be half done. If you did not cancel it, ask the person.",
    StepError.DENIED_AT_INGEST.name: "{} Do not try to get round this: do without it, or ask the person.",
}
"""Where the words for a chat would mislead."""


def compose_call_result(message: Message, steps: list[Instruction], news: str = "") -> str:
    """`news` goes in front of it, and so takes some of its room."""
    if not steps:  # its one call was checked beforehand, so only the binding can have been missing
        return DISCONNECTED
    [step] = steps
    step.message = message
    error = _ERRORS[step.error_code].format(step.error) if step.error_code in _ERRORS else step.error_text
    error = head_within(in_mcp_words(mask(error), TOOLS, str(step.params)), ERROR_CHARACTERS)
    part = part_of(step)
    room = message.typed_characters - typed_length(news + error) - NOTE_ROOM
    tokens = max(MOST_TOKENS - estimate_tokens(news + error), LEAST_TOKENS)
    ends = [part.text, part.text[::-1]] if part.is_log else [part.text]
    fit([part], min(room_within_tokens(end, room, tokens) for end in ends))
    call = paging_call(*part.place(len(part.shown)), over_mcp=True) if part.goes_on else ""
    context = {"step": step, "error": error, "part": part, "call": call}
    return render_to_string("model/call_result.txt", context).removesuffix("\n")
