"""The secret values that this process knows: those of its environment, and those that it is told of.

They are kept in memory only, and for the whole process, so that no caller of `mask` can forget to pass them.
"""

import functools
import json
import os
import threading
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from conductor.masking.spans import Span
from conductor.masking.variables import secrets_in

# Each value costs a pass over every result.
MOST_VALUES_A_SOURCE = 1000

_lock = threading.Lock()
_by_source: dict[str, dict[str, None]] = {}
_learned: frozenset[str] = frozenset()


def learn(source: str, values: Iterable[str]) -> None:
    """Mask these from now on. The source's earlier values stay while there is room: a moved file is still secret."""
    global _learned
    with _lock:
        before = _by_source.get(source, {})
        newest_first = list(dict.fromkeys(values) | before)
        _by_source[source] = dict.fromkeys(newest_first[:MOST_VALUES_A_SOURCE])
        if _by_source[source].keys() != before.keys():
            _learned = _spellings(value for known in _by_source.values() for value in known)


def find_known_values(text: str) -> Iterator[Span]:
    for value in (*_of_environment(), *_learned):
        end = 0
        while (start := text.find(value, end)) >= 0:
            end = start + len(value)
            yield start, end, "secret"


@functools.cache
def _of_environment() -> frozenset[str]:
    return _spellings(secrets_in(os.environ.items()))


def _spellings(values: Iterable[str]) -> frozenset[str]:
    """Each value as it is, and as programs print it in JSON, in Python and in URLs."""
    found: set[str] = set()
    for value in values:
        data = value.encode(errors="replace")
        found |= {value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(data, safe="")}
        found.add(data.decode("latin-1"))  # as `mask_bytes` reads UTF-8
    return frozenset(found)
