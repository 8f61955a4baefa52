"""What policy must know about the job that a step types into."""

from dataclasses import replace

from instructions.conversations.models import Conversation
from instructions.policy.actions import Action, Typing
from instructions.policy.rules import START_JOB
from instructions.targets.base import Reach
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.terminal import as_keys


def find_job(job_id: int, workspace_id: int) -> Job | None:
    return Job.objects.filter(pk=job_id, workspace=workspace_id).select_related("conversation").defer("tail").first()


def is_own(job: Job, conversation: Conversation | None) -> bool:
    """A script that names no conversation gets a new one for each message, so all of those count as one."""
    named = [one for one in (job.conversation, conversation) if one and (one.site_id or one.page_key)]
    return job.conversation == conversation or not named


def typing_into(job: Job, action: Action, text: str, reach: Reach) -> Action:
    """The input can do all that the job can, so it asks for the network or to leave the sandbox if the job did."""
    # Imported here so that only a process that judges commands loads tree-sitter.
    from instructions.policy.typed_input import as_edited

    action = replace(action, cwd=job.cwd, network=job.network, unsandboxed=not job.sandbox)
    started = replace(action, tool=START_JOB, command=job.command, terminal=True)
    # What a person allowed their chat is not for a script that names that chat.
    allowed = job.typing_allowed and not (reach.scripted and reach.binding)
    typing = Typing(job.pk, started, job.typed, as_keys(text), allowed, tuple(job.hidden_globs))
    return replace(action, command=as_edited(typing.line), typing=typing)
