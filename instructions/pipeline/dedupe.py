"""Recognising a message or an instruction that came before. An empty conversation id counts as equal to any."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.db.models import QuerySet

from conductor.db.prepared import insert, prepared
from instructions.pipeline.models import DedupeKey


class Keys(NamedTuple):
    exact: str
    loose: str
    """The key that it would have with no conversation id."""


def seen(wanted: Sequence[Keys]) -> dict[Keys, DedupeKey]:
    """Those of the wanted keys that have been seen, each with its stored row."""
    return {
        keys: row
        for keys in wanted
        for row in _alike(keys.loose)
        if keys.exact in (keys.loose, row.key) or row.key == row.loose_key
    }


def claim(claimed: Iterable[Keys], message_id: int | None = None) -> None:
    for keys in claimed:
        insert(DedupeKey(keys.exact, keys.loose, message_id))


@prepared
def _alike(loose_key: str) -> QuerySet[DedupeKey]:
    return DedupeKey.objects.filter(loose_key=loose_key)
