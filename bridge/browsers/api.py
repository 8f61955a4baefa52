from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema

from bridge.browsers import editing, sites
from bridge.browsers.budgets import Budget, budget_of, reset_budget
from bridge.browsers.models import Site
from conductor.access.auth import OPERATORS, PEOPLE, actor_of
from conductor.db.fields import Name, Note

router = Router(tags=["sites"])


class SiteIn(Schema):
    selectors: dict[Name, list[Note]] | None = None
    send_gap_ms: int | None = None
    typed_characters: int | None = None
    tasks_at_once: int | None = None
    definition: dict[str, Any] | None = None


class TrialsIn(Schema):
    trials: dict[Note, editing.Trial] = Field(max_length=1000)


class BudgetOut(Schema):
    characters: int
    source: str
    learned_characters: int | None
    text: str


class SiteOut(Schema):
    platform: str
    selectors: dict[str, list[str]]
    send_gap_ms: int
    typed_characters: int
    tasks_at_once: int
    budget: BudgetOut
    warning: str
    failures: list[str]

    @staticmethod
    def resolve_failures(site: Site) -> list[str]:
        return editing.failures_of(site)

    @staticmethod
    def resolve_budget(site: Site) -> Budget:
        return budget_of(site, long_turns=True)

    @staticmethod
    def resolve_typed_characters(site: Site) -> int:
        return budget_of(site, long_turns=False).characters


@router.put("/sites/{platform}", auth=OPERATORS, response=SiteOut)
def set_site(request: HttpRequest, platform: Name, payload: SiteIn) -> Site:
    """Change the settings that are given, and keep the others."""
    site = sites.site_of(platform)
    for name, value in payload.model_dump(exclude_none=True).items():
        setattr(site, name, value)
    if payload.definition is not None:
        site.definition = sites.checked_definition(platform, payload.definition)
    editing.check_selectors(site, payload.selectors or {})
    sites.save_site(site, actor=actor_of(request))
    return site


@router.post("/sites/{platform}/reset", auth=OPERATORS, response=SiteOut)
def reset_site(request: HttpRequest, platform: Name) -> Site:
    """Forget the site's settings, lower budget and repair. An added site keeps its definition."""
    editing.reset_site(platform, actor=actor_of(request))
    return sites.site_of(platform)


@router.post("/sites/{platform}/trials", auth=PEOPLE, response={204: None})
def report_trials(request: HttpRequest, platform: Name, payload: TrialsIn) -> None:
    """Say of each selector whether the page `matched` it, left it `unmatched`, or `refused` to parse it."""
    editing.note_trials(platform, payload.trials)


@router.delete("/sites/{platform}/typed-characters", auth=OPERATORS, response=SiteOut)
def clear_typed_characters(request: HttpRequest, platform: Name) -> Site:
    """Leave the site's budget to Conductor again."""
    site = sites.site_of(platform)
    if site.typed_characters:
        site.typed_characters = None
        sites.save_site(site, actor=actor_of(request))
    return site


@router.delete("/sites/{platform}/budget", auth=PEOPLE, response=SiteOut)
def forget_budget(request: HttpRequest, platform: Name) -> Site:
    """Forget the lower budget that a refused or cut turn led to."""
    reset_budget(platform, actor=actor_of(request))
    return sites.site_of(platform)
