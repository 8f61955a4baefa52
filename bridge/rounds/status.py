"""What a round is waiting for, and the state of its thread. Both are worked out from other rows, and not stored."""

import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Q
from django.utils import timezone

from bridge.browsers.platforms import connected_for
from bridge.deliveries.models import Delivery
from bridge.rounds.advancing import open_orphans
from bridge.rounds.models import ACTIVE, TEXT_FIELDS, Orphan, Round
from conductor.consent.models import Consent
from instructions.conversations.holds import holds_on, is_held
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Conversation
from instructions.pipeline.models import Instruction

WAITS: dict[str, str] = {Round.State.WAITING: "queue", Round.State.SENT: "answer"}
NO_BROWSER = "No browser is connected. Open one that has the Conductor extension."
ORPHANED = "A conversation may have been opened whose id is unknown. `conductor orphan` adopts or dismisses it."
# A browser also gives these reasons while a tab loads, so they block a round only after `LOADING_TIME`.
LOADING_REASONS = ("no_tab", "no_composer", "hidden")
LOADING_TIME = timedelta(seconds=60)
MOST_LISTED = 100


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
    if obstacle := _obstacle(round, turn):
        return RoundStatus("blocked", "person", *obstacle, consent_id)
    has_turn_to_send = round.state != Round.State.SENT and (turn or not round.message_id)
    if has_turn_to_send and not connected_for(round.conversation.platform):
        never_offered = not round.message_id and not (turn and turn.attempt)
        state = Round.State.WAITING if never_offered else round.state
        return RoundStatus(state, "browser", "no_browser", NO_BROWSER, consent_id)
    if consent_id:
        return RoundStatus(round.state, "consent", consent_id=consent_id)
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


def rounds_section() -> dict[str, Any]:
    """The rounds' part of `GET /status`."""
    active = Round.objects.filter(state__in=ACTIVE).defer(*TEXT_FIELDS).order_by("pk")[:MOST_LISTED]
    statuses = [(round, status_of(round)) for round in active]
    return {
        "rounds": [
            {"id": str(round.key), "thread": round.thread, "state": now.state, "waiting_for": now.waiting_for}
            for round, now in statuses
        ],
        "orphans": Orphan.objects.filter(state=Orphan.State.OPEN).count(),
    }


def _obstacle(round: Round, turn: Delivery | None) -> tuple[str, str] | None:
    """The code and the words for what a person must deal with before the round can go on."""
    uncertain = turn is not None and turn.state == Delivery.State.UNCERTAIN
    if (uncertain or round.state == Round.State.WAITING) and open_orphans(round.conversation_id).exists():
        return "orphaned", ORPHANED
    if hold := holds_on(round.conversation_id).order_by("pk").first():
        return hold.reason, hold.text
    if turn and turn.state == Delivery.State.QUEUED:
        stuck = (Delivery.State.FAILED, Delivery.State.UNCERTAIN)
        if earlier := Delivery.objects.filter(conversation=round.conversation, state__in=stuck, withheld=False).first():
            advice = f"The turn {earlier.marker} before it is {earlier.state}. Retry or drop that one in the popup."
            return "earlier_delivery", advice
    if turn and uncertain:
        return "uncertain", turn.explanation
    if turn and turn.state == Delivery.State.HELD and turn.reason not in ("", "busy"):
        loading = turn.reason in LOADING_REASONS and timezone.now() - turn.created_at < LOADING_TIME
        return None if loading else (turn.reason, turn.explanation)
    return None


def _pending_consent(round: Round) -> int | None:
    steps = Instruction.objects.filter(message=round.message_id or 0).values("consent")
    its_own = Consent.objects.filter(Q(pk__in=steps) if round.message_id else Q(pk=round.consent_id))
    return its_own.filter(state=Consent.State.PENDING).order_by("pk").values_list("pk", flat=True).first()


def _words(model: str) -> list[str]:
    words = re.findall(r"[a-z]+|\d+", model.lower())
    return [word for word in words if word not in ("gpt", "gemini", "claude") and not re.fullmatch(r"\d{8}", word)]
