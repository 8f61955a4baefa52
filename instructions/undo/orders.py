"""An order for a plan, an undo, a redo or a diff, and how the process that has the files fulfils it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db.models import QuerySet

from conductor.db.shortcuts import release_connection
from conductor.text.encodings import printable
from instructions.undo import pruning
from instructions.undo.acting import Act
from instructions.undo.converting import convert_checkpoints
from instructions.undo.disk import Disk
from instructions.undo.ledger import apart, checkpoints_in
from instructions.undo.models import TAKEN_BACK, Change, by_path
from instructions.undo.own_lines import own_version
from instructions.undo.patches import make_patch
from instructions.undo.planning import Move, Planner, digest_of
from instructions.undo.reasons import Reason
from instructions.undo.store import CheckpointError, Store, opened
from instructions.undo.versions import Difference
from instructions.workspaces.guarded import folder_of
from instructions.workspaces.models import Workspace


@dataclass(frozen=True)
class UndoOrder:
    verb: str
    """`undo`, `redo`, `diff`, or `net` for the diff of what is still in effect."""
    messages: Sequence[int]
    """In the order in which they are undone or redone."""
    dry_run: bool = False
    choose: Sequence[str] = ()
    plan: str = ""
    """If it is given and the plan is now another, nothing is done."""


@dataclass(frozen=True)
class FileOutcome:
    message: int
    workspace: str
    path: str
    action: str
    """`restore`, `remove`, `keep` or `lost`."""
    reason: str
    why: str
    choosable: bool
    existed: bool
    """Whether anything had that name beforehand."""


@dataclass(frozen=True)
class ChangedFile:
    path: str
    kind: str


@dataclass
class UndoReport:
    plan: str = ""
    outcomes: list[FileOutcome] = field(default_factory=list)
    files: list[ChangedFile] = field(default_factory=list)
    patch: str = ""
    omitted: list[str] = field(default_factory=list)
    mixed: list[str] = field(default_factory=list)


def fulfil(workspace: Workspace, order: UndoOrder) -> UndoReport:
    """Raises CheckpointError."""
    with opened(folder_of(workspace)) as store:
        convert_checkpoints(store)
        own = checkpoints_in(store).filter(instruction__workspace=workspace, instruction__message__in=order.messages)
        changes = Change.with_folders.filter(checkpoint__in=own).order_by("checkpoint", "pk")
        if order.verb == "net":
            return _diff(store, changes.exclude(state=Change.State.UNDONE).exclude(doubt=Reason.UNEXPLAINED))
        if order.verb == "diff":
            return _diff(store, changes)
        if not store.folder.root.is_dir():
            raise CheckpointError(f"The workspace's folder, {store.folder.root}, is gone. Put it back first.")
        with apart(store) as written:
            return _take_back(store, workspace, changes, order, written)


def _take_back(
    store: Store, workspace: Workspace, changes: QuerySet[Change], order: UndoOrder, written: set[str]
) -> UndoReport:
    disk, redo = Disk(store), order.verb == "redo"
    due = changes.filter(state__in=TAKEN_BACK) if redo else changes.exclude(state=Change.State.UNDONE)
    of_messages = [list(due.filter(checkpoint__instruction__message=message)) for message in order.messages]
    room_bytes = pruning.KEPT_BYTES - pruning.kept_bytes(checkpoints_in(store))
    release_connection()
    plans = list(map(Planner(disk, redo=redo, room_bytes=room_bytes).plan, of_messages))
    digest = digest_of(plans)
    if order.plan and order.plan != digest:
        return UndoReport(digest)
    if order.choose:
        plans = list(map(Planner(disk, redo=redo, room_bytes=room_bytes, chosen=order.choose).plan, of_messages))
    if not order.dry_run:
        for moves in plans:
            written.update(move.path for move in moves if move.going)
            Act(disk, moves, redo=redo).run()
    return UndoReport(
        digest,
        [
            _outcome(message, workspace, move, redo=redo)
            for message, moves in zip(order.messages, plans, strict=True)
            for move in moves
            if not (move.needless or move.is_folder)
        ],
    )


def _outcome(message: int, workspace: Workspace, move: Move, *, redo: bool) -> FileOutcome:
    reason, why = (move.reason.value, move.reason.words) if move.reason else ("", "")
    choosable = move.choosable and not redo
    path = printable(move.path)
    return FileOutcome(message, workspace.name, path, move.action, reason, why, choosable, move.present.exists)


def _diff(store: Store, changes: QuerySet[Change]) -> UndoReport:
    files, differences, unknown, mixed = [], [], [], []
    for path, its in sorted(by_path(list(changes)).items()):
        if path.endswith("/"):
            continue
        own = own_version(store, [change.difference for change in its])
        net = Difference(path, its[0].difference.old, own or its[-1].difference.new)
        if its[-1].new is None or any(change.reason == Reason.DROPPED for change in its):
            files.append(ChangedFile(printable(path), its[-1].kind))
            unknown.append(path)
        elif not net.old.matches(net.new):
            files.append(ChangedFile(printable(path), net.kind))
            differences.append(net)
            if own is None or any(change.doubt for change in its):
                mixed.append(printable(path))
    patch, omitted = make_patch(store, differences)
    return UndoReport(
        files=files, patch=patch, omitted=[printable(path) for path in sorted(omitted + unknown)], mixed=mixed
    )
