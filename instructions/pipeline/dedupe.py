"""Both levels of dedupe, at which an empty conversation id counts as equal to any."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from instructions.pipeline.models import DedupeKey


class Keys(NamedTuple):
    exact: str
    loose: str
    """The key that it would have with no conversation id."""


def seen(wanted: Sequence[Keys]) -> dict[Keys, DedupeKey]:
    """The stored key that each one repeats, where there is one."""
    rows = list(DedupeKey.objects.filter(loose_key__in=[keys.loose for keys in wanted]))
    return {
        keys: row
        for keys in wanted
        for row in rows
        if row.loose_key == keys.loose and (keys.exact in (keys.loose, row.key) or row.key == row.loose_key)
    }


def claim(claimed: Iterable[Keys], message_id: int | None = None) -> None:
    DedupeKey.objects.bulk_create(DedupeKey(keys.exact, keys.loose, message_id) for keys in claimed)
