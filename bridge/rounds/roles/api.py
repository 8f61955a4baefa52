"""Routes for roles. Only an operator changes one, since a rule that allows asking a role trusts its members."""

from dataclasses import asdict
from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema, Status
from pydantic import AfterValidator

from bridge.rounds.roles import availability, editing
from bridge.rounds.roles.members import Member
from bridge.rounds.roles.models import Role
from conductor.access.auth import OPERATORS, SCRIPTS, actor_of
from conductor.db.fields import MaybeName, Name, RawText, storable
from conductor.db.shortcuts import atomic, find, lock_name
from conductor.web.rest import paged
from instructions.workspaces.adding import find_workspace

router = Router(tags=["roles"])
OrNull = Annotated[str | None, AfterValidator(lambda text: text or None)]


class MemberIn(Schema):
    platform: Name
    model: MaybeName = None
    thread: MaybeName = Field(None, description="Ask in this thread. Without one, each round gets a new conversation.")


class RoleIn(Schema):
    name: Name
    members: list[MemberIn]
    instructions: RawText | None = None
    workspace: MaybeName = None


class MemberOut(Schema):
    platform: str
    model: OrNull
    thread: OrNull


class RoleOut(Schema):
    id: int
    name: str
    members: list[MemberOut]
    instructions: str
    workspace: str | None = Field(None, alias="workspace.name")


@router.post("/roles", auth=OPERATORS, response=RoleOut)
@atomic
def save_role(request: HttpRequest, payload: RoleIn) -> Role:
    """Make a role, or replace the one of this name."""
    lock_name("role", payload.name)
    role = Role.objects.filter(name=payload.name).first() or Role(name=payload.name)
    role.members = [asdict(Member(one.platform, one.model or "", one.thread or "")) for one in payload.members]
    role.instructions = storable(payload.instructions or "")
    role.workspace = find_workspace(payload.workspace) if payload.workspace else None
    editing.save_role(role, actor=actor_of(request))
    return role


@router.get("/roles", auth=SCRIPTS, response=list[RoleOut])
@paged
def list_roles(request: HttpRequest) -> QuerySet[Role]:
    return Role.objects.select_related("workspace")


@router.delete("/roles/{name}", auth=OPERATORS, response={204: None})
def remove_role(request: HttpRequest, name: Name) -> Status[None]:
    editing.remove_role(find(Role.objects.all(), name=name), actor=actor_of(request))
    return Status(204, None)


@router.delete("/walls", auth=OPERATORS, response={204: None})
def forget_walls(request: HttpRequest) -> Status[None]:
    """Let roles try at once the sites that lately wanted a login, or were at their limit."""
    availability.forget_walls(actor=actor_of(request))
    return Status(204, None)
