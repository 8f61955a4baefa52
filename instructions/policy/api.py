from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Router, Schema

from conductor.access.auth import OPERATORS, SCRIPTS, actor_of
from conductor.db.fields import Key, MaybeName, Name, Note
from conductor.db.shortcuts import find
from conductor.web.rest import paged
from instructions.conversations.models import Binding
from instructions.policy import stored_rules
from instructions.policy.models import PolicyRule
from instructions.policy.rules import Effect, Rule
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
    problems: list[str] = Field(description="Why it matches nothing, if that is so.")


@router.get("/policy-rules", auth=SCRIPTS, response=list[RuleOut])
@paged
def list_rules(request: HttpRequest) -> list[PolicyRule]:
    return stored_rules.flagged(PolicyRule.objects.select_related("workspace").order_by("-pk"))


@router.post("/policy-rules", auth=OPERATORS, response=RuleOut)
def add_rule(request: HttpRequest, payload: RuleIn) -> PolicyRule:
    target, flags = (payload.target or "conductor").removeprefix("@"), {"looking", "network", "unsandboxed"}
    rule = Rule(payload.effect, payload.tool, target, payload.pattern or "", **payload.model_dump(include=flags))
    row = stored_rules.add_rule(
        rule,
        workspace=find_workspace(payload.workspace) if payload.workspace else None,
        binding=find(Binding.objects.all(), pk=payload.binding) if payload.binding else None,
        actor=actor_of(request),
    )
    return stored_rules.flagged([row])[0]


@router.delete("/policy-rules/{id}", auth=OPERATORS, response={204: None})
def remove_rule(request: HttpRequest, id: Key) -> None:
    stored_rules.remove_rule(find(PolicyRule.objects.all(), pk=id), actor=actor_of(request))
