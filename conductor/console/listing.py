"""The first rows of a list that may be long, and how many more there are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest

MOST_ROWS = 5000


@dataclass(frozen=True)
class Listing:
    """For `parts/more.html`, whose link asks for a longer page."""

    rows: list[Any]
    more: int

    def __iter__(self) -> Iterator[Any]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def longer(self) -> int | None:
        return min(len(self.rows) * 5, MOST_ROWS) if len(self.rows) < MOST_ROWS else None


def first_of(rows: QuerySet[Any, Any] | Sequence[Any], most: int) -> Listing:
    shown = list(rows[:most])
    if len(shown) < most:
        return Listing(shown, 0)
    return Listing(shown, max((rows.count() if isinstance(rows, QuerySet) else len(rows)) - most, 0))


def rows_wanted(request: HttpRequest, usually: int) -> int:
    asked = request.GET.get("rows", "")
    return max(min(int(asked[:9]), MOST_ROWS), usually) if asked.isdecimal() else usually
