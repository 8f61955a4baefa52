"""Whose calls these are, and the conversation that they belong to."""

import hashlib
import json
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.db.models import QuerySet
from django.utils import timezone

from bridge.grants.granting import use_grant
from bridge.toolcalls.models import CallSession
from conductor.access.models import Scope, Token
from conductor.access.tokens import LOCAL_NAMES
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Forbidden, Invalid
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from conductor.runtime.tasks import SERVER_NODE
from instructions.conversations import naming
from instructions.conversations.binding import bind, change_binding, unbind
from instructions.conversations.lookup import Chat, binding_of, peek
from instructions.conversations.models import Binding, Conversation
from instructions.conversations.platforms import MCP_PLATFORM
from instructions.pipeline.models import Message, topic_of
from instructions.tools.jobs.models import Job
from instructions.workspaces.models import Mode, Workspace, stricter

MOST_CONVERSATIONS = 50
"""Of one grant, at a time. A client names its conversations freely, so further ones share the unnamed one."""
IDLE = timedelta(days=7)


@dataclass(frozen=True)
class Owner:
    """A grant, or a local client in one workspace. It reaches no other owner's calls."""

    digest: str
    name: str
    workspace: Workspace
    mode: str
    """The freest that its conversations may have. Empty for the workspace's."""
    grant: int | None = None


def digest_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def owner_by_grant(grant_id: int) -> Owner:
    grant = use_grant(grant_id)
    assert grant.workspace, "an active grant has one"
    name = f"{grant.client_name or 'A client'} (connector)"
    return Owner(digest_of("grant", grant.pk), name, grant.workspace, grant.mode, grant.pk)


def local_owner(folder: str, client: str, seat: str) -> Owner:
    around = [one for one in Workspace.objects.filter(node=SERVER_NODE) if Path(folder).is_relative_to(one.path)]
    if not around:
        advice = f"Add one with `conductor workspace add {folder}`, or start `conductor mcp --tools` with --folder."
        raise Invalid("no_workspace", f"{folder} is in no workspace. {advice}")
    workspace = max(around, key=lambda one: len(one.path))
    return Owner(digest_of("local", workspace.pk, client, seat), f"{client or 'A client'} (MCP)", workspace, "")


def require_trust(owner: Owner, token: Token) -> None:
    """A script never gets a freer mode than the workspace's, and naming a grant's number must not give it one."""
    is_own = token.scope == Scope.OPERATOR or token.name == LOCAL_NAMES[Scope.API]
    if owner.mode and stricter(owner.mode, owner.workspace.mode) != owner.mode and not is_own:
        raise Forbidden(
            "wrong_token",
            "This grant's mode is freer than its workspace's, so only a connector that runs with the data folder's own "
            "token may use it.",
        )


def lock_owner(digest: str) -> None:
    """Taken before any conversation's lock. It orders an owner's calls, and the end of its grant."""
    lock_name("tool calls", digest)


def chat_of(owner: Owner, conversation: str) -> Chat:
    """`conversation` is the client's own name for it, if it gives one."""
    named = Chat(MCP_PLATFORM, digest_of(owner.digest, conversation)[:32])
    if binding_of(peek(named)) or _connected().filter(owner=owner.digest).count() < MOST_CONVERSATIONS:
        return named
    return Chat(MCP_PLATFORM, digest_of(owner.digest, "")[:32])


@atomic
def connect(owner: Owner, chat: Chat, *, actor: str) -> Conversation:
    """Bind the conversation if it is not. A binding that was changed to reach further than its owner is put back."""
    lock_owner(owner.digest)
    binding = binding_of(peek(chat))
    if binding is None:
        binding = bind(chat, owner.workspace, mode=owner.mode, actor=actor)
        naming.set_title(binding.conversation_id, owner.name)
    freest = owner.mode or owner.workspace.mode
    if binding.workspace_id != owner.workspace.pk:
        change_binding(binding, actor=actor, workspace=owner.workspace, mode=binding.mode)
    if stricter(binding.effective_mode, freest) != binding.effective_mode:
        change_binding(binding, actor=actor, mode=owner.mode)
    if not CallSession.objects.filter(pk=binding.conversation_id).update(used_at=timezone.now()):
        CallSession.objects.create(conversation_id=binding.conversation_id, owner=owner.digest)
    conversation = peek(chat)
    assert conversation
    return conversation


def end_grant(grant_id: int, actor: str) -> None:
    """Unbinding skips what has not started, withdraws its consents, and stops running steps and jobs."""
    owner = digest_of("grant", grant_id)
    lock_owner(owner)
    unsettled = Message.objects.filter(conversation__call_session__owner=owner, settled_at=None)
    for message_id in unsettled.values_list("pk", flat=True):
        wakeups.announce(topic_of(message_id))
    for binding in Binding.objects.filter(conversation__call_session__owner=owner).order_by("conversation"):
        unbind(binding, actor=actor)


def disconnect_idle() -> None:
    """No tab ever closes on these conversations. Once unbound, they are pruned like any other."""
    for session in _idle():
        _disconnect(session)


@atomic
def _disconnect(session: CallSession) -> None:
    lock_owner(session.owner)
    for binding in Binding.objects.filter(conversation__in=_idle().filter(pk=session.pk).values("pk")):
        unbind(binding, actor=journal.SYSTEM)


def _connected() -> QuerySet[CallSession]:
    return CallSession.objects.exclude(conversation__binding=None)


def _idle() -> QuerySet[CallSession]:
    """One that the person has paused or made read-only is kept, since unbinding would lift that."""
    old = _connected().filter(used_at__lt=timezone.now() - IDLE, conversation__hold=None)
    old = old.exclude(pk__in=Message.objects.filter(settled_at=None).values("conversation"))
    old = old.exclude(pk__in=Job.objects.filter(ended_at=None).values("conversation"))
    return old.exclude(conversation__binding__mode=Mode.READ_ONLY)
