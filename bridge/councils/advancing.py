"""Moving a council from answers to reviews to its summary. It goes by stored rows, so a repeat is safe."""

import uuid
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from bridge.browsers.connections import connected
from bridge.councils import prompts
from bridge.councils.sitting import Sitting
from bridge.deliveries.models import UPLOAD_FAILED, Delivery
from bridge.rounds import asking, batches, states
from bridge.rounds.advancing import advance_rounds, lock_round
from bridge.rounds.models import ACTIVE, SITTING, Council, Round, Thread
from bridge.rounds.roles.falling_over import WALLS
from bridge.rounds.status import status_of
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Refusal
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime.transitions import transition
from instructions.conversations.binding import unbind
from instructions.conversations.lookup import binding_of, lock
from instructions.conversations.models import Hold

State = Council.State
TURNED_AWAY = "turned_away"
# A hold's own words say how to resume the chat, and this turn will not be resumed.
WALL_WORDS = {
    "login": "You are signed out there.",
    "challenge": "It shows a security check.",
    "usage_limit": "You are at its usage limit.",
}
NO_CHAT_SHOWN = ("no_tab", "no_composer")
OPENING_TIME = timedelta(seconds=30)
NEVER_SENT = (TURNED_AWAY, "not_sent", UPLOAD_FAILED)

ended: Hook[[Council], None] = Hook()
"""A council is answered, has failed or was killed."""


def follow_round(round: Round) -> None:
    # After the commit: the caller has one member's lock, and taking the others' now could deadlock.
    if round.council_id:
        transaction.on_commit(partial(advance_council, round.council_id), robust=True)


def sweep_councils() -> None:
    for council_id in Council.objects.filter(state__in=SITTING).values_list("pk", flat=True):
        advance_council(council_id)


@atomic
def advance_council(council_id: int) -> None:
    council = _lock(council_id)
    if council.state in SITTING and council.rounds.filter(token__revoked_at__isnull=False).exists():
        kill_council(council, actor=journal.SYSTEM)
        return
    while council.state in SITTING:
        sitting = Sitting(council)
        if not _stop_waiting(sitting):
            return
        try:
            with atomic:
                _next_stage(Sitting(council))
        except Refusal as refusal:
            council.refresh_from_db()
            _move(council, State.ANSWERED, error_code="no_review", error_detail=refusal.message)


@atomic
def kill_council(council: Council, *, actor: str) -> int:
    """Stop a council at any point, keeping the answers that it has. Return how many rounds that stopped."""
    council = _lock(council.pk)
    _move(council, State.KILLED, actor, error_code="killed")
    active = council.rounds.filter(state__in=ACTIVE).order_by("conversation")
    for round in active:
        lock_round(round)
        states.kill(round, actor=actor)
        advance_rounds(round.conversation_id)
    return len(active)


def kill_councils(*, actor: str) -> int:
    return sum(kill_council(council, actor=actor) for council in Council.objects.filter(state__in=SITTING))


def _lock(council_id: int) -> Council:
    if Council.objects.filter(pk=council_id).exclude(batch=None).exists():
        batches.lock_batches()
    lock_name("council", str(council_id))
    return Council.objects.get(pk=council_id)


def _stop_waiting(sitting: Sitting) -> bool:
    """Return whether the stage is over, having given up on the members that it goes on without."""
    council, awaited = sitting.council, sitting.awaited
    if not awaited:
        return True
    answered = [round for round in sitting.of_stage(council.state) if round.state == Round.State.ANSWERED]
    if council.state == State.ANSWERING and not answered:
        return False  # there is nothing to go on with
    if not (all(map(_is_walled, awaited)) or _is_late(council, answered)):
        return False
    for round in sorted(awaited, key=lambda round: round.conversation_id):
        lock_round(round)
        # An answer that is being written has cost its message. It is kept if it comes, though nobody waits for it.
        is_kept = council.state == State.ANSWERING and status_of(round).waiting_for == "answer"
        if round.state in ACTIVE and not is_kept:
            _give_up(round, TURNED_AWAY if _is_walled(round) else "late", _obstacle(round))
    return True


def _is_walled(round: Round) -> bool:
    if round.state == Round.State.SENT or round.message_id:
        return False
    # Some sites sign in at another address. The extension does not run there, so it only finds that no chat appears.
    turn = round.turn()
    if turn and turn.state == Delivery.State.HELD and turn.reason in NO_CHAT_SHOWN:
        return timezone.now() - turn.created_at >= OPENING_TIME
    return status_of(round).error_code in WALLS


def _obstacle(round: Round) -> str:
    if (turn := round.turn()) and turn.reason in NO_CHAT_SHOWN:
        return "Its chat did not open. You may be signed out there."
    status = status_of(round)
    return WALL_WORDS.get(status.error_code or "") or status.error or ""


