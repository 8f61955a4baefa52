"""Which processes are alive. Embedded, the data folder's lock tells; in a cluster, heartbeats do."""

import os
import socket
from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.db.models.functions import Now

from conductor.database import atomic
from conductor.hooks import Hook
from conductor.runtime.models import Process
from conductor.runtime.tasks import SERVER_NODE

MISSED_BEATS = 4

died: Hook[[list[int]], None] = Hook()
"""These processes are gone; their rows are deleted next."""

_current: Process | None = None


def current_id() -> int | None:
    return _current.pk if _current else None


def current_node() -> str:
    return _current.node if _current else SERVER_NODE


def register(node: str) -> None:
    global _current
    _current = Process.objects.create(node=node, host=socket.gethostname(), pid=os.getpid(), beat_at=Now())


def beat() -> bool:
    """Show that this process lives. Return False when the others had given it up, and it had to join again."""
    if _current is None or Process.objects.filter(pk=_current.pk).update(beat_at=Now()):
        return True
    register(_current.node)
    return False


def _living() -> Q:
    if not settings.CLUSTER:
        return Q(pk=current_id() or 0)
    # The database's clock, so that machines need not agree on the time.
    recently = Now() - timedelta(seconds=settings.HEARTBEAT_SECONDS * MISSED_BEATS)
    return Q(pk=current_id() or 0) | Q(beat_at__gte=recently)


def alive() -> QuerySet[Process]:
    return Process.objects.filter(_living())


def bury_the_dead() -> None:
    if dead := list(Process.objects.exclude(_living()).values_list("pk", flat=True)):
        _bury(dead)


def leave() -> None:
    global _current
    if _current:
        _bury([_current.pk])
        _current = None


@atomic
def _bury(process_ids: list[int]) -> None:
    died(process_ids)
    Process.objects.filter(pk__in=process_ids).delete()
