"""Deciding what an undo or a redo would do to each path. Nothing here changes anything."""

import functools
import hashlib
import stat
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from instructions.undo.copies import Losses, lost_since
from instructions.undo.disk import Disk
from instructions.undo.ledger import checkpoints_in
from instructions.undo.models import UNFINISHED, Change, by_path, is_unbroken
from instructions.undo.reasons import CHOOSABLE, FOR_GOOD, Reason
from instructions.undo.scanning import CACHES
from instructions.undo.versions import NOTHING, Version, folders_above, is_repository


@dataclass(eq=False)
class Move:
    """Taking one path from what it is to what it should be, for all of one message's changes to it."""

    path: str
    changes: list[Change]
    expected: Version
    target: Version
    present: Version = NOTHING
    reason: Reason | None = None
    """Why it is left as it is."""
    needless: bool = False
    chosen: bool = False
    source: "Move | None" = field(default=None, repr=False)
    """The path at which its target stands now. What was never captured can only come back by a rename."""
    renamed: bool = False
    """It is another's source."""

    @property
    def going(self) -> bool:
        return not (self.needless or self.reason)

    @property
    def is_folder(self) -> bool:
        return self.path.endswith("/")

    @property
    def unfinished(self) -> bool:
        return self.changes[-1].state in UNFINISHED

    @property
    def displaces(self) -> bool:
        """Whether it takes content out of the workspace."""
        return self.going and self.present.exists and not (self.renamed or self.is_folder)

    @property
    def action(self) -> str:
        if self.reason:
            return "lost" if self.reason in FOR_GOOD else "keep"
        return "restore" if self.target.exists else "remove"

    @property
    def choosable(self) -> bool:
        # An unfinished one already holds something displaced, which a second displacement would overwrite.
        return self.reason in CHOOSABLE and not self.unfinished and not (self.target.uncaptured and not self.source)


class Planner:
    """Plans messages one after another, each for the workspace as those before it will have left it."""

    def __init__(self, disk: Disk, *, redo: bool, room_bytes: int, chosen: Collection[str] = ()) -> None:
        self.look = functools.cache(disk.look)
        self.disk, self.folder = disk, disk.store.folder
        self.redo, self.room_bytes, self.chosen = redo, room_bytes, set(chosen)
        self.planned: dict[str, Version] = {}
        self.lost: list[Version] = []

    def plan(self, changes: Sequence[Change]) -> list[Move]:
        moves = [self._judge(path, its) for path, its in sorted(by_path(changes).items())]
        _pair_renames(moves)
        self._leave_nothing_behind(moves)
        self._spare_only_copies(moves)
        self._count_room(moves)
        hold_together(moves)
        _let_folders_follow(moves)
        self.planned.update((move.path, move.target) for move in moves if move.going)
        return moves

    def _judge(self, path: str, changes: list[Change]) -> Move:
        first, last = changes[0], changes[-1]
        old, new, displaced = first.difference.old, last.difference.new, Version(*last.displaced or ())
        move = Move(path, changes, old, displaced) if self.redo else Move(path, changes, new, old)
        move.chosen = last.path in self.chosen and not move.unfinished
        if any(change.reason == Reason.DROPPED for change in changes):
            move.reason = Reason.DROPPED
            return move
        try:
            whole = move.expected.is_folder or move.target.is_folder
            move.present = self.planned[path] if path in self.planned else self.look(path, whole=whole)
        except OSError:
            move.reason = Reason.BLOCKED
            return move
        unbroken = is_unbroken(changes)
        no_change = last.new is not None and unbroken and move.expected.matches(move.target)
        # Permissions alone go back only while they are as the message, or its undo, left them.
        chmodded = move.expected.matches(move.target) and not move.expected.is_exactly(move.target)
        mode_is_due = chmodded and move.present.is_exactly(move.expected)
        if (no_change or move.present.matches(move.target)) and not mode_is_due:
            move.needless = True
        elif not self.folder.may_write(path.removesuffix(".git").rstrip("/") if is_repository(path) else path):
            move.reason = Reason.BLOCKED
        elif self.redo:
            # Where nothing stands, nothing can be lost. So moving a file away always lets redo return what it keeps.
            move.reason = Reason.CHANGED if move.present.exists and not move.present.matches(old) else None
        elif not move.chosen:
            move.reason = _doubt(move, displaced, unbroken)
        if stat.S_IFMT(move.present.mode) == stat.S_IFMT(move.target.mode) and move.expected.mode == move.target.mode:
            move.target = move.target._replace(mode=move.present.mode & ~0o111 | move.target.mode & 0o111)
        return move

    def _leave_nothing_behind(self, moves: list[Move]) -> None:
        """A moved repository that has gained files would go back without them."""
        known = {move.path for move in moves} | {path for path, one in self.planned.items() if not one.exists}
        for move in moves:
            source = move.source
            if source and is_repository(move.path) and source.going and not (source.chosen or source.unfinished):
                top = source.path.removesuffix(".git")
                emptied = any(other.path == top and not other.target.exists for other in moves)
                if emptied and self._holds_others(top, known):
                    source.reason = Reason.ADDED_TO

    def _holds_others(self, folder: str, known: set[str]) -> bool:
        try:
            paths = [path for path in self.disk.children(folder) if path.rstrip("/").rpartition("/")[2] not in CACHES]
        except OSError:
            return False  # its files are blocked, and say so
        unknown = (path for path in paths if path.rstrip("/") not in known)
        return any(not path.endswith("/") or self._holds_others(path, known) for path in unknown)

    def _spare_only_copies(self, moves: list[Move]) -> None:
        if self.redo:
            for move in moves:
                if move.displaces and move.expected.uncaptured:
                    move.reason = Reason.MOVED
            return
        self.lost += [move.target for move in moves if move.reason == Reason.UNCAPTURED]
        if not (exposed := [move for move in moves if move.displaces and not move.chosen]):
            return
        first = min((move.changes[0] for move in exposed), key=lambda change: change.pk)
        losses = Losses(self.disk.store, self.lost + lost_since(first, checkpoints_in(self.disk.store)))
        for move in exposed:
            if losses.may_be_in(move.target, move.expected):
                move.reason = Reason.ONLY_COPY

    def _count_room(self, moves: list[Move]) -> None:
        for move in sorted(moves, key=lambda move: move.present.size):
            if move.displaces and not (self.redo or move.unfinished):
                if move.present.size > self.room_bytes:
                    move.reason = Reason.NO_ROOM
                else:
                    self.room_bytes -= move.present.size


