"""Taking the checkpoint of one step."""

import logging
from collections.abc import Sequence

from django.db import OperationalError

from conductor.database import atomic, release_connection
from conductor.fields import storable
from conductor.runtime import processes
from instructions.undo.models import Checkpoint
from instructions.undo.store import CheckpointError, Store
from instructions.workspaces.folder import Folder

logger = logging.getLogger(__name__)

CHANGES_SHOWN = 200


class Recording:
    def __init__(self, instruction_id: int, folder: Folder, paths: Sequence[str]) -> None:
        """Take the first snapshot, or raise CheckpointError. `paths` are included even if they are ignored."""
        self._store = Store(folder)
        self._paths = paths
        before, holder = self._store.snapshot(paths), processes.current_data_folder()
        # Stored now, so that it outlives a crash in the middle of the step.
        self._row = atomic(Checkpoint.objects.create)(instruction_id=instruction_id, before=before, data_folder=holder)
        release_connection()

    def finish(self) -> None:
        """Take the second, and keep the checkpoint if anything changed in between."""
        row = self._row
        try:
            row.after = self._store.snapshot(self._paths)
            changes = self._store.changes(row.before, row.after) if row.after != row.before else ()
            row.changes = [{"path": storable(one.path), "kind": one.kind} for one in changes[:CHANGES_SHOWN]]
            row.change_count = len(changes)
            with atomic:
                if changes:
                    row.save()
                else:
                    row.delete()
        except (CheckpointError, OperationalError):
            logger.warning("The checkpoint after step %s failed, so undo is partial.", row.instruction_id)
