"""Making a round for a role."""

import uuid
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from bridge.browsers import platforms
from bridge.rounds import asking
from bridge.rounds.asking import Ask
from bridge.rounds.models import Round, Thread
from bridge.rounds.roles.editing import find_role
from bridge.rounds.roles.members import Member, members_of
from bridge.rounds.roles.models import Role
from conductor.db.shortcuts import atomic
from conductor.errors import Invalid
from conductor.masking.results import mask
from instructions.conversations.models import Conversation


def ask_role(ask: Ask) -> Round:
    if ask.thread or ask.platform or ask.model:
        raise Invalid("invalid", "A role chooses the thread, the site and the model. Give those or a role, not both.")
    ask = asking.prepare(ask)
    with atomic:
        if earlier := asking.earlier_round(ask, cycle=False):
            return earlier
        role = find_role(ask.role)
        return add_role_round(with_workspace_of(role, ask), mask(role.instructions), usable_members(role))


def with_workspace_of(role: Role, ask: Ask) -> Ask:
    return replace(ask, workspace=ask.workspace or (role.workspace.name if role.workspace else ""))


def usable_members(role: Role) -> list[Member]:
    """Those whose site some browser has."""
    members = members_of(role.members)
    if usable := [member for member in members if _has_browser(member.platform)]:
        return usable
    raise platforms.unknown(members[0].platform)


def add_role_round(ask: Ask, instructions: str, members: Sequence[Member], **links: Any) -> Round:
    """Queue a prepared ask, in a conversation of its own that is opened only if a member needs a new one."""
    conversation = Conversation.objects.create(platform=members[0].platform, page_key=str(uuid.uuid4()))
    thread = Thread.objects.create(name=str(uuid.uuid4()), conversation=conversation)
    stored = [asdict(member) for member in members]
    return asking.add_round(ask, thread, role_instructions=instructions, members=stored, **links)


def _has_browser(platform: str) -> bool:
    try:
        platforms.require_browser_for(platform)
    except Invalid:
        return False
    return True
