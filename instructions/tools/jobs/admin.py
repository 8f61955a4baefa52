from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import RecordAdmin
from conductor.database import atomic
from conductor.errors import Conflict
from conductor.journal import writer as journal
from instructions.conversations.admin import link_to, timeline_url
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.stopping import stop_job


@admin.register(Job)
class JobAdmin(RecordAdmin):
    about = "Commands that a chat left running in the background, such as a development server."
    when_empty = "No chat has started a job yet."
    list_display = ["job", "outcome", "chat", "workspace", "started"]
    list_filter = ["state"]
    plain_texts = ("command", "output")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return Job.objects.select_related("conversation", "workspace").defer("tail")

    def page_of(self, row: Job) -> str:
        return timeline_url(row.conversation_id, row.started_at)

    def job(self, job: Job) -> str:
        return markup.code(job.command)

    @admin.display(description="state")
    def outcome(self, job: Job) -> str:
        return markup.pill(job.state)

    @admin.display(description="conversation")
    def chat(self, job: Job) -> str:
        return link_to(job.conversation)

    def started(self, job: Job) -> str:
        return markup.moment(job.started_at)

    @row_action(STEER)
    @atomic
    def stop(self, request: HttpRequest, job: Job) -> str:
        if not stop_job(job.pk):
            raise Conflict("not_running", "This job is no longer running.")
        journal.record("job.stopped", job, actor=actor_of(request), conversation=job.conversation_id)
        return "The job is being stopped."
