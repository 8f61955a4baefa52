"""The Sites page: what is known of each site, and the button that checks one."""

from dataclasses import dataclass

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from bridge.browsers import budgets
from bridge.browsers.models import Browser, Site
from bridge.browsers.sites import all_sites
from bridge.checks.models import NEVER_CHECKED, SiteCheck
from bridge.checks.running import latest_checks, start_check, stop_check
from bridge.console.layout import show
from bridge.deliveries.alterations import recent_warnings
from conductor.console.actions import STEER, actor_of, go_back, require, showing_refusals


@dataclass(frozen=True)
class SiteView:
    site: Site
    check: SiteCheck | None
    warnings: list[str]

    @property
    def can_be_checked(self) -> bool:
        return bool(self.site.defined)

    @property
    def budget(self) -> budgets.Budget:
        return budgets.budget_of(self.site, long_turns=True)

    @property
    def summary(self) -> str:
        return self.check.summary if self.check else NEVER_CHECKED

    @property
    def tone(self) -> str:
        state = self.check.state if self.check else ""
        if self.warnings and state != SiteCheck.State.FAILED:
            return "warn"
        return {"passed": "good", "failed": "bad", "running": "busy"}.get(state, "plain")


def site_views() -> list[SiteView]:
    checks, altered = latest_checks(), recent_warnings()
    return [
        SiteView(site, checks.get(site.platform), [*filter(None, [site.warning, altered.get(site.platform)])])
        for site in all_sites()
    ]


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
