"""Taking the checkpoint of one step."""

import logging
from collections.abc import Sequence

from conductor.fields import storable
from conductor.runtime import processes
from instructions.undo.models import Checkpoint
from instructions.undo.store import CheckpointError, Store
from instructions.workspaces.folder import Folder

logger = logging.getLogger(__name__)

CHANGES_SHOWN = 200


class Recording:
    def __init__(self, folder: Folder, paths: Sequence[str]) -> None:
        """Take the first snapshot, or raise CheckpointError. `paths` are included even if they are ignored."""
        self._store = Store(folder)
        self._paths = paths
        self._before = self._store.snapshot(paths)

    def finish(self, instruction_id: int) -> Checkpoint | None:
        """Take the second, and return the row to save if anything changed in between."""
        try:
            after = self._store.snapshot(self._paths)
            changes = self._store.changes(self._before, after) if after != self._before else ()
        except CheckpointError:
            logger.warning("Step %s cannot be undone: the checkpoint after it failed.", instruction_id)
            return None
        if not changes:
            return None
        return Checkpoint(
            instruction_id=instruction_id,
            before=self._before,
            after=after,
            changes=[{"path": storable(change.path), "kind": change.kind} for change in changes[:CHANGES_SHOWN]],
            change_count=len(changes),
            data_folder=processes.current_data_folder(),
        )
