"""What each connected chat is doing, as codes with no content, for the mark in its page."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from django.db.models import OuterRef, QuerySet, Subquery

from bridge.deliveries.models import EXPLANATIONS, STALE, UNSENT, Delivery
from bridge.rounds.models import Round
from conductor.consent.models import Consent
from instructions.conversations import holds
from instructions.conversations.models import Conversation, Hold
from instructions.network.models import HostQuestion
from instructions.pipeline.models import Instruction, Message

Status = Literal["paused", "held", "waiting", "working", "done", "ready"]


@dataclass(frozen=True)
class ChatStatus:
    platform: str
    conversation_id: str
    page_key: str
    binding: int
    status: Status
    reason: str
    """Why it is held: the code of a hold, or of a reply that has not been sent."""
    finished_message: int | None
    """The last answer, if it has no block and ends work that the person asked for."""


def statuses(connected: QuerySet[Conversation], most: int) -> list[ChatStatus]:
    """Of the first `most` of these chats, in a fixed number of queries."""
    newest = Message.objects.filter(conversation=OuterRef("pk")).order_by("-pk")
    chats = connected.values(
        "pk",
        "platform",
        "site_id",
        "page_key",
        "person_at",
        "binding",
        "thread",
        last=Subquery(newest.values("pk")[:1]),
        before_last=Subquery(newest.values("pk")[1:2]),
    )[:most]
    ids = [chat["pk"] for chat in chats]
    if not ids:
        return []
    current = _under_way(ids)
    recent = Message.objects.only("state", "created_at").in_bulk(
        [chat[which] for chat in chats for which in ("last", "before_last") if chat[which]]
    )
    found = []
    for chat in chats:
        # The states of the last two answers, as far as they came after the person last wrote.
        last, before_last = (
            message.state if message and message.created_at >= chat["person_at"] else None
            for message in (recent.get(chat["last"]), recent.get(chat["before_last"]))
        )
        status, reason = current.get(chat["pk"]) or ("done" if last == Message.State.IGNORED else "ready", "")
        # A thread's answer goes to the agent that asked for it.
        ends_work = status == "done" and before_last not in (None, Message.State.IGNORED) and not chat["thread"]
        names = chat["platform"], chat["site_id"], chat["page_key"]
        found.append(ChatStatus(*names, chat["binding"], status, reason, chat["last"] if ends_work else None))
    return found


def _under_way(ids: Sequence[int]) -> dict[int, tuple[Status, str]]:
    """The status of each chat that is not at rest. Of two that are true, the one that is set later is shown."""
    found: dict[int, tuple[Status, str]] = {}
    unsettled = Message.objects.filter(conversation__in=ids, settled_at=None).values_list("conversation", flat=True)
    unsent = Delivery.objects.filter(conversation__in=ids, state__in=UNSENT).exclude(reason=STALE)
    deliveries = list(unsent.order_by("-pk").values_list("conversation", "state", "reason"))
    for pk in [*unsettled, *(pk for pk, _, _ in deliveries)]:
        found[pk] = "working", ""
    for pk, state, reason in deliveries:
        if state == Delivery.State.UNCERTAIN:
            found[pk] = "held", state
        elif state in (Delivery.State.HELD, Delivery.State.FAILED) and reason != "busy":
            found[pk] = "held", reason if reason in EXPLANATIONS else "not_sent"  # a browser may give any text
    for pk in _asking():
        found[pk] = "waiting", ""
    if holds.everything_is_paused():
        found |= dict.fromkeys(ids, ("paused", ""))
    for pk, reason in Hold.objects.filter(conversation__in=ids).order_by("-pk").values_list("conversation", "reason"):
        found[pk] = ("paused", "") if reason == holds.PAUSED else ("held", reason)
    return found


def _asking() -> list[int]:
    """The chats with a step, a connection or a round that waits for a person's answer."""
    pending = Consent.objects.filter(state=Consent.State.PENDING)
    return [
        *Instruction.objects.filter(consent__in=pending).values_list("message__conversation", flat=True),
        *HostQuestion.objects.filter(consent__in=pending).values_list("conversation", flat=True),
        *Round.objects.filter(consent__in=pending).values_list("conversation", flat=True),
    ]
