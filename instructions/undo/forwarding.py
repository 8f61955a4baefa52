"""Forwarding an order to the process that holds a checkpoint, which in a cluster may be on another machine."""

import threading
import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from django.conf import settings
from django.db.models import Min
from django.db.models.functions import Now
from pydantic import TypeAdapter

from conductor.db.fields import storable
from conductor.db.shortcuts import advance, release_connection
from conductor.runtime import processes, tasks, wakeups
from instructions.undo.models import Checkpoint, UndoRequest
from instructions.undo.orders import UndoOrder, UndoReport, fulfil
from instructions.undo.store import CheckpointError

State = UndoRequest.State
START_SECONDS = 30
FINISH_SECONDS = 600
LOOK_SECONDS = 2


def one_checkpoint_per_store(messages: Sequence[int]) -> list[Checkpoint]:
    """One checkpoint from each store that these messages used. Raises CheckpointError if any is out of reach."""
    place = ["instruction__workspace", *(["instruction__node", "data_folder"] if settings.CLUSTER else [])]
    firsts = Checkpoint.objects.filter(instruction__message__in=messages).values(*place).annotate(first=Min("pk"))
    checkpoints = Checkpoint.objects.filter(pk__in=[row["first"] for row in firsts])
    found = list(checkpoints.select_related("instruction__workspace").order_by("pk"))
    for checkpoint in found:
        _check_reachable(checkpoint)
    return found


def forward(checkpoint: Checkpoint, order: UndoOrder) -> UndoReport:
    if _is_mine(checkpoint):
        assert checkpoint.instruction.workspace
        return fulfil(checkpoint.instruction.workspace, order)
    expires_at = Now() + timedelta(seconds=START_SECONDS)
    request = UndoRequest.objects.create(checkpoint=checkpoint, order=asdict(order), expires_at=expires_at)
    try:
        _await(request)
    finally:
        UndoRequest.objects.filter(pk=request.pk).delete()  # a diff is content
    if request.error:
        raise CheckpointError(request.error)
    return TypeAdapter(UndoReport).validate_python(request.report)


@tasks.app.task(name="instructions.answer_undo")
def answer_undo(request_id: int) -> None:
    awaited = UndoRequest.objects.filter(pk=request_id, expires_at__gt=Now())
    request = awaited.select_related("checkpoint__instruction__workspace").first()
    if not (request and _is_mine(request.checkpoint)):
        return
    if advance(request, expected=State.QUEUED, to=State.RUNNING, process=processes.current_id()):
        found, error = UndoReport(), "Conductor hit a bug there, and its log has the traceback."
        try:
            found, error = forward(request.checkpoint, UndoOrder(**request.order)), ""
        except CheckpointError as failure:
            error = storable(str(failure))
        finally:
            advance(request, expected=State.RUNNING, to=State.DONE, error=error, report=asdict(found))
            wakeups.announce(_topic_of(request))


def prune_requests() -> None:
    """Delete those whose asker died."""
    UndoRequest.objects.filter(expires_at__lt=Now() - timedelta(seconds=2 * FINISH_SECONDS)).delete()


def _check_reachable(checkpoint: Checkpoint) -> None:
    node = checkpoint.instruction.node
    if checkpoint.instruction.workspace is None:
        raise CheckpointError("Its workspace has been removed.")
    if not _is_mine(checkpoint) and not processes.alive().filter(node=node, data_folder=checkpoint.data_folder):
        holder = "The server" if node == tasks.SERVER_NODE else f"The worker of node {node}"
        raise CheckpointError(f"{holder} whose data folder holds its checkpoint is offline. Start it, and try again.")


def _is_mine(checkpoint: Checkpoint) -> bool:
    same_folder = not settings.CLUSTER or checkpoint.data_folder == processes.current_data_folder()
    return same_folder and checkpoint.instruction.node == processes.current_node()


def _topic_of(request: UndoRequest) -> str:
    return f"undo.{request.pk}"


def _await(request: UndoRequest) -> None:
    checkpoint, answered, started = request.checkpoint, threading.Event(), time.monotonic()
    unsubscribe = wakeups.listen(_topic_of(request), answered.set)
    try:
        while request.state != State.DONE:
            _check_reachable(checkpoint)
            late = time.monotonic() - started > (START_SECONDS if request.state == State.QUEUED else FINISH_SECONDS)
            if late or (request.process and not processes.alive().filter(pk=request.process)):
                raise CheckpointError("The process that holds its checkpoint did not answer. Try again.")
            if request.state == State.QUEUED:  # sent on every pass, since the broker may lose it
                node = checkpoint.instruction.node
                tasks.send(answer_undo, request.pk, node=node, data_folder=checkpoint.data_folder)
            release_connection()
            answered.wait(LOOK_SECONDS)
            answered.clear()
            request.refresh_from_db(fields=["state", "process", "report", "error"])
    finally:
        unsubscribe()
