"""Where a round and its thread stand now, read from the rows that they wait on."""

import re
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from django.utils import timezone

from bridge.browsers.connections import connected
from bridge.deliveries.models import Delivery
from bridge.rounds.advancing import open_orphans
from bridge.rounds.models import ACTIVE, TEXT_FIELDS, Orphan, Round
from conductor.consent.models import Consent
from instructions.conversations.finding import binding_of
from instructions.conversations.holds import holds_on, is_held
from instructions.conversations.models import Conversation, Identity
from instructions.pipeline.models import Instruction

BLOCKED = "blocked"
NO_BROWSER = "No browser is connected. Open one that has the Conductor extension."
ORPHANED = "A conversation may have been opened whose id is unknown. `conductor orphan` adopts or dismisses it."
# These also come while a tab loads, so they need a person only once they have lasted.
PASSING = ("no_tab", "no_composer", "hidden")
PASSING_TIME = timedelta(seconds=60)
MOST_LISTED = 100


@dataclass(frozen=True)
class Standing:
    state: str
    waiting_for: str | None = None
    error_code: str | None = None
    error: str | None = None
    consent_id: int | None = None


def standing_of(round: Round) -> Standing:
    if round.state not in ACTIVE:
        return Standing(round.state, None, round.error_code or None, round.error or None)
    turn = round.turn()
    standing = replace(_obstacle(round, turn) or _progress(round, turn), consent_id=_pending_consent(round))
    if standing.state == BLOCKED:
        return standing
    if round.state != Round.State.SENT and (turn or not round.message_id) and not connected().exists():
        untried = not round.message_id and not (turn and turn.attempt)
        state = Round.State.WAITING if untried else round.state
        return Standing(state, "browser", "no_browser", NO_BROWSER, standing.consent_id)
    return replace(standing, waiting_for="consent") if standing.consent_id else standing


def binding_state(conversation: Conversation) -> str:
    if binding_of(conversation) is None:
        return "none"
    if not conversation.site_id and open_orphans(conversation.pk).exists():
        return "orphaned"
    if is_held(conversation.pk):
        return "paused"
    return "bound" if conversation.site_id or conversation.message_set.exists() else "opening"


def identity_of(conversation: Conversation) -> str:
    binding = binding_of(conversation)
    return binding.identity if binding else Identity.UNKNOWN


def is_substituted(requested: str, answered: str) -> bool:
    """A family's name, such as `opus`, is met by any version of it. Otherwise only vendor and date may differ."""
    wanted, got = _words(requested), _words(answered)
    if not (wanted and got):
        return False
    return wanted != got if any(map(str.isdigit, wanted)) else not set(wanted) <= set(got)


def section() -> dict[str, Any]:
    """This subject's part of the server's status."""
    active = Round.objects.filter(state__in=ACTIVE).defer(*TEXT_FIELDS).order_by("pk")[:MOST_LISTED]
    standings = [(round, standing_of(round)) for round in active]
    return {
        "rounds": [
            {"id": str(round.key), "thread": round.thread, "state": now.state, "waiting_for": now.waiting_for}
            for round, now in standings
        ],
        "orphans": Orphan.objects.filter(state=Orphan.State.OPEN).count(),
    }


def _obstacle(round: Round, turn: Delivery | None) -> Standing | None:
    uncertain = turn is not None and turn.state == Delivery.State.UNCERTAIN
    if (uncertain or round.state == Round.State.WAITING) and open_orphans(round.conversation_id).exists():
        return Standing(BLOCKED, "person", "orphaned", ORPHANED)
    if hold := holds_on(round.conversation_id).order_by("pk").first():
        return Standing(BLOCKED, "person", hold.reason, hold.text)
    if turn and turn.state == Delivery.State.QUEUED:
        stuck = (Delivery.State.FAILED, Delivery.State.UNCERTAIN)
        for earlier in Delivery.objects.filter(conversation=turn.conversation_id, state__in=stuck, withheld=False)[:1]:
            advice = f"The turn {earlier.marker} before it is {earlier.state}. Retry or drop that one in the popup."
            return Standing(BLOCKED, "person", "earlier_delivery", advice)
    if turn and uncertain:
        return Standing(BLOCKED, "person", "uncertain", turn.explanation)
    if turn and turn.state == Delivery.State.HELD and turn.reason not in ("", "busy"):
        passing = turn.reason in PASSING and timezone.now() - turn.created_at < PASSING_TIME
        return None if passing else Standing(BLOCKED, "person", turn.reason, turn.explanation)
    return None


def _progress(round: Round, turn: Delivery | None) -> Standing:
    if round.state == Round.State.WAITING:
        return Standing(round.state, "queue")
    if round.state == Round.State.SENT:
        return Standing(round.state, "answer")
    return Standing(round.state, "delivery" if turn else "steps")


def _pending_consent(round: Round) -> int | None:
    steps = Instruction.objects.filter(message=round.message_id or 0).values("consent")
    its_own = (
        Consent.objects.filter(pk__in=steps) if round.message_id else Consent.objects.filter(pk=round.consent_id or 0)
    )
    return its_own.filter(state=Consent.State.PENDING).order_by("pk").values_list("pk", flat=True).first()


def _words(model: str) -> list[str]:
    words = re.findall(r"[a-z]+|\d+", model.lower())
    return [word for word in words if word not in ("gpt", "gemini", "claude") and not re.fullmatch(r"\d{8}", word)]
