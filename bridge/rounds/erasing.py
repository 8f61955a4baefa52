"""Erasing a round's text a while after its caller has collected the outcome, and pruning old rounds and cycles."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Max, Min, Q, QuerySet
from django.utils import timezone

from bridge.deliveries.models import Delivery
from bridge.rounds import consents
from bridge.rounds.models import ACTIVE, CYCLING, SITTING, Batch, Council, Cycle, Orphan, Round, TextState
from conductor.consent.models import Consent
from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal
from conductor.journal.retention import BATCH, delete_in_batches, past_retention, spare
from instructions.artifacts.models import Artifact
from instructions.conversations.lookup import lock
from instructions.pipeline.models import Instruction, Message, SeenFile, StepWords


def note_collected(rounds: QuerySet[Round]) -> None:
    """Record that the caller has been given the outcome, for those of these rounds that have ended."""
    fresh = rounds.filter(text_state=TextState.UNCOLLECTED).exclude(state__in=ACTIVE)
    if fresh.exists():  # an update would take the write lock even with no row to change
        fresh.update(text_state=TextState.COLLECTED, collected_at=timezone.now())


def erase_collected() -> None:
    if settings.KEEP_ROUND_TEXT:
        return
    due_at = timezone.now() - timedelta(seconds=settings.ROUND_TEXT_SECONDS)
    due = Round.objects.filter(text_state=TextState.COLLECTED, collected_at__lte=due_at)
    for round in _unneeded(due).only("conversation", "attachments", "delivery", "batch")[:BATCH]:
        _erase(round)


def spare_unfinished() -> None:
    """Keep what active rounds need, and any conversation with rounds or cycles: deleting it would delete them."""
    spare(Round.objects.all(), "conversation")
    spare(Cycle.objects.all(), "conversation")
    spare(Round.objects.all(), "batch")
    spare(Council.objects.all(), "batch")
    spare(Council.objects.filter(state__in=SITTING), "step__message")
    active = Round.objects.filter(state__in=ACTIVE)
    spare(active, "consent", "delivery", "message", "messages", "message__delivery", "step__message")


def prune_rounds() -> None:
    old = past_retention(Round.objects.all()).exclude(state__in=ACTIVE).exclude(orphan__state=Orphan.State.OPEN)
    for round in _unneeded(old).exclude(text_state=TextState.ERASED).iterator():
        _erase(round)
    delete_in_batches(old.filter(text_state=TextState.ERASED, cycle=None))
    old_cycles = past_retention(Cycle.objects.all()).exclude(state__in=CYCLING)
    delete_in_batches(old_cycles.exclude(rounds__text_state__in=(TextState.UNCOLLECTED, TextState.COLLECTED)))
    delete_in_batches(Council.objects.filter(rounds=None))
    delete_in_batches(past_retention(Batch.objects.all()).exclude(consent__state=Consent.State.PENDING))


def erase_batch_consent(batch_id: int | None) -> None:
    """A batch's consent quotes all of its tasks, so it is erased with the first of them."""
    its_own = Consent.objects.filter(kind=consents.BATCH_KIND, subject=str(batch_id))
    its_own.exclude(state=Consent.State.PENDING).exclude(detail="").update(detail="")


def _unneeded(rounds: QuerySet[Round]) -> QuerySet[Round]:
    return rounds.exclude(cycle__state__in=CYCLING).exclude(council__state__in=SITTING)


@atomic
def _erase(round: Round) -> None:
    lock(round.conversation_id)
    messages = Message.objects.filter(pk__in=list(round.messages.values_list("pk", flat=True)))
    if messages.filter(settled_at=None).exists():  # a cancelled step has yet to record its output
        return
    steps = Instruction.objects.filter(message__in=messages)
    its_own = Q(kind=consents.KIND, subject=str(round.pk))
    Consent.objects.filter(its_own | Q(pk__in=steps.values("consent"))).update(title="(erased)", detail="")
    erase_batch_consent(round.batch_id)
    span = steps.aggregate(first=Min("started_at"), last=Max("message__settled_at"))
    if span["first"]:
        SeenFile.objects.filter(
            conversation=round.conversation_id, seen_at__range=(span["first"], span["last"])
        ).delete()
    StepWords.objects.filter(step__in=steps).delete()
    steps.update(params={}, result="", error_code="", error="", output=None, attachments=[])
    deliveries = Delivery.objects.filter(Q(pk=round.delivery_id or 0) | Q(message__in=messages))
    deliveries.filter(withheld=True).update(state=Delivery.State.DROPPED, withheld=False)
    deliveries.update(body="", text_only_body="", attachments=[])
    Artifact.objects.filter(Q(key__in=[file["key"] for file in round.attachments]) | Q(message__in=messages)).delete()
    messages.update(raw_text="", reply="", errors=[])
    # The idempotency key goes too: there is no answer left for a retry to join.
    blank = dict.fromkeys(
        ["task", "context", "bundle", "role_instructions", "reply", "idempotency_key", "task_digest"], ""
    )
    Round.objects.filter(pk=round.pk).update(text_state=TextState.ERASED, attachments=[], paths=[], bundled=[], **blank)
    journal.record("round.erased", round, conversation=round.conversation_id)
