"""Policy's verdict on one call: at ingest, in a preview, and again at the claim."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from conductor.runtime import processes
from instructions.conversations.models import Conversation
from instructions.language import Call
from instructions.pipeline import job_input
from instructions.pipeline.models import Message
from instructions.policy.actions import Action
from instructions.policy.judging import Circumstances, Decision, decide
from instructions.policy.repositories import endangered_repository
from instructions.policy.rules import Effect, Rule
from instructions.policy.stored_rules import rules_for
from instructions.sandbox.probe import probe
from instructions.sandbox.repositories import steers_git
from instructions.targets.base import Reach, Target
from instructions.targets.registry import Targets
from instructions.tools.base import paths_in
from instructions.tools.jobs.terminal import obstacle_to_typing
from instructions.workspaces.folder import Folder, PathRefused
from instructions.workspaces.guarded import apart_from_other_workspaces, folder_of
from instructions.workspaces.models import Workspace, stricter

CAUTIONS: dict[str, str] = {
    Message.Via.DOM: "This message was read from the page, not from the site's stream, so its changes wait for you.",
    Message.Via.HISTORY: "This message was recovered from the chat's history, so its changes wait for you.",
    Message.Via.DELAYED: "This message took over 10 minutes to arrive, so its changes wait for you.",
}
REWOUND = "This answer replaces one that had already changed something, so its changes wait for you."


@dataclass(frozen=True)
class Assessment:
    call: Call
    target: Target
    workspace: Workspace
    folder: Folder | None
    """None when the step runs on another node. That node has the files, and judges it again at the claim."""
    mode: str
    action: Action
    decision: Decision
    changes: bool
    checkpoint_error: str
    cautious: bool
    """It asks for a reason that no rule or mode can lift."""
    obstacle: str = ""
    """Why it could only fail as things are. An earlier step may yet change that."""


class Assessor:
    def __init__(
        self,
        reach: Reach,
        conversation: Conversation | None = None,
        *,
        via: str = Message.Via.STREAM,
        rewound: bool = False,
    ) -> None:
        self.reach = reach
        self.conversation = conversation
        self.targets = Targets(reach)
        self._rules = {reach.workspace.pk: rules_for(reach.workspace, reach.binding)}
        self._caution = REWOUND if rewound else CAUTIONS.get(via, "")

    def rules_at(self, target: Target) -> Sequence[Rule]:
        """The rules of the message's workspace and, for another node, the rules of that node's workspace too."""
        if target.workspace.pk not in self._rules:
            both = [*self._rules[self.reach.workspace.pk], *rules_for(target.workspace, self.reach.binding)]
            self._rules[target.workspace.pk] = list(dict.fromkeys(both))
        return target.rules(self._rules[target.workspace.pk])

    def assess(self, call: Call, workspace: Workspace | None = None, checkpoint_error: str = "") -> Assessment:
        """`workspace` is where the step was placed at ingest. Raises UnknownName when its target has gone."""
        target = self.targets.find(call.target, workspace)
        workspace = target.workspace
        folder = folder_of(workspace) if workspace.node == processes.current_node() else None
        if folder and self.reach.over_mcp:
            folder = apart_from_other_workspaces(folder, workspace.node)
        mode = self.reach.mode
        if workspace.pk != self.reach.workspace.pk:
            mode = stricter(mode, workspace.mode)
        action = target.action(call, folder)
        job, obstacle = None, ""
        if typed := target.uses(call.tool).types:
            job_id, text = int(call.params["id"]), call.params[typed]
            job = job_input.find_job(job_id, workspace.pk)
            obstacle = obstacle_to_typing(job_id, job, text)
            if job and not obstacle:
                action = job_input.typing_into(job, action, text, self.reach)
        sandboxed = action.command is None or folder is None or probe().available
        circumstances = Circumstances(mode, workspace.path, sandboxed, workspace.trust_unsandboxed)
        decision = decide(action, self.rules_at(target), circumstances)
        if folder and target.uses_files and (hopeless := _hopeless(call, target, folder, decision)):
            decision = Decision(Effect.DENY, hopeless)
        if job and not job_input.is_own(job, self.conversation):
            decision = Decision(Effect.DENY, f"{job} belongs to another chat, and only that chat may type into it.")
        changes = action.changes and not decision.read_only

        cautions = [self._caution]
        if changes and folder and action.command and (repository := endangered_repository(action, folder)):
            cautions.append(
                f"It may destroy the git repository {repository}, which undo can bring back only if it is small."
            )
        if folder and any(_steers_git(folder, path) for path in action.writes):
            cautions.append("This file is a hook or a setting of your git, which acts on it outside the sandbox.")
        if checkpoint_error:
            cautions.append(f"It could not be undone, as no checkpoint can be taken: {checkpoint_error}")
        caution = " ".join(filter(None, cautions)) if changes and decision.effect != Effect.DENY else ""
        if caution:
            asked = [decision.reason] if decision.effect == Effect.ASK else []
            decision = replace(decision, effect=Effect.ASK, reason=" ".join([*asked, caution]))
        return Assessment(
            call, target, workspace, folder, mode, action, decision, changes, checkpoint_error, bool(caution), obstacle
        )


def _steers_git(folder: Folder, path: str) -> bool:
    """`path` is one of a file's spellings, and its real path is always among those."""
    try:
        # Nobody is asked about a write that the tool would refuse.
        return steers_git(folder.root, folder.root / path) and bool(folder.resolve(path, writing=True))
    except PathRefused:
        return False


def _hopeless(call: Call, target: Target, folder: Folder, decision: Decision) -> str:
    """Why the step could only fail, so that nobody is asked to approve it. Empty if it may work."""
    if not folder.root.is_dir():
        return f"The workspace's folder, {folder.root}, is gone. The person must put it back or choose another."
    if moved_to := folder.moved_to():
        return (
            f"The workspace's folder has moved to {moved_to}, and {folder.root} only leads there through a symlink. "
            f"The person must move it back, or run `conductor workspace add {shlex.quote(str(moved_to))}` and "
            "connect this chat to that workspace."
        )
    paths = paths_in(call.params, target.uses(call.tool).paths)
    if decision.effect == Effect.ASK and not all(map(folder.spellings, paths)):
        return f"Its path is outside the workspace, {folder.root}."
    return ""
