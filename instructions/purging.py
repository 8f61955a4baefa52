"""What this app stores, for `conductor purge`."""

from conductor.purging import Holdings
from instructions import models
from instructions.policy.rules import add_rule
from instructions.policy.starters import STARTER_RULES
from instructions.workspaces.guarded import STATE_FOLDERS


def holdings() -> Holdings:
    return Holdings(
        content=[
            models.Artifact,
            models.Binding,
            models.Checkpoint,
            models.Conversation,
            models.Instruction,
            models.Job,
            models.Message,
            models.Node,
            models.UndoRequest,
        ],
        setup=[models.Hold, models.McpServer, models.PolicyRule, models.Workspace],
        content_free=[models.DedupeKey],
        files=[STATE_FOLDERS],
        finish=_finish,
    )


def _finish(everything: bool) -> list[str]:
    if everything:
        for rule in STARTER_RULES:
            add_rule(rule, workspace=None, actor="purge")
    # The hold without a conversation is the pause of everything, which a purge must not lift.
    models.Hold.objects.exclude(conversation=None).delete()
    models.PolicyRule.objects.exclude(binding=None).delete()
    models.McpServer.objects.update(problem="", last_output="")
    models.Workspace.objects.filter(policyrule=None).delete()
    if names := ", ".join(models.Workspace.objects.order_by("name").values_list("name", flat=True)):
        return [f"These workspaces stay, with their paths, because rules are written for them: {names}."]
    return []
