"""`jobs/start`, `jobs/input`, `jobs/output`, `jobs/list` and `jobs/stop`."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import replace

from django.db.models import QuerySet
from pydantic import Field, field_validator

from conductor.db.shortcuts import release_connection
from conductor.masking.results import holds_mask
from instructions.sandbox.advice import advice, hiding_note
from instructions.sandbox.commands import Command
from instructions.sandbox.limits import advice_on
from instructions.sandbox.output import readable
from instructions.tools.base import Params, Result, Risk, StepContext, ToolError, Uses, tool
from instructions.tools.exec import RUNS_COMMAND, CommandParams
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.paging import page
from instructions.tools.jobs.running import latest_output, start_job
from instructions.tools.jobs.stopping import stop_job
from instructions.tools.jobs.terminal import obstacle_to_typing, send_keys
from instructions.workspaces.models import Mode

FIRST_OUTPUT_SECONDS = 1.5
EARLY_EXIT_SECONDS = 0.3
STOP_SECONDS = 10
LOOK_SECONDS = 0.05
# A page leaves room in the reply for the lines around it.
FRAME_CHARACTERS = 500
LISTED_ENDED = 10
QUIET_SECONDS = 0.25
PROMPT = re.compile(r"[>$#%:?)\]›»❯] *\Z")


class StartParams(CommandParams):
    terminal: bool = Field(False, description="Give it a terminal, so that jobs/input can answer its prompts.")

    def prepare(self, step: StepContext) -> Command:
        return replace(super().prepare(step), terminal=self.terminal)


class JobParams(Params):
    id: int = Field(ge=1, lt=2**63, description="The job's number, from jobs/start or jobs/list.")


class OutputParams(JobParams):
    offset: int | None = Field(None, ge=0, description="The byte to read from. Leave it out for the newest output.")
    wait_seconds: float = Field(
        0, ge=0, le=600, description="First wait up to this long for the job to end or, with offset, to write past it."
    )


class InputParams(JobParams):
    text: str = Field(
        min_length=1,
        max_length=16_000,
        description=r"Typed as it is. A newline presses Enter, \u0003 is Ctrl-C, \u0004 Ctrl-D and \u001b[B Down.",
    )
    wait_seconds: float = Field(5, ge=0, le=600, description="Wait up to this long for the next prompt, or the end.")

    @field_validator("text")
    @classmethod
    def can_be_typed(cls, text: str) -> str:
        if re.search(r"[\0\ud800-\udfff]", text):
            raise ValueError("a NUL character or half of a surrogate pair cannot be typed")
        return text


@tool(
    "jobs/start",
    risk=Risk.CHANGE,
    example="@conductor::jobs/start::npm run dev",
    main="command",
    uses=RUNS_COMMAND,
    slow=True,
)
def start(params: StartParams, step: StepContext) -> Result:
    """Start a server, a long build or a program that prompts, and leave it running.

    Keep the command in the foreground, with no `&`. Later commands in this workspace reach it on localhost.
    """
    command = params.prepare(step)
    job = start_job(
        command, conversation_id=step.conversation_id, workspace_id=step.workspace_id, typing_allowed=step.allows_typing
    )
    _wait(job, step, FIRST_OUTPUT_SECONDS, lambda: latest_output(job)[1] > 0)
    _wait(job, step, EARLY_EXIT_SECONDS)
    if step.stop.is_set():
        stop_job(job)
        job = _find(job.pk, step)
    text = _report(job, step)
    if hidden := hiding_note(command, text):
        text += f"\n[{step.word(hidden)}]"
    if job.overrun:
        return Result(text, ok=False, error=job.failure)
    if job.state == Job.State.RUNNING or job.exit_code == 0:
        return Result(text)
    if note := advice(command, text):
        text += f"\n[{step.word(note)}]"
    return Result(text, ok=False, error=f"exit code {job.exit_code}" if job.exit_code else job.state)


@tool(
    "jobs/input",
    risk=Risk.CHANGE,
    example='@conductor::jobs/input::{"id": 1, "text": "y\\n"}',
    uses=Uses(types="text"),
    slow=True,
)
def type_input(params: InputParams, step: StepContext) -> Result:
    """Type into a job that has a terminal, and show what follows.

    End the text with a newline to press Enter. One call can hold several lines. Only the job's own chat may type.
    """
    job = _find(params.id, step)
    if obstacle := obstacle_to_typing(job.pk, job, params.text):
        raise ToolError(obstacle)
    if step.typing is None:
        raise ToolError(f"Job {job.pk} was not ready when this was judged, so nothing was typed. Send it again.")
    if holds_mask(step.typing.line):
        raise ToolError("The text holds a mask, which stands for a secret that you were not shown. Nothing was typed.")
    keys, offset = step.typing.text, latest_output(job)[1]
    send_keys(job.pk, keys, after=step.typing.earlier)
    _wait(job, step, params.wait_seconds, _awaits_input(job, offset, entered="\n" in keys))
    text = _report(job, step, offset)
    if job.overrun:
        return Result(text, ok=False, error=job.failure)
    if keys[-1].isprintable() and "\x1b" not in keys and not job.ended_at:
        text += "\n[Enter was not pressed. If the program waits for it, send a newline.]"
    return Result(text)


def _awaits_input(job: Job, offset: int, *, entered: bool) -> Callable[[], bool]:
    """Make a test of whether the job has answered what was typed at `offset`. Its echo alone is no answer to a line."""
    seen, seen_at = offset, time.monotonic()

    def test() -> bool:
        nonlocal seen, seen_at
        tail, size = latest_output(job)
        if size != seen:
            seen, seen_at = size, time.monotonic()
        if size <= offset or time.monotonic() - seen_at < QUIET_SECONDS:
            return False
        new = tail[-min(size - offset, 4096) :]
        if b"\n" not in new:
            return not entered
        # A menu hides the cursor or moves it back up, and then waits.
        return bool(PROMPT.search(readable(new)) or re.search(rb"\x1b\[(?:\?25l|\d*A)", new))

    return test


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
    return Result("\n".join(map(headline, shown)) or f"{_owner(step)} has no jobs.")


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
    jobs = Job.objects.filter(workspace_id=step.workspace_id).defer("tail")
    return jobs.filter(conversation=step.conversation_id) if step.over_mcp else jobs


def _find(job_id: int, step: StepContext) -> Job:
    if job := _jobs(step).filter(pk=job_id).first():
        return job
    raise ToolError(f"{_owner(step)} has no job {job_id}. Use jobs/list to see its jobs.")


def _owner(step: StepContext) -> str:
    return "This conversation" if step.over_mcp else "This workspace"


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
        job.overrun = fresh.overrun


def headline(job: Job) -> str:
    states: dict[str, str] = {
        Job.State.RUNNING: "is running",
        Job.State.EXITED: f"ended with exit code {job.exit_code}",
        Job.State.STOPPED: "was stopped" if job.ended_at else "is stopping",
        Job.State.LOST: "was lost when Conductor stopped",
    }
    state = job.failure or states[job.state]
    # Cut between words, since masking would not recognise half of a secret.
    first_line = job.command.strip().partition("\n")[0]
    shown = first_line if len(first_line) <= 120 else first_line[:120].rpartition(" ")[0]
    return f"Job {job.pk} {state}: {shown}{'' if shown == job.command.strip() else ' …'}"


def _report(job: Job, step: StepContext, offset: int | None = None) -> str:
    tail, size = latest_output(job)
    shown = page(
        tail, size, offset, max(step.page_characters - FRAME_CHARACTERS, FRAME_CHARACTERS), terminal=job.terminal
    )
    first_kept = size - len(tail)
    notes = [f"Bytes {shown.start} to {shown.end} of {size}." if size else "No output."]
    if first_kept > (offset or 0):
        notes.append(f"Output before byte {first_kept} is not kept.")
    if offset is None and shown.start > first_kept:
        notes.append(f"From the start: {_call(job, first_kept, step)}")
    if job.overrun:
        notes.append(advice_on(job.overrun))
    if shown.end < size or not job.ended_at:
        notes.append(f"What follows: {_call(job, shown.end, step)}")
    return "\n".join(filter(None, [headline(job), shown.text.removesuffix("\n"), f"[{' '.join(notes)}]"]))


def _call(job: Job, offset: int, step: StepContext) -> str:
    params = {"id": job.pk, "offset": offset}
    return step.spell("jobs/output", params) if step.over_mcp else f"jobs/output::{json.dumps(params)}"
