"""What a person's answer to a step's consent sets in motion."""

from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.database import advance
from instructions.conversations import holds
from instructions.conversations.binding import change_binding
from instructions.conversations.finding import lock
from instructions.language import UnknownName
from instructions.pipeline import claiming, questions
from instructions.pipeline.advancing import advance_conversation, end_unstarted
from instructions.pipeline.models import Instruction, Message
from instructions.policy.narrowing import narrow_rules
from instructions.policy.rules import add_rule
from instructions.policy.values import Effect
from instructions.workspaces.models import Mode

State = Instruction.State


def _lock(consent: Consent) -> int | None:
    found = Message.objects.filter(steps=int(consent.subject)).values_list("conversation", flat=True).first()
    return lock(found).pk if found else None


def _granted(consent: Consent, choice: str, actor: str) -> None:
    steps = claiming.steps_with_context()
    step = steps.get(pk=consent.subject)
    advance(step, expected=State.WAITING, to=State.QUEUED)
    others = steps.filter(message=step.message_id, state=State.WAITING)
    if choice == questions.ALL:
        for other in others:
            if other.consent:
                deciding.grant(other.consent, actor=actor)
    elif choice in (questions.ALWAYS, questions.AUTO):
        try:
            _widen(step, choice, actor)
            _release_now_allowed(list(others))
        except UnknownName:
            pass  # its target has gone, which the claim reports
    advance_conversation(step.message.conversation_id)


def _widen(step: Instruction, choice: str, actor: str) -> None:
    assessor = claiming.assessor_of(step)
    if choice == questions.ALWAYS:
        for rule in narrow_rules(assessor.assess(step.call, step.workspace).action):
            add_rule(rule, workspace=assessor.reach.workspace, actor=actor)
    elif assessor.reach.binding and assessor.reach.mode == Mode.ASK:  # not a chat made read-only since it asked
        change_binding(assessor.reach.binding, mode=Mode.AUTO, actor=actor)


def _release_now_allowed(steps: list[Instruction]) -> None:
    for step in steps:
        assessment = claiming.assessor_of(step).assess(step.call, step.workspace, step.checkpoint_error)
        if assessment.decision.effect == Effect.ALLOW and advance(step, expected=State.WAITING, to=State.QUEUED):
            deciding.withdraw(questions.KIND, [step.pk])


def _refused(consent: Consent) -> None:
    step = Instruction.objects.select_related("message").defer("message__raw_text").get(pk=consent.subject)
    conversation_id = step.message.conversation_id
    if consent.state == Consent.State.EXPIRED:
        error = "Nobody approved it in time, so the approval expired. Ask the person whether they still want it."
        if step.message.source == Message.Source.BROWSER:
            holds.place(conversation_id, "consent_expired", "An approval expired. Write to the chat, or resume it.")
    else:
        error = f"The person denied it: {consent.note}" if consent.note else "The person denied it. Do not repeat it."
    end_unstarted(step, State.DENIED, error, conversation_id, consent.decided_by)
    advance_conversation(conversation_id)


STEP_CONSENT = deciding.Kind(_lock, _granted, _refused)
