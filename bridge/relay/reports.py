"""What the server does with each thing that a browser reports."""

import uuid

from django.db.models import QuerySet

from bridge.browsers import budgets, sites
from bridge.browsers.connections import Connection, note_presence
from bridge.browsers.models import Site
from bridge.checks import running as checks
from bridge.deliveries import alterations, outbox, shortening
from bridge.deliveries.models import Delivery, Verdict
from bridge.relay import frames
from bridge.rounds import answer_matching, recovery
from conductor.db.prepared import prepared, update
from conductor.db.shortcuts import atomic
from conductor.errors import NotFound
from conductor.journal import writer as journal
from instructions.conversations import holds, identity
from instructions.conversations.lookup import Chat, binding_of, locate, locate_or_create
from instructions.conversations.models import HOLD_TEXTS, Conversation
from instructions.language import message_key
from instructions.pipeline import cancelling, dedupe
from instructions.pipeline.models import Message
from instructions.pipeline.stages import ingest
from instructions.pipeline.stages.plan import Plan, check_size


def relay_message(connection: Connection, frame: frames.FinalMessage) -> bool:
    """Take a final message in, and return whether it is a duplicate."""
    site = sites.site_of(frame.platform)
    if checks.is_check_chat(frame.chat):
        _accept_for_check(connection, frame, site)
        return False
    budget = budgets.budget_of(site, long_turns=budgets.LONG_TURNS in connection.features)
    room = alterations.typed_room(budget.characters, frame.chat)
    submission = frame.submission(
        Message.Source.BROWSER, connection.actor, typed_characters=room, token_id=connection.browser.token_id
    )
    return _accept(connection, frame, ingest.prepare(submission), site)


@atomic
def _accept(connection: Connection, frame: frames.FinalMessage, plan: Plan, site: Site) -> bool:
    intake = ingest.accept(plan)
    [(socket, thread)] = _socket_and_thread(intake.conversation.pk)
    if socket != connection.key:
        note_presence(connection, intake.conversation.pk)
    if not intake.duplicate and plan.submission.via == Message.Via.STREAM:
        sites.note_readable(site)
    delivery = _delivery_answered(connection, intake.conversation.pk, frame)
    if thread and (delivery or not (frame.delivery_id or frame.in_reply_to)):
        answer_matching.take_message(intake, plan.submission, delivery)
    elif delivery and delivery.verdict == Verdict.CUT and not intake.duplicate:
        _follow_cut(delivery, intake)
    return intake.duplicate


def _follow_cut(delivery: Delivery, answer: ingest.Intake) -> None:
    has_no_block = Message.objects.filter(pk=answer.message_id, state=Message.State.IGNORED).exists()
    if has_no_block and binding_of(answer.conversation):
        outbox.send_rest(delivery)


@atomic
def _accept_for_check(connection: Connection, frame: frames.FinalMessage, site: Site) -> None:
    """A check's answer is only read. It is not stored, and its block never reaches the pipeline."""
    check_size(frame.raw_text)
    if frame.via == Message.Via.STREAM:
        sites.note_readable(site)
    if (conversation := locate(frame.chat)) and (delivery := _delivery_answered(connection, conversation.pk, frame)):
        checks.take_answer(delivery, frame.raw_text)


def _delivery_answered(connection: Connection, conversation_id: int, frame: frames.FinalMessage) -> Delivery | None:
    delivery = _delivery_named(conversation_id, frame.delivery_id, frame.in_reply_to)
    if delivery and delivery.state != Delivery.State.SENT:  # an answer is the best proof that the site took the turn
        outbox.take_receipt(delivery, Delivery.State.SENT, actor=connection.actor)
    return delivery


@prepared
def _socket_and_thread(conversation_id: int) -> QuerySet[Conversation, tuple[str | None, int | None]]:
    return Conversation.objects.filter(pk=conversation_id).values_list("presence__connection", "thread")


