"""How a value is stored in the journal. Its name picks a rule, and text with no rule is stored as its length."""

import functools
import hashlib
import re
from collections.abc import Callable

from conductor.masking.redaction import base_name, length_of, redact, short_id

Fact = str | float | None

VERDICTS = ("MATCH", "MISMATCH", "UNKNOWN")

vocabulary: dict[str, frozenset[str]] = {}
"""The known values of facts that a client can set freely. Any other value is stored as a short hash."""

_WORD = re.compile(r"[\w.,:@*/-]{0,80}", re.ASCII)
_HOST = re.compile(r"[\w.:-]{1,253}", re.ASCII)
# These facts are stored as they are: Conductor or the operator chose the value, or it names a tool that exists.
_WORDS = "changed choice effect error kind mode name reason scope state target tool verdict via"


def vetted(name: str, value: object) -> Fact:
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    if name in vocabulary:
        return text if not text or text in vocabulary[name] else _short_hash(text)
    return _RULES.get(name, length_of)(text)


def _word(text: str) -> str:
    return without_secrets(text) if _WORD.fullmatch(text) else length_of(text)


@functools.lru_cache(maxsize=512)
def without_secrets(name: str) -> str:
    """Redact a short name. It is cached, since the same few names are in every entry."""
    return "".join(character if character.isprintable() else "?" for character in redact(name))


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]


_RULES: dict[str, Callable[[str], str]] = dict.fromkeys(_WORDS.split(), _word) | {
    "conversation_id": lambda text: _word(short_id(text)),
    "account": lambda text: text if text in VERDICTS else _short_hash(text),
    "destination": lambda text: without_secrets(text) if _HOST.fullmatch(text) else length_of(text),
    "path": lambda text: _word(base_name(text)),
}
