"""Judging waiting steps again when rules, modes, workspaces or MCP servers change."""

from conductor.consent import deciding
from conductor.db.shortcuts import advance, atomic
from conductor.runtime import processes
from instructions.conversations.lookup import lock
from instructions.language import UnknownName
from instructions.pipeline.advancing import advance_locked
from instructions.pipeline.consent import asking
from instructions.pipeline.errors import StepError
from instructions.pipeline.models import Instruction
from instructions.pipeline.stages.claim import LAPSED, assessor_of, refuse, steps_with_context
from instructions.policy.models import PolicyRule
from instructions.policy.rules import Effect
from instructions.targets.mcp.models import McpServer
from instructions.tools.jobs.models import Job
from instructions.workspaces.models import Workspace

State = Instruction.State
_BINDING = [f"message__conversation__binding__{name}" for name in ("id", "workspace", "mode", "nodes")]

_judged: set[int] = set()
"""For each waiting step, a hash of its consent's id and of all that its last judgement here rested on."""


def reconsider_steps() -> None:
    """Each node judges its own steps, since it has their files."""
    global _judged
    waiting = Instruction.objects.filter(state=State.WAITING, node=processes.current_node())
    if not (rows := list(waiting.values_list("pk", "consent", *_BINDING))):
        return
    settings = hash(_settings())
    premises = {row[0]: hash((settings, repr(row))) for row in rows}
    due = [pk for pk, premise in premises.items() if premise not in _judged]
    for step in steps_with_context().filter(pk__in=due, state=State.WAITING):
        _judge_again(step)
    _judged = set(premises.values())


def _settings() -> str:
    tables = (
        PolicyRule.objects.order_by("pk").values_list(),
        Workspace.objects.order_by("pk").values_list(),
        McpServer.objects.order_by("pk").values_list("pk", "name", "enabled", "revision", "checked_at"),
        Job.objects.filter(state=Job.State.RUNNING, typing_allowed=True).order_by("pk").values_list("pk"),
    )
    return repr([list(rows) for rows in tables])


def _judge_again(step: Instruction) -> None:
    try:
        decision = assessor_of(step).assess(step.call, step.workspace, step.checkpoint_error).decision
    except UnknownName as error:
        refuse(step, StepError.TARGET_GONE, error.message)
        return
    if decision.effect == Effect.DENY:
        refuse(step, StepError.DENIED_AT_CLAIM, decision.reason)
    elif decision.effect == Effect.ALLOW and step.decision != LAPSED:  # that asks whatever policy says
        release(step)


@atomic
def release(step: Instruction) -> None:
    """Withdraw its question, and leave the step to its claim."""
    conversation = lock(step.message.conversation_id)
    is_same_question = Instruction.objects.filter(pk=step.pk, consent=step.consent_id).exists()
    if is_same_question and advance(step, expected=State.WAITING, to=State.QUEUED):
        deciding.withdraw(asking.KIND, [step.pk])
        advance_locked(conversation)
