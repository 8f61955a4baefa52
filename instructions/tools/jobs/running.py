"""The jobs that this process runs. Each has a thread that reads its output and keeps its row up to date."""

import logging
import threading
import time
from contextlib import suppress

from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from conductor.db.fields import storable
from conductor.db.shortcuts import lock_name
from conductor.runtime import processes, wakeups
from instructions.sandbox import commands
from instructions.sandbox.output import Output
from instructions.sandbox.processes import CannotRun, Running
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.read_only import stop_jobs_of_read_only_chats
from instructions.tools.jobs.stopping import stop_topic
from instructions.tools.jobs.terminal import Typist

logger = logging.getLogger(__name__)

MOST_RUNNING = 8
MOST_ENDED = 50
KEPT_BYTES = 1024 * 1024
SAVED_WHILE_RUNNING_BYTES = 64 * 1024
SAVE_SECONDS = 2
SHUTDOWN_SECONDS = 5


class Watcher(threading.Thread):
    def __init__(self, job_id: int, running: Running, *, terminal: bool) -> None:
        super().__init__(name=f"job-{job_id}", daemon=True)
        self.job_id = job_id
        self.running = running
        self.unsubscribe = wakeups.listen(stop_topic(job_id), running.end)
        self.typist = Typist(job_id, running) if terminal else None

    def run(self) -> None:
        try:
            if self.typist:
                self.typist.start()
            self.follow()
        finally:
            self.running.end()
            self.running.wait()
            self.unsubscribe()
            if self.typist:
                self.typist.woken.set()
        while not self.save(KEPT_BYTES):
            time.sleep(SAVE_SECONDS)
        del _watchers[self.job_id]

    def follow(self) -> None:
        saved_bytes, due = 0, 0.0
        while not self.running.finished.is_set():
            if self.running.output.size == saved_bytes:
                self.running.read()
            elif (left := due - time.monotonic()) > 0:
                self.running.read(left)
            else:
                if self.save(SAVED_WHILE_RUNNING_BYTES):
                    saved_bytes = self.running.output.size
                due = time.monotonic() + SAVE_SECONDS

    def save(self, most_bytes: int) -> bool:
        running, row = self.running, Job.objects.filter(pk=self.job_id)
        tail, size = running.output.tail()
        try:
            with transaction.atomic():
                row.update(tail=tail[-most_bytes:], output_bytes=size)
                if running.finished.is_set():
                    exit_code = None if running.was_ended else running.exit_code
                    state = Job.State.STOPPED if exit_code is None else Job.State.EXITED
                    row.filter(state=Job.State.RUNNING).update(state=state, exit_code=exit_code)
                    row.update(ended_at=timezone.now(), overrun=running.overrun, typed="")
                    wakeups.announce(wakeups.ATTENTION)
        except DatabaseError as error:
            logger.warning("Job %d could not be saved (%s); trying again.", self.job_id, type(error).__name__)
            return False
        finally:
            connection.close()
        return True


_watchers: dict[int, Watcher] = {}


def start_job(
    command: commands.Command, *, conversation_id: int, workspace_id: int, typing_allowed: bool = False
) -> Job:
    job = _admit(command, conversation_id, workspace_id, typing_allowed)
    try:
        running = commands.start(command, Output(head_bytes=0, tail_bytes=KEPT_BYTES))
    except BaseException:
        job.delete()
        raise
    watcher = _watchers[job.pk] = Watcher(job.pk, running, terminal=command.terminal)
    watcher.start()
    # A stop may have been announced before anyone listened.
    end_unwanted_jobs()
    wakeups.announce(wakeups.ATTENTION)
    return job


@transaction.atomic
def _admit(command: commands.Command, conversation_id: int, workspace_id: int, typing_allowed: bool) -> Job:
    lock_name("jobs", str(workspace_id))
    jobs = Job.objects.filter(workspace_id=workspace_id)
    if jobs.filter(state=Job.State.RUNNING).count() >= MOST_RUNNING:
        raise CannotRun(f"This workspace already runs {MOST_RUNNING} jobs, the most it may. End one with jobs/stop.")
    old = jobs.exclude(ended_at=None).order_by("-ended_at").values_list("pk", flat=True)[MOST_ENDED:]
    jobs.filter(pk__in=list(old)).only("pk").delete()
    return Job.objects.create(
        conversation_id=conversation_id,
        workspace_id=workspace_id,
        process_id=processes.current_id(),
        command=storable(command.text),
        cwd=storable(command.folder.relative(command.cwd)),
        network=command.network,
        sandbox=command.sandbox,
        hidden_globs=[*command.hiding.denied, *command.hiding.asked],
        terminal=command.terminal,
        typing_allowed=typing_allowed,
    )


def local_jobs() -> dict[int, Running]:
    """The jobs that this process runs, by id."""
    return {job_id: watcher.running for job_id, watcher in _watchers.copy().items()}


def latest_output(job: Job) -> tuple[bytes, int]:
    """Return the kept end of a job's output, and its whole size. Another process's job may be a moment behind."""
    if watcher := _watchers.get(job.pk):
        return watcher.running.output.tail()
    tail, size = Job.objects.filter(pk=job.pk).values_list("tail", "output_bytes").first() or (b"", 0)
    return bytes(tail), size


def end_unwanted_jobs() -> None:
    """End the jobs whose rows are stopped, lost or deleted, in case no wake-up said so."""
    if watchers := _watchers.copy():
        stop_jobs_of_read_only_chats()  # one that started as its chat's mode changed was not yet there to be stopped
        wanted = set(Job.objects.filter(pk__in=watchers, state=Job.State.RUNNING).values_list("pk", flat=True))
        for job_id in watchers.keys() - wanted:
            watchers[job_id].running.end()


def shutdown() -> None:
    """End every command and job of this process, and wait until the jobs' rows say so."""
    commands.shutdown()
    deadline = time.monotonic() + SHUTDOWN_SECONDS
    for watcher in _watchers.copy().values():
        with suppress(RuntimeError):  # it has not started yet
            watcher.join(max(deadline - time.monotonic(), 0))
