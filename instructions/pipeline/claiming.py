"""The claim: the last look at policy, consent and holds, and the guarded update that lets one process run a step."""

from dataclasses import replace

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone

from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.database import advance, atomic
from conductor.journal import writer as journal
from conductor.runtime import processes, wakeups
from instructions.conversations.finding import binding_of, lock
from instructions.conversations.holds import is_held
from instructions.language import UnknownName
from instructions.pipeline import questions
from instructions.pipeline.advancing import advance_locked, end_unstarted
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.pipeline.models import Instruction, Message
from instructions.policy.values import Effect
from instructions.targets.base import Reach

State = Instruction.State
LAPSED = "The file changed after you were first asked, so that approval lapsed."


def steps_with_context() -> QuerySet[Instruction]:
    related = ("consent", "workspace", "message__workspace", "message__conversation__binding__workspace")
    return Instruction.objects.select_related(*related).defer("message__raw_text", "consent__detail")


def assessor_of(step: Instruction) -> Assessor:
    """Judges as things stand now. Raises UnknownName when the step has nowhere to run any more."""
    message = step.message
    binding = binding_of(message.conversation)
    if binding and binding.workspace_id != message.workspace_id:
        binding = None
    if not (message.workspace and step.workspace) or (message.source == Message.Source.BROWSER and not binding):
        raise UnknownName("unbound", "Its workspace is no longer connected.")
    reach = Reach(message.workspace, binding, scripted=message.source == Message.Source.API)
    return Assessor(reach, via=message.via, rewound=message.rewound)


def claim(step: Instruction, assessment: Assessment, reach: Reach) -> bool:
    """Return whether this process may now run the step. If not, the step has been denied, held or asked about."""
    if assessment.decision.effect == Effect.DENY:
        refuse(step, State.DENIED, f"Policy denied it. {assessment.decision.reason}")
        return False
    consent = step.consent
    granted = consent and consent.state == Consent.State.GRANTED and consent.digest == questions.digest_of(assessment)
    lapsed = granted and step.fingerprint != questions.fingerprint_of(assessment)
    if lapsed:
        assessment = replace(assessment, decision=replace(assessment.decision, reason=LAPSED))
    if lapsed or (assessment.decision.effect == Effect.ASK and not granted):
        ask_again(step, questions.draft_question(assessment, reach, {}), expected=State.QUEUED)
        return False
    try:
        return _take(step, assessment)
    except IntegrityError:  # the cluster has given this process up; once it is back, the sweep sends the step again
        return False


@atomic
def refuse(step: Instruction, state: str, error: str) -> None:
    conversation = lock(step.message.conversation_id)
    end_unstarted(step, state, error, conversation.pk)
    advance_locked(conversation)


@atomic
def ask_again(step: Instruction, draft: questions.Draft, *, expected: str) -> None:
    """Put a step that has not run back before a person."""
    conversation = lock(step.message.conversation_id)
    if Instruction.objects.filter(pk=step.pk, state=expected, consent=step.consent_id).exists():
        deciding.withdraw(questions.KIND, [step.pk], to=Consent.State.LAPSED)
        questions.put(draft, step, conversation)
        if Instruction.objects.filter(pk=step.pk, cancelled=True).exists():
            end_unstarted(step, State.SKIPPED, "The person cancelled this message.", conversation.pk)
        advance_locked(conversation)


@atomic
def _take(step: Instruction, assessment: Assessment) -> bool:
    conversation = lock(step.message.conversation_id)
    # A step that turns out to change something must be looked at again: an earlier one may have failed.
    if is_held(conversation.pk) or assessment.changes > step.changes:
        Instruction.objects.filter(pk=step.pk, state=State.QUEUED).update(
            dispatched_at=None, changes=assessment.changes
        )
        advance_locked(conversation)
        return False
    started = {"started_at": timezone.now(), "process_id": processes.current_id(), "changes": assessment.changes}
    if not advance(step, expected=State.QUEUED, to=State.RUNNING, decision=assessment.decision.reason, **started):
        return False
    if step.consent:
        deciding.use(step.consent)
    journal.record(
        "step.started",
        step,
        conversation=conversation.pk,
        target=step.target,
        tool=step.tool,
        rule=assessment.decision.rule_id,
        consent=step.consent_id,
    )
    wakeups.announce(wakeups.ATTENTION)
    return True
