"""What has become of a message's reply, which decides whether the model still has to be told something."""

from bridge.deliveries.models import Delivery
from instructions.pipeline.news.recording import note_unanswered
from instructions.pipeline.news.telling import Fate


def fate_of_reply(message_id: int) -> Fate | None:
    """A reply that was replaced, as by a shorter one, has several deliveries. Unless one was sent, the last counts."""
    versions = list(Delivery.objects.filter(message=message_id).only("state", "withheld").order_by("pk"))
    if not versions:
        return None
    if any(version.state == Delivery.State.SENT for version in versions):
        return Fate.SENT
    if versions[-1].state == Delivery.State.DROPPED:
        return Fate.DROPPED
    return Fate.WITHHELD if versions[-1].withheld else Fate.ON_ITS_WAY


def follow_delivery(delivery: Delivery) -> None:
    if delivery.message_id and (delivery.withheld or delivery.state == Delivery.State.DROPPED):
        note_unanswered(delivery.conversation_id, delivery.message_id)