def _is_late(council: Council, answered: list[Round]) -> bool:
    """Nobody is late while no member can answer: with no browser, or with everything paused."""
    if not answered or not connected().exists() or Hold.objects.filter(conversation=None).exists():
        return False
    return timezone.now() - max(round.changed_at for round in answered) >= timedelta(seconds=council.late_seconds)


def _give_up(round: Round, code: str, detail: str) -> None:
    states.fail(round, code, detail)
    advance_rounds(round.conversation_id)
    # A chat that was never begun would otherwise stay bound, and on hold for a person who has nothing to do there.
    conversation = lock(round.conversation_id)
    has_others = Round.objects.filter(conversation=conversation).exclude(pk=round.pk).exists()
    if code == TURNED_AWAY and not (conversation.site_id or has_others) and (binding := binding_of(conversation)):
        unbind(binding, actor=journal.SYSTEM)


def _next_stage(sitting: Sitting) -> None:
    council = sitting.council
    if council.state == State.ANSWERING:
        _close_answers(sitting)
    elif council.state == State.REVIEWING or (sitting.summary and _was_never_sent(sitting.summary)):
        _ask_for_summary(sitting)
    else:
        _move(council, State.ANSWERED)


def _was_never_sent(summary: Round) -> bool:
    """Then it has cost no message, and another member may be asked. A wall proves nothing about an earlier offer."""
    turn = summary.turn()
    is_in_doubt = summary.error_code == TURNED_AWAY and turn and turn.attempt > 1
    return summary.error_code in NEVER_SENT and not (is_in_doubt or summary.was_cut)


def _close_answers(sitting: Sitting) -> None:
    council = sitting.council
    heard = [seat for seat, round in sitting.answers.items() if round.state == Round.State.ANSWERED]
    if not heard:
        errors = {(round.error_code, round.error_detail) for round in sitting.rounds}
        code, detail = errors.pop() if len(errors) == 1 else ("nobody_answered", "")
        _move(council, State.KILLED if code == "killed" else State.FAILED, error_code=code, error_detail=detail)
    elif not council.review or len(heard) == 1:
        _move(council, State.ANSWERED, heard_seats=heard)
    else:
        _move(council, State.REVIEWING, heard_seats=heard)
        for member in sorted((sitting.answers[seat] for seat in heard), key=lambda round: round.conversation_id):
            thread = _thread_without_tools(member)
            ask, shown = prompts.review_for(
                member, sitting, knows_task=thread.conversation_id == member.conversation_id
            )
            _add_round(council, ask, member, thread, shown_seats=shown)


def _ask_for_summary(sitting: Sitting) -> None:
    """Ask the member whose answer was ranked highest, among those that have just shown that they can answer."""
    council = sitting.council
    tried = {round.seat for round in sitting.of_stage(State.SUMMARISING)}
    seats = dict.fromkeys([*(place.seat for place in sitting.places), *council.heard_seats])
    seat = next((seat for seat in seats if seat in sitting.rankings and seat not in tried), None)
    if seat is None:
        _move(council, State.ANSWERED)
        return
    _move(council, State.SUMMARISING)
    member, review = sitting.answers[seat], sitting.reviews[seat]
    thread = _thread_without_tools(review)
    knows_task = thread.conversation_id == review.conversation_id
    _add_round(council, prompts.summary_for(member, sitting, knows_task=knows_task), member, thread)


def _thread_without_tools(earlier: Round) -> Thread:
    """That round's own thread, unless it has a workspace: there a block that the chat copies from another would run."""
    conversation = lock(earlier.conversation_id)
    binding, own = binding_of(conversation), Thread.objects.filter(conversation=conversation).first()
    # A round that is ahead in the queue may yet open a workspace.
    is_shared = Round.objects.filter(conversation=conversation, state__in=ACTIVE).exists()
    if own and binding and not binding.workspace_id and not is_shared:
        return own
    return asking.thread_for(f"council/{conversation.platform}/{uuid.uuid4()}"[-200:], conversation.platform)


def _add_round(council: Council, ask: asking.Ask, member: Round, thread: Thread, **more: Any) -> None:
    links = {"council": council, "batch_id": council.batch_id, "step_id": council.step_id}
    asking.add_round(ask, thread, stage=council.state, seat=member.seat, **links, **more)


def _move(council: Council, to: str, actor: str = journal.SYSTEM, **changes: Any) -> None:
    facts = {"error": changes.get("error_code")}
    if transition(council, expected=SITTING, to=to, actor=actor, facts=facts, **changes) and to not in SITTING:
        if council.batch:
            batches.withdraw_consent(council.batch)
        ended(council)
