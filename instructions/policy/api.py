from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema, Status

from conductor.access.auth import OPERATORS, SCRIPTS, actor_of
from conductor.database import find
from conductor.fields import Key, MaybeName, Name, Note
from conductor.rest import paged
from instructions.conversations.models import Binding
from instructions.policy import rules
from instructions.policy.models import PolicyRule
from instructions.policy.values import Effect, Rule
from instructions.workspaces.adding import find_workspace

router = Router(tags=["policy"])


class RuleIn(Schema):
    effect: Effect
    tool: Name
    target: MaybeName = None
    pattern: Note | None = None
    workspace: MaybeName = None
    binding: Key | None = None
    looking: bool = False
    network: bool = False
    unsandboxed: bool = False


class RuleOut(Schema):
    id: int
    effect: str
    tool: str
    target: str
    pattern: str
    workspace: Annotated[str | None, Field(None, alias="workspace.name")]
    binding: Annotated[int | None, Field(None, alias="binding_id")]
    looking: bool
    network: bool
    unsandboxed: bool


@router.get("/policy-rules", auth=SCRIPTS, response=list[RuleOut])
@paged
def list_rules(request: HttpRequest) -> QuerySet[PolicyRule]:
    return PolicyRule.objects.select_related("workspace").order_by("-pk")


@router.post("/policy-rules", auth=OPERATORS, response=RuleOut)
def add_rule(request: HttpRequest, payload: RuleIn) -> PolicyRule:
    rule = Rule(
        payload.effect,
        payload.tool,
        (payload.target or "conductor").removeprefix("@"),
        payload.pattern or "",
        looking=payload.looking,
        network=payload.network,
        unsandboxed=payload.unsandboxed,
    )
    return rules.add_rule(
        rule,
        workspace=find_workspace(payload.workspace) if payload.workspace else None,
        binding=find(Binding.objects.all(), pk=payload.binding) if payload.binding else None,
        actor=actor_of(request),
    )


@router.delete("/policy-rules/{id}", auth=OPERATORS, response={204: None})
def remove_rule(request: HttpRequest, id: Key) -> Status[None]:
    rules.remove_rule(find(PolicyRule.objects.all(), pk=id), actor=actor_of(request))
    return Status(204, None)
