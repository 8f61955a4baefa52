"""What a person is shown, and may answer, when a step waits for consent."""

import hashlib
import json
import textwrap
from dataclasses import dataclass, replace
from pathlib import Path

from conductor.consent import deciding
from conductor.consent.deciding import ALL, ONCE, Choice, ConsentRequest
from conductor.consent.models import Consent
from conductor.db.fields import storable
from instructions.conversations.models import Conversation
from instructions.network import installs
from instructions.network.asking import remember_offer
from instructions.network.package_defaults import package_hosts, workspace_paths
from instructions.network.package_settings import read_settings
from instructions.pipeline.assessing import Assessment
from instructions.pipeline.models import Instruction
from instructions.policy.rules import describe_rule
from instructions.policy.secret_files import is_likely_secret
from instructions.policy.suggested_rules import edit_rules, suggest_rules
from instructions.sandbox.probe import BUBBLEWRAP, probe
from instructions.targets.base import Reach
from instructions.tools.base import Preview, ToolError, paths_in
from instructions.workspaces.models import Mode

KIND = "step"
ALWAYS, AUTO = "always", "auto"
EDITS = "edits"
TYPING = "typing"


@dataclass(frozen=True)
class Draft:
    """A question made outside the transaction, since it reads files."""

    question: ConsentRequest
    fingerprint: str
    foreseen: Preview | ToolError | None
    package_hosts: installs.PackageHosts | None = None
    """Set when it offers to allow package installs."""


def digest_of(assessment: Assessment) -> str:
    """A hash of the exact action, and of whether the person was warned that it cannot be undone."""
    call = assessment.call
    action = [call.target, call.tool, call.params, assessment.workspace.pk, bool(assessment.checkpoint_error)]
    if recipients := assessment.action.recipients:
        action.append(recipients)
    return hashlib.sha256(json.dumps(action, sort_keys=True).encode()).hexdigest()


def fingerprint_of(assessment: Assessment) -> str:
    """The present state of the files that the step would write, if it names any."""
    writes = paths_in(assessment.call.params, assessment.target.uses(assessment.call.tool).writes)
    return assessment.folder.fingerprint(*writes) if writes and assessment.folder else ""


def draft_question(assessment: Assessment, reach: Reach, pending: dict[Path, bytes]) -> Draft:
    """`pending` holds the files as earlier steps will leave them, and is brought up to date with this one."""
    fingerprint = fingerprint_of(assessment)
    foreseen = foresee(assessment, pending)
    call, action = assessment.call, assessment.action
    title = f"@{call.target}::{call.tool} {' '.join(action.paths[:1])}".strip()
    if action.recipients:
        title = f"{title}, to {action.recipients}"
    if action.command is not None:
        notes = {
            f"in {action.cwd}": action.cwd != ".",
            "with a terminal": action.terminal,
            "with the network": action.network,
            "outside the sandbox": action.unsandboxed,
        }
        title = ", ".join([title, *(note for note, applies in notes.items() if applies)])
        detail, form = action.command, Consent.Format.COMMAND
        if typing := action.typing:
            title = f"{title}, into job {typing.job_id}: {textwrap.shorten(typing.job.command or '', 120)}"
            detail = typing.line
    elif isinstance(foreseen, Preview) and foreseen.diff:
        detail, form = foreseen.diff, Consent.Format.DIFF
    else:
        detail, form = json.dumps(call.params, indent=2, ensure_ascii=False), Consent.Format.TEXT

    choices, hosts = [ONCE], None
    if not assessment.cautious:
        if action.terminal or (action.typing and not action.typing.allowed):
            covers = "This chat can then make the job do whatever it is able to. Deny and ask rules still hold."
            choices.append(Choice(TYPING, "Approve, with all input to this job", covers))
        if hosts := _package_hosts(assessment):
            choices.append(installs.offer(hosts, assessment.workspace))
        if rules := suggest_rules(action):
            saved = "; ".join(map(describe_rule, rules))
            choices.append(Choice(ALWAYS, "Always allow", f"Saves for {reach.workspace.name}: {saved}"))
        if _edit_rules_would_help(assessment):
            meaning = f"For every chat in {reach.workspace.name}. Not for commands."
            choices.append(Choice(EDITS, "Allow edits in this project", meaning))
        # Switching the chat to auto is no help on a node whose own mode is stricter.
        auto_helps = assessment.workspace == reach.workspace or assessment.workspace.mode == Mode.AUTO
        is_a_chat = reach.binding and not (reach.scripted or reach.over_mcp)
        if is_a_chat and reach.mode == Mode.ASK and auto_helps and not action.external:
            choices.append(Choice(AUTO, "Switch this chat to auto", "Its changes then run without asking."))
    question = ConsentRequest(
        digest_of(assessment), storable(title), storable(detail), form, assessment.decision.reason, "", choices
    )
    return Draft(question, fingerprint, foreseen, hosts)


def _package_hosts(assessment: Assessment) -> installs.PackageHosts | None:
    """An install would go on to ask about its host, so its own question offers to settle both."""
    if not (assessment.folder and installs.installs_packages(assessment.action)):
        return None
    if not probe().available or probe().name != BUBBLEWRAP:
        return None
    hosts = package_hosts(read_settings(), workspace_paths())
    return hosts if any(hosts.values()) else None


def _edit_rules_would_help(assessment: Assessment) -> bool:
    """They would not if a rule asks about the edit, or if the chat may not simply read its file."""
    action, decision = assessment.action, assessment.decision
    is_held = decision.rule_id is not None or decision.needs_named_rule or any(map(is_likely_secret, action.paths))
    return bool(edit_rules(action)) and not is_held


def foresee(assessment: Assessment, pending: dict[Path, bytes]) -> Preview | ToolError | None:
    """Return what a write would do now, or why it would fail, and note its outcome in `pending`."""
    try:
        preview = assessment.folder and assessment.target.preview(assessment.call, assessment.folder, pending)
    except ToolError as error:
        return error
    if preview:
        pending[preview.path] = preview.after
    return preview or None


def put(draft: Draft, step: Instruction, conversation: Conversation, *, together: int = 1) -> None:
    """Ask, and make the step wait. `together` counts the steps of its message that are asked about at once."""
    choices = list(draft.question.choices)
    if together > 1:
        choices.insert(1, Choice(ALL, f"Approve all {together} steps", "Those that were asked about with this one."))
    origin = f"{conversation} in {step.workspace}"
    question = replace(draft.question, origin=origin, choices=choices)
    step.consent = deciding.ask(KIND, step.pk, question, conversation=conversation.pk)
    if draft.package_hosts and step.workspace:
        remember_offer(step.consent, conversation.pk, step.workspace, draft.package_hosts)
    step.state, step.fingerprint, step.decision = Instruction.State.WAITING, draft.fingerprint, question.reason
    step.dispatched_at = step.started_at = step.process = None
    fields = ["consent", "state", "fingerprint", "decision", "checkpoint_error"]
    step.save(update_fields=[*fields, "dispatched_at", "started_at", "process"])
