from django.contrib import admin
from django.http import HttpRequest

from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import column
from conductor.errors import Conflict
from instructions.conversations.admin import ChatRecordAdmin
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.stopping import stop_job


@admin.register(Job)
class JobAdmin(ChatRecordAdmin):
    about = "Commands that a chat left running in the background, such as a development server."
    when_empty = "No chat has started a job yet."
    list_display = ["job", "outcome", "chat", "when"]
    time_field = "started_at"
    unlisted = ("tail", "typed")
    plain_texts = ("command", "output")
    job = column("job", markup.code, "command")

    @row_action(STEER)
    def stop(self, request: HttpRequest, job: Job) -> str:
        if not stop_job(job, actor=actor_of(request)):
            raise Conflict("not_running", "This job is no longer running.")
        return "The job is being stopped."
