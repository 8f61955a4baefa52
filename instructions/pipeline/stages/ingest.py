"""Stage 1: take a message in. The WebSocket and the REST route both come through here."""

from dataclasses import asdict, dataclass

from django.conf import settings
from django.db.models import Count, QuerySet
from django.utils import timezone

from conductor.db.fields import storable
from conductor.db.prepared import insert, prepared
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Busy
from conductor.journal import writer as journal
from instructions.conversations import identity
from instructions.conversations.lookup import binding_of, locate_or_create, peek
from instructions.conversations.models import Conversation
from instructions.language import Problem
from instructions.pipeline import dedupe, loop_guard
from instructions.pipeline.advancing import advance_locked
from instructions.pipeline.consent import asking
from instructions.pipeline.errors import StepError
from instructions.pipeline.models import UNFINISHED, DedupeKey, Instruction, Message, StepWords
from instructions.pipeline.stages.plan import UNBOUND, Plan, PlannedStep, Submission, make_plan, premise_of
from instructions.pipeline.stages.reply import compose_rejection
from instructions.pipeline.step_words import words_of
from instructions.policy.rules import Effect

MISMATCH = Problem(None, "identity_mismatch", "This message came from another account, so nothing ran.")


@dataclass(frozen=True)
class Intake:
    message_id: int
    duplicate: bool
    conversation: Conversation


def ingest(submission: Submission) -> Intake:
    return accept(prepare(submission))


def prepare(submission: Submission) -> Plan:
    return make_plan(submission, peek(submission.chat))


@atomic
def accept(plan: Plan) -> Intake:
    """Store a planned message and set it going. A repeat changes nothing."""
    submission = plan.submission
    # A message with no conversation id may repeat one in any conversation, so its own id is locked as well.
    lock_name("message", submission.chat.platform, submission.assistant_message_id)
    conversation = locate_or_create(submission.chat)
    if premise_of(conversation) != plan.premise:
        plan = make_plan(submission, conversation)

    seen = dedupe.seen([plan.keys, *(step.keys for step in plan.steps)])
    if (earlier := seen.get(plan.keys)) and not _lacked_only_its_id(earlier, plan):
        return Intake(earlier.message or 0, True, conversation)
    if earlier:
        earlier.delete()

    steps = [step for step in plan.steps if step.keys not in seen]
    problems = list(plan.problems)
    binding = binding_of(conversation)
    from_browser = submission.source == Message.Source.BROWSER
    if binding and from_browser:
        identity.observe(binding, submission.principal)
    if binding and (steps or problems) and identity.is_other_account(binding, submission.principal):
        steps, problems = [], [MISMATCH]
    problems += [_denial(step) for step in steps if step.assessment.decision.effect == Effect.DENY]
    if steps and not problems:
        _check_room(len(steps))

    message = _store_message(
        plan, conversation, problems, [row.message or 0 for row in seen.values() if row != earlier]
    )
    dedupe.claim([plan.keys, *(() if problems else (step.keys for step in steps))], message.pk)
    _store_steps(message, steps)
    if conversation.rewound and from_browser and steps and not problems:
        conversation.rewound = False
        conversation.save(update_fields=["rewound"])
    if from_browser and binding and (steps or problems):
        loop_guard.check_turn_limit(conversation)
    if problems and problems[0] not in (UNBOUND, MISMATCH):
        message.reply = compose_rejection(message)
        message.save(update_fields=["reply"])
    advance_locked(conversation)
    return Intake(message.pk, False, conversation)


def _lacked_only_its_id(earlier: DedupeKey, plan: Plan) -> bool:
    """Whether the earlier copy came with no conversation id, and was refused as unbound, while this one has an id."""
    if earlier.key != earlier.loose_key or not plan.submission.chat.conversation_id:
        return False
    errors = Message.objects.filter(pk=earlier.message or 0).values_list("errors", flat=True).first()
    return [error["code"] for error in errors or ()] == [UNBOUND.code]


def _denial(step: PlannedStep) -> Problem:
    reason = step.assessment.decision.reason
    advice = "Do not try to get round this: do without it, or ask the person."
    return Problem(step.assessment.call.block_index, "denied", f"Policy denied it. {reason} {advice}")


@prepared
def _unfinished_by_state() -> QuerySet[Instruction, tuple[str, int]]:
    return Instruction.objects.filter(state__in=UNFINISHED).order_by().values_list("state").annotate(Count("pk"))


def _check_room(count: int) -> None:
    if sum(number for _, number in _unfinished_by_state()) + count > settings.UNFINISHED_LIMIT:
        limit = f"{settings.UNFINISHED_LIMIT:,} unfinished instructions"
        raise Busy("too_many_unfinished", f"Conductor holds at most {limit}. Try again when some have finished.")


def _store_message(plan: Plan, conversation: Conversation, problems: list[Problem], earlier: list[int]) -> Message:
    """`earlier` has the ids of the stored messages that this one continues, and whose blocks it repeats."""
    submission, states = plan.submission, Message.State
    kept = binding_of(conversation) or (plan.reach and (plan.steps or problems))
    message = Message(
        conversation=conversation,
        workspace=plan.reach.workspace if plan.reach else None,
        token_id=submission.token_id,
        source=submission.source,
        site_id=submission.chat.conversation_id,
        assistant_message_id=submission.assistant_message_id,
        raw_text=storable(submission.raw_text) if kept else "",
        via=submission.via,
        model=submission.model,
        state=states.REJECTED if problems else states.RUNNING if plan.steps else states.IGNORED,
        errors=[asdict(problem) | {"message": storable(problem.message)} for problem in problems],
        continued=bool(earlier),
        rewound=conversation.rewound
        or (bool(earlier) and Message.objects.filter(pk__in=earlier, rewound=True).exists()),
        typed_characters=submission.typed_characters,
    )
    journal.record(
        "message.received",
        insert(message),
        actor=submission.actor,
        conversation=conversation.pk,
        state=message.state,
        characters=len(submission.raw_text),
        blocks=len(plan.steps),
        via=message.via,
        error=problems[0].code if problems else None,
    )
    return message


def _store_steps(message: Message, planned: list[PlannedStep]) -> None:
    steps = [insert(_row_of(message, step)) for step in planned]
    for step in steps:
        insert(StepWords(step=step, folded=words_of(step.target, step.tool, step.params, step.declared_uses)))
    if message.errors:
        for step in steps:
            journal.record(f"step.{step.state}", step, conversation=message.conversation_id, tool=step.tool)
        return
    waiting = [(step, plan.draft) for step, plan in zip(steps, planned, strict=True) if plan.draft]
    for step, draft in waiting:
        asking.put(draft, step, message.conversation, together=len(waiting))


def _row_of(message: Message, planned: PlannedStep) -> Instruction:
    assessment = planned.assessment
    step = Instruction(
        message=message,
        **asdict(assessment.call),
        declared_uses=assessment.target.uses(assessment.call.tool).as_json(),
        dedupe_key=planned.keys.exact,
        workspace=assessment.workspace,
        node=assessment.workspace.node,
        state=Instruction.State.QUEUED,
        changes=assessment.changes,
        looks=planned.looks,
        decision=assessment.decision.reason,
        checkpoint_error=assessment.checkpoint_error,
    )
    if message.errors:
        denied = assessment.decision.effect == Effect.DENY
        error = StepError.DENIED_AT_INGEST if denied else StepError.OTHER_BLOCK_DENIED
        step.state, step.error_code, step.error = error.state, error.name, step.decision if denied else ""
        step.finished_at = timezone.now()
    return step
