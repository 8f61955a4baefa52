"""Taking note of news as it happens or, for jobs, when a reply is about to be written."""

from collections.abc import Sequence

from django.db.models import Exists, OuterRef, QuerySet

from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic
from conductor.hooks import Hook
from instructions.conversations.lookup import assert_in_transaction, lock_only
from instructions.pipeline.models import Message
from instructions.pipeline.news.models import NewsItem
from instructions.tools.jobs.models import Job

Kind = NewsItem.Kind
PATHS_KEPT = 20

carried_on_by: Hook[[Message], int | None] = Hook()
"""Asks for the id of the conversation that has taken over the work of this message's, if one has."""


@atomic
def note_undo(message: Message, verb: str, paths: Sequence[str]) -> None:
    """`verb` is "undo" or "redo", and `paths` are the files that it changed."""
    if not (paths := sorted(set(paths))):
        return
    kind, opposite = (Kind.UNDONE, Kind.REDONE) if verb == "undo" else (Kind.REDONE, Kind.UNDONE)
    about = {"message": message, "paths": paths[:PATHS_KEPT], "path_count": len(paths)}
    for chat in filter(None, [message.conversation_id, *carried_on_by(message)]):
        lock_only(chat)
        # One that takes back what the model has not heard of is no news.
        unheard = NewsItem.objects.filter(conversation=chat, kind=opposite, told_in=None, is_spent=False, **about)
        if not unheard.delete()[0]:
            NewsItem.objects.create(conversation_id=chat, kind=kind, **about)


def note_unanswered(conversation_id: int, message_id: int) -> None:
    """The message's reply may never be sent. Whether it was is looked up when the news is due."""
    assert_in_transaction()
    NewsItem.objects.get_or_create(conversation_id=conversation_id, kind=Kind.UNANSWERED, message_id=message_id)


def note_ended_jobs(conversation_id: int) -> None:
    assert_in_transaction()
    for job_id in _ended_jobs(conversation_id):
        NewsItem.objects.create(conversation_id=conversation_id, kind=Kind.JOB_ENDED, job_id=job_id)


@prepared
def _ended_jobs(conversation_id: int) -> QuerySet[Job, int]:
    noted = Exists(NewsItem.objects.filter(job=OuterRef("pk")))
    jobs = Job.objects.filter(~noted, conversation=conversation_id, ended_at__isnull=False)
    return jobs.order_by("pk").values_list("pk", flat=True)
