"""The one way into the journal."""

from django.db import models

from conductor.fields import storable
from conductor.journal.models import JournalEntry
from conductor.prepared import insert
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
    entry = JournalEntry(
        event=event,
        actor=_clean(actor),
        subject=f"{subject._meta.model_name} {subject.pk}" if subject else "",
        conversation=conversation,
        facts={name: _clean(value) if isinstance(value, str) else value for name, value in facts.items()},
    )
    insert(entry)


def _clean(text: str) -> str:
    return redact(storable(str(text)))[:FACT_CHARACTERS]
