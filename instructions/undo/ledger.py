"""Giving each change to the command that was running. Every snapshot closes one stretch of time, for all of them."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from django.conf import settings
from django.db.models import QuerySet

from conductor.db.prepared import insert, prepared, update
from conductor.db.shortcuts import unsynced
from conductor.runtime import processes
from instructions.undo.disk import Disk
from instructions.undo.git_data import with_destroyed
from instructions.undo.models import FOLDER, OPEN, Change, Checkpoint
from instructions.undo.ownership import Claim, claim_of, suspects
from instructions.undo.reasons import Reason
from instructions.undo.scanning import take_snapshot
from instructions.undo.snapshots import compare
from instructions.undo.store import CheckpointError, Damaged, Store
from instructions.undo.versions import Difference, folders_above

DAMAGED = "The checkpoint is damaged, so some of this step's changes cannot be undone."


def checkpoints_in(store: Store) -> QuerySet[Checkpoint]:
    # A store belongs to a path, not to a row: two nodes may have the same data folder and the same workspace folder.
    checkpoints = Checkpoint.objects.filter(instruction__workspace__path=str(store.folder.root))
    return checkpoints.filter(data_folder=processes.current_data_folder()) if settings.CLUSTER else checkpoints


def settle(
    store: Store, *, whole: bool = False, leaving_out: Collection[str] = (), finishing: int | None = None
) -> tuple[str, list[Checkpoint]]:
    """Take a snapshot, and record what changed for the commands that are under way. Return it, and their checkpoints.

    `finishing` is the key of a checkpoint whose command has just ended.
    """
    running = _running(store)
    snapshot = take_snapshot(store, whole=whole)
    cut_off = {one.pk for one in running if one.instruction.state != one.instruction.State.RUNNING}
    due = [one for one in running if one.snapshot != snapshot or one.pk == finishing or one.pk in cut_off]
    if not due:
        return snapshot, running
    claims = {one.pk: claim_for(store, one) for one in running}
    found: dict[str, list[tuple[Difference, list[int]]]] = {}
    for before in {one.snapshot for one in due}:
        with suppress(Damaged):
            differences = list(_differences(store, before, snapshot, claims.values()))
            differences = [each for each in differences if each.path not in leaving_out]
            gone = {each.path for each in differences if not each.new.exists}
            found[before] = [
                (each, suspects(each, claims, gone_with=gone.intersection(folders_above(each.path))))
                for each in differences
            ]
    with unsynced():
        for one in due:
            own = [
                (each, _doubt(store, each.path, claims[one.pk], shared=len(keys) > 1))
                for each, keys in found.get(one.snapshot, ())
                if one.pk in keys
            ]
            count = _record(one, own)
            if one.pk in cut_off:
                unshared = Change.with_folders.filter(checkpoint=one).exclude(doubt=Reason.OVERLAP)
                unshared.update(doubt=Reason.CUT_OFF)
            gap = one.gap if one.snapshot in found else DAMAGED
            ended = one.pk == finishing or one.pk in cut_off
            update(one, {"snapshot": "" if ended else snapshot, "change_count": count, "gap": gap})
    return snapshot, running


@contextmanager
def apart(store: Store) -> Iterator[set[str]]:
    """For Conductor's own writes: no running command is blamed for the paths that are added to the yielded set."""
    written: set[str] = set()
    overlapping = bool(_running(store)) and bool(settle(store)[1])
    try:
        yield written
    finally:
        if overlapping:
            with suppress(CheckpointError, OSError):
                settle(store, leaving_out=written)


@prepared
def _open_checkpoints(path: str) -> QuerySet[Checkpoint]:
    # As a subquery, so that the database starts from the few open ones and not from all of a workspace's steps.
    few = Checkpoint.objects.filter(pk__in=Checkpoint.objects.filter(OPEN).values("pk"))
    return few.filter(instruction__workspace__path=path).select_related("instruction")


def _running(store: Store) -> list[Checkpoint]:
    here = processes.current_data_folder()
    return [one for one in _open_checkpoints(str(store.folder.root)) if one.data_folder == here or not settings.CLUSTER]


def claim_for(store: Store, checkpoint: Checkpoint) -> Claim:
    step = checkpoint.instruction
    if step.uses.types:  # whatever the line says, the program that reads it may write anything
        return replace(claim_of(step.params[step.uses.types], ".", str(store.folder.root)), bounded=False)
    if not step.uses.runs:
        return Claim()
    return claim_of(step.params[step.uses.runs], step.params.get(step.uses.cwd, "."), str(store.folder.root))


def _doubt(store: Store, path: str, claim: Claim, *, shared: bool) -> str:
    if not (claim.reaches(path) or (claim.patterns and _has_other_names(store, path))):
        return Reason.UNEXPLAINED.value
    return Reason.OVERLAP.value if shared else ""


def _has_other_names(store: Store, path: str) -> bool:
    with suppress(OSError):
        return not path.endswith("/") and (store.folder.root / path).lstat().st_nlink > 1
    return False


def _differences(store: Store, before: str, after: str, claims: Collection[Claim]) -> Iterator[Difference]:
    def is_named(path: str) -> bool:
        # Naming a folder, as in `mkdir -p build; make`, counts only for a command that can write nothing else.
        return any(claim.names(path) or (claim.bounded and claim.reaches(path)) for claim in claims)

    differences = with_destroyed(store, compare(store, before, after, is_named), claims)
    moved = {each.old.identity for each in differences}
    for each in differences:
        if each.new.is_folder and each.new.uncaptured and each.new.identity not in moved:
            with suppress(OSError):  # measured, so that undo can tell whether anyone has worked in it since
                each = each._replace(new=Disk(store).look(each.path, whole=True))
        yield each


def _record(checkpoint: Checkpoint, found: Sequence[tuple[Difference, str]]) -> int:
    """Add these, each with why it may be another's, and return how many changes the checkpoint then shows."""
    if not found:
        return checkpoint.change_count
    earlier = {change.difference.path: change for change in changes_of(checkpoint.pk)}
    added, joined = [], []
    for each, doubt in found:
        if (last := earlier.get(each.path)) and last.difference.new.matches(each.old):
            each, doubt = each._replace(old=last.difference.old), doubt or last.doubt
            joined.append(last)
        if not each.old.is_exactly(each.new):
            added.append(Change.of(checkpoint, each, doubt))
    for change in joined:
        change.delete()
    for change in added:
        insert(change)
    return (
        checkpoint.change_count + sum(one.kind != FOLDER for one in added) - sum(one.kind != FOLDER for one in joined)
    )


@prepared
def changes_of(checkpoint_id: int) -> QuerySet[Change]:
    return Change.with_folders.filter(checkpoint=checkpoint_id)
