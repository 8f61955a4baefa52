"""Seeing what was changed: a message's diff, a conversation's, and who changed a file."""

import posixpath
from dataclasses import dataclass

from django.db.models import Q, QuerySet
from django.db.models.functions import Left
from django.db.models.lookups import Exact

from conductor.db.fields import storable
from conductor.errors import Conflict
from instructions.pipeline.models import Message
from instructions.undo.forwarding import forward, one_checkpoint_per_store
from instructions.undo.models import Change, Checkpoint
from instructions.undo.orders import ChangedFile, UndoOrder
from instructions.undo.store import CheckpointError
from instructions.workspaces.models import Workspace


@dataclass(frozen=True)
class Diff:
    files: tuple[ChangedFile, ...]
    patch: str
    omitted: tuple[str, ...]
    """Files that the patch leaves out, since they were never captured or are too large."""
    mixed: tuple[str, ...]
    """Files whose diff may hold the work of a person or another chat too."""


def message_diff(message: Message) -> Diff:
    """What it did, whether or not that has been undone."""
    return _diff(UndoOrder("diff", [message.pk]))


def conversation_diff(conversation_id: int) -> Diff:
    """The net of its own changes that are not undone, against each file as it was before the first."""
    checkpoints = Checkpoint.objects.filter(instruction__message__conversation=conversation_id)
    return _diff(UndoOrder("net", sorted(set(checkpoints.values_list("instruction__message", flat=True)))))


def changes_to(path: str = "", workspace: str = "") -> QuerySet[Change]:
    """The changes to a file, or to all that is in a folder, newest first. The path is relative, or absolute."""
    workspaces = Workspace.objects.filter(name=workspace) if workspace else Workspace.objects.all()
    wanted, changes = Q(pk=None), Change.objects.all()
    for one in workspaces:
        relative = posixpath.relpath(posixpath.join(one.path, storable(path)), one.path)
        # Not `startswith`, which ignores case on SQLite.
        below = Q(Exact(Left("path", len(relative) + 1), f"{relative}/"))
        place = Q() if relative == "." else Q(path=relative) | below
        wanted |= Q(checkpoint__instruction__workspace=one) & place
    return changes.filter(wanted).order_by("-checkpoint", "-pk")


def _diff(order: UndoOrder) -> Diff:
    try:
        reports = [forward(checkpoint, order) for checkpoint in one_checkpoint_per_store(order.messages)]
    except CheckpointError as error:
        raise Conflict("undo_failed", storable(str(error))) from error
    files = tuple(file for report in reports for file in report.files)
    omitted = tuple(path for report in reports for path in report.omitted)
    mixed = tuple(path for report in reports for path in report.mixed)
    return Diff(files, "".join(report.patch for report in reports), omitted, mixed)