@atomic
def relay_receipt(connection: Connection, frame: frames.Receipt) -> None:
    delivery = _delivery_with_id(frame.delivery_id)
    if delivery is None:
        raise NotFound("delivery")
    conversation = delivery.conversation
    if frame.conversation_id and conversation.page_key and not conversation.site_id:
        locate(Chat(conversation.platform, frame.conversation_id, conversation.page_key))
    reason = (frame.reason or "")[:200]
    outbox.take_receipt(
        delivery,
        frame.state,
        reason=reason,
        attempt=frame.attempt,
        taken=frame.taken_characters,
        socket=connection.key,
        actor=connection.actor,
    )
    if frame.turn_id:
        update(delivery, {"turn_id": frame.turn_id})
    if frame.state != "held":
        connection.offered.discard(str(delivery.key))


@atomic
def relay_turn(connection: Connection, frame: frames.Turn) -> None:
    conversation = locate(frame.chat)
    if conversation is None:
        return
    note_presence(connection, conversation.pk)
    verdict, taken = frame.verdict or "", frame.taken_characters
    alteration = alterations.note_verdict(conversation, frame.turn_id, verdict, taken, actor=connection.actor)
    if frame.kind == "delivery":
        # A turn that names no delivery belongs to the one that was offered last.
        offered = Delivery.objects.filter(conversation=conversation, attempt__gt=0).order_by("pk")
        named = _delivery_named(conversation.pk, frame.delivery_id, None)
        if delivery := named if frame.delivery_id else offered.last():
            update(delivery, {"turn_id": frame.turn_id, "verdict": verdict})
            if alteration and verdict == Verdict.CUT:
                shortening.learn_from_cut(delivery, alteration, actor=connection.actor)
        return
    # A resent turn must not cancel the work that came after it.
    key = message_key("turn", str(conversation.pk), frame.turn_id, frame.kind)
    if binding_of(conversation) and not dedupe.seen([keys := dedupe.Keys(key, key)]):
        dedupe.claim([keys])
        if frame.kind != cancelling.PERSON:
            outbox.withhold_replies(conversation.pk, actor=connection.actor)
        cancelling.take_turn(conversation, frame.kind, actor=connection.actor)
        answer_matching.take_turn(conversation.pk, frame.kind)


@atomic
def relay_page(connection: Connection, frame: frames.OpenPage) -> None:
    conversation = locate_or_create(frame.chat) if frame.conversation_id else locate(frame.chat)
    if conversation:
        note_presence(connection, conversation.pk)
        if binding := binding_of(conversation):
            identity.observe(binding, frame.principal or "")
            recovery.look_soon(conversation.pk)


@atomic
def relay_trouble(connection: Connection, frame: frames.Trouble) -> None:
    conversation = locate(frame.chat)
    journal.record(
        f"site.{frame.kind}",
        actor=connection.actor,
        conversation=conversation.pk if conversation else None,
        platform=frame.platform,
        transport=frame.transport,
    )
    delivery = _delivery_named(conversation.pk, frame.delivery_id, frame.in_reply_to) if conversation else None
    if delivery:
        checks.take_trouble(delivery, frame.kind, frame.transport)
    if frame.kind == "unreadable":
        sites.note_unreadable(frame.platform, frame.transport or "")
    elif frame.kind == "incomplete" and conversation:
        if delivery or not (frame.delivery_id or frame.in_reply_to):
            # The site goes on writing an answer whose stream was only lost.
            recoverable = frame.detail in ("cut", "ambiguous") and "recover" in connection.features
            answer_matching.take_incomplete(conversation.pk, delivery, recoverable=recoverable)
    elif frame.kind in HOLD_TEXTS and conversation and binding_of(conversation):
        holds.place(conversation.pk, frame.kind)
        holds.changed(conversation.pk)


def _delivery_with_id(delivery_id: str) -> Delivery | None:
    try:
        key = uuid.UUID(delivery_id).hex
    except ValueError:
        return None
    return next(iter(_with_key(key)), None)


@prepared
def _with_key(key: str) -> QuerySet[Delivery]:
    return Delivery.objects.filter(key=key).select_related("conversation")


def _delivery_named(conversation_id: int, delivery_id: str | None, turn_id: str | None) -> Delivery | None:
    if delivery_id:
        delivery = _delivery_with_id(delivery_id)
        return delivery if delivery and delivery.conversation_id == conversation_id else None
    return Delivery.objects.filter(conversation=conversation_id, turn_id=turn_id).first() if turn_id else None
