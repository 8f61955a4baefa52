"""Routes for threads, the conversations that they may be bound to, orphans and host rules."""

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Schema, Status

from bridge.browsers.models import Presence
from bridge.rounds import orphans, permission, threads
from bridge.rounds.api import Page, Window, page_of
from bridge.rounds.models import HostRule, Orphan
from bridge.rounds.schemas import ConversationOut, HostRuleOut, OrphanOut, ThreadOut
from conductor.access.auth import OPERATORS, SCRIPTS, actor_of
from conductor.database import find
from conductor.fields import Key, MaybeName, Name
from conductor.rest import paged

router = Router(tags=["threads"])


class KillIn(Schema):
    thread: Name | None = None


class KilledOut(Schema):
    killed: int


class AdoptIn(Schema):
    thread: MaybeName = None
    conversation_id: MaybeName = None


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
    return page_of(threads.threads(), window, ThreadOut.of)


@router.get("/threads/{path:thread}", auth=SCRIPTS, response=ThreadOut)
def get_thread(request: HttpRequest, thread: Name) -> ThreadOut:
    return ThreadOut.of(find(threads.threads(), name=thread))


@router.delete("/threads/{path:thread}", auth=SCRIPTS, response={204: None})
def delete_thread(request: HttpRequest, thread: Name) -> Status[None]:
    """Unbind a thread. Its rounds and cycles end, and its next ask opens a new conversation."""
    threads.unbind_thread(find(threads.threads(), name=thread), actor=actor_of(request))
    return Status(204, None)


@router.post("/kill", auth=SCRIPTS, response=KilledOut)
def kill_all(request: HttpRequest, payload: KillIn | None = None) -> KilledOut:
    """Stop one thread's rounds and cycles, or all."""
    name = payload.thread if payload else None
    thread = threads.threads().filter(name=name).first() if name else None
    return KilledOut(killed=0 if name and not thread else threads.kill_all(thread, actor=actor_of(request)))


@router.get("/orphans", auth=SCRIPTS, response=list[OrphanOut])
@paged
def list_orphans(request: HttpRequest, state: Orphan.State = Orphan.State.OPEN) -> QuerySet[Orphan]:
    return _orphans().filter(state=state).order_by("-pk")


@router.post("/orphans/{id}/adopt", auth=OPERATORS, response=OrphanOut)
def adopt_orphan(request: HttpRequest, id: Key, payload: AdoptIn | None = None) -> Orphan:
    orphans.adopt(
        find(_orphans(), pk=id), actor=actor_of(request), **payload.model_dump(exclude_none=True) if payload else {}
    )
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
def delete_host_rule(request: HttpRequest, id: Key) -> Status[None]:
    permission.remove_rule(find(HostRule.objects.all(), pk=id), actor=actor_of(request))
    return Status(204, None)
