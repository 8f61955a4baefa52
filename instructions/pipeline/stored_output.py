"""Keeping the long results and the files that steps return, within a limit in bytes."""

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils import timezone

from conductor.db.shortcuts import atomic
from conductor.journal.retention import unneeded
from instructions.artifacts import storing
from instructions.artifacts.models import Artifact
from instructions.artifacts.storing import Manifest
from instructions.pipeline.models import Instruction, Message

REMNANT_CHARACTERS = 1000
"""How much of each end of a result stays in its step when the whole is dropped."""


def keep(name: str, media_type: str, data: bytes, *, conversation_id: int, message_id: int) -> Manifest:
    """Older output goes first, so that the database uses its pages again and its file does not grow."""
    make_room(len(data))
    return storing.store(name, media_type, data, conversation_id=conversation_id, message_id=message_id)


def size_bytes() -> int:
    return _stored().aggregate(total=Sum("size"))["total"] or 0


@atomic
def make_room(wanted_bytes: int = 0) -> None:
    """Drop the oldest output, except what an unfinished message, an unsent reply or a round still needs."""
    excess = size_bytes() + wanted_bytes - settings.OUTPUT_BYTES
    if excess <= 0:
        return
    finished = unneeded(Message.objects.exclude(settled_at=None))
    for artifact in _stored().filter(message__in=finished).only("key", "size", "message").order_by("pk"):
        _drop(artifact)
        if (excess := excess - artifact.size) <= 0:
            return


def _stored() -> QuerySet[Artifact]:
    """A round's files have no message. They are erased with the round's text."""
    return Artifact.objects.filter(dropped_at=None).exclude(message=None)


def _drop(artifact: Artifact) -> None:
    Artifact.objects.filter(pk=artifact.pk).update(data=b"", dropped_at=timezone.now())
    for step in Instruction.objects.filter(message=artifact.message_id, output__key=artifact.key).only("result"):
        if len(step.result) > 3 * REMNANT_CHARACTERS:
            head, tail = step.result[:REMNANT_CHARACTERS], step.result[-REMNANT_CHARACTERS:]
            step.result = f"{head}\n[… The rest was dropped, to keep stored output within its limit. …]\n{tail}"
            step.save(update_fields=["result"])
