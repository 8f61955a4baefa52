"""Making a call, or joining an equal one, and noting that its result was collected."""

import uuid
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from bridge.grants.granting import active_grants, use_grant
from bridge.toolcalls.catalogue import KEY, CheckedCall
from bridge.toolcalls.models import ToolCall
from bridge.toolcalls.sessions import Owner, chat_of, connect, digest_of, lock_owner
from conductor.db.shortcuts import atomic
from conductor.errors import Busy, Conflict, Refusal, TooLarge
from instructions.conversations.lookup import peek
from instructions.language import fence
from instructions.language.spelling import spell_call
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.news.telling import Fate
from instructions.pipeline.stages.ingest import accept
from instructions.pipeline.stages.plan import Plan, Submission, make_plan

RESULT_CHARACTERS = 20_000
"""ChatGPT cuts a result near 10,000 tokens, and Claude near 150,000 characters."""
MOST_UNFINISHED = 20
"""Of one conversation."""
UNCOLLECTED_FOR = timedelta(hours=24)
"""After this, an equal call is no retry."""


class UnknownHandle(Refusal):
    status = 404

    def __init__(self) -> None:
        super().__init__("not_found", "You have no call with that handle. Copy it from the result that gave it.")


@dataclass(frozen=True)
class Started:
    handle: str
    repeats_finished: bool
    """It joined a call that had already ended, so its result may be out of date."""


def start_call(owner: Owner, conversation: str, checked: CheckedCall, *, actor: str, token_id: int) -> Started:
    text = fence(spell_call(checked.call.tool, checked.call.params), "baa")
    if len(text.encode()) > settings.MESSAGE_BYTES:
        raise TooLarge("too_large", "Nothing ran. A call's arguments may be 4 MiB at most. Split the work up.")
    submission = Submission(
        chat_of(owner, conversation),
        uuid.uuid4().hex,
        text,
        Message.Source.MCP,
        actor,
        typed_characters=RESULT_CHARACTERS,
        token_id=token_id,
        call=checked.call,
    )
    return _join_or_accept(owner, checked, make_plan(submission, peek(submission.chat)))


@atomic
def _join_or_accept(owner: Owner, checked: CheckedCall, plan: Plan) -> Started:
    lock_owner(owner.digest)
    # The grant may have ended while the call was judged. Writing its row under this lock could deadlock with that.
    if owner.grant and not active_grants().filter(pk=owner.grant).exists():
        use_grant(owner.grant)  # raises
    conversation = connect(owner, plan.submission.chat, actor=plan.submission.actor)
    digest, key_digest = digest_of(checked.canonical), digest_of(checked.key) if checked.key else ""
    if earlier := _earlier(ToolCall.objects.filter(session=conversation.pk), digest, key_digest):
        return Started(earlier.handle, repeats_finished=earlier.message.settled_at is not None)
    if Message.objects.filter(conversation=conversation, settled_at=None).count() >= MOST_UNFINISHED:
        raise Busy("too_many_calls", f"Nothing ran: {MOST_UNFINISHED} calls are unfinished. Wait for those first.")
    names = {"message_id": accept(plan).message_id, "session_id": conversation.pk}
    return Started(ToolCall.objects.create(digest=digest, key_digest=key_digest, **names).handle, False)


def _earlier(calls: QuerySet[ToolCall], digest: str, key_digest: str) -> ToolCall | None:
    calls = calls.select_related("message").defer("message__raw_text", "message__reply").order_by("-pk")
    if not key_digest:
        recent = Q(message__settled_at=None) | Q(message__settled_at__gt=timezone.now() - UNCOLLECTED_FOR)
        earlier = calls.filter(recent, digest=digest, collected_at=None).first()
        return None if earlier and _is_outdated_look(earlier.message) else earlier
    earlier = calls.filter(key_digest=key_digest).first()
    if earlier and earlier.digest != digest:
        raise Conflict("key_reused", f"Nothing ran: this {KEY} was used for a different call. Give a new one.")
    return earlier


def _is_outdated_look(message: Message) -> bool:
    """A call that changes nothing is harmless to repeat, and its old result would not show a later call's change."""
    steps = Instruction.objects.filter(message__conversation=message.conversation_id, message__gte=message.pk)
    changing = steps.filter(changes=True).values_list("message", flat=True).first()
    return changing not in (None, message.pk)


def find_call(owner: Owner, handle: str) -> ToolCall:
    calls = ToolCall.objects.select_related("message").defer("message__raw_text")
    if call := calls.filter(session__owner=owner.digest, handle=handle).first():
        return call
    raise UnknownHandle


def refused_step(message: Message) -> Instruction | None:
    """A call that was cancelled or denied has its answer at once, though its message waits behind earlier ones."""
    return message.steps.filter(state__in=(Instruction.State.SKIPPED, Instruction.State.DENIED)).first()


def collect(call: ToolCall) -> None:
    if call.message.settled_at is None and not refused_step(call.message):
        raise Conflict("not_finished", "That call has no result yet.")
    ToolCall.objects.filter(pk=call.pk, collected_at=None).update(collected_at=timezone.now())


def fate_of_result(message_id: int) -> Fate | None:
    """News in a result that nobody has collected is told again in the next."""
    collected = ToolCall.objects.filter(pk=message_id, collected_at__gte=F("message__settled_at"))
    return Fate.SENT if collected.exists() else None
