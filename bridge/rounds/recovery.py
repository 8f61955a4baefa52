"""Getting a sent turn's answer after a closed tab, a lost socket or a restart. Nothing here sends the task again."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from bridge.browsers.connections import Connection, connected, wake_browser_of
from bridge.browsers.models import Presence
from bridge.deliveries.models import Delivery
from bridge.deliveries.offering import Frame
from bridge.rounds import ending
from bridge.rounds.models import TEXT_FIELDS, Orphan, Round
from conductor.database import atomic
from conductor.journal import writer as journal
from conductor.runtime import processes, wakeups
from instructions.conversations.finding import lock
from instructions.conversations.holds import is_held
from instructions.conversations.models import Conversation

TOPIC = "recovery"
FIRST_LOOK_SECONDS = 15
LONGEST_GAP_SECONDS = 120
RECONNECT_SECONDS = 6
EAGER_LOOKS = 5
MOST_LOOKS = 60
GRACE_SECONDS = 60
"""How long a round that is in doubt still waits: time to open its chat and read the history."""
TOOK_OVER = "person_took_over"
"""The doubt that no other replaces: from then on, a message that names no turn may be the person's."""


def watch(turn: Delivery) -> dict[str, Any]:
    """The fields of a round whose turn the site has just taken."""
    deadline_at = _after(settings.ROUND_SECONDS)
    return {
        "connection": turn.connection,
        "looks": 0,
        "look_at": _after(FIRST_LOOK_SECONDS),
        "deadline_at": deadline_at,
    }


def look_now(conversation_id: int) -> None:
    if Round.objects.filter(conversation=conversation_id, state=Round.State.SENT).update(look_at=timezone.now()):
        wakeups.announce(TOPIC)


def look_soon(conversation_id: int) -> None:
    """The chat has been loaded in a tab. A look may reload it, so later ones keep to their times."""
    if Round.objects.filter(conversation=conversation_id, state=Round.State.SENT, looks__lt=EAGER_LOOKS).exists():
        look_now(conversation_id)


def doubt(round: Round, code: str) -> None:
    """The answer is unlikely to come by itself. Look for it in the chat, and fail with `code` if it is not there."""
    if round.doubt not in (code, TOOK_OVER):
        round.doubt, round.deadline_at = code, _after(min(GRACE_SECONDS, settings.ROUND_SECONDS))
        round.looks = 0
        round.save(update_fields=["doubt", "deadline_at", "looks"])
        look_now(round.conversation_id)


def check_deadline(round: Round) -> None:
    if round.deadline_at is None or round.deadline_at > timezone.now() or is_held(round.conversation_id):
        return
    if round.doubt:
        record_orphan(round)
        ending.fail(round, round.doubt)
    else:
        doubt(round, "no_answer")


def find_browser(conversation: Conversation) -> None:
    """Give a conversation whose browser is gone to a connected one, by choice one that has had this site open."""
    present = Presence.objects.filter(browser__in=connected())
    if present.filter(pk=conversation.pk).exists() or _may_be_reconnecting(conversation):
        return
    seen = present.filter(conversation__platform=conversation.platform).order_by("created_at").last()
    if browser := seen.browser if seen else connected().order_by("seen_at").last():
        Presence(conversation=conversation, browser=browser, connection=browser.connection).save()
        wake_browser_of(conversation.pk)
        wakeups.announce(TOPIC)


def _may_be_reconnecting(conversation: Conversation) -> bool:
    """Its own browser can tell what it has sent, where another could only report the turn as uncertain."""
    lately = _after(-RECONNECT_SECONDS)
    seen_at = Presence.objects.filter(pk=conversation.pk).values_list("browser__seen_at", flat=True).first()
    return seen_at is not None and (seen_at > lately or processes.alive().filter(started_at__gt=lately).exists())


def record_orphan(round: Round) -> None:
    """Note that the round's turn may be in a conversation whose id we lack, if we do lack it."""
    if not round.conversation.site_id:
        orphan, created = Orphan.objects.get_or_create(round=round)
        if created:
            journal.record("orphan.recorded", orphan, conversation=round.conversation_id)
            wakeups.announce(wakeups.ATTENTION)


def collect(connection: Connection) -> list[Frame]:
    """The `browser.recover` frames that this socket is due."""
    here = Round.objects.filter(state=Round.State.SENT, conversation__presence__connection=connection.key)
    due = here.filter(Q(look_at__lte=timezone.now()) | ~Q(connection=connection.key), looks__lt=MOST_LOOKS)
    return [frame for round in due.only("conversation") if (frame := _look(round, connection))]


@atomic
def _look(round: Round, connection: Connection) -> Frame | None:
    conversation = lock(round.conversation_id)
    round = Round.objects.defer(*TEXT_FIELDS).get(pk=round.pk)
    if round.state != Round.State.SENT or not (turn := round.turn()):
        return None
    if round.connection != connection.key:
        round.connection = connection.key
        round.recoveries += 1
        journal.record("round.recovering", round, conversation=conversation.pk, recoveries=round.recoveries)
    round.looks += 1
    gap = FIRST_LOOK_SECONDS if round.doubt else min(FIRST_LOOK_SECONDS * round.looks, LONGEST_GAP_SECONDS)
    round.look_at = _after(gap)
    round.save(update_fields=["connection", "recoveries", "looks", "look_at"])
    return {
        "type": "browser.recover",
        "delivery_id": str(turn.key),
        "platform": conversation.platform,
        "conversation_id": conversation.site_id or None,
        "page_key": conversation.page_key or None,
        "marker": turn.marker,
    }


def _after(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)
