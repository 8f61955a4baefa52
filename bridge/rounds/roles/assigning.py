"""Giving each waiting round of a role to a free member."""

from django.db import transaction
from django.db.models import QuerySet

from bridge.rounds import asking, states
from bridge.rounds.advancing import advance_rounds, lock_round
from bridge.rounds.batches import lock_batches
from bridge.rounds.models import Round, Thread
from bridge.rounds.roles.availability import Availability
from bridge.rounds.roles.falling_over import members_left, move_to
from bridge.rounds.roles.members import Member
from conductor.db.shortcuts import atomic
from conductor.errors import Refusal
from conductor.runtime.transitions import record_change


def assign_waiting() -> None:
    """Oldest first. Rounds that have the same members left are looked at only until one of them finds none free."""
    without_luck = set()
    for round in _waiting().only("conversation", "members", "passed_over", "step").order_by("pk"):
        kind = (tuple(members_left(round)), bool(round.step_id))
        # The first look takes no lock, since on most sweeps there is nothing to do.
        if kind not in without_luck and not (_free_member(round) and assign(round)):
            without_luck.add(kind)


def assign_after_commit(*_: object) -> None:
    # The caller has a conversation's lock, and taking another's now could deadlock.
    transaction.on_commit(assign_waiting, robust=True)


@atomic
def assign(round: Round) -> bool:
    """Return False if the round still waits for a member."""
    lock_batches()
    lock_round(round)
    if not _waiting().filter(pk=round.pk).exists():
        return True
    if (member := _free_member(round)) is None:
        return False
    own = Thread.objects.get(conversation=round.conversation_id)
    if member.thread:
        try:
            thread = asking.thread_for(member.thread, member.platform)
        except Refusal as refusal:
            states.fail(round, "bad_member", refusal.message)
            return True
        own.delete()
    else:
        thread = own
        own.conversation.platform = member.platform
        own.conversation.save(update_fields=["platform"])
    move_to(round, thread)
    Round.objects.filter(pk=round.pk).update(has_member=True, requested_model=member.model)
    record_change("round.assigned", round, conversation=round.conversation_id, platform=member.platform)
    advance_rounds(round.conversation_id)
    return True


def _waiting() -> QuerySet[Round]:
    return Round.objects.filter(state=Round.State.WAITING, is_permitted=True, has_member=False)


def _free_member(round: Round) -> Member | None:
    return Availability(for_step=bool(round.step_id)).first_free(members_left(round), try_walls=True)
