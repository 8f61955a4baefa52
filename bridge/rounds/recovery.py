"""Getting a sent turn's answer after a closed tab, a lost socket or a restart. Nothing here sends the task again.

A look is one `browser.recover` frame, which asks the browser to find the answer in the chat's history.
"""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import Q
from django.utils import timezone

from bridge.browsers.connections import Connection, wake_browser_of
from bridge.browsers.models import Presence
from bridge.browsers.platforms import connected_for
from bridge.deliveries.models import Delivery
from bridge.deliveries.offering import Frame
from bridge.rounds import states
from bridge.rounds.models import TEXT_FIELDS, AnswerState, Orphan, Round
from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from conductor.runtime import processes, wakeups
from conductor.runtime.transitions import record_change
from instructions.conversations.holds import is_held
from instructions.conversations.lookup import lock
from instructions.conversations.models import Conversation

TOPIC = "recovery"
FIRST_LOOK_SECONDS = 15
LONGEST_GAP_SECONDS = 120
RECONNECT_SECONDS = 6
EAGER_LOOKS = 5
MOST_LOOKS = 60
GRACE_SECONDS = 60
"""How long a round that is in doubt still waits: time to open its chat and read the history."""


def fields_when_sent(turn: Delivery) -> dict[str, Any]:
    """The fields that start a round's wait for the answer to this turn."""
    look_at, deadline_at = _after(FIRST_LOOK_SECONDS), _after(settings.ROUND_SECONDS)
    return {"connection": turn.connection, "looks": 0, "look_at": look_at, "deadline_at": deadline_at}


def look_now(conversation_id: int) -> None:
    if Round.objects.filter(conversation=conversation_id, state=Round.State.SENT).update(look_at=timezone.now()):
        wakeups.announce(TOPIC)


def look_soon(conversation_id: int) -> None:
    """A tab has loaded the chat, so look now. A look may load it again, so only the first few are hurried."""
    if Round.objects.filter(conversation=conversation_id, state=Round.State.SENT, looks__lt=EAGER_LOOKS).exists():
        look_now(conversation_id)


def doubt(round: Round, why: AnswerState) -> None:
    """The answer is unlikely to come by itself. Look for it in the chat, and fail with `why` if it is not there."""
    # No other doubt replaces TAKEN_OVER, or the reply to the person could be taken for the round's answer.
    if round.answer_state not in (why, AnswerState.TAKEN_OVER):
        round.answer_state, round.looks = why, 0
        round.deadline_at = _after(min(GRACE_SECONDS, settings.ROUND_SECONDS))
        round.save(update_fields=["answer_state", "looks", "deadline_at"])
        look_now(round.conversation_id)


def check_deadline(round: Round) -> None:
    if round.deadline_at is None or round.deadline_at > timezone.now() or is_held(round.conversation_id):
        return
    if round.answer_state == AnswerState.EXPECTED:
        doubt(round, AnswerState.OVERDUE)
    else:
        record_orphan(round)
        states.fail(round, round.answer_state)


def find_browser(conversation: Conversation) -> None:
    """Give a conversation whose browser is gone to a connected one, preferably one that has had this site open."""
    able = connected_for(conversation.platform)
    present = Presence.objects.filter(browser__in=able)
    if present.filter(pk=conversation.pk).exists() or _may_be_reconnecting(conversation):
        return
    seen = present.filter(conversation__platform=conversation.platform).order_by("created_at").last()
    if browser := seen.browser if seen else next(reversed(able), None):
        Presence(conversation=conversation, browser=browser, connection=browser.connection).save()
        wake_browser_of(conversation.pk)
        wakeups.announce(TOPIC)


def _may_be_reconnecting(conversation: Conversation) -> bool:
    """Its own browser is worth a short wait: that one knows what it has sent, and another could only guess."""
    lately = _after(-RECONNECT_SECONDS)
    seen_at = Presence.objects.filter(pk=conversation.pk).values_list("browser__seen_at", flat=True).first()
    return seen_at is not None and (seen_at > lately or processes.alive().filter(started_at__gt=lately).exists())


def record_orphan(round: Round) -> None:
    """If the conversation still has no id, record that the round's turn may have opened one on the site."""
    if not round.conversation.site_id:
        orphan, created = Orphan.objects.get_or_create(round=round)
        if created:
            record_change("orphan.recorded", orphan, conversation=round.conversation_id)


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
    gap = FIRST_LOOK_SECONDS * round.looks if round.answer_state == AnswerState.EXPECTED else FIRST_LOOK_SECONDS
    round.look_at = _after(min(gap, LONGEST_GAP_SECONDS))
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
