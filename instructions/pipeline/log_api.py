"""The route behind `conductor log`: what ran, and which files it changed."""

from datetime import datetime
from typing import Annotated

from django.db.models import Prefetch, Q
from django.http import HttpRequest
from ninja import Router
from pydantic import BaseModel, Field

from conductor.access.auth import OPERATORS
from conductor.db.fields import MaybeName
from conductor.errors import Invalid, NotFound
from instructions.conversations.models import Conversation
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.stages.reply import summarize
from instructions.undo.models import Change

router = Router(tags=["messages"])

FILES_LISTED = 100


class LoggedFile(BaseModel):
    path: str
    kind: str
    state: str
    doubt: str = Field(description="Why it may be someone else's: `overlap`, `unexplained` or `cut_off`.")


class LoggedStep(BaseModel):
    target: str
    tool: str
    summary: str
    state: str
    gap: str = Field(description="What its checkpoint lacks, if anything.")
    file_count: int
    files: list[LoggedFile] = Field(description="The first 100. The message's diff has all.")


class LoggedMessage(BaseModel):
    id: int
    created_at: datetime
    state: str
    conversation: int
    platform: str
    workspace: str | None
    steps: list[LoggedStep]


def first_files() -> Prefetch:  # type: ignore[type-arg]
    """For a query of steps: sets `checkpoint.first_files`. One command may change a hundred thousand."""
    return Prefetch("checkpoint__files", Change.objects.order_by("pk")[:FILES_LISTED], "first_files")


@router.get("/log", auth=OPERATORS, response=list[LoggedMessage])
def log(
    request: HttpRequest,
    chat: MaybeName = None,
    changed: bool = False,
    limit: Annotated[int, Field(ge=1, le=1000)] = 20,
) -> list[LoggedMessage]:
    """The latest messages that had steps, newest first. `chat` is a conversation's number, or its id at the site."""
    steps = Instruction.objects.filter(checkpoint__change_count__gt=0) if changed else Instruction.objects.all()
    messages = Message.objects.filter(pk__in=steps.values("message")).select_related("conversation", "workspace")
    if chat:
        messages = messages.filter(conversation=_find_chat(chat))
    loaded = Instruction.objects.select_related("checkpoint").defer("result").prefetch_related(first_files())
    messages = messages.defer("raw_text", "reply").prefetch_related(Prefetch("steps", loaded))
    return [
        LoggedMessage(
            id=message.pk,
            created_at=message.created_at,
            state=message.state,
            conversation=message.conversation_id,
            platform=message.conversation.platform,
            workspace=message.workspace.name if message.workspace else None,
            steps=list(map(_logged, message.steps.all())),
        )
        for message in messages.order_by("-pk")[:limit]
    ]


def _find_chat(name: str) -> Conversation:
    number = Q(pk=int(name)) if name.isascii() and name.isdecimal() and len(name) < 18 else Q(pk__in=[])
    found = list(Conversation.objects.filter(number)) or list(Conversation.objects.filter(site_id=name)[:2])
    if not found:
        raise NotFound("chat")
    if len(found) > 1:
        raise Invalid("ambiguous_chat", "Chats on several sites have that id. Give the number from `conductor log`.")
    return found[0]


def _logged(step: Instruction) -> LoggedStep:
    checkpoint = getattr(step, "checkpoint", None)
    files = checkpoint.first_files if checkpoint else []
    unsaved = step.checkpoint_error if step.started_at else ""
    return LoggedStep(
        target=step.target,
        tool=step.tool,
        summary=summarize(step),
        state=step.state,
        gap=checkpoint.gap if checkpoint else unsaved and f"It has no checkpoint: {unsaved}",
        file_count=checkpoint.change_count if checkpoint else 0,
        files=[LoggedFile(path=file.path, kind=file.kind, state=file.state, doubt=file.doubt) for file in files],
    )
