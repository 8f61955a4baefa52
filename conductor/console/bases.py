"""The two kinds of admin: settings that a person edits, and records that only actions change."""

from collections.abc import Callable, Iterable
from functools import partial
from operator import attrgetter
from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path
from django.views.decorators.http import require_POST, require_safe
from unfold.admin import ModelAdmin

from conductor.console.actions import UnreadableInput, actor_of, go_back, require, showing_refusals
from conductor.console.dates import BOUNDS, DateRange
from conductor.db.searching import terms_of, with_key
from conductor.db.shortcuts import find
from conductor.errors import Refusal
from conductor.journal import writer as journal

_FILTER_LOOKUPS = ("", "__exact", "__id__exact", "__isnull", "__isempty")


class ConsoleAdmin(ModelAdmin):
    """Edits are journalled, and kept out of Django's own log, which would store each row's text."""

    about = ""
    """A sentence or two above the list."""
    when_empty = ""
    """What the list says while it has no rows."""
    journalled_by_use_cases = False
    """Set when `save_model` and `delete_model` call use cases, which write their own entries."""
    empty_labels: dict[str, str] = {}
    """What choosing nothing means, by field."""
    plain_texts: tuple[str, ...] = ()
    """The row's attributes, or this admin's methods, whose full text is served at `<pk>/<name>.txt`."""
    linked_filters: tuple[str, ...] = ()
    """Fields that other pages' links filter by, though the list offers no such filter."""
    key_field = ""
    """The UUID whose first eight digits are the row's short id, by which a search also finds it."""
    dated_by = ""
    """The time that the list's range of days applies to, if it has one."""
    nobody_may: tuple[str, ...] = ()
    """Which of `add`, `change` and `delete` are refused, whatever the user's permissions."""

    actions = None
    empty_value_display = "–"
    list_per_page = 50

    def has_add_permission(self, request: HttpRequest) -> bool:
        return "add" not in self.nobody_may and super().has_add_permission(request)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return "change" not in self.nobody_may and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return "delete" not in self.nobody_may and super().has_delete_permission(request, obj)

    def get_urls(self) -> list[URLPattern]:
        prefix, guard = f"{self.opts.app_label}_{self.opts.model_name}", self.admin_site.admin_view
        actions = [name for name in dir(type(self)) if hasattr(getattr(type(self), name), "permission")]
        return [
            *(
                path(f"<int:pk>/{name}/", guard(require_POST(partial(self._act, name=name))), name=f"{prefix}_{name}")
                for name in actions
            ),
            *(
                path(f"<int:pk>/{name}.txt", guard(require_safe(self._text)), {"name": name}, f"{prefix}_{name}")
                for name in self.plain_texts
            ),
            *super().get_urls(),
        ]

    def _act(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        action = getattr(self, name)
        require(request, action.permission)
        with showing_refusals(request):
            messages.success(request, action(request, find(self.model._default_manager.all(), pk=pk)))
        return go_back(request)

    def _text(self, request: HttpRequest, pk: int, name: str) -> HttpResponse:
        require(request, f"{self.opts.app_label}.view_{self.opts.model_name}")
        row = get_object_or_404(self.model, pk=pk)
        text = getattr(self, name)(row) if hasattr(self, name) else getattr(row, name)
        return HttpResponse(text, content_type="text/plain; charset=utf-8")

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        return [*self.list_filter, *([DateRange] if self.dated_by else [])]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Allow only the declared filters. With `__startswith`, anyone could guess a stored secret letter by letter."""
        filters = (one[0] if isinstance(one, tuple) else one for one in self.list_filter)
        names = [getattr(one, "parameter_name", one) for one in (*filters, *self.linked_filters)]
        names += BOUNDS if self.dated_by else ()
        return any(lookup == f"{name}{how}" for name in names for how in _FILTER_LOOKUPS)

    def found_by(self, terms: list[str]) -> models.Q | None:
        """The rows that a search finds, for a list that compares folded text. Otherwise `search_fields` decide."""
        return None

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        try:
            terms = terms_of(search_term)
        except Refusal as refusal:
            raise UnreadableInput(refusal.message) from None
        if terms and (condition := self.found_by(terms)) is not None:
            return queryset.filter(condition), False
        found, repeats = super().get_search_results(request, queryset, search_term)
        return found | queryset.filter(with_key(terms, self.key_field)) if self.key_field else found, repeats

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        with showing_refusals(request):
            return super().changeform_view(request, *args, **kwargs)
        return redirect(request.get_full_path())

    def consequences(self, row: Any) -> list[str]:
        """What follows from removing the row, in sentences for the page that asks."""
        return []

    def render_delete_form(self, request: HttpRequest, context: dict[str, Any]) -> Any:
        return super().render_delete_form(request, context | {"consequences": self.consequences(context["object"])})

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        with showing_refusals(request):
            return super().delete_view(request, *args, **kwargs)
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Let a deletion cascade to records, although nobody has the permission to delete a record directly."""
        deleted, counts, forbidden, protected = super().get_deleted_objects(objs, request)
        registry = self.admin_site._registry.values()
        records = {one.opts.verbose_name for one in registry if isinstance(one, RecordAdmin)}
        return deleted, counts, forbidden - records, protected

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget
        if field and (label := self.empty_labels.get(db_field.name)):
            if db_field.is_relation:
                field.empty_label = label
            else:
                field.choices = db_field.get_choices(blank_choice=[("", label)])
        if field and isinstance(db_field, models.TextField | models.JSONField):
            field.widget.attrs |= {"rows": 3, "spellcheck": "false"}
        return field

    def log_addition(self, request: HttpRequest, obj: models.Model, message: object) -> None:
        self._journal(request, obj, "added")

    def log_change(self, request: HttpRequest, obj: models.Model, message: object) -> None:
        self._journal(request, obj, "changed")

    def log_deletions(self, request: HttpRequest, queryset: Iterable[models.Model]) -> None:
        for row in queryset:
            self._journal(request, row, "removed")

    def _journal(self, request: HttpRequest, row: models.Model, verb: str) -> None:
        if not self.journalled_by_use_cases:
            journal.record(f"{self.opts.model_name}.{verb}", row, actor=actor_of(request))


def column(label: str, show: Callable[[Any], str], field: str = "", **options: Any) -> Any:
    """An admin's column that passes a field or, without one, the row itself to a function of `markup`."""
    display = admin.display(description=label, **options)
    return display(lambda _admin, row: show(attrgetter(field)(row) if field else row))


class RecordAdmin(ConsoleAdmin):
    """Rows that only actions change."""

    nobody_may: tuple[str, ...] = ("add", "change", "delete")
    ordering = ["-pk"]
    sortable_by = ()

    def page_of(self, row: Any) -> str | None:
        """The console page that shows the row better than a form would."""
        return None

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        if request.method == "GET" and self.has_view_permission(request):
            row = self.get_object(request, object_id)
            if row and (page := self.page_of(row)):
                return redirect(page)
        return super().change_view(request, object_id, *args, **kwargs)
