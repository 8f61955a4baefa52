"""What a round is waiting for, and the state of its thread. Both are worked out from other rows, and not stored."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.utils import timezone

from bridge.browsers.platforms import connected_for
from bridge.deliveries.models import UNSENT, Delivery
from bridge.rounds.advancing import open_orphans
from bridge.rounds.models import ACTIVE, TEXT_FIELDS, Orphan, Round
from bridge.rounds.roles.falling_over import members_left
from conductor.consent.models import Consent
from conductor.runtime.status import MOST_LISTED
from instructions.conversations.holds import is_held
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Conversation, Hold
from instructions.pipeline.models import Instruction

WAITS: dict[str, str] = {Round.State.WAITING: "queue", Round.State.SENT: "answer"}
NO_BROWSER = "No browser is connected. Open one that has the Conductor extension."
ORPHANED = "A conversation may have been opened whose id is unknown. `conductor orphan` adopts or dismisses it."
# A browser also gives these reasons while a tab loads, so they block a round only after `LOADING_TIME`.
LOADING_REASONS = ("no_tab", "no_composer", "hidden")
LOADING_TIME = timedelta(seconds=60)


class Obstacle(NamedTuple):
    """What a person must deal with before a round can go on."""

    code: str
    words: str


@dataclass(frozen=True)
class RoundStatus:
    state: str
    waiting_for: str | None = None
    error_code: str | None = None
    error: str | None = None
    consent_id: int | None = None


def status_of(round: Round) -> RoundStatus:
    if round.state not in ACTIVE:
        return RoundStatus(round.state, None, round.error_code or None, round.error or None)
    turn = round.turn()
    consent_id = _pending_consent(round)
    if obstacle := blocked_rounds([round]).get(round):
        return RoundStatus("blocked", "person", *obstacle, consent_id)
    has_turn_to_send = round.state != Round.State.SENT and (turn or not round.message_id)
    platforms = [one.platform for one in members_left(round)] if round.lacks_member else [round.conversation.platform]
    if has_turn_to_send and not any(map(connected_for, platforms)):
        never_offered = not round.message_id and not (turn and turn.attempt)
        state = Round.State.WAITING if never_offered else round.state
        return RoundStatus(state, "browser", "no_browser", NO_BROWSER, consent_id)
    if consent_id:
        return RoundStatus(round.state, "consent", consent_id=consent_id)
    if round.lacks_member:
        return RoundStatus(round.state, "member")
    return RoundStatus(round.state, WAITS.get(round.state) or ("delivery" if turn else "steps"))


def binding_state(conversation: Conversation) -> str:
    if binding_of(conversation) is None:
        return "none"
    if not conversation.site_id and open_orphans(conversation.pk).exists():
        return "orphaned"
    if is_held(conversation.pk):
        return "paused"
    return "bound" if conversation.site_id or conversation.message_set.exists() else "opening"


def is_substituted(requested: str, answered: str) -> bool:
    """Whether another model answered. Vendor and date are ignored, and a bare name such as `opus` fits any version."""
    wanted, got = _words(requested), _words(answered)
    if not (wanted and got):
        return False
    return wanted != got if any(map(str.isdigit, wanted)) else not set(wanted) <= set(got)


def active_rounds() -> QuerySet[Round]:
    return Round.objects.filter(state__in=ACTIVE).select_related("conversation").defer(*TEXT_FIELDS).order_by("pk")


def rounds_section() -> dict[str, Any]:
    """The rounds' part of `GET /status`."""
    active = list(active_rounds())
    blocked = blocked_rounds(active)
    # The blocked ones come first, so that a long queue cannot push them off the list.
    statuses = [(one, status_of(one)) for one in sorted(active, key=lambda one: one not in blocked)[:MOST_LISTED]]
    return {
        "rounds": [
            {
                "id": str(round.key),
                "thread": round.thread,
                "state": now.state,
                "waiting_for": now.waiting_for,
                "reason": now.error,
            }
            for round, now in statuses
        ],
        "more_rounds": len(active) - len(statuses),
        "orphans": Orphan.objects.filter(state=Orphan.State.OPEN).count(),
    }


def blocked_rounds(rounds: Iterable[Round]) -> dict[Round, Obstacle]:
    """Those that wait for a person, in the same order. It makes the same few queries for any number of rounds."""
    active = [round for round in rounds if round.state in ACTIVE]
    chats = {round.conversation_id for round in active}
    orphans = Orphan.objects.filter(round__conversation__in=chats, state=Orphan.State.OPEN)
    orphaned = set(orphans.values_list("round__conversation", flat=True))
    holds = list(Hold.objects.filter(Q(conversation__in=chats) | Q(conversation=None)).order_by("pk"))
    unsent: defaultdict[int, list[Delivery]] = defaultdict(list)
    deliveries = Delivery.objects.filter(conversation__in=chats, state__in=UNSENT).defer("body", "text_only_body")
    for delivery in deliveries.order_by("pk"):
        unsent[delivery.conversation_id].append(delivery)
    found = {}
    for round in active:
        chat = round.conversation_id
        hold = next((hold for hold in holds if hold.conversation_id in (chat, None)), None)
        if obstacle := _obstacle(round, unsent[chat], hold, is_orphaned=chat in orphaned):
            found[round] = obstacle
    return found


def _obstacle(round: Round, unsent: list[Delivery], hold: Hold | None, *, is_orphaned: bool) -> Obstacle | None:
    """`unsent` has the deliveries of its conversation, oldest first."""
    turn = next((one for one in reversed(unsent) if _is_turn_of(round, one)), None)
    uncertain = turn is not None and turn.state == Delivery.State.UNCERTAIN
    if (uncertain or round.state == Round.State.WAITING) and is_orphaned:
        return Obstacle("orphaned", ORPHANED)
    if hold:
        return Obstacle(hold.reason, hold.text)
    if turn and turn.state == Delivery.State.QUEUED:
        stuck = (Delivery.State.FAILED, Delivery.State.UNCERTAIN)
        if earlier := next((one for one in unsent if one.state in stuck and not one.withheld), None):
            advice = f"The turn {earlier.marker} before it is {earlier.state}. Retry or drop that one in the popup."
            return Obstacle("earlier_delivery", advice)
    if turn and uncertain:
        return Obstacle("uncertain", turn.explanation)
    if turn and turn.state == Delivery.State.HELD and turn.reason not in ("", "busy"):
        loading = turn.reason in LOADING_REASONS and timezone.now() - turn.created_at < LOADING_TIME
        return None if loading else Obstacle(turn.reason, turn.explanation)
    return None


def _is_turn_of(round: Round, delivery: Delivery) -> bool:
    return delivery.message_id == round.message_id if round.message_id else delivery.pk == round.delivery_id


def _pending_consent(round: Round) -> int | None:
    steps = Instruction.objects.filter(message=round.message_id or 0).values("consent")
    to_start = round.batch.consent_id if round.batch else round.consent_id
    its_own = Consent.objects.filter(Q(pk__in=steps) if round.message_id else Q(pk=to_start))
    return its_own.filter(state=Consent.State.PENDING).order_by("pk").values_list("pk", flat=True).first()


def _words(model: str) -> list[str]:
    words = re.findall(r"[a-z]+|\d+", model.lower())
    return [word for word in words if word not in ("gpt", "gemini", "claude") and not re.fullmatch(r"\d{8}", word)]
