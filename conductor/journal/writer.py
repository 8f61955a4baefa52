"""Writing a journal entry."""

import logging
from functools import partial

from django.db import models, transaction

from conductor.db.prepared import insert
from conductor.journal.facts import Fact, vetted, without_secrets
from conductor.journal.models import JournalEntry

logger = logging.getLogger("conductor.journal")

SYSTEM = "conductor"
ACTOR_CHARACTERS = 80


def record(
    event: str,
    subject: models.Model | None = None,
    *,
    actor: str = SYSTEM,
    conversation: int | None = None,
    **facts: Fact,
) -> None:
    """Write an entry in the caller's transaction, and log it after the commit. `facts.py` says what text is kept."""
    entry = JournalEntry(
        event=event,
        actor=without_secrets(actor)[:ACTOR_CHARACTERS],
        subject=f"{subject._meta.model_name} {subject.pk}" if subject else "",
        conversation=conversation,
        facts={name: vetted(name, value) for name, value in facts.items()},
    )
    transaction.on_commit(partial(_log, insert(entry)))


def _log(entry: JournalEntry) -> None:
    facts = {"conversation": entry.conversation} | entry.facts
    details = "".join(f" {name}={value}" for name, value in facts.items() if value is not None)
    # Its parts have been redacted already, and doing that again would nearly double what the line costs.
    logger.info("%s by %s%s", str(entry).rstrip(), entry.actor, details, extra={"redacted": True})
