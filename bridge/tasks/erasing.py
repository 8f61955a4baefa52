"""Erasing a task's text a while after its caller has collected it, and pruning old tasks."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from bridge.rounds.batches import lock_batches
from bridge.rounds.erasing import erase_batch_consent
from bridge.rounds.models import TextState
from bridge.tasks.models import TEXT_FIELDS, UNFINISHED, Task
from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from conductor.journal.retention import BATCH, past_retention, spare


def note_collected(tasks: QuerySet[Task]) -> None:
    """Record that the caller has had these outcomes. A failed task keeps its text, so that it can be retried."""
    fresh = tasks.filter(text_state=TextState.UNCOLLECTED, state__in=(Task.State.ANSWERED, Task.State.KILLED))
    if fresh.exists():  # an update would take the write lock even with no row to change
        fresh.update(text_state=TextState.COLLECTED, collected_at=timezone.now())


def erase_collected() -> None:
    due_at = timezone.now() - timedelta(seconds=settings.ROUND_TEXT_SECONDS)
    due = _unneeded(Task.objects.filter(text_state=TextState.COLLECTED, collected_at__lte=due_at))
    if not settings.KEEP_ROUND_TEXT and due.exists():
        _erase(due)


def spare_unfinished() -> None:
    spare(Task.objects.all(), "batch")
    spare(Task.objects.filter(state=Task.State.RUNNING), "round")


def prune_tasks() -> None:
    old = _unneeded(past_retention(Task.objects.all()).exclude(state__in=UNFINISHED))
    while old.exists():
        with atomic:
            lock_batches()
            Task.objects.filter(pk__in=list(old.values_list("pk", flat=True)[:BATCH])).only("pk").delete()


def _unneeded(tasks: QuerySet[Task]) -> QuerySet[Task]:
    """Leave out those whose answer a later task is yet to be given, or would be given again if it were retried."""
    links = Task.after.through.objects.filter(to_task=OuterRef("pk"))
    needed = links.exclude(from_task__state=Task.State.ANSWERED).exclude(from_task__text_state=TextState.ERASED)
    return tasks.filter(~Exists(needed))


@atomic
def _erase(due: QuerySet[Task]) -> None:
    lock_batches()
    blank = dict.fromkeys([*TEXT_FIELDS, "idempotency_key", "digest"], "")
    for task in due.only("batch")[:BATCH]:
        Task.objects.filter(pk=task.pk).update(text_state=TextState.ERASED, **blank)
        erase_batch_consent(task.batch_id)
        journal.record("task.erased", task)
