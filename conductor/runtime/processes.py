"""Which processes are alive. Embedded, the data folder's lock tells; in a cluster, heartbeats do.

Every time here is the database's, so that machines need not agree on the time.
"""

import os
import socket
from datetime import timedelta

from django.conf import settings
from django.db.models import Case, Exists, Expression, F, Q, QuerySet, When
from django.db.models.functions import Now

from conductor.db.shortcuts import atomic
from conductor.hooks import Hook
from conductor.installation import install
from conductor.runtime.models import Process
from conductor.runtime.tasks import SERVER_NODE

MISSED_BEATS = 4
GAP_BEATS = 2.5
"""After a longer gap between its beats, a process no longer counts as steady: the database may have been down."""

died: Hook[[list[int]], None] = Hook()
"""Called with the ids of processes that have died, before their rows are deleted."""

_current: Process | None = None


def current_id() -> int | None:
    return _current.pk if _current else None


def current_node() -> str:
    return _current.node if _current else SERVER_NODE


def current_data_folder() -> str:
    return _current.data_folder if _current else ""


def beats_ago(beats: float = MISSED_BEATS) -> Expression:
    return Now() - timedelta(seconds=settings.HEARTBEAT_SECONDS * beats)


def register(node: str) -> None:
    """Create this process's row. When it joins again it keeps its id, which its threads may be about to use."""
    global _current
    process = Process(
        pk=current_id(), node=node, host=socket.gethostname(), data_folder=install.data_folder_id(), pid=os.getpid()
    )
    process.started_at = process.beat_at = process.steady_since = Now()
    process.save()
    _current = process


def beat() -> bool:
    """Record a heartbeat. Return False when another process has taken this one for dead and removed its row."""
    steady_since = Case(When(beat_at__gte=beats_ago(GAP_BEATS), then=F("steady_since")), default=Now())
    return bool(Process.objects.filter(pk=current_id() or 0).update(beat_at=Now(), steady_since=steady_since))


def _living() -> Q:
    me = Q(pk=current_id() or 0)
    return me | Q(beat_at__gte=beats_ago()) if settings.CLUSTER else me


def alive() -> QuerySet[Process]:
    return Process.objects.filter(_living())


def remove_dead() -> None:
    """In a cluster, missed beats count only if another process kept beating. If none did, the database was down."""
    dead = Process.objects.exclude(_living())
    if settings.CLUSTER:
        witnesses = Process.objects.filter(beat_at__gte=beats_ago(GAP_BEATS), steady_since__lte=beats_ago())
        dead = dead.filter(Exists(witnesses))
    if dead.exists():
        _remove(dead)


def leave() -> None:
    global _current
    if _current:
        _remove(Process.objects.filter(pk=_current.pk))
        _current = None


@atomic
def _remove(rows: QuerySet[Process]) -> None:
    # A row that is locked is beating after all, or being removed by another process.
    if process_ids := list(rows.select_for_update(skip_locked=True).values_list("pk", flat=True)):
        died(process_ids)
        Process.objects.filter(pk__in=process_ids).delete()
