"""Typing into a job from any process: the keys go into its row, and the process that runs the job passes them on."""

import logging
import threading

from django.db import DatabaseError, connection

from conductor.runtime import wakeups
from instructions.errors import ToolError
from instructions.sandbox.processes import Running
from instructions.tools.jobs.models import Job

logger = logging.getLogger(__name__)

MOST_TYPED_CHARACTERS = 200_000
# Linux drops the rest of a line of over 4,095 bytes, and what then ran would not be what was judged.
MOST_LINE_BYTES = 4000


def as_keys(text: str) -> str:
    """Every way to write Enter becomes a newline."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def obstacle_to_typing(job_id: int, job: Job | None, text: str) -> str:
    """Why this input could only fail. Empty if it may work."""
    if job is None:
        return f"This workspace has no job {job_id}. Use jobs/list to see its jobs."
    if job.state != Job.State.RUNNING:
        return f"Job {job_id} has ended, so nothing was typed. Use jobs/output to see how."
    if not job.terminal:
        return f'Job {job_id} has no terminal. Start it again in the JSON form, with "terminal": true.'
    if len(job.typed) + len(text) > MOST_TYPED_CHARACTERS:
        return f"A job takes {MOST_TYPED_CHARACTERS:,} characters of input in all. Start it again."
    lines = (job.typed.rpartition("\n")[2] + as_keys(text)).split("\n")
    if any(len(line.encode()) > MOST_LINE_BYTES for line in lines):
        return f"A terminal takes lines of up to {MOST_LINE_BYTES:,} bytes. Put longer text in a file."
    return ""


def send_keys(job_id: int, keys: str, *, after: str) -> None:
    """`after` is what had been typed when policy judged these keys, which continue it."""
    if not Job.objects.filter(pk=job_id, typed=after).update(typed=after + keys):
        raise ToolError(f"Something else was typed into job {job_id} meanwhile, so this was not. Look at its output.")
    wakeups.announce(_topic(job_id))


def _topic(job_id: int) -> str:
    return f"job-input.{job_id}"


class Typist(threading.Thread):
    """It has a thread of its own, since a program that reads nothing leaves it waiting."""

    def __init__(self, job_id: int, running: Running) -> None:
        super().__init__(name=f"job-input-{job_id}", daemon=True)
        self.job_id = job_id
        self.running = running
        self.woken = threading.Event()
        self.unsubscribe = wakeups.listen(_topic(job_id), self.woken.set)

    def run(self) -> None:
        done = 0
        while not self.running.finished.is_set():
            self.woken.wait(wakeups.POLL_SECONDS)
            self.woken.clear()
            if self.running.finished.is_set():
                break
            keys = self._typed()[done:]
            done += len(keys)
            # The Enter key sends a carriage return, and a program that reads single keys expects that.
            self.running.type(keys.replace("\n", "\r").encode())
        self.unsubscribe()

    def _typed(self) -> str:
        try:
            return Job.objects.filter(pk=self.job_id).values_list("typed", flat=True).first() or ""
        except DatabaseError as error:
            logger.warning("Job %d's input could not be read (%s); trying again.", self.job_id, type(error).__name__)
            return ""
        finally:
            connection.close()
