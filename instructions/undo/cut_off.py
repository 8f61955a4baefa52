"""Closing the checkpoints that a crash left open, so that their changes are listed and later ones are not theirs."""

from contextlib import suppress

from django.conf import settings
from django.db.models import QuerySet

from conductor.db.prepared import prepared
from conductor.runtime import processes, tasks
from instructions.undo.ledger import settle
from instructions.undo.models import OPEN, Checkpoint
from instructions.undo.store import CheckpointError, opened
from instructions.workspaces.guarded import folder_of
from instructions.workspaces.models import Workspace

_tried: set[int] = set()


def sweep_checkpoints() -> None:
    """Each is tried once. If that fails, the workspace's next step or undo closes it."""
    node, here = processes.current_node(), processes.current_data_folder()
    for key, workspace_id, data_folder in _left_open(node):
        if key not in _tried and workspace_id and (data_folder == here or not settings.CLUSTER):
            _tried.add(key)
            tasks.send(close_checkpoints, workspace_id, node=node, data_folder=here if settings.CLUSTER else "")


@tasks.app.task(name="instructions.close_checkpoints")
def close_checkpoints(workspace_id: int) -> None:
    for workspace in Workspace.objects.filter(pk=workspace_id):
        with suppress(CheckpointError), opened(folder_of(workspace)) as store:
            settle(store)


@prepared
def _left_open(node: str) -> QuerySet[Checkpoint, tuple[int, int | None, str]]:
    few = Checkpoint.objects.filter(pk__in=Checkpoint.objects.filter(OPEN).values("pk"))
    ended = few.filter(instruction__node=node).exclude(instruction__state="running")
    return ended.values_list("pk", "instruction__workspace", "data_folder")
