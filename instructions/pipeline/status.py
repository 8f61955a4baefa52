"""This app's section of the server's status."""

from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from conductor.masking.results import mask
from conductor.runtime.status import listed
from instructions.conversations.holds import everything_is_paused
from instructions.conversations.models import Hold
from instructions.nodes.online import survey
from instructions.pipeline.models import UNFINISHED, Instruction, Message
from instructions.pipeline.stages.reply import summarize
from instructions.sandbox.probe import probe
from instructions.tools.jobs.models import Job
from instructions.workspaces.models import Workspace

LATEST = 10
COMMAND_CHARACTERS = 100


def running_steps() -> QuerySet[Instruction]:
    steps = Instruction.objects.filter(state=Instruction.State.RUNNING).select_related("message__conversation")
    return steps.defer("message__raw_text", "message__reply").order_by("started_at", "pk")


def running_jobs() -> QuerySet[Job]:
    return Job.objects.filter(state=Job.State.RUNNING).select_related("conversation").defer("tail").order_by("pk")


def held_chats() -> QuerySet[Hold]:
    return Hold.objects.exclude(conversation=None).select_related("conversation").order_by("pk")


def section() -> dict[str, Any]:
    latest = Message.objects.exclude(state=Message.State.IGNORED).select_related("conversation")
    nodes = [
        {"name": node.name, "online": online, "pools": node.pools, "workspace": node.workspace.name}
        for node, online in survey()
    ]
    return {
        **({"nodes": nodes} if settings.CLUSTER else {}),
        "paused": everything_is_paused(),
        "sandbox": probe().name if probe().available else None,
        "workspaces": list(Workspace.objects.order_by("name").values("name", "path", "node", "mode", "is_default")),
        "unfinished_instructions": Instruction.objects.filter(state__in=UNFINISHED).count(),
        **listed("running", running_steps(), _describe_step),
        **listed("jobs", running_jobs(), _describe_job),
        **listed("holds", held_chats(), _describe_hold),
        "previews": [
            {"job": job.pk, "workspace": job.workspace.name, "ports": job.ports}
            for job in Job.objects.filter(state=Job.State.RUNNING).select_related("workspace").defer("tail")
            if job.ports
        ],
        "messages": [
            {"id": message.pk, "state": message.state, "conversation": str(message.conversation)}
            for message in latest.defer("raw_text", "reply").order_by("-pk")[:LATEST]
        ],
    }


def _describe_step(step: Instruction) -> dict[str, Any]:
    place = {"message": step.message_id, "conversation": str(step.message.conversation)}
    return place | {"tool": step.tool, "summary": summarize(step), "since": step.started_at}


def _describe_job(job: Job) -> dict[str, Any]:
    summary = " ".join(mask(job.command).split())[:COMMAND_CHARACTERS]
    return {"id": job.pk, "conversation": str(job.conversation), "summary": summary, "since": job.started_at}


def _describe_hold(hold: Hold) -> dict[str, Any]:
    return {"conversation": str(hold.conversation), "reason": hold.text, "since": hold.created_at}
