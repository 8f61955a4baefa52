"""The one place that decides what a conversation's rounds do next. It reads rows alone, so it may run at any time."""

from django.db.models import Q, QuerySet

from bridge.browsers.connections import connected, wake_browser_of
from bridge.deliveries import outbox
from bridge.deliveries.models import IN_FLIGHT, Delivery
from bridge.rounds import ending, envelopes, permission, recovery
from bridge.rounds.models import ACTIVE, STARTED, TEXT_FIELDS, Orphan, Round, Thread
from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.database import advance, atomic
from conductor.journal import writer as journal
from conductor.prepared import prepared
from instructions.conversations.binding import change_binding
from instructions.conversations.finding import binding_of, lock
from instructions.conversations.models import Binding, Conversation
from instructions.pipeline.models import Message
from instructions.pipeline.primer import write_primer
from instructions.targets.base import Reach
from instructions.workspaces.models import Mode


def queue_of(conversation_id: int) -> QuerySet[Round]:
    """The conversation's active rounds. Only the first may have started."""
    return Round.objects.filter(conversation=conversation_id, state__in=ACTIVE).defer(*TEXT_FIELDS).order_by("pk")


def open_orphans(conversation_id: int) -> QuerySet[Orphan]:
    return Orphan.objects.filter(round__conversation=conversation_id, state=Orphan.State.OPEN)


@atomic
def advance_rounds(conversation_id: int) -> None:
    conversation = lock(conversation_id)
    for orphan in open_orphans(conversation_id).filter(_ORPHAN_FOUND):
        advance(orphan, expected=Orphan.State.OPEN, to=Orphan.State.FOUND)
        journal.record("orphan.found", orphan, conversation=conversation_id)
    while round := queue_of(conversation_id).first():
        round.conversation = conversation
        if round.state == Round.State.WAITING:
            _start(round)
        else:
            _follow(round)
        if round.state in STARTED:
            recovery.find_browser(conversation)
        if round.state in ACTIVE:
            return


def follow_delivery(delivery: Delivery) -> None:
    if _waiting_on(delivery.pk, delivery.message_id):
        advance_rounds(delivery.conversation_id)


@prepared
def _waiting_on(delivery_id: int, message_id: int | None) -> QuerySet[Round, object]:
    its_turn = Q(delivery=delivery_id) | Q(message=message_id)
    return Round.objects.filter(its_turn, state__in=STARTED).values_list("pk", flat=True)


def sweep_rounds() -> None:
    active = Round.objects.filter(state__in=ACTIVE).values_list("conversation", flat=True)
    found = Orphan.objects.filter(_ORPHAN_FOUND, state=Orphan.State.OPEN).values_list("round__conversation", flat=True)
    for conversation_id in sorted({*active, *found}):
        advance_rounds(conversation_id)


@atomic
def kill_round(round: Round, *, actor: str) -> None:
    """Stop a round at any point. One that has ended stays as it is."""
    lock(round.conversation_id)
    round.refresh_from_db()
    ending.kill(round, actor=actor)
    advance_rounds(round.conversation_id)


_ORPHAN_FOUND = ~Q(round__conversation__site_id="") | Q(round__state=Round.State.ANSWERED)


def _start(round: Round) -> None:
    conversation = round.conversation
    # The results of earlier blocks go first, or their answer could be taken for this round's.
    busy = Message.objects.filter(conversation=conversation, settled_at=None, source=Message.Source.BROWSER)
    if open_orphans(conversation.pk).exists() or busy.exists() or not permission.obtain(round):
        return
    binding = binding_of(conversation)
    if binding is None or (round.workspace_id and round.workspace_id != binding.workspace_id):
        binding = binding or Binding.objects.create(conversation=conversation, workspace=round.workspace)
        change_binding(binding, actor=round.actor, workspace=round.workspace, mode=Mode.READ_ONLY)
    # The loop guard counts a chat's own turns, and each round is a caller's.
    Conversation.objects.filter(pk=conversation.pk).update(automatic_turns=0, failures=0)
    taught = Thread.objects.filter(conversation=conversation, taught=binding.workspace).exists()
    primer = write_primer(Reach(binding.workspace, binding)) if binding.workspace and not taught else ""
    body = envelopes.compose(round, primer)
    delivery = outbox.enqueue(conversation.pk, body, round.attachments, opens_tab=True, model=round.requested_model)
    ending.move(round, Round.State.SENDING, delivery=delivery, attachments=round.attachments)


def _follow(round: Round) -> None:
    turn = round.turn()
    if round.message_id and Message.objects.filter(pk=round.message_id, stale=True).exists():
        ending.fail(round, "no_reply")
    elif turn is None:
        if not Message.objects.filter(pk=round.message_id or 0, settled_at=None).exists():
            ending.fail(round, "no_reply")
    elif turn.state == Delivery.State.SENT:
        _await_answer(round, turn)
    elif turn.state == Delivery.State.UNCERTAIN:
        recovery.record_orphan(round)
    elif turn.state == Delivery.State.DROPPED:
        ending.fail(round, "dropped")
    elif turn.state == Delivery.State.FAILED and turn.reason == outbox.UPLOAD_FAILED:
        ending.fail(round, turn.reason)
    elif turn.state == Delivery.State.FAILED:
        why = turn.explanation.partition(" Retry")[0]
        ending.fail(round, "not_sent", f"Its turn could not be sent, so ask again. {why}".strip())
    elif turn.reason == "no_tab" and not turn.opens_tab:
        # Results are queued like any chat's, and so do not reopen a closed tab until they are offered again.
        Delivery.objects.filter(pk=turn.pk, state__in=IN_FLIGHT).update(opens_tab=True, connection="")
        wake_browser_of(round.conversation_id)


def _await_answer(round: Round, turn: Delivery) -> None:
    if round.state == Round.State.SENDING:
        offered_again = max(turn.attempt - 1, 0)
        ending.move(round, Round.State.SENT, recoveries=round.recoveries + offered_again, **recovery.watch(turn))
        workspace = Binding.objects.filter(conversation=round.conversation_id).values("workspace")
        if not round.message_id:
            Thread.objects.filter(conversation=round.conversation_id).update(taught=workspace)
    if not round.conversation.site_id and not connected().filter(connection=turn.connection).exists():
        recovery.record_orphan(round)
    recovery.check_deadline(round)


def _lock_subject(consent: Consent) -> int | None:
    found = Round.objects.filter(pk=consent.subject).values_list("conversation", flat=True).first()
    return lock(found).pk if found else None


def _granted(consent: Consent, choice: str, actor: str) -> None:
    round = Round.objects.defer(*TEXT_FIELDS).get(pk=consent.subject)
    if choice == permission.ALWAYS:
        permission.save_rule(round, actor=actor)
    advance_rounds(round.conversation_id)


def _refused(consent: Consent) -> None:
    round = Round.objects.defer(*TEXT_FIELDS).get(pk=consent.subject)
    if consent.state == Consent.State.EXPIRED:
        ending.fail(round, "consent_expired")
    else:
        ending.fail(round, "denied", consent.note and f"The person did not allow it: {consent.note}")
    advance_rounds(round.conversation_id)


ROUND_CONSENT = deciding.Kind(_lock_subject, _granted, _refused)
