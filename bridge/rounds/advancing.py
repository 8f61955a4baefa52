"""The one place that decides what a conversation's rounds do next. It goes by stored rows, so a repeat is safe."""

from django.db.models import Q, QuerySet

from bridge.browsers.connections import connected, wake_browser_of
from bridge.browsers.definitions import LEAST_BUDGET
from bridge.deliveries import outbox
from bridge.deliveries.models import IN_FLIGHT, TOO_LONG, UNKNOWN_SITE, UPLOAD_FAILED, Delivery
from bridge.rounds import consents, envelopes, recovery, states, unknown_site
from bridge.rounds.models import ACTIVE, STARTED, TEXT_FIELDS, AnswerState, Orphan, Round, Thread
from bridge.rounds.roles import falling_over
from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from conductor.runtime.transitions import transition
from instructions.conversations.binding import change_binding
from instructions.conversations.lookup import binding_of, lock
from instructions.conversations.models import Binding, Conversation
from instructions.pipeline.models import Message
from instructions.targets.base import Reach
from instructions.targets.primer import write_short_primer
from instructions.workspaces.models import Mode

_ORPHAN_FOUND = ~Q(round__conversation__site_id="") | Q(round__state=Round.State.ANSWERED)


def queue_of(conversation_id: int) -> QuerySet[Round]:
    """The conversation's active rounds. Only the first may have started."""
    return Round.objects.filter(conversation=conversation_id, state__in=ACTIVE).defer(*TEXT_FIELDS).order_by("pk")


def open_orphans(conversation_id: int) -> QuerySet[Orphan]:
    return Orphan.objects.filter(round__conversation=conversation_id, state=Orphan.State.OPEN)


@atomic
def advance_rounds(conversation_id: int) -> None:
    conversation = lock(conversation_id)
    for orphan in open_orphans(conversation_id).filter(_ORPHAN_FOUND):
        transition(orphan, expected=Orphan.State.OPEN, to=Orphan.State.FOUND, conversation=conversation_id)
    while round := queue_of(conversation_id).first():
        round.conversation = conversation
        if round.state == Round.State.WAITING:
            _start(round)
        else:
            _follow(round)
        if round.conversation_id != conversation_id:  # it has fallen over to another member of its role
            continue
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


def reconsider_rounds() -> None:
    asking = Round.objects.filter(state=Round.State.WAITING, consent__state=Consent.State.PENDING)
    for conversation_id in sorted(set(asking.values_list("conversation", flat=True))):
        advance_rounds(conversation_id)


@atomic
def kill_round(round: Round, *, actor: str) -> None:
    """Stop a round at any point. One that has ended stays as it is."""
    lock_round(round)
    states.kill(round, actor=actor)
    advance_rounds(round.conversation_id)


def kill_revoked(actor: str) -> None:
    """Kill the rounds whose token has been revoked. The newest goes first, so that none starts meanwhile."""
    for round in Round.objects.filter(state__in=ACTIVE, token__revoked_at__isnull=False).order_by("-pk"):
        kill_round(round, actor=actor)


def lock_round(round: Round) -> None:
    """Lock the round's conversation, and read the round again. A role's round may move to another during the wait."""
    locked = None
    while locked != round.conversation_id:
        locked = lock(round.conversation_id).pk
        round.refresh_from_db()


def ask_again_as_file(round: Round, envelope: Delivery) -> bool:
    """The site refused or cut the round's task. Return False if that was so short that a file would not help."""
    if len(envelope.text) <= LEAST_BUDGET:
        return False
    uploaded = envelope.attachments if envelope.state == Delivery.State.SENT else []
    body = envelopes.as_file(round, envelope.body)
    files = [file for file in round.attachments if file not in uploaded]
    kept = {"opens_tab": True, "model": envelope.model, "created_at": envelope.created_at}
    again = outbox.enqueue(round.conversation_id, body, files, **kept)
    was_cut = round.was_cut or envelope.state == Delivery.State.SENT
    changes = {"attachments": round.attachments, "answer_state": AnswerState.EXPECTED, "was_cut": was_cut}
    states.move(round, Round.State.SENDING, delivery=again, **changes)
    outbox.move(envelope, (Delivery.State.FAILED,), Delivery.State.DROPPED, journal.SYSTEM, TOO_LONG)
    # Erasing the round's text reaches only its present envelope.
    Delivery.objects.filter(pk=envelope.pk).update(body="", attachments=[])
    return True


