from django import forms
from django.contrib import admin
from django.http import HttpRequest

from bridge.browsers import sites
from bridge.browsers.models import Browser, Site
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


class SiteForm(forms.ModelForm[Site]):
    def clean_selectors(self) -> object:
        selectors = self.cleaned_data["selectors"]
        return selectors if selectors not in (None, [], "") else {}


@admin.register(Site)
class SiteAdmin(ConsoleAdmin):
    journalled_by_use_cases = True
    nobody_may = ("delete",)
    form = SiteForm
    fields = ["platform", "selectors", "send_gap_ms", "typed_characters"]

    def get_readonly_fields(self, request: HttpRequest, obj: Site | None = None) -> list[str]:
        return ["platform"] if obj else []

    def save_model(self, request: HttpRequest, obj: Site, form: object, change: bool) -> None:
        sites.save_site(obj, actor=actor_of(request))
