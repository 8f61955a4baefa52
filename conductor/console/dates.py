"""A list's range of days. The page's script turns the viewer's days into the two moments that this filter takes."""

from datetime import UTC, datetime
from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from conductor.console.actions import UnreadableInput

BOUNDS = {"since": "gte", "before": "lt"}


class DateRange(admin.ListFilter):
    """Compares the admin's `dated_by`. Its form is `parts/dates.html`, above the list."""

    title = "date"
    template = "console/parts/no_filter.html"

    def __init__(self, request: HttpRequest, params: dict[str, Any], model: Any, model_admin: Any) -> None:
        super().__init__(request, params, model, model_admin)
        given = {name: params.pop(name)[-1] for name in BOUNDS if name in params}
        self.lookups = {
            f"{model_admin.dated_by}__{BOUNDS[name]}": _moment(text) for name, text in given.items() if text
        }

    def has_output(self) -> bool:
        return True

    def expected_parameters(self) -> list[str | None]:
        return [*BOUNDS]

    def choices(self, changelist: Any) -> Any:
        return []

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        return queryset.filter(**self.lookups)


def _moment(text: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UnreadableInput("Give since and before as times in ISO 8601, or use the list's date fields.") from None
