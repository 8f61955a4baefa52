from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Any

from django.db.models import F, QuerySet
from django.http import HttpRequest
from ninja import Query, Router, Schema
from pydantic import BaseModel, Field

from conductor.access.auth import OPERATORS, SCRIPTS, WAITING_SCRIPTS, actor_of, token_of
from conductor.db.fields import Key, MaybeName, RawText
from conductor.db.shortcuts import find, in_thread
from conductor.errors import NotFound
from conductor.runtime.wakeups import wait_for
from conductor.web.rest import Wait
from instructions.pipeline.advancing import UNDER_WAY
from instructions.pipeline.models import Message, topic_of
from instructions.pipeline.reviewing import changes_to
from instructions.pipeline.schemas import MessageIn, MessageOut, ProblemOut
from instructions.pipeline.stages.ingest import ingest
from instructions.pipeline.stages.plan import preview_message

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


class ChangesIn(Schema):
    path: str = Field("", max_length=1000)  # Percent-encoded, a longer one may not fit the server's request line.
    workspace: MaybeName = None
    limit: int = Field(1000, ge=1, le=100_000)
    offset: int = Field(0, ge=0, le=2**31)


class ChangeOut(BaseModel):
    message: int
    conversation: int
    path: str
    kind: str
    state: str
    doubt: str
    workspace: str
    at: datetime | None


def messages() -> QuerySet[Message]:
    return Message.objects.select_related("conversation").defer("raw_text")


def read_message(message_id: int) -> MessageOut:
    return MessageOut.of(find(messages(), pk=message_id))


async def wait_for_message(message_id: int, seconds: float, *, through_consent: bool = False) -> MessageOut:
    busy = UNDER_WAY if through_consent else (Message.State.RUNNING,)
    read = partial(read_message, message_id)
    return await wait_for(topic_of(message_id), read, lambda message: message.state not in busy, seconds)


@router.post("/messages", auth=WAITING_SCRIPTS, response=MessageOut)
async def submit_message(request: HttpRequest, payload: ScriptMessageIn, wait: Wait = 0) -> MessageOut:
    """Run an assistant message. It needs no binding, and its reply is returned, not delivered."""
    submission = payload.submission(
        Message.Source.API, actor_of(request), workspace=payload.workspace or "", token_id=token_of(request).pk
    )
    intake = await in_thread(ingest, submission)
    try:
        message = await wait_for_message(intake.message_id, wait)
    except NotFound:  # it repeats a message that has since been pruned
        message = MessageOut(id=intake.message_id, state=Message.State.DONE)
    return message.model_copy(update={"duplicate": intake.duplicate})


@router.get("/messages/{id}", auth=WAITING_SCRIPTS, response=MessageOut)
async def get_message(request: HttpRequest, id: Key, wait: Wait = 0, through_consent: bool = False) -> MessageOut:
    """With `through_consent`, the wait goes on while the message needs a person."""
    return await wait_for_message(id, wait, through_consent=through_consent)


@router.get("/changes", auth=OPERATORS, response=list[ChangeOut])
def list_changes(request: HttpRequest, query: Query[ChangesIn]) -> QuerySet[Any, Any]:
    """Who changed a file, or anything in a folder, newest first."""
    step = "checkpoint__instruction"
    return changes_to(query.path, query.workspace or "").values(
        "path",
        "kind",
        "state",
        "doubt",
        message=F(f"{step}__message"),
        conversation=F(f"{step}__message__conversation"),
        workspace=F(f"{step}__workspace__name"),
        at=F(f"{step}__started_at"),
    )[query.offset : query.offset + query.limit]


@router.post("/preview", auth=SCRIPTS, response=PreviewOut)
def preview(request: HttpRequest, payload: PreviewIn) -> dict[str, Any]:
    """Parse and judge a message. Runs and stores nothing."""
    assessments, problems = preview_message(payload.raw_text, payload.workspace)
    instructions = [
        asdict(one.call) | {"effect": one.decision.effect, "reason": one.decision.reason, "rule": one.decision.rule_id}
        for one in assessments
    ]
    return {"instructions": instructions, "errors": [asdict(problem) for problem in problems]}