def _start(round: Round) -> None:
    conversation = round.conversation
    if consents.has_lost_workspace(round):
        states.fail(round, "workspace_gone")
        return
    # The results of earlier blocks go first, or their answer could be taken for this round's.
    busy = Message.objects.filter(conversation=conversation, settled_at=None, source=Message.Source.BROWSER)
    if open_orphans(conversation.pk).exists() or busy.exists() or not consents.obtain(round):
        return
    if round.lacks_member:
        if not round.is_permitted:
            Round.objects.filter(pk=round.pk).update(is_permitted=True)
            falling_over.member_wanted()
        return
    binding = binding_of(conversation)
    if binding is None or (round.workspace_id and round.workspace_id != binding.workspace_id):
        binding = binding or Binding.objects.create(conversation=conversation, workspace=round.workspace)
        change_binding(binding, actor=round.actor, workspace=round.workspace, mode=Mode.READ_ONLY)
    # The loop guard limits the turns that a chat takes unasked. A round asks, so the count starts again.
    Conversation.objects.filter(pk=conversation.pk).update(automatic_turns=0, failures=0)
    taught = Thread.objects.filter(conversation=conversation, taught=binding.workspace).exists()
    primer = write_short_primer(Reach(binding.workspace, binding)) if binding.workspace and not taught else ""
    body = envelopes.compose(round, primer)
    delivery = outbox.enqueue(conversation.pk, body, round.attachments, opens_tab=True, model=round.requested_model)
    states.move(round, Round.State.SENDING, delivery=delivery, attachments=round.attachments)


def _follow(round: Round) -> None:
    turn = round.turn()
    if round.role and turn and falling_over.fall_over(round, turn):
        return
    if round.message_id and Message.objects.filter(pk=round.message_id, stale=True).exists():
        states.fail(round, "no_reply")
    elif turn is None:
        if not Message.objects.filter(pk=round.message_id or 0, settled_at=None).exists():
            states.fail(round, "no_reply")
    elif turn.state == Delivery.State.SENT:
        _await_answer(round, turn)
    elif turn.state == Delivery.State.UNCERTAIN:
        recovery.record_orphan(round)
    elif turn.state == Delivery.State.DROPPED:
        states.fail(round, "dropped")
    elif turn.state == Delivery.State.FAILED and turn.reason == UPLOAD_FAILED:
        states.fail(round, turn.reason)
    elif turn.state == Delivery.State.FAILED and turn.reason == TOO_LONG and not round.message_id:
        if not ask_again_as_file(round, turn):
            states.fail(round, "not_sent", turn.reason)
    elif turn.state == Delivery.State.FAILED and turn.reason == UNKNOWN_SITE:
        unknown_site.fail(round)
    elif turn.state == Delivery.State.FAILED:
        states.fail(round, "not_sent", turn.reason)
    elif turn.reason == "no_tab" and not turn.opens_tab:
        # Results are queued without leave to open a tab, but a round needs its closed tab reopened. Offer them again.
        Delivery.objects.filter(pk=turn.pk, state__in=IN_FLIGHT).update(opens_tab=True, connection="")
        wake_browser_of(round.conversation_id)
    else:
        unknown_site.await_receipt(round, turn)


def _await_answer(round: Round, turn: Delivery) -> None:
    if round.state == Round.State.SENDING:
        recoveries = round.recoveries + max(turn.attempt - 1, 0)  # each offer after the first counts as one
        states.move(round, Round.State.SENT, recoveries=recoveries, **recovery.fields_when_sent(turn))
        if not round.message_id:  # the task has arrived, and with it any primer
            workspace = Binding.objects.filter(conversation=round.conversation_id).values("workspace")
            Thread.objects.filter(conversation=round.conversation_id).update(taught=workspace)
    if not round.conversation.site_id and not connected().filter(connection=turn.connection).exists():
        recovery.record_orphan(round)
    recovery.check_deadline(round)


def _lock_subject(consent: Consent) -> int | None:
    found = Round.objects.filter(pk=consent.subject).values_list("conversation", flat=True).first()
    return lock(found).pk if found else None


def _granted(consent: Consent, choice: str, actor: str) -> None:
    round = Round.objects.defer(*TEXT_FIELDS).get(pk=consent.subject)
    if choice == consents.ALWAYS:
        consents.save_rule(round, actor=actor)
    advance_rounds(round.conversation_id)


def _refused(consent: Consent) -> None:
    round = Round.objects.defer(*TEXT_FIELDS).get(pk=consent.subject)
    if consent.state == Consent.State.EXPIRED:
        states.fail(round, "consent_expired")
    else:
        states.fail(round, "denied", consent.note)
    advance_rounds(round.conversation_id)


ROUND_CONSENT = deciding.Kind(_lock_subject, _granted, _refused)
