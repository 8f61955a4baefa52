"""The one way into the journal."""

from django.db import models

from conductor.fields import storable
from conductor.journal.models import JournalEntry
from conductor.redaction import redact

SYSTEM = "conductor"
FACT_CHARACTERS = 80


def record(
    event: str,
    subject: models.Model | None = None,
    *,
    actor: str = SYSTEM,
    conversation: int | None = None,
    **facts: str | float | None,
) -> None:
    """Write an entry in the caller's transaction. Facts are lengths, states, short hashes and base names."""
    JournalEntry.objects.create(
        event=event,
        actor=_clean(actor),
        subject=f"{subject._meta.model_name} {subject.pk}" if subject else "",
        conversation=conversation,
        facts={name: _clean(value) if isinstance(value, str) else value for name, value in facts.items()},
    )


def _clean(text: str) -> str:
    return redact(storable(str(text)))[:FACT_CHARACTERS]
