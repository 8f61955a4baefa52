"""`jobs/start`, `jobs/output`, `jobs/list` and `jobs/stop`."""

import json
import time
from collections.abc import Callable

from django.db.models import QuerySet
from pydantic import Field

from conductor.db.shortcuts import release_connection
from instructions.sandbox.advice import advice, hiding_note
from instructions.tools.base import Params, Result, Risk, StepContext, ToolError, tool
from instructions.tools.exec import RUNS_COMMAND, CommandParams
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.paging import page
from instructions.tools.jobs.running import latest_output, start_job
from instructions.tools.jobs.stopping import stop_job
from instructions.workspaces.models import Mode

FIRST_OUTPUT_SECONDS = 1.5
EARLY_EXIT_SECONDS = 0.3
STOP_SECONDS = 10
LOOK_SECONDS = 0.05
# A page leaves room in the reply for the lines around it.
FRAME_CHARACTERS = 500
LISTED_ENDED = 10


class JobParams(Params):
    id: int = Field(ge=1, lt=2**63, description="The job's number, from jobs/start or jobs/list.")


class OutputParams(JobParams):
    offset: int | None = Field(None, ge=0, description="The byte to read from. Leave it out for the newest output.")
    wait_seconds: float = Field(
        0, ge=0, le=600, description="First wait up to this long for the job to end or, with offset, to write past it."
    )


@tool(
    "jobs/start",
    risk=Risk.CHANGE,
    example="@conductor::jobs/start::npm run dev",
    main="command",
    uses=RUNS_COMMAND,
    slow=True,
)
def start(params: CommandParams, step: StepContext) -> Result:
    """Start a server or a long build, and leave it running.

    Keep the command in the foreground, with no `&`. Later commands in this workspace reach it on localhost.
    """
    command = params.prepare(step)
    job = start_job(command, conversation_id=step.conversation_id, workspace_id=step.workspace_id)
    _wait(job, step, FIRST_OUTPUT_SECONDS, lambda: latest_output(job)[1] > 0)
    _wait(job, step, EARLY_EXIT_SECONDS)
    if step.stop.is_set():
        stop_job(job)
        job = _find(job.pk, step)
    text = _report(job, step)
    if hidden := hiding_note(command, text):
        text += f"\n[{hidden}]"
    if job.state == Job.State.RUNNING or job.exit_code == 0:
        return Result(text)
    if note := advice(command, text):
        text += f"\n[{note}]"
    return Result(text, ok=False, error=f"exit code {job.exit_code}" if job.exit_code else job.state)


@tool("jobs/output", risk=Risk.READ, example="@conductor::jobs/output::1", main="id", slow=True)
def output(params: OutputParams, step: StepContext) -> Result:
    """Show a job's state and a page of its output, by default the newest."""
    job, offset = _find(params.id, step), params.offset
    _wait(job, step, params.wait_seconds, lambda: offset is not None and latest_output(job)[1] > offset)
    return Result(_report(job, step, offset))


@tool("jobs/list", risk=Risk.READ, example="@conductor::jobs/list")
def list_jobs(params: Params, step: StepContext) -> Result:
    """List this workspace's running jobs, and those that ended last."""
    jobs = _jobs(step).order_by("-pk")
    shown = [*jobs.filter(state=Job.State.RUNNING), *jobs.exclude(state=Job.State.RUNNING)[:LISTED_ENDED]]
    return Result("\n".join(map(headline, shown)) or "This workspace has no jobs.")


@tool("jobs/stop", risk=Risk.READ, example="@conductor::jobs/stop::1", main="id")
def stop(params: JobParams, step: StepContext) -> Result:
    """End a job and everything that it started, and show its last output."""
    job = _find(params.id, step)
    if step.mode == Mode.READ_ONLY and job.conversation_id != step.conversation_id and job.state == Job.State.RUNNING:
        raise ToolError(f"Job {job.pk} belongs to another chat, and the mode is read-only. Ask the person to stop it.")
    stop_job(job)
    job = _find(params.id, step)
    _wait(job, step, STOP_SECONDS)
    return Result(_report(job, step))


def _jobs(step: StepContext) -> QuerySet[Job]:
    return Job.objects.filter(workspace_id=step.workspace_id).defer("tail")


def _find(job_id: int, step: StepContext) -> Job:
    if job := _jobs(step).filter(pk=job_id).first():
        return job
    raise ToolError(f"This workspace has no job {job_id}. Use jobs/list to see its jobs.")


def _wait(job: Job, step: StepContext, seconds: float, enough: Callable[[], bool] = bool) -> None:
    """Keep `job` up to date until it has ended, the time is up, or there is enough to show."""
    started = time.monotonic()
    while not job.ended_at and (waited := time.monotonic() - started) < seconds and not enough():
        release_connection()
        # Look less often as the wait goes on.
        if step.stop.wait(min(LOOK_SECONDS + waited / 10, 1, seconds - waited)):
            return
        fresh = _find(job.pk, step)
        job.state, job.exit_code, job.ended_at = fresh.state, fresh.exit_code, fresh.ended_at


def headline(job: Job) -> str:
    states: dict[str, str] = {
        Job.State.RUNNING: "is running",
        Job.State.EXITED: f"ended with exit code {job.exit_code}",
        Job.State.STOPPED: "was stopped" if job.ended_at else "is stopping",
        Job.State.LOST: "was lost when Conductor stopped",
    }
    # Cut between words, since masking would not recognise half of a secret.
    first_line = job.command.strip().partition("\n")[0]
    shown = first_line if len(first_line) <= 120 else first_line[:120].rpartition(" ")[0]
    return f"Job {job.pk} {states[job.state]}: {shown}{'' if shown == job.command.strip() else ' …'}"


def _report(job: Job, step: StepContext, offset: int | None = None) -> str:
    tail, size = latest_output(job)
    shown = page(tail, size, offset, max(step.page_characters - FRAME_CHARACTERS, FRAME_CHARACTERS))
    first_kept = size - len(tail)
    notes = [f"Bytes {shown.start} to {shown.end} of {size}." if size else "No output."]
    if first_kept > (offset or 0):
        notes.append(f"Output before byte {first_kept} is not kept.")
    if offset is None and shown.start > first_kept:
        notes.append(f"From the start: {_call(job, first_kept)}")
    if shown.end < size or not job.ended_at:
        notes.append(f"What follows: {_call(job, shown.end)}")
    return "\n".join(filter(None, [headline(job), shown.text.removesuffix("\n"), f"[{' '.join(notes)}]"]))


def _call(job: Job, offset: int) -> str:
    return f"jobs/output::{json.dumps({'id': job.pk, 'offset': offset})}"
