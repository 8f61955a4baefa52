"""A reply with the news in front of it, and the keeping of which reply holds which item."""

from collections.abc import Sequence
from dataclasses import replace
from enum import Enum, auto

from django.db.models import QuerySet

from conductor.db.prepared import prepared, update
from conductor.hooks import Hook
from instructions.artifacts.paging import typed_length
from instructions.pipeline.models import Instruction, Message
from instructions.pipeline.news import recording, wording
from instructions.pipeline.news.models import NewsItem
from instructions.pipeline.stages.call_result import compose_call_result
from instructions.pipeline.stages.reply import Reply, compose_rejection, compose_results

NEWS_SHARE = 1 / 3
"""The most of a reply's budget that news takes. What does not fit waits for the next reply."""


class Fate(Enum):
    """What has become of a message's reply."""

    SENT = auto()
    ON_ITS_WAY = auto()
    WITHHELD = auto()
    DROPPED = auto()


fate_of_reply: Hook[[int], Fate | None] = Hook()
"""Asks what has become of the reply to a chat's message or call, given its id. None if no reply was ever queued."""


def compose_reply(message: Message, steps: Sequence[Instruction], *, attach: bool) -> Reply:
    """The news, and then the results or the rejection. Composed again, it replaces what the last version held."""
    return _behind(_news_for(message, steps), message, steps, attach=attach)


def without_uploads(message: Message, reply: Reply) -> str:
    """The same reply, with the same news, for when its files cannot be attached."""
    return _behind(reply.news, message, list(message.steps.all()), attach=False).text


def _behind(news: str, message: Message, steps: Sequence[Instruction], *, attach: bool) -> Reply:
    if message.over_mcp:
        return Reply(news + compose_call_result(message, list(steps), news), news=news)
    if message.errors:
        return Reply(news + compose_rejection(message, reserved=typed_length(news)), news=news)
    reply = compose_results(message, steps, attach=attach, reserved=typed_length(news))
    return replace(reply, text=news + reply.text, news=news)


def _news_for(message: Message, steps: Sequence[Instruction]) -> str:
    if message.stale:
        return ""
    recording.note_ended_jobs(message.conversation_id)
    due = [item for item in _unspent(message.conversation_id) if _is_due(item, message)]
    if not due or _is_a_script_in_a_persons_chat(message):
        return ""
    unanswered = (item for item in due if item.kind == NewsItem.Kind.UNANSWERED and item.message_id)
    dropped = {item.pk for item in unanswered if _fate(item.message_id or 0) is Fate.DROPPED}
    text, told = wording.section(due, message, steps, dropped, int(message.typed_characters * NEWS_SHARE))
    for item in due:
        update(item, {"told_in": message if item in told else None})
    return text


@prepared
def _unspent(conversation_id: int) -> QuerySet[NewsItem]:
    items = NewsItem.objects.filter(conversation=conversation_id, is_spent=False)
    return items.select_related("file").defer("file__content").order_by("pk")


def _is_due(item: NewsItem, message: Message) -> bool:
    """Whether this reply should hold the item. One that turns out to have reached the model is marked as spent."""
    unanswered = item.message_id if item.kind == NewsItem.Kind.UNANSWERED else None
    fates = {_fate(carrier) for carrier in (item.told_in_id, unanswered) if carrier and carrier != message.pk}
    if Fate.SENT in fates:
        update(item, {"is_spent": True, "told_in": None})
    return not fates & {Fate.SENT, Fate.ON_ITS_WAY} and (unanswered or 0) < message.pk


def _fate(message_id: int) -> Fate | None:
    if Message.objects.filter(pk=message_id, source=Message.Source.API).exists():
        return Fate.SENT  # a script reads its reply from the message
    return next(filter(None, fate_of_reply(message_id)), None)


def _is_a_script_in_a_persons_chat(message: Message) -> bool:
    """The news is for the chat's model, which never sees a script's reply."""
    from_model = Message.objects.filter(conversation=message.conversation_id).exclude(source=Message.Source.API)
    return message.source == Message.Source.API and from_model.exists()
