from dataclasses import asdict
from functools import partial
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router
from pydantic import BaseModel

from conductor.access.auth import OPERATORS, SCRIPTS, WAITING_SCRIPTS, actor_of
from conductor.database import find, in_thread
from conductor.errors import NotFound
from conductor.fields import Key, MaybeName, RawText
from conductor.rest import Wait
from conductor.runtime.wakeups import wait_for
from instructions.pipeline import planning
from instructions.pipeline.ingest import ingest
from instructions.pipeline.models import Message, topic_of
from instructions.pipeline.schemas import MessageIn, MessageOut, ProblemOut
from instructions.pipeline.undoing import Undone, undo_message

router = Router(tags=["messages"])


class ScriptMessageIn(MessageIn):
    workspace: MaybeName = None


class PreviewIn(BaseModel):
    raw_text: RawText
    workspace: MaybeName = None


class PreviewedInstruction(BaseModel):
    block_index: int
    target: str
    tool: str
    params: dict[str, Any]
    effect: str
    reason: str
    rule: int | None


class PreviewOut(BaseModel):
    instructions: list[PreviewedInstruction]
    errors: list[ProblemOut]


def messages() -> QuerySet[Message]:
    return Message.objects.select_related("conversation").defer("raw_text")


def read_message(message_id: int) -> MessageOut:
    return MessageOut.of(find(messages(), pk=message_id))


async def wait_for_message(message_id: int, seconds: float) -> MessageOut:
    read = partial(read_message, message_id)
    return await wait_for(topic_of(message_id), read, lambda message: message.state != Message.State.RUNNING, seconds)


@router.post("/messages", auth=WAITING_SCRIPTS, response=MessageOut)
async def submit_message(request: HttpRequest, payload: ScriptMessageIn, wait: Wait = 0) -> MessageOut:
    """Run an assistant message. It needs no binding, and its reply is returned, not delivered."""
    submission = payload.submission(Message.Source.API, actor_of(request), workspace=payload.workspace or "")
    intake = await in_thread(ingest, submission)
    try:
        message = await wait_for_message(intake.message_id, wait)
    except NotFound:  # it repeats a message that has since been pruned
        message = MessageOut(id=intake.message_id, state=Message.State.DONE)
    return message.model_copy(update={"duplicate": intake.duplicate})


@router.get("/messages/{id}", auth=WAITING_SCRIPTS, response=MessageOut)
async def get_message(request: HttpRequest, id: Key, wait: Wait = 0, through_consent: bool = False) -> MessageOut:
    """With `through_consent`, the wait goes on while the message needs a person."""
    if through_consent:
        under_way = (Message.State.RUNNING, Message.State.WAITING)
        return await wait_for(topic_of(id), partial(read_message, id), lambda one: one.state not in under_way, wait)
    return await wait_for_message(id, wait)


@router.post("/messages/{id}/undo", auth=OPERATORS, response=Undone)
def undo(request: HttpRequest, id: Key) -> dict[str, Any]:
    """Restore what the message changed. A file that someone has changed since is `kept`."""
    return asdict(undo_message(find(messages(), pk=id), actor=actor_of(request)))


@router.post("/preview", auth=SCRIPTS, response=PreviewOut)
def preview(request: HttpRequest, payload: PreviewIn) -> dict[str, Any]:
    """Parse and judge a message. Runs and stores nothing."""
    assessments, problems = planning.preview(payload.raw_text, payload.workspace)
    return {
        "instructions": [
            asdict(one.call)
            | {"effect": one.decision.effect, "reason": one.decision.reason, "rule": one.decision.rule_id}
            for one in assessments
        ],
        "errors": [asdict(problem) for problem in problems],
    }
