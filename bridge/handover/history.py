"""Which messages make up a chat's work, counting the chats that it took over from."""

from dataclasses import dataclass

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from bridge.deliveries.models import UNSENT, Delivery
from bridge.handover.models import Handover
from instructions.conversations.models import Binding
from instructions.pipeline.models import Instruction, Message


@dataclass(frozen=True)
class History:
    node: str
    """Where its workspace is."""
    chats: list[int]
    messages: QuerySet[Message]
    unanswered: set[int]
    """The messages whose replies no model has acted on."""
    dropped: QuerySet[Message]
    """Those whose replies the person chose not to send."""


def history_of(binding: Binding) -> History:
    """Only what was done in the binding's present workspace counts."""
    assert binding.workspace
    chats, wanted = [binding.conversation_id], Q(conversation=binding.conversation_id)
    unanswered, handed_on = set(unanswered_messages(binding.conversation_id)), []
    # This ends, since a chat that has had any part in a handover cannot become a successor.
    while link := Handover.objects.filter(successor=chats[-1]).first():
        if not has_worked(*chats):
            unanswered.update(link.unanswered)
        handed_on += link.unanswered
        chats.append(link.source_id)
        wanted |= Q(conversation=link.source_id, created_at__lte=link.created_at)
    messages = Message.objects.filter(wanted, workspace=binding.workspace)
    dropped = messages.filter(_is_dropped()).exclude(pk__in=handed_on)
    return History(binding.workspace.node, chats, messages, unanswered, dropped)


def last_successor(message: Message) -> int | None:
    """The chat that now carries on this message's work, in the same workspace."""
    chat, since = message.conversation_id, message.created_at
    while link := Handover.objects.filter(source=chat, created_at__gte=since).order_by("pk").first():
        chat, since = link.successor_id, link.created_at
    same_place = Binding.objects.filter(conversation=chat, workspace=message.workspace_id)
    return chat if chat != message.conversation_id and same_place.exists() else None


def has_worked(*chats: int) -> bool:
    return Instruction.objects.filter(message__conversation__in=chats).exists()


def unanswered_messages(conversation_id: int) -> list[int]:
    """Those whose replies are still to be written or sent, and the last one, whose reply got no answer."""
    deliveries = Delivery.objects.filter(conversation=conversation_id)
    # A reply that was held back before that one is told of in it, as news.
    last_sent = deliveries.filter(state=Delivery.State.SENT).aggregate(last=Max("message", default=0))["last"]
    unsent = deliveries.filter(state__in=UNSENT, message__gte=last_sent).values("message")
    messages = Message.objects.filter(conversation=conversation_id).order_by("pk").values_list("pk", flat=True)
    wanted = Q(pk__in=unsent) | Q(settled_at=None) | (Q(pk=messages.last()) & ~_is_dropped())
    return list(messages.filter(wanted))


def _is_dropped() -> Q:
    """A delivery that gave way to another, such as a shorter one, is dropped too, but with a reason."""
    return Q(Exists(Delivery.objects.filter(message=OuterRef("pk"), state=Delivery.State.DROPPED, reason="")))
