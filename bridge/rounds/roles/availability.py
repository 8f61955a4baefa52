"""Which members of a role can take a round now."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from bridge.browsers.platforms import connected_for
from bridge.browsers.sites import site_of
from bridge.rounds.models import ACTIVE, STARTED, Orphan, Round, Wall
from bridge.rounds.roles.falling_over import WALLS
from bridge.rounds.roles.members import Member
from conductor.db.shortcuts import atomic
from conductor.runtime.transitions import record_change
from instructions.conversations import holds
from instructions.conversations.lookup import lock
from instructions.conversations.models import Hold
from instructions.pipeline.models import Message

WALL_TIME = timedelta(minutes=15)
"""How long a site is left alone after a wall. No site says in a way that can be read when its limit ends."""


def walls() -> dict[str, str]:
    """The sites that have lately wanted a login, shown a security check or been at their limit, with the reason."""
    held = _recent_holds().values_list("conversation__platform", "reason")
    met = Wall.objects.filter(seen_at__gt=timezone.now() - WALL_TIME).values_list("platform", "reason")
    return dict([*held, *met])


@atomic
def forget_walls(*, actor: str) -> None:
    """The person has signed in, or knows that a limit has ended. Chats that are held at those walls go on too."""
    for conversation_id in sorted(set(_recent_holds().values_list("conversation", flat=True))):
        lock(conversation_id)
        holds.lift(Hold.objects.filter(conversation=conversation_id, reason__in=WALLS), actor=actor)
        holds.changed(conversation_id)
    Wall.objects.all().delete()
    record_change("walls.forgotten", actor=actor)


def _recent_holds() -> QuerySet[Hold]:
    return Hold.objects.filter(reason__in=WALLS, created_at__gt=timezone.now() - WALL_TIME)


def note_answer(round: Round) -> None:
    if round.state == Round.State.ANSWERED:
        Wall.objects.filter(platform=round.conversation.platform).delete()


class Availability:
    """The sites as they are at one moment."""

    def __init__(self, *, for_step: bool = False) -> None:
        at_work = Round.objects.filter(Q(state__in=STARTED) | Q(state__in=ACTIVE, has_member=True))
        if for_step:
            # A chat that waits for its own blocks is not writing. Were it counted, two that ask each other would stall.
            at_work = at_work.exclude(message__in=Message.objects.filter(settled_at=None))
        self._rounds = Counter(at_work.values_list("conversation__platform", flat=True))
        self.walls = walls()

    def first_free(self, members: Sequence[Member], *, try_walls: bool) -> Member | None:
        """With `try_walls`, a site behind a wall is tried if there is no other, since the wall may have gone."""
        present = [member for member in members if connected_for(member.platform)]
        open_ = [member for member in present if member.platform not in self.walls and not _is_stuck(member)]
        return next(filter(self._is_free, open_ or (present if try_walls else [])), None)

    def _is_free(self, member: Member) -> bool:
        if self._rounds[member.platform] >= site_of(member.platform).tasks_at_once:
            return False
        if not member.thread:
            return True
        rounds = Round.objects.filter(conversation__thread__name=member.thread, state__in=ACTIVE)
        messages = Message.objects.filter(conversation__thread__name=member.thread, settled_at=None)
        return not (rounds.exists() or messages.exists())


def _is_stuck(member: Member) -> bool:
    """Whether its thread waits for a person."""
    if not member.thread:
        return False
    orphans = Orphan.objects.filter(round__conversation__thread__name=member.thread, state=Orphan.State.OPEN)
    return Hold.objects.filter(conversation__thread__name=member.thread).exists() or orphans.exists()
