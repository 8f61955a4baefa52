"""Routes for the task pool."""

from typing import Annotated
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from ninja import Router
from pydantic import BaseModel, ConfigDict, Field

from bridge.rounds.api import Page, TaskText, Window
from bridge.rounds.models import TextState
from bridge.tasks import advancing, status
from bridge.tasks.adding import NewTask, add_tasks
from bridge.tasks.erasing import note_collected
from bridge.tasks.models import UNANSWERED, UNFINISHED, Task
from conductor.access.auth import SCRIPTS, WAITING_SCRIPTS, actor_of, token_of
from conductor.db.fields import MaybeName, Name
from conductor.db.shortcuts import find, in_thread
from conductor.errors import Conflict, NotFound
from conductor.runtime import wakeups
from conductor.web.rest import Wait

router = Router(tags=["tasks"])
MOST_EARLIER = 100


class OneOfSeveralIn(BaseModel):
    # A misspelt `after` would otherwise send the task too early.
    model_config = ConfigDict(extra="forbid")

    task: TaskText
    role: Name
    name: Annotated[str, Field(max_length=100, pattern=r"^\w[\w.-]*$")] | None = None
    after: list[Name] | None = Field(None, max_length=MOST_EARLIER, description="It is given these tasks' answers.")

    def new_task(self) -> NewTask:
        return NewTask(self.task, self.role, self.name or "", tuple(self.after or ()))


class TaskIn(OneOfSeveralIn):
    idempotency_key: MaybeName = None
    host: MaybeName = None


class GroupIn(BaseModel):
    tasks: list[OneOfSeveralIn] = Field(min_length=1)
    idempotency_key: MaybeName = None
    host: MaybeName = None


class TaskOut(BaseModel):
    id: UUID
    name: str | None
    group: UUID
    role: str
    after: list[UUID]
    state: str
    reply: str | None
    platform: str | None
    model: str | None
    error: str | None
    error_code: str | None
    waiting_for: str | None
    consent_id: int | None
    approve_url: str | None
    retries: int
    erased: bool

    @classmethod
    def of(cls, task: Task, statuses: status.Statuses, request: HttpRequest, reply: str | None = None) -> "TaskOut":
        now = statuses.of(task)
        return cls(
            id=task.key,
            name=task.name or None,
            group=task.group,
            role=task.role,
            after=[one.key for one in task.after.all()],
            reply=reply,
            platform=status.platform_of(task) or None,
            model=task.model or None,
            approve_url=request.build_absolute_uri(reverse("console:approvals")) if now.consent_id else None,
            retries=task.retries,
            erased=task.text_state == TextState.ERASED,
            **vars(now),
        )


class GroupOut(BaseModel):
    id: UUID
    tasks: list[TaskOut]


def _listed(tasks: QuerySet[Task], request: HttpRequest) -> list[TaskOut]:
    """Without their answers, so that looking at progress collects nothing."""
    statuses = status.Statuses()
    return [TaskOut.of(task, statuses, request) for task in status.with_status_rows(tasks).defer("reply")]


def _read_task(request: HttpRequest, id: UUID) -> TaskOut:
    task = find(status.with_status_rows(Task.objects.all()), key=id)
    if task.state not in UNFINISHED:
        note_collected(Task.objects.filter(pk=task.pk))
    has_reply = task.state == Task.State.ANSWERED and task.text_state != TextState.ERASED
    return TaskOut.of(task, status.Statuses(), request, task.reply if has_reply else None)


def _group(id: UUID) -> QuerySet[Task]:
    if not (tasks := Task.objects.filter(group=id).order_by("pk")).exists():
        raise NotFound("group of tasks")
    return tasks


@router.post("/tasks", auth=WAITING_SCRIPTS, response=TaskOut)
async def create_task(request: HttpRequest, payload: TaskIn, wait: Wait = 0) -> TaskOut:
    """Add a task for a role. Tasks that one caller adds before the person answers share one consent."""
    given = {"idempotency_key": payload.idempotency_key or "", "host": payload.host or ""}
    [task] = await in_thread(add_tasks, [payload.new_task()], token=token_of(request), **given)
    return await get_task(request, task.key, wait)


@router.get("/tasks", auth=SCRIPTS, response=Page[TaskOut])
def list_tasks(request: HttpRequest, window: Window, active: bool = False) -> object:
    """Newest first, and without their answers."""
    tasks = (Task.objects.filter(state__in=UNFINISHED) if active else Task.objects.all()).order_by("-pk")
    shown = list(tasks.values_list("pk", flat=True)[window.offset : window.offset + window.limit])
    return {"items": _listed(tasks.filter(pk__in=shown), request), "count": tasks.count()}


@router.get("/tasks/{id}", auth=WAITING_SCRIPTS, response=TaskOut)
async def get_task(request: HttpRequest, id: UUID, wait: Wait = 0, through_consent: bool = False) -> TaskOut:
    """The wait ends when the task does or needs a person; with `through_consent`, when `waiting_for` changes."""
    seen: set[str | None] = set()

    def settled(task: TaskOut) -> bool:
        seen.add(task.waiting_for)
        is_news = len(seen) > 1 if through_consent else task.waiting_for in ("consent", "person", "browser")
        return is_news or not task.waiting_for

    return await wakeups.wait_for(wakeups.ATTENTION, lambda: _read_task(request, id), settled, wait)


@router.post("/tasks/{id}/retry", auth=SCRIPTS, response=TaskOut)
def retry_task(request: HttpRequest, id: UUID) -> TaskOut:
    """Queue a failed or killed task again. The person is asked again."""
    advancing.retry_tasks([find(Task.objects.all(), key=id)], actor=actor_of(request), token=token_of(request))
    return _read_task(request, id)


@router.post("/tasks/{id}/kill", auth=SCRIPTS, response=TaskOut)
def kill_task(request: HttpRequest, id: UUID) -> TaskOut:
    advancing.kill_tasks([find(Task.objects.all(), key=id)], actor=actor_of(request))
    return _read_task(request, id)


@router.post("/task-groups", auth=SCRIPTS, response=GroupOut)
def create_group(request: HttpRequest, payload: GroupIn) -> GroupOut:
    """Add many tasks, all or none. `after` may also name tasks of the same request."""
    given = {"idempotency_key": payload.idempotency_key or "", "host": payload.host or ""}
    tasks = add_tasks([one.new_task() for one in payload.tasks], token=token_of(request), **given)
    return get_group(request, tasks[0].group)


@router.get("/task-groups/{id}", auth=SCRIPTS, response=GroupOut)
def get_group(request: HttpRequest, id: UUID) -> GroupOut:
    """Its tasks in the order given, without their answers."""
    return GroupOut(id=id, tasks=_listed(_group(id), request))


@router.post("/task-groups/{id}/retry", auth=SCRIPTS, response=GroupOut)
def retry_group(request: HttpRequest, id: UUID) -> GroupOut:
    """Retry its failed and killed tasks, under one consent."""
    if not (tasks := list(_group(id).filter(state__in=UNANSWERED).only("pk"))):
        raise Conflict("wrong_state", "None of these tasks has failed or was killed.")
    advancing.retry_tasks(tasks, actor=actor_of(request), token=token_of(request))
    return get_group(request, id)


@router.post("/task-groups/{id}/kill", auth=SCRIPTS, response=GroupOut)
def kill_group(request: HttpRequest, id: UUID) -> GroupOut:
    advancing.kill_tasks(list(_group(id).only("pk")), actor=actor_of(request))
    return get_group(request, id)
