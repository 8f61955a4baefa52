"""Keeping each workspace's store within its limits."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils import timezone

from conductor.db.shortcuts import atomic
from conductor.runtime import processes
from instructions.undo.converting import convert_checkpoints
from instructions.undo.disk import contents_of
from instructions.undo.git_data import copies
from instructions.undo.ledger import changes_of, checkpoints_in
from instructions.undo.models import OPEN, Change, Checkpoint
from instructions.undo.reasons import Reason
from instructions.undo.snapshots import objects_of
from instructions.undo.store import CheckpointError, Damaged, Store, opened, store_path
from instructions.undo.versions import Version
from instructions.undo.watching import forget_watches
from instructions.workspaces.folder import Folder
from instructions.workspaces.guarded import folder_of
from instructions.workspaces.models import Workspace

STORE_BYTES = 2**30
"""For the versions that checkpoints hold, beyond the workspace as it is now."""
KEPT_BYTES = 4 * 2**30
"""For what undo has removed or overwritten. When that is reached, undo leaves files where they are."""
KEPT_DAYS = 7
"""What undo keeps is never dropped for room before this."""

_added_bytes: Counter[Path] = Counter()


@dataclass(frozen=True)
class Sizes:
    checkpoint_bytes: int
    """With the copy of the workspace as it is now."""
    kept_bytes: int


def sizes(workspace: Workspace) -> Sizes:
    total = 0
    for folder, _, names in os.walk(store_path(folder_of(workspace))):
        for name in names:
            with suppress(OSError):
                total += Path(folder, name).stat().st_size
    kept = min(total, kept_bytes(Checkpoint.objects.filter(instruction__workspace=workspace)))
    return Sizes(total - kept, kept)


def kept_bytes(checkpoints: QuerySet[Checkpoint]) -> int:
    changes = Change.objects.filter(checkpoint__in=checkpoints, kept_bytes__gt=0)
    return int(changes.aggregate(total=Sum("kept_bytes"))["total"] or 0)


def prune_stores() -> None:
    forget_watches()
    for workspace in Workspace.objects.filter(node=processes.current_node()):
        if store_path(folder := folder_of(workspace)).exists():
            with suppress(CheckpointError):
                _prune(folder)


def prune_if_grown(folder: Folder, added_bytes: int) -> None:
    """So that a burst of large changes does not wait for the timer."""
    _added_bytes[folder.state] += added_bytes
    if _added_bytes[folder.state] > STORE_BYTES // 4:
        _prune(folder)


def _prune(folder: Folder) -> None:
    """Drop the oldest checkpoints that do not fit, and then every object that nothing needs."""
    with opened(folder) as store:
        _added_bytes[folder.state] = 0
        convert_checkpoints(store)
        store.expire_latest(timedelta(days=settings.RETENTION_DAYS).total_seconds())
        checkpoints, objects = checkpoints_in(store), store.objects()
        needed: set[str] = set()
        for snapshot in {store.latest, *checkpoints.filter(OPEN).values_list("snapshot", flat=True)} - {""}:
            with suppress(Damaged):
                needed.update(objects_of(store, snapshot))
        needed.update(name for copy in copies(store).values() for name in _objects_in(store, copy))
        room, kept_room = STORE_BYTES, KEPT_BYTES // 2
        recently = timezone.now() - timedelta(days=KEPT_DAYS)
        for number, checkpoint in enumerate(checkpoints.order_by("-pk")):
            changes = changes_of(checkpoint.pk)
            own = {name for change in changes for name in _objects_of(store, change)} - needed
            if any(change.redoable for change in changes):
                kept_room -= sum(change.kept_bytes for change in changes)
                fits = kept_room >= 0 or (checkpoint.undone_at or timezone.now()) > recently
            else:
                room -= sum(objects.get(name, 0) for name in own)
                fits = room >= 0 or number == 0 or bool(checkpoint.snapshot)
            if fits:
                needed |= own
            elif own:
                _drop(checkpoint)
        store.drop(objects.keys() - needed)
        for scratch in store.path.glob("tmp*"):  # of a diff that was killed
            shutil.rmtree(scratch)


def _objects_of(store: Store, change: Change) -> Iterator[str]:
    for version in (Version(*fields or ()) for fields in (change.old, change.new, change.displaced)):
        if not change.path.endswith("/"):
            yield from _objects_in(store, version)


def _objects_in(store: Store, version: Version) -> Iterator[str]:
    if version.blob:
        yield version.blob
        if version.is_folder:
            with suppress(Damaged):
                yield from (inner.blob for inner in contents_of(store, version).values())


@atomic
def _drop(checkpoint: Checkpoint) -> None:
    """The record of which files changed stays."""
    changes = Change.with_folders.filter(checkpoint=checkpoint)
    changes.update(old=[], new=[], displaced=None, kept_bytes=0, reason=Reason.DROPPED)
    changes.exclude(state=Change.State.UNDONE).update(state=Change.State.LOST)
