"""Changes that a person can see: each is journalled, and wakes the popup and the console once it is committed."""

from collections.abc import Mapping
from typing import Any

from django.db import models

from conductor.db.shortcuts import advance
from conductor.journal import writer as journal
from conductor.journal.facts import Fact
from conductor.runtime import wakeups


def record_change(event: str, subject: models.Model | None = None, **entry: Any) -> None:
    """Write a journal entry, with `journal.record`'s arguments, and wake whoever shows the state of things."""
    journal.record(event, subject, **entry)
    wakeups.announce(wakeups.ATTENTION)


def transition(
    row: models.Model,
    *,
    expected: str | tuple[str, ...],
    to: str,
    event: str = "",
    actor: str = journal.SYSTEM,
    conversation: int | None = None,
    facts: Mapping[str, Fact] | None = None,
    **changes: Any,
) -> bool:
    """Move a row to a new state, set the fields in `changes`, and record that as `event`, by default `MODEL.STATE`.

    Return False, having done nothing, when the row is no longer in the expected state.
    """
    if not advance(row, expected=expected, to=to, **changes):
        return False
    record_change(event or f"{row._meta.model_name}.{to}", row, actor=actor, conversation=conversation, **facts or {})
    return True