def digest_of(plans: Sequence[Sequence[Move]]) -> str:
    """Changes when a plan would do anything else, or the same to other content."""
    facts = [
        (move.changes[0].pk, move.action, move.reason, move.present.blob or move.present.identity)
        for moves in plans
        for move in moves
        if not move.needless
    ]
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _doubt(move: Move, displaced: Version, unbroken: bool) -> Reason | None:
    """Why undo should leave it, unless the person chooses otherwise."""
    last, present = move.changes[-1], move.present
    as_displaced = last.displaced is not None and present.matches(displaced)
    if move.unfinished and last.displaced is not None and (as_displaced or not present.exists):
        return None  # this was decided before the undo was cut off
    # Redo gives a file a new time, so one that was never captured is recognised by what undo kept of it.
    as_left = present.matches(move.expected) or (as_displaced and displaced.matches(move.expected))
    doubts = {change.doubt if change.new is not None else Reason.CUT_OFF for change in move.changes}
    if last.new is not None and not (unbroken and as_left):
        return Reason.CHANGED
    for doubt in (Reason.OVERLAP, Reason.UNEXPLAINED):
        if doubt in doubts:
            return doubt
    return Reason.CUT_OFF if Reason.CUT_OFF in doubts and present.exists else None


def _pair_renames(moves: list[Move]) -> None:
    sources = {move.expected.identity: move for move in moves if move.expected.inode and not move.needless}
    for move in moves:
        if move.target.uncaptured and not move.needless and move.reason != Reason.DROPPED:
            source = sources.pop(move.target.identity, None)
            if source and source is not move and source.present.matches(source.expected):
                move.source, source.renamed = source, True
                if _waits_for_itself(move):
                    move.reason = Reason.BLOCKED
            elif source and source.present.exists and not source.chosen:
                move.reason = Reason.MOVED
            else:
                move.reason = Reason.UNCAPTURED


def _waits_for_itself(move: Move) -> bool:
    """Whether no order of renames frees its name: it was swapped with others, or with the folder that it was in."""
    assert move.source
    if f"{move.path}/" in folders_above(move.source.path) or f"{move.source.path}/" in folders_above(move.path):
        return True
    source: Move | None = move.source
    while source and source is not move:
        source = source.source
    return source is move


def hold_together(moves: Sequence[Move]) -> None:
    """Stop the moves that must not happen without one that has been stopped."""
    while _hold_renames_together(moves) | _hold_repositories_together(moves):
        pass


def _hold_renames_together(moves: Sequence[Move]) -> bool:
    """A rename happens at both of its ends or at neither. Return whether that stopped any."""
    halves = [(move, move.source) for move in moves if move.source and move.going != move.source.going]
    for pair in halves:
        for half in pair:
            half.reason = half.reason or Reason.MOVED
    return bool(halves)


def _hold_repositories_together(moves: Sequence[Move]) -> bool:
    """A repository that was moved or made goes back with all of its files, or not at all."""
    stopped = False
    for repository in moves:
        whole = repository.source or (not repository.renamed and repository.reason not in FOR_GOOD)
        destroyed = bool(repository.changes[0].difference.old.blob)  # its history waits for no file
        if is_repository(repository.path) and whole and not (repository.needless or destroyed):
            tops = tuple(end.path.removesuffix(".git") for end in (repository, repository.source) if end)
            members = [move for move in moves if move.path.startswith(tops)]
            if any(move.action == "keep" and not move.is_folder for move in members):
                for move in filter(lambda move: move.going, members):
                    move.reason, stopped = Reason.REPOSITORY, True
    return stopped


def _let_folders_follow(moves: list[Move]) -> None:
    """Nobody is asked about a folder. It follows its files."""
    files = [move for move in moves if not move.is_folder]
    busy = {above for move in files if move.going for above in folders_above(move.path)}
    held = {above for move in files if move.reason for above in folders_above(move.path)}
    for move in moves:
        if move.path in busy and move.reason in CHOOSABLE:
            move.reason = None
        elif move.path in held and move.path not in busy and move.going:
            move.reason = Reason.BLOCKED
