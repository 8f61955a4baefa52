from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from bridge.browsers import sites
from bridge.browsers.forms import SiteForm
from bridge.browsers.models import Browser, Site
from bridge.browsers.selectors import CONTROLS
from conductor.console import markup
from conductor.console.actions import actor_of
from conductor.console.bases import ConsoleAdmin


@admin.register(Browser)
class BrowserAdmin(ConsoleAdmin):
    about = "The browsers that have connected. To shut one out, revoke its token."
    when_empty = "No browser has connected yet. The dashboard shows how to load the extension."
    list_display = ["__str__", "state", "version", "token", "last_seen"]
    nobody_may = ("add",)
    list_select_related = ["token"]
    ordering = ["-seen_at"]
    fields = ["name", "state", "version", "token", "last_seen"]
    readonly_fields = fields[1:]
    list_before_template = "console/parts/pairing.html"

    def state(self, browser: Browser) -> str:
        return markup.pill("revoked" if browser.token.revoked_at else "connected" if browser.process_id else "away")

    def last_seen(self, browser: Browser) -> str:
        return "now" if browser.process_id else markup.moment(browser.seen_at)

    def has_delete_permission(self, request: HttpRequest, obj: Browser | None = None) -> bool:
        return bool(super().has_delete_permission(request, obj)) and not (obj and obj.process_id)

    def save_model(self, request: HttpRequest, obj: Browser, form: object, change: bool) -> None:
        # The other fields belong to its socket, which may have changed them since they were read.
        obj.save(update_fields=["name"])


@admin.register(Site)
class SiteAdmin(ConsoleAdmin):
    journalled_by_use_cases = True
    nobody_may = ("delete",)
    form = SiteForm
    settings = ["platform", "send_gap_ms", "typed_characters"]
    fieldsets = [
        (None, {"fields": settings}),
        (
            "Selectors",
            {
                "fields": CONTROLS,
                "description": "CSS selectors, one a line. They are tried before the definition's, which show in grey.",
            },
        ),
        (
            "Definition",
            {
                "fields": ["definition"],
                "description": "Addresses, selectors and how answers are read; docs/reference/site-definitions.md has "
                "the format. Browsers get a change at once. A changed built-in site ignores the definitions of later "
                "releases until you reset it.",
            },
        ),
    ]

    def get_fieldsets(self, request: HttpRequest, obj: Site | None = None) -> Any:
        """Someone who may only view is shown the model's own fields."""
        if obj and not self.has_change_permission(request, obj):
            return [(None, {"fields": [*self.settings, "selectors", "definition"]})]
        return self.fieldsets

    def get_readonly_fields(self, request: HttpRequest, obj: Site | None = None) -> list[str]:
        return ["platform"] if obj else []

    def save_model(self, request: HttpRequest, obj: Site, form: object, change: bool) -> None:
        sites.save_site(obj, actor=actor_of(request))
