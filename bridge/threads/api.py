"""Routes for threads, the conversations that they may be bound to, orphans and host rules."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema
from pydantic import AfterValidator, BaseModel, PlainValidator

from bridge.browsers.models import Presence
from bridge.rounds import consents, status
from bridge.rounds.advancing import queue_of
from bridge.rounds.api import Page, Window, list_page
from bridge.rounds.models import HostRule, Orphan, Thread
from bridge.threads import orphans
from bridge.threads.binding import kill_threads, unbind_thread
from conductor.access.auth import OPERATORS, SCRIPTS, actor_of
from conductor.db.fields import Key, MaybeName, Name
from conductor.db.shortcuts import find
from conductor.web.rest import paged
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import AccountMatch

router = Router(tags=["threads"])


class KillIn(Schema):
    thread: Name | None = None


class KilledOut(Schema):
    killed: int


class AdoptIn(Schema):
    thread: MaybeName = None
    conversation_id: MaybeName = None


class ThreadOut(BaseModel):
    thread: str
    platform: str
    conversation_id: str | None
    workspace: str | None
    mode: str | None
    binding: str
    identity: str
    active_rounds: int

    @classmethod
    def of(cls, thread: Thread) -> "ThreadOut":
        conversation = thread.conversation
        binding = binding_of(conversation)
        return cls(
            thread=thread.name,
            platform=conversation.platform,
            conversation_id=conversation.site_id or None,
            workspace=binding.workspace.name if binding and binding.workspace else None,
            mode=binding.effective_mode if binding and binding.workspace else None,
            binding=status.binding_state(conversation),
            identity=binding.identity if binding else AccountMatch.UNKNOWN,
            active_rounds=queue_of(conversation.pk).count(),
        )


OrNull = Annotated[str | None, AfterValidator(lambda text: text or None)]


class ConversationOut(Schema):
    id: int = Field(alias="conversation.pk")
    platform: str = Field(alias="conversation.platform")
    conversation_id: OrNull = Field(alias="conversation.site_id")
    page_key: OrNull = Field(alias="conversation.page_key")
    browser: Annotated[str, PlainValidator(str)]
    thread: str | None = Field(None, alias="conversation.thread.name")
    workspace: str | None = Field(None, alias="conversation.binding.workspace.name")
    reported_at: datetime = Field(alias="created_at")


class OrphanOut(Schema):
    id: int
    platform: str = Field(alias="round.conversation.platform")
    conversation_id: OrNull = Field(alias="round.conversation.site_id")
    thread: str = Field(alias="round.thread")
    round: UUID = Field(alias="round.key")
    created_at: datetime
    state: str


class HostRuleOut(Schema):
    id: int
    host: str
    folder: str
    opens_workspace: bool
    created_at: datetime


def _threads() -> QuerySet[Thread]:
    return Thread.objects.select_related("conversation__binding__workspace")


def _orphans() -> QuerySet[Orphan]:
    return Orphan.objects.select_related("round__conversation").defer("round__task", "round__context", "round__reply")


@router.get("/conversations", auth=SCRIPTS, response=list[ConversationOut])
@paged
def list_conversations(request: HttpRequest) -> QuerySet[Presence]:
    """The chats that browsers have reported, to choose one to bind."""
    related = ("browser", "conversation__thread", "conversation__binding__workspace")
    return Presence.objects.select_related(*related).order_by("-created_at")


@router.get("/threads", auth=SCRIPTS, response=Page[ThreadOut])
def list_threads(request: HttpRequest, window: Window) -> object:
    return list_page(_threads(), window, ThreadOut.of)


@router.get("/threads/{path:thread}", auth=SCRIPTS, response=ThreadOut)
def get_thread(request: HttpRequest, thread: Name) -> ThreadOut:
    return ThreadOut.of(find(_threads(), name=thread))


@router.delete("/threads/{path:thread}", auth=SCRIPTS, response={204: None})
def delete_thread(request: HttpRequest, thread: Name) -> None:
    """Unbind a thread. Its rounds and cycles end, and its next ask opens a new conversation."""
    unbind_thread(find(_threads(), name=thread).conversation_id, actor=actor_of(request))


@router.post("/kill", auth=SCRIPTS, response=KilledOut)
def kill_all(request: HttpRequest, payload: KillIn | None = None) -> KilledOut:
    """Stop one thread's rounds and cycles, or all."""
    return KilledOut(killed=kill_threads(payload.thread if payload else None, actor=actor_of(request)))


@router.get("/orphans", auth=SCRIPTS, response=list[OrphanOut])
@paged
def list_orphans(request: HttpRequest, state: Orphan.State = Orphan.State.OPEN) -> QuerySet[Orphan]:
    return _orphans().filter(state=state).order_by("-pk")


@router.post("/orphans/{id}/adopt", auth=OPERATORS, response=OrphanOut)
def adopt_orphan(request: HttpRequest, id: Key, payload: AdoptIn | None = None) -> Orphan:
    given = payload.model_dump(exclude_none=True) if payload else {}
    orphans.adopt(find(_orphans(), pk=id), actor=actor_of(request), **given)
    return find(_orphans(), pk=id)


@router.post("/orphans/{id}/dismiss", auth=OPERATORS, response=OrphanOut)
def dismiss_orphan(request: HttpRequest, id: Key) -> Orphan:
    orphans.dismiss(orphan := find(_orphans(), pk=id), actor=actor_of(request))
    return orphan


@router.get("/host-rules", auth=OPERATORS, response=list[HostRuleOut])
@paged
def list_host_rules(request: HttpRequest) -> QuerySet[HostRule]:
    """What "always for this host and folder" has saved."""
    return HostRule.objects.order_by("-pk")


@router.delete("/host-rules/{id}", auth=OPERATORS, response={204: None})
def delete_host_rule(request: HttpRequest, id: Key) -> None:
    consents.remove_rule(find(HostRule.objects.all(), pk=id), actor=actor_of(request))
