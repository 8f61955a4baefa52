"""Naming the steps that journal entries are about. The names are not stored, so they go when their steps do."""

from conductor.hooks import Hook
from conductor.journal.models import JournalEntry

step_names: Hook[[list[int]], dict[int, str]] = Hook()
"""For the journal's page: a few words for each of these steps that still exists."""


def step_of(entry: JournalEntry) -> int:
    """The id of the step that the entry, or its consent, is about, or 0."""
    model, _, key = entry.subject.partition(" ")
    return int(key if model == "instruction" else entry.facts.get("step") or 0)
