"""Carrying out one message's plan, in an order that a kill at any point cannot harm.

First, all that will be displaced is copied into the store, and the rows say so. Only then is the workspace touched,
each path in one atomic step. Running it again finds the paths that are already done, and does the rest.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from django.utils import timezone

from conductor.db.prepared import update
from conductor.db.shortcuts import atomic
from instructions.undo.disk import Disk
from instructions.undo.models import TAKEN_BACK, Change, Checkpoint
from instructions.undo.planning import Move, hold_together
from instructions.undo.reasons import FOR_GOOD, Reason
from instructions.undo.store import Damaged
from instructions.undo.versions import NOTHING

State = Change.State


class Act:
    """Afterwards, each move's `reason` says whether it happened."""

    def __init__(self, disk: Disk, moves: Sequence[Move], *, redo: bool) -> None:
        self.disk, self.moves, self.redo = disk, moves, redo
        self.resumed = {move for move in moves if move.unfinished}
        self.touched: set[Move] = set()

    def run(self) -> None:
        for move in self.resumed:
            self.disk.clear_spare(move.path)
        files = [move for move in self.moves if not move.is_folder]
        folders = [move for move in self.moves if move.is_folder]
        self._each(files, self._keep)
        hold_together(self.moves)
        self._record_intent()
        emptied = [move for move in reversed(folders) if not move.target.exists]
        in_the_way = [move for move in files if move.source or move.present.is_folder or not move.target.exists]
        self._each(in_the_way, self._remove)
        self._remove_folders(emptied)
        self._each([move for move in folders if move.target.exists], self._make_folder)
        self._rename([move for move in files if move.source])
        self._remove_folders(emptied)
        self._each([move for move in files if move.target.blob], self._put)
        self._each(emptied, self._check_gone)
        self._record_outcome()

    def _each(self, moves: Iterable[Move], action: Callable[[Move], None]) -> None:
        for move in moves:
            try:
                if move.going:
                    action(move)
            except Damaged:
                move.reason = Reason.DAMAGED
            except OSError:
                move.reason = Reason.BLOCKED

    def _keep(self, move: Move) -> None:
        whole = move.present.is_folder
        found = self.disk.keep(move.path) if move.displaces else self.disk.look(move.path, whole=whole)
        if not found.matches(move.present):
            move.reason = Reason.CHANGED
        move.present = found._replace(ignored=move.expected.ignored)

    def _remove(self, move: Move) -> None:
        if not move.displaces or (move.source and not move.source.going):
            return
        if not self.disk.is_still(move.path, move.present):
            move.reason = Reason.CHANGED
            return
        self.disk.remove(move.path)
        self.touched.add(move)

    def _remove_folders(self, moves: list[Move]) -> None:
        for move in moves:
            with suppress(OSError):  # it is not empty
                if move.going and self.disk.look(move.path).exists:
                    self.disk.remove(move.path)

    def _check_gone(self, move: Move) -> None:
        if self.disk.look(move.path).exists:
            move.reason = Reason.BLOCKED

    def _make_folder(self, move: Move) -> None:
        # A file that is about to be renamed may still stand here. The folder is then made along with its first file.
        self.disk.make_folder(move.path, move.target.mode)

    def _rename(self, waiting: list[Move]) -> None:
        """In rounds, since one file may have to leave a name before another can take it."""
        while done := set(filter(self._try_rename, waiting)):
            waiting = [move for move in waiting if move not in done]
        for move in waiting:
            assert move.source
            move.reason = move.reason or Reason.BLOCKED
            move.source.reason = move.source.reason or Reason.MOVED

    def _try_rename(self, move: Move) -> bool:
        assert move.source
        if move.going and move.source.going:
            with suppress(OSError):
                self.disk.move(move.source.path, move.path)
                self.touched |= {move, move.source}
                return True
        return False

    def _put(self, move: Move) -> None:
        self.disk.put(move.path, move.target, replacing=NOTHING if move.renamed else move.present)

    @atomic
    def _record_intent(self) -> None:
        for move in self.moves:
            if not move.going:
                continue
            *earlier, last = move.changes
            for change in earlier:
                update(change, {"state": State.REDOING if self.redo else State.UNDOING})
            if self.redo or (move in self.resumed and not move.present.exists):
                update(last, {"state": State.REDOING if self.redo else State.UNDOING})
            else:
                # What is renamed is not stored, so redo must rename it too.
                displaced = move.expected._replace(blob="") if move.renamed else move.present
                kept = {"displaced": displaced, "kept_bytes": displaced.size if move.displaces else 0}
                update(last, {"state": State.UNDOING, **kept})

    @atomic
    def _record_outcome(self) -> None:
        for move in self.moves:
            state = self._state_of(move)
            reason = move.reason.value if move.reason else ""
            for change in move.changes:
                update(change, {"state": state, "reason": reason})
            last = move.changes[-1]
            if state not in TAKEN_BACK:
                update(last, {"kept_bytes": 0, "displaced": last.displaced if state == State.APPLIED else None})
            elif move.needless and not self.redo and move not in self.resumed:
                update(last, {"displaced": move.target})  # nothing was taken away, so redo has nothing to do
        undone = {one.checkpoint_id for move in self.moves for one in move.changes if one.state in TAKEN_BACK}
        if self.redo:
            all_of_them = {one.checkpoint_id for move in self.moves for one in move.changes}
            Checkpoint.objects.filter(pk__in=all_of_them - undone).update(undone_at=None)
        else:
            Checkpoint.objects.filter(pk__in=undone).update(undone_at=timezone.now())

    def _state_of(self, move: Move) -> str:
        if not move.reason:
            return State.APPLIED if self.redo else State.UNDONE
        if move in self.resumed or move in self.touched:
            return move.changes[-1].state  # half done, so the store may have the only copy of what was there
        if self.redo:
            return State.UNDONE
        return State.LOST if move.reason in FOR_GOOD else State.KEPT
