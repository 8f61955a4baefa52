"""The sections that each app adds to `GET /status`."""

from collections.abc import Callable
from typing import Any

from django.db.models import QuerySet

from conductor.hooks import Hook

MOST_LISTED = 100

sections: Hook[[], dict[str, Any]] = Hook()
"""For `GET /status`: each returns some of its fields."""


def listed(name: str, rows: QuerySet[Any], describe: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
    """The first rows under `name`, and under `more_NAME` how many are left out."""
    shown = list(map(describe, rows[:MOST_LISTED]))
    return {name: shown, f"more_{name}": max(rows.count() - MOST_LISTED, 0) if len(shown) == MOST_LISTED else 0}
