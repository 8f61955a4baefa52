"""Sampling of how deliveries end, for finding out at what length a site stops taking turns. It is off by default."""

from django.conf import settings

from bridge.deliveries.models import EXPLANATIONS, Delivery
from conductor.journal import writer as journal

OUTCOMES = (Delivery.State.SENT, Delivery.State.HELD, Delivery.State.FAILED, Delivery.State.UNCERTAIN)


def sample_outcome(delivery: Delivery) -> None:
    if not settings.SAMPLE_DELIVERIES or delivery.pk % settings.SAMPLE_DELIVERIES or delivery.state not in OUTCOMES:
        return
    journal.record(
        "delivery.sampled",
        delivery,
        conversation=delivery.conversation_id,
        verdict=delivery.state,
        reason=delivery.reason if delivery.reason in EXPLANATIONS else None,
        characters=len(delivery.text),
        lines=len(delivery.text.splitlines()),
        attached_bytes=sum(file["size"] for file in delivery.attachments),
    )
