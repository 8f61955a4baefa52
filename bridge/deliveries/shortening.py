"""Replies that a site did not take whole: a shorter version of a refused one, and the rest of a cut one."""

from bridge.browsers import budgets, sites
from bridge.deliveries.alterations import NOTE_ROOM
from bridge.deliveries.models import TOO_LONG, UPLOAD_FAILED, Alteration, Delivery
from instructions.artifacts.paging import head_within, paging_call, typed_length
from instructions.artifacts.storing import TEXT
from instructions.language import fence
from instructions.pipeline.models import Message
from instructions.pipeline.news.telling import compose_reply
from instructions.pipeline.stages.reply import MARKER_ROOM, Reply, for_model
from instructions.pipeline.stored_output import keep

FAILURES_LIKE_LENGTH = (TOO_LONG, "not_inserted", "not_accepted")
"""A page fails in these ways both for a text that is too long and for faults of its own."""
REST_FRAME_ROOM = 500
"""What `rest.txt` needs besides the text."""


def learn_from_refusal(delivery: Delivery, taken: int | None, *, actor: str) -> int | None:
    """Lower the site's budget, and return the one for another try. None when a shorter turn would not help."""
    platform = delivery.conversation.platform
    Delivery.objects.filter(pk=delivery.pk).update(learned_before=sites.site_of(platform).learned_characters)
    return budgets.lower_budget(platform, typed_length(delivery.text), taken, actor=actor)


def unlearn(delivery: Delivery, *, actor: str) -> None:
    """A reply that fails even when short, as in a chat that is full, says nothing of what the site takes."""
    if first := _replaced(delivery, TOO_LONG):
        budgets.reset_budget(delivery.conversation.platform, first.learned_before, actor=actor)


def shorter_reply(delivery: Delivery, message: Message, budget: int) -> Reply:
    """Write the message's reply again, within a budget that it keeps from now on."""
    message.typed_characters = budget - NOTE_ROOM
    reply = compose_reply(message, list(message.steps.all()), attach=not _replaced(delivery, UPLOAD_FAILED))
    message.reply = reply.text
    message.save(update_fields=["typed_characters", "reply"])
    return reply


def learn_from_cut(delivery: Delivery, cut: Alteration, *, actor: str) -> None:
    """Lower the site's budget, and keep what was cut off a reply where the model can read it."""
    budgets.lower_budget(delivery.conversation.platform, typed_length(delivery.text), cut.taken_characters, actor=actor)
    if delivery.message_id and (rest := _cut_off(delivery, cut)):
        place = {"conversation_id": delivery.conversation_id, "message_id": delivery.message_id}
        cut.rest_key = keep(f"cut-{delivery.pk}.txt", TEXT, rest.encode(), **place)["key"]
        cut.save(update_fields=["rest_key"])


def rest_of(delivery: Delivery, cut: Alteration) -> str:
    """A turn that holds what was cut off, or as much as fits. It is empty when there is nothing to send."""
    budget = budgets.budget_below(typed_length(delivery.text), cut.taken_characters)
    if not (budget and cut.rest_key):
        return ""
    rest = _cut_off(delivery, cut)
    room = budget - NOTE_ROOM - MARKER_ROOM - REST_FRAME_ROOM - (len(fence(rest)) - len(rest))
    shown = rest if typed_length(rest) <= room else _whole_lines(head_within(rest, max(room, 0)))
    call = paging_call(cut.rest_key, len(shown)) if shown != rest else ""
    return for_model("rest", text=fence(shown), call=call)


def _cut_off(delivery: Delivery, cut: Alteration) -> str:
    """From the start of the line that was cut. The reminder is left out, since it is not worth a message."""
    if cut.taken_characters is None:
        return ""
    text = delivery.text.removesuffix(for_model("reminder")).rstrip()
    taken = head_within(text, cut.taken_characters)
    return text[len(_whole_lines(taken)) :] if taken != text else ""


def _whole_lines(text: str) -> str:
    """The text without its unfinished last line, unless that line is most of it."""
    end = text.rfind("\n") + 1
    return text[:end] if end > len(text) // 2 else text


def _replaced(delivery: Delivery, reason: str) -> Delivery | None:
    """The first version of this turn that gave way to another for that reason. Versions share their `created_at`."""
    versions = Delivery.objects.filter(conversation=delivery.conversation_id, created_at=delivery.created_at)
    return versions.filter(state=Delivery.State.DROPPED, reason=reason).only("learned_before").order_by("pk").first()
