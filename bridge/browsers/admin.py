from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from bridge.browsers import sites
from bridge.browsers.forms import SiteForm
from bridge.browsers.models import Browser, Site
from bridge.browsers.selectors import CONTROLS
from conductor.access.models import Scope
from conductor.access.tokens import LOCAL_NAMES, revoke_token
from conductor.console import markup
from conductor.console.actions import actor_of
from conductor.console.bases import ConsoleAdmin


@admin.register(Browser)
class BrowserAdmin(ConsoleAdmin):
    about = "The browsers that have connected. Removing one revokes its token."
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

    def consequences(self, row: Browser) -> list[str]:
        if row.token.revoked_at:
            return ["Its token is revoked already, so it cannot connect again."]
        found = [
            f"Its token, {row.token}, is revoked, so it cannot connect until it is paired again.",
            "Unfinished messages that came with that token are cancelled. Its chats and their history stay.",
        ]
        if others := ", ".join(map(str, row.token.browser_set.exclude(pk=row.pk).order_by("pk"))):
            found.append(f"These have the same token, and are shut out too: {others}.")
        if row.token.name == LOCAL_NAMES[Scope.BROWSER]:
            found.append(
                "At its next start, Conductor puts a new token in its extension folder. A browser that still loads "
                "the extension from there is then paired again, so remove the extension from this one."
            )
        return found

    def delete_model(self, request: HttpRequest, obj: Browser) -> None:
        revoke_token(obj.token, actor=actor_of(request))
        obj.delete()

    def save_model(self, request: HttpRequest, obj: Browser, form: object, change: bool) -> None:
        # The other fields belong to its socket, which may have changed them since they were read.
        obj.save(update_fields=["name"])


@admin.register(Site)
class SiteAdmin(ConsoleAdmin):
    journalled_by_use_cases = True
    nobody_may = ("delete",)
    form = SiteForm
    settings = ["platform", "send_gap_ms", "typed_characters", "tasks_at_once"]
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
