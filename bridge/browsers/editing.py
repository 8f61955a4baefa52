"""An operator's edits of a site: what is refused, what is shown as failing, and taking them back."""

from collections.abc import Mapping
from typing import Literal

from bridge.browsers import origins, platforms, shipped, sites
from bridge.browsers.models import Site
from bridge.browsers.selectors import CONTROLS, is_selector, not_a_control, not_a_selector
from conductor.db.shortcuts import atomic
from conductor.errors import Invalid
from conductor.runtime import wakeups
from conductor.runtime.transitions import record_change

Trial = Literal["refused", "unmatched", "matched"]
_TRIALS = {"refused": "was refused by a browser", "unmatched": "matched nothing when a message was last sent"}


def check_selectors(site: Site, selectors: Mapping[str, list[str]]) -> None:
    """Refuse what could have no effect. A bad selector beside a good one is skipped, and only shown as failing."""
    for control, listed in selectors.items():
        # A client with a site of its own may have other controls, too.
        if site.defined and control not in CONTROLS:
            raise Invalid("unknown_control", not_a_control(control))
        if listed and not any(map(is_selector, listed)):
            raise Invalid("invalid_selector", f"{control}: {not_a_selector(listed[0])}")


def failures_of(site: Site) -> list[str]:
    """What is wrong with the operator's settings, in words. A row from 0.1.0 may hold anything."""
    found = []
    is_set = site.selectors or site.typed_characters or site.send_gap_ms != Site().send_gap_ms
    if is_set and not site.defined and not platforms.is_served(site.platform):
        found.append("No browser has a site of this name, so its settings have no effect.")
    if origins.has_conductors(site):
        found.append("Its origin is now Conductor's own, so browsers are not given its definition.")
    for control, listed in site.selectors.items():
        if site.defined and control not in CONTROLS:
            found.append(not_a_control(control))
        found += [f"{control}: {not_a_selector(selector)}" for selector in listed if not is_selector(selector)]
    for control, selector in dict.fromkeys(_edited(site)):
        if (trial := site.trials.get(selector)) and is_selector(selector):
            found.append(f"{control}: the selector {selector[:200]!r} {_TRIALS[trial]}.")
    return found


def failures() -> dict[str, list[str]]:
    return {site.platform: found for site in Site.objects.order_by("pk") if (found := failures_of(site))}


def warnings() -> list[str]:
    return [f"{platform}: {failure}" for platform, found in failures().items() for failure in found]


@atomic
def note_trials(platform: str, trials: Mapping[str, Trial]) -> None:
    """Keep what a browser found of the selectors that are stored here. Nothing else that it says is kept."""
    if not (site := Site.objects.select_for_update().filter(platform=platform).first()):
        return
    edited = {selector for _, selector in _edited(site)}
    known = site.trials | dict(trials)
    failing = {selector: trial for selector, trial in known.items() if selector in edited and trial != "matched"}
    if failing != site.trials:
        Site.objects.filter(pk=site.pk).update(trials=failing)
        wakeups.announce(wakeups.ATTENTION)


@atomic
def reset_site(platform: str, *, actor: str) -> None:
    """Forget the operator's settings and repair, and what was learned. An added site keeps its definition."""
    site = sites.site_of(platform)
    if not site.pk and not site.defined:
        raise platforms.unknown(platform)
    if site.definition and platform not in shipped.platforms():
        Site(pk=site.pk, platform=platform, definition=site.definition).save()
    else:
        Site.objects.filter(platform=platform).delete()
    record_change("site.reset", actor=actor, platform=platform)


def _edited(site: Site) -> list[tuple[str, str]]:
    """The operator's selectors, and those of a definition that is stored here, each with its control."""
    tables = (site.selectors, (site.definition or {}).get("selectors", {}))
    return [(control, selector) for table in tables for control, listed in table.items() for selector in listed]
