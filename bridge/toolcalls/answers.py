"""What a client is told about a call: its result, or what it is waiting for."""

import base64
import json
from typing import Literal

from pydantic import BaseModel, Field

from bridge.toolcalls.calling import refused_step
from bridge.toolcalls.models import ToolCall
from conductor.consent.models import Consent
from instructions.artifacts.models import DROPPED, Artifact
from instructions.conversations.holds import is_held
from instructions.language.spelling import mcp_name
from instructions.network.models import HostQuestion
from instructions.pipeline.models import UNFINISHED, Instruction
from instructions.pipeline.stages.call_result import DISCONNECTED, compose_call_result
from instructions.pipeline.stages.reply import summarize

WaitingFor = Literal["approval", "host", "resume", "step"]

WHERE_TO_APPROVE = "They decide in Conductor's console or popup, or with `conductor approvals`. You cannot approve it."
WAITS: dict[WaitingFor, str] = {
    "approval": f"is waiting for the person's approval. {WHERE_TO_APPROVE}",
    "host": f"is still running, and a command waits for the person to let it reach a host. {WHERE_TO_APPROVE}",
    "resume": "is held, since the person has paused Conductor or this conversation. It runs when they resume it.",
    "step": "is still running.",
}
REPEAT = (
    "[This is the result of the same call, made earlier. It did not run again. To run it anew, call it once more, "
    "with a new idempotency_key if you gave one.]"
)


class CallImage(BaseModel):
    media_type: str
    data: str = Field(description="In base64.")


class ToolCallOut(BaseModel):
    handle: str
    message: int
    finished: bool
    text: str = Field(description="For the model: the result or, until there is one, what it waits for.")
    is_error: bool = False
    images: list[CallImage] = []
    waiting_for: WaitingFor | None = Field(None, description="Of the conversation's first unfinished call.")
    note: str = Field("", description="For the model, if the call repeats one that had already finished.")


def answer_to(call: ToolCall) -> ToolCallOut:
    message = call.message
    steps = Instruction.objects.defer("result", "output_so_far")
    if message.settled_at is None:
        if refused := refused_step(message):
            text = compose_call_result(message, [refused])
            return ToolCallOut(handle=call.handle, message=message.pk, finished=True, text=text, is_error=True)
        unfinished = steps.filter(message__conversation=message.conversation_id, state__in=UNFINISHED)
        first = unfinished.filter(message__lte=message.pk).first()
        waiting_for = _waiting_for(first, message.conversation_id)
        text = _explain(call, first, waiting_for)
        return ToolCallOut(handle=call.handle, message=message.pk, finished=False, text=text, waiting_for=waiting_for)
    if not (step := steps.filter(message=message).first()):  # it was disconnected just as the call arrived
        return ToolCallOut(handle=call.handle, message=message.pk, finished=True, text=DISCONNECTED, is_error=True)
    files = list(Artifact.objects.filter(key__in=[manifest["key"] for manifest in step.attachments]))
    is_dropped = any(file.dropped_at for file in files)
    return ToolCallOut(
        handle=call.handle,
        message=message.pk,
        finished=True,
        text=DROPPED if is_dropped else message.reply,
        is_error=is_dropped or step.state != Instruction.State.SUCCEEDED,
        images=[_image(file) for file in files if not is_dropped],
    )


def _image(file: Artifact) -> CallImage:
    return CallImage(media_type=file.media_type, data=base64.b64encode(file.data).decode())


def _waiting_for(step: Instruction | None, conversation_id: int) -> WaitingFor:
    if step and step.state != Instruction.State.RUNNING and is_held(conversation_id):
        return "resume"
    if step and step.state == Instruction.State.WAITING:
        return "approval"
    # The question may be about one of the conversation's jobs, and not about this step.
    about_a_host = HostQuestion.objects.filter(conversation=conversation_id, consent__state=Consent.State.PENDING)
    return "host" if about_a_host.exists() else "step"


def _explain(call: ToolCall, first: Instruction | None, waiting_for: WaitingFor) -> str:
    state = f"This call {WAITS[waiting_for]}"
    if first and first.message_id != call.pk and waiting_for != "resume":
        handle = ToolCall.objects.filter(pk=first.message_id).values_list("handle", flat=True).first()
        names = ": ".join(filter(None, [mcp_name(first.tool), summarize(first)]))
        ahead = f"{names}, with handle {handle}" if handle else "from a script"
        state = f"Calls run in order. This one is queued behind an earlier one ({ahead}), which {WAITS[waiting_for]}"
    again = json.dumps({"handle": call.handle})
    return f"No result yet. {state}\nDo not make the call again. Get its result with: wait {again}"
