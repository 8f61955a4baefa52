"""Stage 3: check policy, consent and holds once more, and let one process run the step."""

from dataclasses import replace
from typing import Any

from django.db import IntegrityError
from django.db.models import QuerySet
from django.utils import timezone

from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.db.fields import storable
from conductor.db.shortcuts import atomic
from conductor.masking.results import mask
from conductor.runtime import processes
from instructions.conversations.holds import is_held
from instructions.conversations.lookup import binding_of, lock
from instructions.language import UnknownName
from instructions.pipeline.advancing import advance_locked, end_unstarted, move_step
from instructions.pipeline.assessing import Assessment, Assessor
from instructions.pipeline.consent import asking
from instructions.pipeline.errors import StepError
from instructions.pipeline.guards import foreseen_refusal
from instructions.pipeline.models import Instruction, Message
from instructions.policy.rules import Effect
from instructions.targets.base import Reach

State = Instruction.State
LAPSED = "The file changed after you were first asked, so that approval lapsed."


def steps_with_context() -> QuerySet[Instruction]:
    related = ("consent", "workspace", "message__workspace", "message__conversation__binding__workspace")
    return Instruction.objects.select_related(*related).defer("message__raw_text", "consent__detail")


def assessor_of(step: Instruction) -> Assessor:
    """An assessor with the present binding and rules. Raises UnknownName when the step has nowhere to run any more."""
    message = step.message
    binding = binding_of(message.conversation)
    if binding and binding.workspace_id != message.workspace_id:
        binding = None
    if not (message.workspace and step.workspace) or (message.source != Message.Source.API and not binding):
        raise UnknownName("unbound", "Its workspace is no longer connected.")
    reach = Reach(message.workspace, binding, message.source == Message.Source.API, message.over_mcp)
    return Assessor(reach, message.conversation, via=message.via, rewound=message.rewound)


def claim(step: Instruction, assessment: Assessment, assessor: Assessor) -> bool:
    """Return whether this process may now run the step. If not, the step was refused, held or asked about."""
    if assessment.decision.effect == Effect.DENY:
        refuse(step, StepError.DENIED_AT_CLAIM, assessment.decision.reason)
        return False
    consent = step.consent
    granted = consent and consent.state == Consent.State.GRANTED and consent.digest == asking.digest_of(assessment)
    lapsed = granted and step.fingerprint != asking.fingerprint_of(assessment)
    if lapsed:
        assessment = replace(assessment, decision=replace(assessment.decision, reason=LAPSED))
    if lapsed or (assessment.decision.effect == Effect.ASK and not granted):
        draft = asking.draft_question(assessment, assessor.reach, {})
        if refusal := foreseen_refusal(draft, assessment, assessor, step.message.conversation_id):
            _fail_unasked(step, refusal)
        else:
            ask_again(step, draft, expected=State.QUEUED)
        return False
    try:
        return _take(step, assessment)
    except IntegrityError:  # the cluster took this process for dead and deleted its row; the sweep will retry
        return False


@atomic
def refuse(step: Instruction, error: StepError, detail: str = "") -> None:
    conversation = lock(step.message.conversation_id)
    end_unstarted(step, conversation.pk, error, detail)
    advance_locked(conversation)


@atomic
def _fail_unasked(step: Instruction, refusal: str) -> None:
    conversation = lock(step.message.conversation_id)
    error, _, shown = storable(mask(refusal)).partition("\n")
    ending: dict[str, Any] = {"error": error, "result": shown, "result_characters": len(shown)}
    if move_step(step, conversation.pk, (State.QUEUED,), State.FAILED, {}, finished_at=timezone.now(), **ending):
        deciding.withdraw(asking.KIND, [step.pk], to=Consent.State.LAPSED)
    advance_locked(conversation)


@atomic
def ask_again(step: Instruction, draft: asking.Draft, *, expected: str) -> None:
    """Put a step that has not run back before a person."""
    conversation = lock(step.message.conversation_id)
    if Instruction.objects.filter(pk=step.pk, state=expected, consent=step.consent_id).exists():
        deciding.withdraw(asking.KIND, [step.pk], to=Consent.State.LAPSED)
        asking.put(draft, step, conversation)
        if Instruction.objects.filter(pk=step.pk, cancelled=True).exists():
            end_unstarted(step, conversation.pk, StepError.CANCELLED)
        advance_locked(conversation)


@atomic
def _take(step: Instruction, assessment: Assessment) -> bool:
    conversation = lock(step.message.conversation_id)
    # A step that was thought to change nothing, and now does, goes back: an earlier failure may mean skipping it.
    if is_held(conversation.pk) or (assessment.changes and not step.changes):
        Instruction.objects.filter(pk=step.pk, state=State.QUEUED).update(
            dispatched_at=None, changes=assessment.changes
        )
        advance_locked(conversation)
        return False
    decision = assessment.decision
    facts = {"target": step.target, "rule": decision.rule_id, "consent": step.consent_id}
    started = {"started_at": timezone.now(), "process_id": processes.current_id(), "changes": assessment.changes}
    taken = move_step(step, conversation.pk, (State.QUEUED,), State.RUNNING, facts, decision=decision.reason, **started)
    if taken and step.consent:
        deciding.use(step.consent)
    return taken
