"""Failing a round when no browser turns out to have its site."""

from datetime import timedelta

from django.conf import settings
from django.utils import timezone

from bridge.browsers import platforms
from bridge.browsers.connections import connected
from bridge.deliveries.models import UNKNOWN_SITE, Delivery
from bridge.rounds import states
from bridge.rounds.models import Round
from instructions.conversations.holds import is_held

RECEIPT_SECONDS = 60


def fail(round: Round) -> None:
    states.fail(round, UNKNOWN_SITE, platforms.unknown(round.conversation.platform).message)


def await_receipt(round: Round, turn: Delivery) -> None:
    """The extension of 0.1.0 silently ignores a turn for a site that it lacks, so fail if no receipt comes."""
    if round.message_id:
        return
    is_ignored = (
        turn.state != Delivery.State.HELD
        and not platforms.is_served(round.conversation.platform)
        and connected().exists()
        and not is_held(round.conversation_id)
    )
    if is_ignored != bool(round.deadline_at):
        wait = timedelta(seconds=min(RECEIPT_SECONDS, settings.ROUND_SECONDS))
        round.deadline_at = timezone.now() + wait if is_ignored else None
        round.save(update_fields=["deadline_at"])
    elif round.deadline_at and round.deadline_at <= timezone.now():
        fail(round)
