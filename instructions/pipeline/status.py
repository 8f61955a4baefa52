"""This app's section of the server's status."""

from typing import Any

from django.conf import settings

from instructions.conversations.holds import everything_is_paused
from instructions.nodes.online import survey
from instructions.pipeline.models import UNFINISHED, Instruction, Message
from instructions.sandbox.probe import probe
from instructions.tools.jobs.models import Job
from instructions.workspaces.models import Workspace

LATEST = 10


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
