"""Restoring a checkpoint where its snapshots are: in this process, or in another one of the cluster."""

import threading
import time
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone

from conductor.database import advance, release_connection
from conductor.fields import storable
from conductor.runtime import processes, tasks, wakeups
from instructions.undo.models import Checkpoint, UndoRequest
from instructions.undo.store import CheckpointError, Restored, Store
from instructions.workspaces.guarded import folder_of

State = UndoRequest.State
START_SECONDS = 30
FINISH_SECONDS = 600
LOOK_SECONDS = 2


def held_here() -> QuerySet[Checkpoint]:
    """The checkpoints whose snapshots are in this process's data folder."""
    rows = Checkpoint.objects.all()
    return rows.filter(data_folder=processes.current_data_folder()) if settings.CLUSTER else rows


def check_reachable(checkpoint: Checkpoint) -> None:
    node = checkpoint.instruction.node
    if checkpoint.instruction.workspace is None:
        raise CheckpointError("Its workspace has been removed.")
    if not _is_mine(checkpoint) and not processes.alive().filter(node=node, data_folder=checkpoint.data_folder):
        holder = "The server" if node == tasks.SERVER_NODE else f"The worker of node {node}"
        raise CheckpointError(f"{holder} whose data folder holds its checkpoint is offline. Start it, and undo again.")


def restore(checkpoint: Checkpoint) -> Restored:
    """Put its files back and mark it as undone, or raise CheckpointError."""
    check_reachable(checkpoint)
    if not _is_mine(checkpoint):
        return _ask_holder(checkpoint)
    assert checkpoint.instruction.workspace
    store = Store(folder_of(checkpoint.instruction.workspace))
    after, leave = checkpoint.after, _others_changes(checkpoint)
    if not after:
        # Nobody saw the step end, so any change since may be a person's. Only putting a file back can lose nothing.
        after = store.snapshot()
        leave |= {change.path for change in store.changes(checkpoint.before, after) if change.kind != "deleted"}
    outcome = store.restore(checkpoint.before, after, leave)
    Checkpoint.objects.filter(pk=checkpoint.pk).update(undone_at=timezone.now())
    return Restored(tuple(map(storable, outcome.restored)), tuple(map(storable, outcome.kept)))


@tasks.app.task(name="instructions.answer_undo")
def answer_undo(request_id: int) -> None:
    awaited = UndoRequest.objects.filter(pk=request_id, expires_at__gt=Now())
    request = awaited.select_related("checkpoint__instruction__workspace").first()
    if request and _is_mine(request.checkpoint) and advance(request, expected=State.QUEUED, to=State.RUNNING):
        outcome, error = Restored((), ()), "Conductor hit a bug there, and its log has the traceback."
        try:
            outcome, error = restore(request.checkpoint), ""
        except CheckpointError as failure:
            error = storable(str(failure))
        finally:
            advance(request, expected=State.RUNNING, to=State.DONE, error=error, **vars(outcome))
            wakeups.announce(_topic_of(request))


def _others_changes(checkpoint: Checkpoint) -> set[str]:
    """The files that other steps changed while this one ran, and that its snapshots therefore took for its own."""
    step = checkpoint.instruction
    meanwhile = Checkpoint.objects.exclude(pk=checkpoint.pk).filter(
        instruction__workspace=step.workspace_id,
        instruction__started_at__lt=step.finished_at,
        instruction__finished_at__gt=step.started_at,
    )
    paths = {change["path"] for changes in meanwhile.values_list("changes", flat=True) for change in changes}
    assert step.workspace
    return paths - set(folder_of(step.workspace).spellings(step.params["path"]) if "path" in step.params else ())


def _is_mine(checkpoint: Checkpoint) -> bool:
    same_folder = not settings.CLUSTER or checkpoint.data_folder == processes.current_data_folder()
    return same_folder and checkpoint.instruction.node == processes.current_node()


def _topic_of(request: UndoRequest) -> str:
    return f"undo.{request.pk}"


def _ask_holder(checkpoint: Checkpoint) -> Restored:
    request = UndoRequest.objects.create(checkpoint=checkpoint, expires_at=Now() + timedelta(seconds=START_SECONDS))
    answered = threading.Event()
    unsubscribe = wakeups.listen(_topic_of(request), answered.set)
    try:
        _await_answer(request, answered)
    finally:
        unsubscribe()
        advance(request, expected=State.QUEUED, to=State.WITHDRAWN)
    if request.error:
        raise CheckpointError(request.error)
    return Restored(tuple(request.restored), tuple(request.kept))


def _await_answer(request: UndoRequest, answered: threading.Event) -> None:
    checkpoint, started = request.checkpoint, time.monotonic()
    while request.state != State.DONE:
        check_reachable(checkpoint)
        if time.monotonic() - started > (START_SECONDS if request.state == State.QUEUED else FINISH_SECONDS):
            raise CheckpointError("The process that holds its checkpoint did not answer in time. Undo again.")
        if request.state == State.QUEUED:  # again each time, since the broker may lose it
            tasks.send(answer_undo, request.pk, node=checkpoint.instruction.node, data_folder=checkpoint.data_folder)
        release_connection()
        answered.wait(LOOK_SECONDS)
        answered.clear()
        request.refresh_from_db(fields=["state", "restored", "kept", "error"])
