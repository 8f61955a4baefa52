"""What happens to a step when its consent is granted, is denied or expires."""

from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.db.shortcuts import advance
from instructions.conversations import holds
from instructions.conversations.binding import change_binding
from instructions.conversations.lookup import lock
from instructions.language import UnknownName
from instructions.network.asking import save_choice
from instructions.network.installs import PACKAGES
from instructions.pipeline.advancing import advance_conversation, end_unstarted
from instructions.pipeline.consent import asking
from instructions.pipeline.errors import StepError
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.stages.claim import assessor_of, steps_with_context
from instructions.policy.rules import Effect
from instructions.policy.stored_rules import add_rule
from instructions.policy.suggested_rules import edit_rules, suggest_rules
from instructions.tools.jobs.models import Job
from instructions.workspaces.models import Mode

State = Instruction.State


def _lock(consent: Consent) -> int | None:
    found = Message.objects.filter(steps=int(consent.subject)).values_list("conversation", flat=True).first()
    return lock(found).pk if found else None


def _granted(consent: Consent, choice: str, actor: str) -> None:
    steps = steps_with_context()
    step = steps.get(pk=consent.subject)
    advance(step, expected=State.WAITING, to=State.QUEUED)
    others = steps.filter(message=step.message_id, state=State.WAITING)
    if choice == deciding.ALL:
        # A step that was asked about later, or again, does not offer this choice, and was not shown with it.
        for other in others:
            if other.consent and any(offer["id"] == choice for offer in other.consent.choices):
                deciding.record_grant(other.consent, deciding.ONCE.id, actor)
    elif choice == asking.TYPING and not step.uses.types:
        Instruction.objects.filter(pk=step.pk).update(allows_typing=True)
    elif choice in (asking.TYPING, asking.ALWAYS, asking.EDITS, asking.AUTO, PACKAGES):
        try:
            _widen(step, choice, actor)
            _release_now_allowed(list(others))
        except UnknownName:
            pass  # its target has gone, which the claim reports
    advance_conversation(step.message.conversation_id)


def _widen(step: Instruction, choice: str, actor: str) -> None:
    assessor = assessor_of(step)
    if choice == asking.TYPING:
        Job.objects.filter(pk=int(step.params["id"]), workspace=step.workspace).update(typing_allowed=True)
    elif choice in (asking.ALWAYS, asking.EDITS):
        rules_from = suggest_rules if choice == asking.ALWAYS else edit_rules
        for rule in rules_from(assessor.assess(step.call, step.workspace).action):
            add_rule(rule, workspace=assessor.reach.workspace, actor=actor)
    elif choice == PACKAGES:
        assert step.consent
        save_choice(step.consent, choice, actor)
    elif assessor.reach.binding and assessor.reach.mode == Mode.ASK:  # it may have been made read-only meanwhile
        change_binding(assessor.reach.binding, mode=Mode.AUTO, actor=actor)


def _release_now_allowed(steps: list[Instruction]) -> None:
    for step in steps:
        assessment = assessor_of(step).assess(step.call, step.workspace, step.checkpoint_error)
        if assessment.decision.effect == Effect.ALLOW and advance(step, expected=State.WAITING, to=State.QUEUED):
            deciding.withdraw(asking.KIND, [step.pk])


def _refused(consent: Consent) -> None:
    step = Instruction.objects.select_related("message").defer("message__raw_text").get(pk=consent.subject)
    conversation_id = step.message.conversation_id
    if consent.state == Consent.State.EXPIRED:
        error = StepError.EXPIRED
        if step.message.source == Message.Source.BROWSER:
            holds.place(conversation_id, "consent_expired")
    else:
        error = StepError.PERSON_DENIED_WITH_NOTE if consent.note else StepError.PERSON_DENIED
    end_unstarted(step, conversation_id, error, consent.note, actor=consent.decided_by)
    advance_conversation(conversation_id)


def _beside(consent: Consent) -> list[int]:
    steps = Instruction.objects.filter(message__steps=int(consent.subject)).exclude(consent=None)
    return list(steps.values_list("consent", flat=True))


STEP_CONSENT = deciding.Kind(_lock, _granted, _refused, _beside)
