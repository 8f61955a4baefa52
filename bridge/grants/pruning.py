"""Deleting requests that came to nothing, and grants that ended long ago."""

from datetime import timedelta

from django.utils import timezone

from bridge.grants.confirming import expire_requests
from bridge.grants.models import ConnectorGrant
from conductor.journal.retention import delete_in_batches, past_retention

REQUESTS_KEPT = timedelta(hours=1)


def prune_grants() -> None:
    expire_requests()
    ended = ConnectorGrant.objects.exclude(ended_at=None)
    delete_in_batches(ended.filter(confirmed_at=None, ended_at__lte=timezone.now() - REQUESTS_KEPT))
    delete_in_batches(past_retention(ended, "ended_at"))
