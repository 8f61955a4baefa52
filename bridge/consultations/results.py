"""Finishing a step that asked other chats: their answers become its result."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from bridge.councils.advancing import kill_council
from bridge.councils.outcome import describe, outcome_of
from bridge.rounds import states
from bridge.rounds.advancing import advance_rounds, kill_round, lock_round
from bridge.rounds.erasing import note_collected
from bridge.rounds.models import ACTIVE, SITTING, Council, Round
from bridge.rounds.status import is_substituted, status_of
from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from instructions.pipeline.models import Instruction
from instructions.pipeline.stages.finish import finish_step
from instructions.tools.base import Result


def follow_round(round: Round) -> None:
    # After the commit: locking the asking chat while the consulted one is locked could deadlock.
    if step_id := round.step_id:
        transaction.on_commit(lambda: _conclude(step_id), robust=True)


def follow_council(council: Council) -> None:
    if step_id := council.step_id:
        transaction.on_commit(lambda: _conclude(step_id), robust=True)


def cancel_rounds(step: Instruction) -> None:
    for council in Council.objects.filter(step=step):
        kill_council(council, actor=journal.SYSTEM)
    for round in Round.objects.filter(step=step, state__in=ACTIVE).order_by("conversation__platform"):
        kill_round(round, actor=journal.SYSTEM)
    note_collected(Round.objects.filter(step=step))


def sweep_consultations() -> None:
    """Give up on chats that stay blocked, and finish any step that a dying process left with all its rounds ended."""
    still_since = timezone.now() - timedelta(seconds=settings.CONSENT_SECONDS)
    for round in Round.objects.filter(state__in=ACTIVE, changed_at__lte=still_since).exclude(step=None):
        _give_up_if_blocked(round)
    waiting = Instruction.objects.filter(state=Instruction.State.RUNNING, rounds__isnull=False)
    # A council may end while a late member still writes.
    awaited = Round.objects.filter(state__in=ACTIVE, council=None).exclude(step=None).values("step")
    over = waiting.exclude(pk__in=awaited).exclude(council__state__in=SITTING)
    for step_id in over.values_list("pk", flat=True).distinct():
        _conclude(step_id)


@atomic
def _give_up_if_blocked(round: Round) -> None:
    """No host shows such a round to the person, and it holds up the asking chat and the other chats' answers."""
    lock_round(round)
    status = status_of(round)
    if status.waiting_for in ("person", "browser", "member"):
        states.fail(round, "unattended", status.error or "")
        advance_rounds(round.conversation_id)


@atomic
def _conclude(step_id: int) -> None:
    rounds = Round.objects.filter(step=step_id)
    if council := Council.objects.filter(step=step_id).select_related("step").first():
        if council.step and council.state not in SITTING:
            outcome = outcome_of(council)
            error = "" if any(answer.reply for answer in outcome.answers) else "no chat answered"
            finish_step(council.step, Result(describe(outcome), ok=not error, error=error))
            note_collected(rounds)
        return
    ended = list(rounds.select_related("conversation", "step").order_by("conversation__platform"))
    if ended and ended[0].step and not any(round.state in ACTIVE for round in ended):
        ok = any(round.state == Round.State.ANSWERED for round in ended)
        text = "\n\n".join(map(_section, ended))
        finish_step(ended[0].step, Result(text, ok=ok, error="" if ok else "no chat answered"))
        note_collected(rounds)


def _section(round: Round) -> str:
    who = f"{round.conversation.platform} ({round.model})" if round.model else round.conversation.platform
    if round.role:
        who = f"{who}, as {round.role}," if round.has_member else round.role
    if round.state != Round.State.ANSWERED:
        return f"## {who} did not answer\n{round.error}"
    note = f", in place of {round.requested_model}," if is_substituted(round.requested_model, round.model) else ""
    return f"## {who.removesuffix(',') if note else who}{note} answers\n{round.reply}"
