"""One consent for many rounds.

Make a `Batch`, call `ask_consent`, and pass `batch=` to `add_round`: at once, or whenever a round's time has come. Its
rounds ask for nothing themselves. They wait until the batch is allowed, and fail if it is refused. So the consent must
name every site, file and workspace that they will use, and the messages that they will spend.
"""

import hashlib

from bridge.rounds import states
from bridge.rounds.advancing import advance_rounds, lock_round
from bridge.rounds.consents import BATCH_KIND
from bridge.rounds.models import ACTIVE, TEXT_FIELDS, Batch
from conductor.consent import deciding
from conductor.consent.deciding import ConsentRequest
from conductor.consent.models import Consent
from conductor.db.shortcuts import lock_name
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime.transitions import transition
from instructions.conversations.lookup import assert_in_transaction

decided: Hook[[Batch], None] = Hook()
"""A batch is allowed or refused. Its own rounds have been started or failed already."""


def lock_batches() -> None:
    """Take this before any conversation's lock. It also orders the giving of work to roles' members."""
    assert_in_transaction()
    lock_name("batches")


def ask_consent(batch: Batch, *, title: str, detail: str, cost: str) -> None:
    """Ask about the whole batch. A question that is still open is replaced, so a grant covers only what was shown."""
    lock_batches()
    withdraw_consent(batch)
    digest = hashlib.sha256(f"{batch.key} {detail}".encode()).hexdigest()
    request = ConsentRequest(digest, title, detail, Consent.Format.TEXT, cost, batch.actor)
    batch.consent = deciding.ask(BATCH_KIND, batch.pk, request)
    batch.save(update_fields=["consent"])


def withdraw_consent(batch: Batch) -> None:
    deciding.withdraw(BATCH_KIND, [batch.pk])
    Consent.objects.filter(pk=batch.consent_id or 0, state=Consent.State.CANCELLED).update(detail="")


def _lock_subject(consent: Consent) -> None:
    lock_batches()


def _granted(consent: Consent, choice: str, actor: str) -> None:
    deciding.use(consent)
    _decide(consent, Batch.State.ALLOWED, actor)


def _refused(consent: Consent) -> None:
    code = "consent_expired" if consent.state == Consent.State.EXPIRED else "denied"
    _decide(consent, Batch.State.REFUSED, journal.SYSTEM, error_code=code, error_detail=consent.note)


def _decide(consent: Consent, to: str, actor: str, **error: str) -> None:
    batch = Batch.objects.get(pk=consent.subject)
    transition(batch, expected=Batch.State.WAITING, to=to, actor=actor, **error)  # type: ignore[arg-type]
    for round in batch.rounds.filter(state__in=ACTIVE).defer(*TEXT_FIELDS).order_by("conversation"):
        lock_round(round)
        if to == Batch.State.REFUSED:
            states.fail(round, batch.error_code, batch.error_detail)
        advance_rounds(round.conversation_id)
    decided(batch)


BATCH_CONSENT = deciding.Kind(_lock_subject, _granted, _refused)
