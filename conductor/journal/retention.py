"""Retention: how much of the past is kept."""

from datetime import timedelta
from typing import TypeVar

from django.conf import settings
from django.db import models
from django.utils import timezone

from conductor.database import atomic
from conductor.journal.models import JournalEntry

M = TypeVar("M", bound=models.Model)

# Small enough that other writers never wait long for their turn.
BATCH = 200


def past_retention(rows: models.QuerySet[M]) -> models.QuerySet[M]:
    """The rows that are too old by `created_at`, or beyond the newest that are kept."""
    expired = models.Q(created_at__lt=timezone.now() - timedelta(days=settings.RETENTION_DAYS))
    kept = settings.RETENTION_ENTRIES
    for newest_dropped in rows.order_by("-pk").values_list("pk", flat=True)[kept : kept + 1]:
        expired |= models.Q(pk__lte=newest_dropped)
    return rows.filter(expired)


def delete_in_batches(rows: models.QuerySet[M]) -> None:
    while batch := list(rows.values_list("pk", flat=True)[:BATCH]):
        atomic(rows.filter(pk__in=batch).delete)()


def prune_journal() -> None:
    delete_in_batches(past_retention(JournalEntry.objects.all()))
