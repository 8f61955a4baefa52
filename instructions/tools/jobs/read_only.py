"""A job can write, so it does not outlast its chat's right to change things."""

from django.db.models import Q

from conductor.runtime.tasks import SERVER_NODE
from instructions.conversations.lookup import binding_of
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.stopping import stop_job
from instructions.workspaces.models import Mode, stricter


def stop_jobs_of_read_only_chats() -> None:
    anything_read_only = (
        Q(workspace__mode=Mode.READ_ONLY)
        | Q(conversation__binding__mode=Mode.READ_ONLY)
        | Q(conversation__binding__workspace__mode=Mode.READ_ONLY)
    )
    jobs = Job.objects.filter(anything_read_only, state=Job.State.RUNNING).defer("tail").order_by("pk")
    for job in jobs.select_related("workspace", "conversation__binding__workspace"):
        if _mode_of(job) == Mode.READ_ONLY:
            stop_job(job)


def _mode_of(job: Job) -> str:
    """The mode in which its chat would start it now."""
    binding = binding_of(job.conversation)
    if binding and binding.workspace_id == job.workspace_id:
        return binding.effective_mode
    if binding and binding.workspace and job.workspace.node != SERVER_NODE:
        return stricter(binding.effective_mode, job.workspace.mode)
    return job.workspace.mode  # a script named the workspace
