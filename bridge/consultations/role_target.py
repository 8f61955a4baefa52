"""Roles as targets: `@role.NAME::ask` puts a step's question to the role's first free member."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bridge.consultations.target import ASK, AskParams, ChatTarget, callers_of
from bridge.rounds import asking
from bridge.rounds.consents import sites_in_words
from bridge.rounds.models import Thread
from bridge.rounds.roles.asking import add_role_round, usable_members, with_workspace_of
from bridge.rounds.roles.members import Member
from bridge.rounds.roles.models import Role
from conductor.errors import Refusal
from conductor.masking.results import mask
from instructions.conversations.models import Conversation
from instructions.language import Call
from instructions.policy.actions import Action
from instructions.targets.base import Reach, Target
from instructions.tools.base import ToolError
from instructions.workspaces.folder import Folder


class RoleTarget(ChatTarget):
    def __init__(self, role: Role, reach: Reach) -> None:
        super().__init__(f"role.{role.name}", reach)
        self._role = role
        self._params = AskParams
        self.summary = f"`ask` puts a question to a chat in this role, on {sites_in_words(role.members)}"

    def describe(self) -> str:
        return (
            f"@{self.name}::{ASK} takes `question` (inline, or as the block's body). The first of the role's chats "
            "that is free answers. It has the role's standing instructions, and remembers only the questions that "
            f"it answered itself.\nExample: {self._example}"
        )

    def action(self, call: Call, folder: Folder | None) -> Action:
        reading = f", which may read the workspace {self._role.workspace}" if self._role.workspace else ""
        return replace(super().action(call, folder), recipients=sites_in_words(self._role.members) + reading)

    def _add_rounds(self, ask: asking.Ask, params: dict[str, Any], caller: Conversation, step_id: int) -> None:
        ask = replace(with_workspace_of(self._role, ask), role=self._role.name)
        add_role_round(ask, mask(self._role.instructions), self._members(caller), step_id=step_id)

    def _platforms(self, params: dict[str, Any], asker: Conversation) -> list[str]:
        return [member.platform for member in self._members(asker)]

    def _members(self, asker: Conversation) -> list[Member]:
        """Those that the chat may ask, each with a thread, so that a follow-up finds the earlier questions."""
        callers = callers_of(asker)
        own = Thread.objects.filter(conversation=asker).values_list("name", flat=True)
        try:
            usable = usable_members(self._role)
        except Refusal as refusal:
            raise ToolError(refusal.message) from None
        # A thread keeps its workspace, so a role whose workspace has changed gets new ones.
        stem = f"role/{self._role.name}/{asker.pk}/{self._role.workspace_id or 0}"
        members = [
            replace(one, thread=one.thread or f"{stem}/{one.platform}"[:200])
            for one in usable
            if one.platform not in callers and one.thread not in own
        ]
        if not members:
            raise ToolError(f"Each member of @{self.name} is you, or is asking you. Answer with what you have.")
        return members


def role_targets(reach: Reach) -> Iterator[Target]:
    return (RoleTarget(role, reach) for role in Role.objects.select_related("workspace"))
