"""Routes that steer a conversation. A browser's token may use them on its own conversations."""

from functools import partial
from typing import Annotated, Any

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from ninja import Field, Router, Schema

from bridge.browsers.budgets import lower_budget
from bridge.browsers.connections import check_ownership
from bridge.relay.frames import Characters
from bridge.relay.overview import BindingOut, OverviewOut, overview
from bridge.relay.primers import primer_for
from bridge.threads.binding import bind_thread
from conductor.access.auth import ANYONE, PEOPLE, SCRIPTS, actor_of, token_of
from conductor.access.models import Scope
from conductor.db.fields import Key, MaybeName, Name
from conductor.db.shortcuts import find
from conductor.errors import Forbidden
from conductor.web.rest import paged
from instructions.conversations import holds
from instructions.conversations.binding import bind, change_binding, unbind
from instructions.conversations.lookup import Chat, peek
from instructions.conversations.models import Binding, Conversation
from instructions.nodes.online import check_targets
from instructions.pipeline import api as messages_api
from instructions.pipeline.cancelling import cancel_message
from instructions.pipeline.schemas import ChatIn, MessageOut
from instructions.targets.primer import Primer
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.stopping import stop_job
from instructions.workspaces.adding import find_workspace
from instructions.workspaces.models import Mode

router = Router(tags=["conversations"])

Nodes = Annotated[list[Name] | None, Field(max_length=200, description="The nodes and pools that the chat may reach.")]


class BindingIn(ChatIn):
    workspace: MaybeName = None
    mode: Mode | None = None
    principal: MaybeName = None
    thread: MaybeName = None
    nodes: Nodes = None


class BindingChange(Schema):
    workspace: MaybeName = None
    mode: Mode | None = None
    strict: bool | None = None
    nodes: Nodes = None


class NewBindingOut(BindingOut):
    primer: str
    primer_contents: list[str]


class PrimerOut(Schema):
    text: str
    contents: list[str] = Field(description="What it tells the site besides the language and the tools.")


class NotTakenIn(Schema):
    characters: Characters
    taken_characters: Characters | None = None


class PausedOut(Schema):
    paused: bool


def _bindings() -> QuerySet[Binding]:
    return Binding.objects.select_related("conversation", "workspace")


def own_binding(request: HttpRequest, id: int) -> Binding:
    binding = find(_bindings(), pk=id)
    check_ownership(token_of(request), binding.conversation_id)
    return binding


def _own_conversation(request: HttpRequest, id: int) -> int:
    check_ownership(token_of(request), find(Conversation.objects.all(), pk=id).pk)
    return id


def with_primer(binding: Binding) -> Binding:
    """Add what `NewBindingOut` shows."""
    primer = primer_for(binding) if binding.workspace else Primer("", [])
    vars(binding).update(primer=primer.text, primer_contents=primer.contents)
    return binding


def _granted_nodes(request: HttpRequest, nodes: list[str] | None) -> list[str] | None:
    if nodes and token_of(request).scope != Scope.OPERATOR:
        raise Forbidden("wrong_scope", "Only an operator's token can let a chat reach other machines.")
    return nodes and check_targets(nodes)


@router.get("/overview", auth=PEOPLE, response=OverviewOut)
def get_overview(
    request: HttpRequest, platform: MaybeName = None, conversation_id: MaybeName = None, page_key: MaybeName = None
) -> dict[str, object]:
    """What the popup and the panel show."""
    conversation = peek(Chat(platform or "", conversation_id or "", page_key or ""))
    if conversation:
        check_ownership(token_of(request), conversation.pk)
    return overview(conversation, request.build_absolute_uri(reverse("admin:index")), token_of(request))


@router.get("/bindings", auth=SCRIPTS, response=list[BindingOut])
@paged
def list_bindings(request: HttpRequest) -> QuerySet[Binding]:
    return _bindings().order_by("-pk")


