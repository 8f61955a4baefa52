"""A step's checkpoint. A file tool's covers exactly its own paths, and any other step's the whole workspace."""

import logging
import stat
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from django.db import OperationalError
from django.db.models import F

from conductor.db.prepared import insert, update
from conductor.db.shortcuts import release_connection, unsynced
from conductor.runtime import processes
from conductor.system import folders
from conductor.text.counting import first_few
from conductor.text.visible import make_visible
from instructions.errors import ToolError
from instructions.undo.disk import NOT_THERE, Disk
from instructions.undo.git_data import copy_repositories
from instructions.undo.ledger import apart, changes_of, claim_for, settle
from instructions.undo.models import FOLDER, Change, Checkpoint, lost_among
from instructions.undo.pruning import prune_if_grown
from instructions.undo.snapshots import is_out_of_sight
from instructions.undo.store import CheckpointError, Store, opened
from instructions.undo.versions import NOTHING, Difference, Version, folders_above, is_repository
from instructions.undo.watching import distrust
from instructions.workspaces.folder import Folder

logger = logging.getLogger(__name__)

NAMED = 5
FAILED = "The checkpoint after this step failed, so undo may not know all that it changed."


@contextmanager
def recording(checkpoint: Checkpoint, folder: Folder, paths: Sequence[str] = ()) -> Iterator[Checkpoint]:
    """Fill a new checkpoint with what the body changes: in `paths` or, without any, anywhere.

    Afterwards `gap` says what is missing. Only the start raises CheckpointError, and the body has then not run.
    """
    checkpoint.data_folder = processes.current_data_folder()
    with ExitStack() as stack:
        added_bytes = stack.enter_context(
            _files(checkpoint, folder, paths) if paths else _workspace(checkpoint, folder)
        )
        release_connection()
        try:
            yield checkpoint
        finally:
            try:
                stack.close()
                prune_if_grown(folder, sum(added_bytes))
            except (CheckpointError, OperationalError):
                logger.warning("The checkpoint after step %s failed, so undo is partial.", checkpoint.instruction_id)
                checkpoint.gap = FAILED
                with suppress(OperationalError):
                    update(checkpoint, {"gap": FAILED})


@contextmanager
def _workspace(checkpoint: Checkpoint, folder: Folder) -> Iterator[list[int]]:
    with opened(folder) as store:
        distrust(folder, claim := claim_for(store, checkpoint), ended=False)
        checkpoint.snapshot, _ = settle(store, whole=True)
        copy_repositories(store, claim)
        hidden = _files_out_of_sight(store, checkpoint.snapshot, claim.fills)
        with unsynced():  # now, so that it outlives a crash in the middle of the step
            insert(checkpoint)
    yield (added_bytes := [store.added_bytes])
    with opened(folder) as store:
        distrust(folder, claim, ended=True)
        _, running = settle(store, finishing=checkpoint.pk)
        _note_overwritten(checkpoint, folder, hidden)
        changes = changes_of(checkpoint.pk)
        checkpoint.gap = next((one.gap for one in running if one.pk == checkpoint.pk), "") or _gap(changes)
        if checkpoint.gap:
            update(checkpoint, {"gap": checkpoint.gap})
        elif not changes:
            with unsynced():
                Checkpoint.objects.filter(pk=checkpoint.pk).delete()
    added_bytes.append(store.added_bytes)


def _files_out_of_sight(store: Store, snapshot: str, paths: Iterable[str]) -> dict[str, Version]:
    found = {path: _glance(store.folder, path) for path in paths if is_out_of_sight(store, snapshot, path)}
    return {path: version for path, version in found.items() if stat.S_ISREG(version.mode)}


