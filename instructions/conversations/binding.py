"""Connecting a conversation to a workspace, changing that, and ending it."""

from typing import Any

from conductor.db.shortcuts import atomic
from conductor.errors import Invalid
from conductor.hooks import Hook
from conductor.runtime.transitions import record_change
from instructions.conversations import holds, identity, naming
from instructions.conversations.lookup import Chat, binding_of, locate_or_create, lock
from instructions.conversations.models import AccountMatch, Binding, Hold
from instructions.workspaces.models import Mode, Workspace, mode_set

left_workspace: Hook[[int, str], None] = Hook()
"""The conversation may no longer use the workspace that it had. Handlers get its id and the actor."""
unbound: Hook[[int, str], None] = Hook()
"""The conversation has lost its binding altogether. Handlers get its id and the actor."""


@atomic
def bind(
    chat: Chat,
    workspace: Workspace | None,
    *,
    mode: str = "",
    principal: str = "",
    nodes: list[str] | None = None,
    actor: str,
) -> Binding:
    """Bind a chat. Binding it again replaces its workspace, and its mode, account and nodes where they are given."""
    if not (chat.conversation_id or chat.page_key):
        raise Invalid("no_address", "Give a conversation_id or, for a chat that has none yet, a page_key.")
    conversation = locate_or_create(chat)
    binding = binding_of(conversation) or Binding.objects.create(conversation=conversation, workspace=workspace)
    account = {"principal": principal, "identity": AccountMatch.MATCH} if principal else {}
    chosen = {"mode": mode} if mode else {}
    nodes = binding.nodes if nodes is None else nodes
    return change_binding(binding, actor=actor, workspace=workspace, nodes=nodes, **chosen, **account)


@atomic
def change_binding(binding: Binding, *, actor: str, **changes: Any) -> Binding:
    lock(binding.conversation_id)
    binding.refresh_from_db()
    workspace_before = binding.workspace_id
    for name, value in changes.items():
        setattr(binding, name, value)
    # A mode that was chosen for another workspace does not lift this one's read-only.
    moved_to = binding.workspace if binding.workspace_id != workspace_before else None
    if moved_to and moved_to.mode == Mode.READ_ONLY and binding.mode and "mode" not in changes:
        binding.mode = Mode.READ_ONLY
    binding.save()
    record_change(
        "binding.set",
        binding,
        actor=actor,
        conversation=binding.conversation_id,
        workspace=binding.workspace_id,
        mode=binding.effective_mode,
        nodes=len(binding.nodes),
    )
    if binding.workspace_id != workspace_before:
        left_workspace(binding.conversation_id, actor)
    mode_set()
    identity.enforce(binding)
    return binding


@atomic
def unbind(binding: Binding, *, actor: str) -> None:
    conversation_id = lock(binding.conversation_id).pk
    record_change("binding.removed", binding, actor=actor, conversation=conversation_id)
    Binding.objects.filter(pk=binding.pk).delete()
    naming.forget_names(conversation_id)
    left_workspace(conversation_id, actor)
    unbound(conversation_id, actor)
    holds.lift(Hold.objects.filter(conversation=conversation_id), actor=actor)


def unbind_all_of(workspace: Workspace, actor: str) -> None:
    for binding in Binding.objects.filter(workspace=workspace).order_by("conversation"):
        unbind(binding, actor=actor)
