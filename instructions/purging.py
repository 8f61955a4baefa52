"""Deleting what this app stores: when it is past retention, and for `conductor purge`."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from conductor.consent.models import Consent
from conductor.journal.retention import delete_in_batches, past_retention
from conductor.privacy.purging import Holdings
from instructions.artifacts.models import Artifact
from instructions.conversations.models import Binding, Conversation, Hold
from instructions.network.models import HostQuestion
from instructions.nodes.models import Node
from instructions.pipeline.models import DedupeKey, Instruction, Message, SeenFile, StepWords
from instructions.pipeline.news.models import NewsItem
from instructions.policy.models import PolicyRule
from instructions.policy.rules import STARTER_RULES
from instructions.policy.stored_rules import add_rule
from instructions.targets.mcp.models import McpServer
from instructions.tools.jobs.models import Job
from instructions.undo.models import Change, Checkpoint, UndoRequest
from instructions.workspaces.guarded import STATE_FOLDERS
from instructions.workspaces.models import Workspace


def prune_messages() -> None:
    """Consents, artifacts, checkpoints and deliveries go with their messages. Dedupe keys stay."""
    messages = past_retention(Message.objects.only("pk")).exclude(settled_at=None)
    # What an undo took away may be the only copy, so its days count from the undo.
    undone = Checkpoint.objects.filter(undone_at__gt=timezone.now() - timedelta(days=settings.RETENTION_DAYS))
    messages = messages.exclude(pk__in=undone.values("instruction__message"))
    asked = Instruction.objects.filter(message__in=messages).values("consent")
    delete_in_batches(Consent.objects.filter(pk__in=asked).only("pk"))
    delete_in_batches(messages)
    delete_in_batches(past_retention(Job.objects.only("pk"), "ended_at").exclude(ended_at=None))
    delete_in_batches(past_retention(Conversation.objects.all()).filter(binding=None, message=None, jobs=None))


def holdings() -> Holdings:
    return Holdings(
        content=[
            Artifact,
            Binding,
            Change,
            Checkpoint,
            Conversation,
            HostQuestion,
            Instruction,
            Job,
            Message,
            NewsItem,
            Node,
            SeenFile,
            StepWords,
            UndoRequest,
        ],
        setup=[Hold, McpServer, PolicyRule, Workspace],
        content_free=[DedupeKey],
        files=[STATE_FOLDERS],
        finish=_finish,
    )


def _finish(everything: bool) -> list[str]:
    if everything:
        for rule in STARTER_RULES:
            add_rule(rule, workspace=None, actor="purge")
    # The hold without a conversation is the pause of everything, which a purge must not lift.
    Hold.objects.exclude(conversation=None).delete()
    PolicyRule.objects.exclude(binding=None).delete()
    McpServer.objects.update(problem="", last_output="")
    Workspace.objects.filter(policyrule=None).delete()
    if names := ", ".join(Workspace.objects.order_by("name").values_list("name", flat=True)):
        return [f"These workspaces stay, with their paths, because rules are written for them: {names}."]
    return []