def _note_overwritten(checkpoint: Checkpoint, folder: Folder, hidden: dict[str, Version]) -> None:
    """No snapshot shows these files, but the command named them."""
    recorded = {change.difference.old.identity for change in changes_of(checkpoint.pk)} if hidden else set()
    for path, old in hidden.items():
        # A hard link may have been recorded under another name.
        if old.identity not in recorded and not old.matches(new := _glance(folder, path)):
            insert(Change.of(checkpoint, Difference(path, old, new)))
            Checkpoint.objects.filter(pk=checkpoint.pk).update(change_count=F("change_count") + 1)


def _glance(folder: Folder, path: str) -> Version:
    with suppress(OSError, ValueError):
        return Version.of(folders.stat_path(folder.root / path))._replace(ignored=True)
    return NOTHING


@contextmanager
def _files(checkpoint: Checkpoint, folder: Folder, paths: Sequence[str]) -> Iterator[list[int]]:
    """The store stays locked while the tool runs, so that no snapshot, undo or other tool comes in between."""
    added_bytes: list[int] = []
    with opened(folder) as store, apart(store) as written:
        disk = Disk(store)
        before = _versions(disk, _real_paths(folder, paths))
        changes = [Change.of(checkpoint, Difference(path, old, old)) for path, old in before.items()]
        checkpoint.change_count = sum(change.kind != FOLDER for change in changes)
        with unsynced():
            insert(checkpoint)
            for change in changes:
                change.checkpoint, change.new = checkpoint, None
                insert(change)
        yield added_bytes
        written.update(before)
        _complete(checkpoint, disk, changes)
        added_bytes.append(store.added_bytes)


def _real_paths(folder: Folder, paths: Sequence[str]) -> Iterator[str]:
    for path in paths:
        with suppress(ToolError):  # the tool refuses it too
            if (real := folder.resolve(path, writing=True)) != folder.root:
                yield folder.relative(real)


def _versions(disk: Disk, paths: Iterator[str]) -> dict[str, Version]:
    """Each file as it is now, and the folders that would have to be made for it."""
    found = {}
    for path in map(disk.spelled, paths):
        found[path] = _keep(disk, path)
        if not found[path].exists:
            found |= {above: NOTHING for above in folders_above(path) if not disk.look(above).exists}
    return found


def _keep(disk: Disk, path: str) -> Version:
    place = disk.root / path
    try:
        return disk.keep(path, durable=False) if place.is_file() else NOTHING
    except OSError as error:
        # A tool cannot replace what it cannot read, and says so itself.
        if error.errno in NOT_THERE or isinstance(error, PermissionError):
            return NOTHING
        raise


def _complete(checkpoint: Checkpoint, disk: Disk, changes: list[Change]) -> None:
    found = {}
    for change in changes:
        path, old, _ = change.difference
        new = disk.look(path) if change.kind == FOLDER else _keep(disk, path)
        if not old.matches(new):
            found[change] = Difference(path, old, new)
            disk.store.follow(path)
    with unsynced():
        if not found:
            Checkpoint.objects.filter(pk=checkpoint.pk).delete()
            return
        for change in changes:
            if change in found:
                update(change, {"new": found[change].new, "kind": Change.of(checkpoint, found[change]).kind})
            else:
                change.delete()
        if (count := sum(change.kind != FOLDER for change in found)) != checkpoint.change_count:
            update(checkpoint, {"change_count": count})


def _gap(changes: list[Change]) -> str:
    lost = lost_among(changes)
    found = {change: change.difference for change in changes}
    left = {each.old.identity for each in found.values()}
    for change in lost:
        del found[change]
    unread = [
        change
        for change, (path, _, new) in found.items()
        if new.uncaptured and new.identity not in left and not is_repository(path)
    ]
    parts = []
    if lost:
        parts.append(f"Undo cannot bring back what was ignored or too large to capture: {_names(lost)}.")
    if unread:
        parts.append(f"These were too much to capture, so no later change to them can be undone: {_names(unread)}.")
    return " ".join(["The checkpoint is incomplete.", *parts]) if parts else ""


def _names(changes: list[Change]) -> str:
    return make_visible(first_few([change.path[-200:] for change in changes], NAMED))
