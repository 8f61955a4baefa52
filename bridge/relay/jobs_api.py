from datetime import datetime

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema

from bridge.browsers.connections import check_ownership, of_other_browsers
from conductor.access.auth import ANYONE, PEOPLE, actor_of, token_of
from conductor.db.fields import Key
from conductor.db.shortcuts import find
from instructions.previews.opening import open_preview, require_this_machine
from instructions.tools.jobs.models import Job

router = Router(tags=["jobs"])


class ListedJobOut(Schema):
    id: int
    conversation: int = Field(alias="conversation_id")
    workspace: str = Field(alias="workspace.name")
    command: str
    state: str
    exit_code: int | None
    ports: list[int] = Field(description="Those that a running job listens on, up to 2 s late.")
    started_at: datetime
    ended_at: datetime | None

    @staticmethod
    def resolve_ports(job: Job) -> list[int]:
        return job.ports if job.state == Job.State.RUNNING else []


class JobPreviewIn(Schema):
    port: int | None = Field(None, ge=1, le=65535, description="By default, the job's lowest.")


class JobPreviewOut(Schema):
    url: str


@router.get("/jobs", auth=ANYONE, response=list[ListedJobOut])
def list_jobs(request: HttpRequest, state: Job.State | None = None) -> QuerySet[Job]:
    """Newest first: those that run, and each workspace's last 50 that ended."""
    jobs = Job.objects.select_related("workspace").defer("tail").order_by("-pk")
    jobs = jobs.exclude(conversation__in=of_other_browsers(token_of(request)))
    return jobs.filter(state=state) if state else jobs


@router.post("/jobs/{id}/preview", auth=PEOPLE, response=JobPreviewOut)
def preview(request: HttpRequest, id: Key, payload: JobPreviewIn | None = None) -> dict[str, str]:
    """Forward a job's port to the browsers of the server's machine, until the job ends."""
    job = find(Job.objects.defer("tail"), pk=id)
    check_ownership(token_of(request), job.conversation_id)
    require_this_machine(request)
    return {"url": open_preview(job, payload.port if payload else None, actor=actor_of(request))}
