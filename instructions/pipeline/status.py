"""This app's section of the server's status."""

from typing import Any

from instructions.conversations.holds import everything_is_paused
from instructions.pipeline.models import UNFINISHED, Instruction, Message
from instructions.sandbox.probe import probe
from instructions.workspaces.models import Workspace

LATEST = 10


def section() -> dict[str, Any]:
    latest = Message.objects.exclude(state=Message.State.IGNORED).select_related("conversation")
    return {
        "paused": everything_is_paused(),
        "sandbox": probe().name if probe().available else None,
        "workspaces": list(Workspace.objects.order_by("name").values("name", "path", "node", "mode", "is_default")),
        "unfinished_instructions": Instruction.objects.filter(state__in=UNFINISHED).count(),
        "messages": [
            {"id": message.pk, "state": message.state, "conversation": str(message.conversation)}
            for message in latest.defer("raw_text", "reply").order_by("-pk")[:LATEST]
        ],
    }
