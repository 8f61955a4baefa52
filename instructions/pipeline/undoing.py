"""Undo by message, and keeping the checkpoints within their bounds."""

import contextlib
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from conductor.errors import Conflict
from conductor.fields import storable
from conductor.journal import writer as journal
from conductor.runtime import processes, wakeups
from instructions.pipeline.models import Message
from instructions.undo import holders
from instructions.undo.models import Checkpoint
from instructions.undo.store import GRACE_SECONDS, CheckpointError, Store
from instructions.workspaces.guarded import folder_of
from instructions.workspaces.models import Workspace

STORE_BYTES = 1024**3


@dataclass(frozen=True)
class Undone:
    restored: list[str]
    kept: list[str]
    """Left as they are: changed since by someone else, or not to be put back without losing something."""
    note: str
    """What undo could not do, or why there was nothing to do."""


def undo_message(message: Message, *, actor: str) -> Undone:
    """Put back what the message's steps changed, the last step first."""
    if message.settled_at is None:
        raise Conflict("not_finished", "This message is still under way. Wait for it, or cancel it first.")
    checkpoints = Checkpoint.objects.filter(instruction__message=message).select_related("instruction__workspace")
    restored: set[str] = set()
    kept: set[str] = set()
    pending = list(checkpoints.filter(undone_at=None).order_by("-instruction__block_index"))
    try:
        # All of them first, so that a machine that is offline does not leave the message half undone.
        for checkpoint in pending:
            holders.check_reachable(checkpoint)
        for outcome in map(holders.restore, pending):
            restored.update(outcome.restored)
            kept.update(outcome.kept)
    except CheckpointError as error:
        raise Conflict("undo_failed", storable(str(error))) from error
    counts = {"restored": len(restored), "kept": len(kept)}
    journal.record("message.undone", message, actor=actor, conversation=message.conversation_id, **counts)
    wakeups.announce(wakeups.ATTENTION)
    return Undone(sorted(restored - kept), sorted(kept), _note(message, pending))


def _note(message: Message, undone: list[Checkpoint]) -> str:
    if any(not checkpoint.after for checkpoint in undone):
        return "A step was cut off before its last checkpoint, so only the files that it deleted were put back."
    ran = message.steps.filter(changes=True).exclude(started_at=None)
    if ran.exclude(checkpoint_error="").exists():
        return "A step ran without a checkpoint, so its changes remain."
    if not undone and ran.exclude(checkpoint=None).exists():
        return "This message has already been undone."
    if ran.filter(params__has_key="command").exists():
        return "Ignored or very large files that a command changed, and anything in .git, are not restored."
    return "" if undone else "This message changed no file that a checkpoint covers."


def prune_stores() -> None:
    """Free the snapshots of pruned messages, and then the oldest ones while a store is too large."""
    for workspace in Workspace.objects.filter(node=processes.current_node()):
        with contextlib.suppress(CheckpointError):  # its folder is gone, or git is
            _prune_store(workspace)


def _prune_store(workspace: Workspace) -> None:
    store = Store(folder_of(workspace))
    # By path, as the store is: two nodes may share this data folder and that workspace.
    checkpoints = holders.held_here().filter(instruction__workspace__path=workspace.path).order_by("pk")
    while store.size_bytes():
        store.prune({snapshot for pair in checkpoints.values_list("before", "after") for snapshot in pair})
        # The store spares recent snapshots, so dropping their checkpoints would free nothing.
        old = checkpoints.filter(instruction__finished_at__lt=timezone.now() - timedelta(seconds=GRACE_SECONDS))
        if store.size_bytes() <= STORE_BYTES or not (keys := list(old.values_list("pk", flat=True))):
            break
        checkpoints.filter(pk__lte=keys[len(keys) // 2]).delete()
