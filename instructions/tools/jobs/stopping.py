"""Ending jobs from any process: these mark the row, and the process that runs the job ends its tree."""

from collections.abc import Iterable

from django.utils import timezone

from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from conductor.runtime.transitions import transition
from instructions.tools.jobs.models import Job

State = Job.State


def stop_topic(job_id: int) -> str:
    return f"job-stop.{job_id}"


@atomic
def stop_job(job: Job, *, actor: str = journal.SYSTEM) -> bool:
    """Return False when the job was not running."""
    if stopped := transition(
        job, expected=State.RUNNING, to=State.STOPPED, actor=actor, conversation=job.conversation_id
    ):
        wakeups.announce(stop_topic(job.pk))
    return stopped


@atomic
def stop_jobs(conversation_id: int) -> None:
    running = Job.objects.filter(conversation_id=conversation_id, state=State.RUNNING)
    for job in running.only("conversation"):
        stop_job(job)


@atomic
def lose_jobs(process_ids: Iterable[int]) -> None:
    """Close the rows of dead processes, whose supervisors have ended the commands."""
    unfinished = Job.objects.filter(process_id__in=list(process_ids), ended_at=None)
    if unfinished.filter(state=State.RUNNING).update(state=State.LOST):
        wakeups.announce(wakeups.ATTENTION)
    unfinished.update(ended_at=timezone.now())
