"""A round's text is kept only until its caller has had it for a while."""

from datetime import timedelta

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from bridge.deliveries.models import Delivery
from bridge.rounds import permission
from bridge.rounds.models import ACTIVE, CYCLING, Cycle, Orphan, Round
from conductor.consent.models import Consent
from conductor.database import atomic
from conductor.journal import writer as journal
from conductor.journal.retention import BATCH, delete_in_batches, past_retention, spare
from instructions.artifacts.models import Artifact
from instructions.conversations.finding import lock
from instructions.pipeline.models import Instruction, Message


def note_collected(rounds: QuerySet[Round]) -> None:
    """The caller has been given the outcome of those that have ended."""
    fresh = rounds.filter(collected_at=None).exclude(state__in=ACTIVE)
    if fresh.exists():
        fresh.update(collected_at=timezone.now())


def erase_collected() -> None:
    if settings.KEEP_ROUND_TEXT:
        return
    due_at = timezone.now() - timedelta(seconds=settings.ROUND_TEXT_SECONDS)
    due = Round.objects.filter(erased=False, collected_at__lte=due_at).exclude(cycle__state__in=CYCLING)
    for round in due.only("conversation", "attachments", "delivery")[:BATCH]:
        _erase(round)


def spare_unfinished() -> None:
    """A conversation takes its rounds and cycles with it, so it waits until `prune_rounds` has judged those."""
    spare(Round.objects.all(), "conversation")
    spare(Cycle.objects.all(), "conversation")
    active = Round.objects.filter(state__in=ACTIVE)
    spare(active, "consent", "delivery", "message", "messages", "message__delivery", "step__message")


def prune_rounds() -> None:
    old = past_retention(Round.objects.all()).exclude(state__in=ACTIVE).exclude(orphan__state=Orphan.State.OPEN)
    for round in old.exclude(cycle__state__in=CYCLING).filter(erased=False).iterator():
        _erase(round)
    delete_in_batches(old.filter(erased=True, cycle=None))
    delete_in_batches(past_retention(Cycle.objects.all()).exclude(state__in=CYCLING).exclude(rounds__erased=False))


@atomic
def _erase(round: Round) -> None:
    lock(round.conversation_id)
    messages = Message.objects.filter(pk__in=list(round.messages.values_list("pk", flat=True)))
    if messages.filter(settled_at=None).exists():  # a cancelled step has yet to record its output
        return
    steps = Instruction.objects.filter(message__in=messages)
    its_own = Q(kind=permission.KIND, subject=str(round.pk))
    consents = Consent.objects.filter(its_own | Q(pk__in=steps.values("consent")))
    consents.update(title="(erased)", detail="")
    steps.update(params={}, result="", error="", output=None, attachments=[])
    deliveries = Delivery.objects.filter(Q(pk=round.delivery_id or 0) | Q(message__in=messages))
    deliveries.filter(withheld=True).update(state=Delivery.State.DROPPED, withheld=False)
    deliveries.update(body="", text_only_body="", attachments=[])
    Artifact.objects.filter(Q(key__in=[file["key"] for file in round.attachments]) | Q(message__in=messages)).delete()
    messages.update(raw_text="", reply="", errors=[])
    # The key goes too: there is no answer left for a retry to join.
    blank = {"task": "", "context": "", "reply": "", "idempotency_key": "", "task_digest": ""}
    Round.objects.filter(pk=round.pk).update(erased=True, attachments=[], paths=[], **blank)
    journal.record("round.erased", round, conversation=round.conversation_id)
