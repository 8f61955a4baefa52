"""Retention: how much of the past is kept."""

from collections import defaultdict
from datetime import timedelta
from typing import Any, TypeVar

from django.conf import settings
from django.db import models
from django.utils import timezone

from conductor.db.shortcuts import atomic
from conductor.journal.models import JournalEntry

M = TypeVar("M", bound=models.Model)

# Small enough that other writers never wait long for their turn.
BATCH = 200

_needed: defaultdict[type[models.Model], list[models.Exists]] = defaultdict(list)


def spare(work: models.QuerySet[Any], *paths: str) -> None:
    """Keep rows from being pruned while a row of `work` refers to them through one of these lookup paths."""
    for path in paths:
        model: Any = work.model
        for name in path.split("__"):
            model = model._meta.get_field(name).related_model
        _needed[model].append(models.Exists(work.filter(**{path: models.OuterRef("pk")})))


def past_retention(rows: models.QuerySet[M], since: str = "created_at") -> models.QuerySet[M]:
    """The rows that are too old or too many, except those that `spare` keeps."""
    expired = models.Q(**{f"{since}__lt": timezone.now() - timedelta(days=settings.RETENTION_DAYS)})
    kept = settings.RETENTION_ENTRIES
    for newest_dropped in rows.order_by("-pk").values_list("pk", flat=True)[kept : kept + 1]:
        expired |= models.Q(pk__lte=newest_dropped)
    return unneeded(rows.filter(expired))


def unneeded(rows: models.QuerySet[M]) -> models.QuerySet[M]:
    return rows.filter(*(~needed for needed in _needed[rows.model]))


def delete_in_batches(rows: models.QuerySet[M]) -> None:
    while batch := list(rows.values_list("pk", flat=True)[:BATCH]):
        atomic(rows.filter(pk__in=batch).delete)()


def prune_journal() -> None:
    delete_in_batches(past_retention(JournalEntry.objects.all()))
