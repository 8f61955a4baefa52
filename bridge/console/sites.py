"""The Sites page: what is known of each site, and the button that checks one."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from bridge.browsers import budgets, editing, platforms, shipped
from bridge.browsers.models import Browser, Site
from bridge.browsers.sites import all_sites
from bridge.checks.models import NEVER_CHECKED, SiteCheck
from bridge.checks.running import latest_checks, start_check, stop_check
from bridge.console.layout import show
from bridge.deliveries.alterations import recent_warnings
from conductor.console.actions import STEER, actor_of, go_back, require, showing_refusals

EVIDENCE = {
    "recorded": "Recorded: checked against recordings of the site.",
    "described": "Only described: written from descriptions, with no recording.",
    "added": "Added on this server.",
}


@dataclass(frozen=True)
class SiteView:
    site: Site
    check: SiteCheck | None
    warnings: list[str]
    failures: list[str]
    is_off: bool

    @property
    def evidence(self) -> str:
        return EVIDENCE.get(self.site.evidence, "No definition: only another client could read it.")

    @property
    def is_repaired(self) -> bool:
        return bool(self.site.definition) and self.site.platform in shipped.platforms()

    @property
    def can_be_checked(self) -> bool:
        return bool(self.site.defined) and not self.is_off

    @property
    def budget(self) -> budgets.Budget:
        return budgets.budget_of(self.site, long_turns=True)

    @property
    def summary(self) -> str:
        if self.failures:
            return "failing"
        return "off" if self.is_off else self.check.summary if self.check else NEVER_CHECKED

    @property
    def tone(self) -> str:
        state = self.check.state if self.check and not self.is_off else ""
        if self.failures:
            return "bad"
        if self.warnings and state != SiteCheck.State.FAILED:
            return "warn"
        return {"passed": "good", "failed": "bad", "running": "busy"}.get(state, "plain")


def site_views() -> list[SiteView]:
    """The sites that are off come last."""
    checks, altered, on = latest_checks(), recent_warnings(), platforms.switched_on()
    views = [
        SiteView(
            site,
            checks.get(site.platform),
            warnings=[*filter(None, [site.warning, altered.get(site.platform)])],
            failures=editing.failures_of(site),
            is_off=bool(site.defined) and site.platform not in on,
        )
        for site in all_sites()
    ]
    return sorted(views, key=lambda view: view.is_off)


def sites(request: HttpRequest) -> HttpResponse:
    """A site that has no row is listed too, with the defaults."""
    require(request, "bridge.view_site")
    return show(request, "sites", "Sites", sites=site_views())


def check(request: HttpRequest) -> HttpResponse:
    require(request, STEER)
    with showing_refusals(request):
        platform, extras = request.POST.get("platform", ""), "extras" in request.POST
        start_check(platform, Browser.objects.all(), upload=extras, long=extras, actor=actor_of(request))
        messages.success(request, "The check has begun, in a new tab of your browser.")
    return go_back(request)


def stop(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, STEER)
    with showing_refusals(request):
        stop_check(get_object_or_404(SiteCheck, pk=pk), actor=actor_of(request))
        messages.success(request, "The check is stopped.")
    return go_back(request)


def reset_budget(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, STEER)
    budgets.reset_budget(get_object_or_404(Site, pk=pk).platform, actor=actor_of(request))
    messages.success(request, "The lower budget is forgotten.")
    return go_back(request)


def reset(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "bridge.change_site")
    with showing_refusals(request):
        editing.reset_site(get_object_or_404(Site, pk=pk).platform, actor=actor_of(request))
        messages.success(request, "The site is reset.")
    return go_back(request)
