"""A job can write, so it does not outlast its chat's right to change things."""

from django.db.models import Q

from conductor.runtime.tasks import SERVER_NODE
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Conversation
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.stopping import stop_job
from instructions.workspaces.models import Mode, Workspace, stricter


def stop_jobs_of_read_only_chats() -> None:
    anything_read_only = (
        Q(workspace__mode=Mode.READ_ONLY)
        | Q(conversation__binding__mode=Mode.READ_ONLY)
        | Q(conversation__binding__workspace__mode=Mode.READ_ONLY)
    )
    jobs = Job.objects.filter(anything_read_only, state=Job.State.RUNNING).defer("tail").order_by("pk")
    for job in jobs.select_related("workspace", "conversation__binding__workspace"):
        if mode_of(job.conversation, job.workspace) == Mode.READ_ONLY:
            stop_job(job)


def mode_of(conversation: Conversation | None, workspace: Workspace) -> str:
    """The mode in which the chat would start a command there now."""
    binding = binding_of(conversation)
    if binding and binding.workspace_id == workspace.pk:
        return binding.effective_mode
    if binding and binding.workspace and workspace.node != SERVER_NODE:
        return stricter(binding.effective_mode, workspace.mode)
    return workspace.mode  # a script named the workspace
