"""A role's round, which moves between conversations until one of the role's members takes it.

It starts in a conversation that is never opened, where it waits for consent and for a free member. When a member's site
turns it away, it goes back to such a conversation.
"""

import uuid
from typing import Any

from django.utils import timezone

from bridge.deliveries import outbox
from bridge.deliveries.models import IN_FLIGHT, UNKNOWN_SITE, UNSENT, UPLOAD_FAILED, Delivery
from bridge.rounds import states
from bridge.rounds.models import Round, Thread, Wall
from bridge.rounds.roles.members import Member, members_of
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime.transitions import record_change
from instructions.artifacts.models import Artifact
from instructions.conversations.binding import unbind
from instructions.conversations.lookup import assert_in_transaction, binding_of
from instructions.conversations.models import Conversation, Hold

USAGE_LIMIT = "usage_limit"
WALLS = ("login", "challenge", USAGE_LIMIT)
REFUSALS = ("rejected", UPLOAD_FAILED, UNKNOWN_SITE)
"""The reasons of a failed turn that prove that the site does not have it."""

member_wanted: Hook[[], None] = Hook()
"""A role's round has its consent, and needs a member."""


def members_left(round: Round) -> list[Member]:
    """A site that has turned the round away is not tried again with another model: that would work round its limit."""
    refused = {one["platform"] for one in round.passed_over}
    return [member for member in members_of(round.members) if member.platform not in refused]


def refusal_of(turn: Delivery) -> str:
    """Why the site turned this turn away. Empty if it did not, or if the turn may have been sent all the same."""
    if turn.state == Delivery.State.FAILED:
        return turn.reason if turn.reason in REFUSALS else ""
    if turn.state == Delivery.State.HELD and turn.reason == USAGE_LIMIT:
        return turn.reason
    # A page shows these walls whatever became of an earlier offer, so they prove nothing after the first.
    if turn.state not in IN_FLIGHT or turn.attempt > 1:
        return ""
    if turn.reason in WALLS:
        return turn.reason
    wall = Hold.objects.filter(conversation=turn.conversation_id, reason__in=WALLS).first()
    return wall.reason if wall and not turn.turn_id else ""


def fall_over(round: Round, turn: Delivery) -> bool:
    """Take a round away from a site that has turned it away. With no member left it stays, as any round would."""
    left, platform = round.conversation, round.conversation.platform
    others = [member for member in members_left(round) if member.platform != platform]
    if round.message_id or round.was_cut or not others or not (reason := refusal_of(turn)):
        return False
    if reason in WALLS:
        Wall.objects.update_or_create(platform=platform, defaults={"reason": reason, "seen_at": timezone.now()})
    # The files past the caller's own hold the envelope, which is written anew for each site.
    own, envelopes = round.attachments[: len(round.paths)], round.attachments[len(round.paths) :]
    Artifact.objects.filter(key__in=[file["key"] for file in envelopes]).delete()
    passed_over = [*round.passed_over, {"platform": platform, "reason": reason}]
    cleared: dict[str, Any] = {"has_member": False, "requested_model": "", "delivery": None, "deadline_at": None}
    states.move(round, Round.State.WAITING, attachments=own, passed_over=passed_over, **cleared)
    conversation = Conversation.objects.create(platform=others[0].platform, page_key=str(uuid.uuid4()))
    is_members_own = any(member.thread == round.thread for member in members_of(round.members))
    move_to(round, Thread.objects.create(name=str(uuid.uuid4()), conversation=conversation))
    record_change("round.passed_over", round, conversation=left.pk, platform=platform, reason=reason)
    outbox.move(turn, UNSENT, Delivery.State.DROPPED, journal.SYSTEM, reason)
    Delivery.objects.filter(pk=turn.pk).update(body="", attachments=[])
    # A chat that was never begun would otherwise stay bound, and on hold for a person who has nothing to do there.
    has_others = Round.objects.filter(conversation=left).exists()
    if (binding := binding_of(left)) and not (is_members_own and (left.site_id or has_others)):
        unbind(binding, actor=journal.SYSTEM)
    member_wanted()
    return True


def move_to(round: Round, thread: Thread) -> None:
    """Put a waiting round, with its files, in another locked thread's queue."""
    assert_in_transaction()
    round.thread, round.conversation = thread.name, thread.conversation
    round.save(update_fields=["thread", "conversation"])
    Artifact.objects.filter(key__in=[file["key"] for file in round.attachments]).update(conversation=round.conversation)
