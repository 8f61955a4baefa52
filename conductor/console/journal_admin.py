from datetime import timedelta
from typing import Any

from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, StreamingHttpResponse
from django.urls import URLPattern, path, reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_safe

from conductor.console import markup
from conductor.console.actions import require
from conductor.console.bases import RecordAdmin
from conductor.console.steps import step_names, step_of
from conductor.journal import export
from conductor.journal.models import JournalEntry


class Recent(admin.SimpleListFilter):
    """Filters by the past hour, day or week."""

    title, parameter_name = "time", "past"
    spans = {"hour": timedelta(hours=1), "day": timedelta(days=1), "week": timedelta(weeks=1)}

    def lookups(self, request: HttpRequest, model_admin: object) -> list[tuple[str, str]]:
        return [(name, f"The past {name}") for name in self.spans]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        span = self.spans.get(self.value() or "")
        return queryset.filter(created_at__gte=timezone.now() - span) if span else queryset


@admin.register(JournalEntry)
class JournalAdmin(RecordAdmin):
    about = "Who did what, and when. It holds lengths, states and short hashes, never content."
    when_empty = "Nothing has happened yet."
    list_display = fields = ["time", "event", "actor", "about_what", "chat", "details"]
    list_display_links = None
    list_filter = [Recent, "event", "actor"]
    dated_by = "created_at"
    linked_filters = ("conversation",)
    search_fields = ["event", "actor", "subject", "facts"]
    list_before_template = "console/parts/journal_exports.html"

    def time(self, entry: JournalEntry) -> str:
        return markup.moment(entry.created_at, "exact")

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        steps = list(map(step_of, listing.result_list))
        names = {step: name for found in step_names(steps) for step, name in found.items()}
        for entry, step in zip(listing.result_list, steps, strict=True):
            entry.step_link = markup.step_link(step, names[step]) if step in names else ""
        return listing

    @admin.display(description="subject")
    def about_what(self, entry: JournalEntry) -> str:
        return getattr(entry, "step_link", "") or markup.visible(entry.subject)

    @admin.display(description="conversation")
    def chat(self, entry: JournalEntry) -> str:
        if not entry.conversation:
            return ""
        page = reverse("console:timeline", args=[entry.conversation])
        return format_html('<a class="c-link" href="{}">#{}</a>', page, entry.conversation)

    @admin.display(description="facts")
    def details(self, entry: JournalEntry) -> str:
        facts = ((name, markup.visible(value)) for name, value in entry.facts.items() if value is not None)
        return format_html_join(" ", '<span class="c-fact"><i>{}</i> {}</span>', facts)

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_safe(self.download))
        return [path("journal.<slug:suffix>", view, name="journal_export"), *super().get_urls()]

    def download(self, request: HttpRequest, suffix: str) -> StreamingHttpResponse:
        """All the entries that the list shows with the same search and filters."""
        require(request, "conductor.view_journalentry")
        try:
            form, entries = export.FORMATS[suffix], self.get_changelist_instance(request).queryset
        except (KeyError, IncorrectLookupParameters):
            raise Http404 from None
        headers = {"Content-Disposition": f'attachment; filename="conductor-journal.{suffix}"'}
        return StreamingHttpResponse(export.stream(entries, form), content_type=form.media_type, headers=headers)
