from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse

from bridge.tasks.advancing import kill_tasks, retry_tasks
from bridge.tasks.models import TEXT_FIELDS, UNFINISHED, Task
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import RecordAdmin, column
from conductor.errors import Conflict


@admin.register(Task)
class TaskAdmin(RecordAdmin):
    about = "Every task in the pool. The task board shows what each waits for."
    when_empty = "No tasks yet. `conductor tasks add FILE` adds some."
    list_display = ["__str__", "outcome", "role", "platform", "added"]
    list_filter = ["state"]
    search_fields = ["name", "role"]
    plain_texts = TEXT_FIELDS
    outcome = column("state", markup.pill, "state")
    added = column("added", markup.moment, "created_at")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Task]:
        return Task.objects.defer(*TEXT_FIELDS)

    def page_of(self, row: Task) -> str:
        return reverse("console:task", args=[row.pk])

    @row_action(STEER)
    def retry(self, request: HttpRequest, task: Task) -> str:
        retry_tasks([task], actor=actor_of(request))
        return "It is queued again, and is sent once you approve it."

    @row_action(STEER)
    def kill(self, request: HttpRequest, task: Task) -> str:
        if task.state not in UNFINISHED:
            raise Conflict("finished", f"This task had already ended: it is {task.state}.")
        kill_tasks([task], actor=actor_of(request))
        return "The task is killed."