@router.post("/bindings", auth=PEOPLE, response=NewBindingOut)
def create_binding(request: HttpRequest, payload: BindingIn) -> Binding:
    """Connect a chat to a workspace, the default one unless another is named. A thread has none unless one is."""
    if conversation := peek(payload.chat):
        check_ownership(token_of(request), conversation.pk)
    connect = partial(bind_thread, payload.thread) if payload.thread else bind
    binding = connect(
        payload.chat,
        None if payload.thread and not payload.workspace else find_workspace(payload.workspace),
        mode=payload.mode or "",
        principal=payload.principal or "",
        nodes=_granted_nodes(request, payload.nodes),
        actor=actor_of(request),
    )
    return with_primer(binding)


@router.patch("/bindings/{id}", auth=PEOPLE, response=BindingOut)
def update_binding(request: HttpRequest, id: Key, payload: BindingChange) -> Binding:
    binding = own_binding(request, id)
    changes: dict[str, Any] = payload.model_dump(exclude_none=True)
    if "workspace" in changes:
        changes["workspace"] = find_workspace(payload.workspace)
    if "nodes" in changes:
        changes["nodes"] = _granted_nodes(request, payload.nodes)
    return change_binding(binding, actor=actor_of(request), **changes)


@router.delete("/bindings/{id}", auth=PEOPLE, response={204: None})
def delete_binding(request: HttpRequest, id: Key) -> None:
    """Disconnect a chat. Its steps, jobs and unsent deliveries end."""
    unbind(own_binding(request, id), actor=actor_of(request))


@router.get("/bindings/{id}/primer", auth=PEOPLE, response=PrimerOut)
def get_primer(request: HttpRequest, id: Key) -> Primer:
    return primer_for(own_binding(request, id))


@router.post("/bindings/{id}/shorter-primer", auth=PEOPLE, response=PrimerOut)
def shorten_primer(request: HttpRequest, id: Key, payload: NotTakenIn) -> Primer:
    """The site refused or cut a message with the primer in it. Lower the site's budget, and write the primer again."""
    binding = own_binding(request, id)
    lower_budget(binding.conversation.platform, payload.characters, payload.taken_characters, actor=actor_of(request))
    return primer_for(binding)


@router.post("/conversations/{id}/pause", auth=PEOPLE, response=PausedOut)
def pause_conversation(request: HttpRequest, id: Key) -> PausedOut:
    holds.pause(_own_conversation(request, id), actor=actor_of(request))
    return PausedOut(paused=True)


@router.post("/conversations/{id}/resume", auth=PEOPLE, response=PausedOut)
def resume_conversation(request: HttpRequest, id: Key) -> PausedOut:
    holds.resume(_own_conversation(request, id), actor=actor_of(request))
    return PausedOut(paused=holds.is_held(id))


@router.post("/pause", auth=PEOPLE, response=PausedOut)
def pause_everything(request: HttpRequest) -> PausedOut:
    holds.pause(None, actor=actor_of(request))
    return PausedOut(paused=True)


@router.post("/resume", auth=PEOPLE, response=PausedOut)
def resume_everything(request: HttpRequest) -> PausedOut:
    holds.resume(None, actor=actor_of(request))
    return PausedOut(paused=False)


@router.post("/messages/{id}/cancel", auth=ANYONE, response=MessageOut, tags=["messages"])
def cancel(request: HttpRequest, id: Key) -> MessageOut:
    """End the running step and skip the rest."""
    message = find(messages_api.messages(), pk=id)
    check_ownership(token_of(request), message.conversation_id)
    cancel_message(message, actor=actor_of(request))
    return messages_api.read_message(id)


@router.post("/jobs/{id}/stop", auth=PEOPLE, response={204: None})
def stop(request: HttpRequest, id: Key) -> None:
    job = find(Job.objects.all(), pk=id)
    check_ownership(token_of(request), job.conversation_id)
    stop_job(job, actor=actor_of(request))
