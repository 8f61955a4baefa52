"""The text by which a step is found."""

from collections.abc import Iterator, Mapping
from typing import Any

from conductor.db.fields import storable
from conductor.text.folding import fold

MOST_CHARACTERS = 10_000


def words_of(target: str, tool: str, params: Mapping[str, Any], uses: Mapping[str, Any]) -> str:
    """Its tool and parameters. Of a write only the paths count: what it writes would make every search slow."""
    named = {name: params.get(name) for name in uses.get("writes", ())} or params
    text = "\n".join([f"@{target}::{tool}", *_values(named)])
    return storable(fold(text[:MOST_CHARACTERS]))


def _values(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Mapping | list):
        for each in value.values() if isinstance(value, Mapping) else value:
            yield from _values(each)
