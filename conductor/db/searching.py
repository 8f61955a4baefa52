"""The words of a search, as they are compared with folded text."""

import re

from django.db.models import Q

from conductor.db.fields import storable
from conductor.errors import Invalid
from conductor.text.folding import fold

MOST_CHARACTERS = 500


def terms_of(query: str) -> list[str]:
    """Its words. What stands between double quotes is one word."""
    if len(query) > MOST_CHARACTERS:
        raise Invalid("invalid", f"A search may have {MOST_CHARACTERS} characters at most.")
    parts = fold(storable(query)).split('"')
    terms = [term for index, part in enumerate(parts) for term in ([part] if index % 2 else part.split())]
    return list(dict.fromkeys(filter(str.strip, terms)))


def holding_all(field: str, terms: list[str]) -> Q:
    return Q(*((f"{field}__contains", term) for term in terms))


def with_key(terms: list[str], field: str = "key") -> Q:
    """The rows whose UUID one of the terms begins, as a short id does."""
    keys = ((f"{field}__startswith", term) for term in terms if re.fullmatch(r"[\da-f]{8}[\da-f-]*", term))
    return Q(*keys, pk__in=[], _connector=Q.OR)
