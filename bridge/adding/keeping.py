"""Adding, importing, exporting and removing a site."""

import json
from typing import Any

from bridge.adding import names
from bridge.adding.drafting import Findings, draft
from bridge.browsers import definitions, origins, shipped, sites
from bridge.browsers.definitions import Definition
from bridge.browsers.models import Browser, Site
from bridge.browsers.selectors import CONTROLS, is_selector
from bridge.checks.models import SiteCheck
from bridge.checks.running import RUNNING, stop_check
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Conflict, Invalid, NotFound
from conductor.runtime.transitions import record_change
from instructions.conversations.binding import unbind
from instructions.conversations.models import Binding

SHIPPED_ONLY = ("evidence", "on_at_install", "position", "coded_transports")
SELECTORS_KEPT = 20


def drafted(url: str, name: str, findings: Findings, *, replaces: str = "") -> Definition:
    origin = origins.origin_of(url)
    if not replaces:
        return definitions.parse(draft(*names.names_for(origin, name), origin, findings))
    earlier = _added(replaces)
    if origin not in earlier.defined["origins"]:
        raise Conflict("other_origin", f"{origin} is not an origin of {replaces}.")
    learned = draft(earlier.platform, earlier.label, origin, findings)
    return definitions.parse(earlier.defined | learned | {"origins": earlier.defined["origins"]})


def imported(text: str, name: str = "") -> Definition:
    """Read an exported file, perhaps under another name. It cannot vouch for its own evidence."""
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        raise Invalid("invalid_definition", f"That is not JSON. Line {error.lineno}: {error.msg}.") from None
    except (RecursionError, ValueError):
        raise Invalid("invalid_definition", "That JSON is too deep, or has too long a number.") from None
    data = definitions.parse(data).as_data()
    if name.strip():
        data["platform"], data["label"] = names.names_for(data["origins"][0], name)
    built_in = shipped.definitions().get(data["platform"], {})
    own = {key: value for key, value in data.items() if key not in SHIPPED_ONLY}
    return definitions.parse(own | {key: built_in[key] for key in SHIPPED_ONLY if key in built_in})


def check(definition: Definition, *, replace: bool) -> None:
    """A replacement keeps to the site's origins, or its pages could speak for chats that were connected elsewhere."""
    platform, earlier = definition.platform, sites.site_of(definition.platform).defined
    if not (replace and earlier):
        origins.check_origins("", definition.origins)
        names.require_free_platform(platform)
    elif other := [origin for origin in definition.origins if origin not in earlier["origins"]]:
        raise Conflict("other_origin", f"{other[0]} is not an origin of {platform}. Import it under another name.")
    sites.checked_definition(platform, definition.as_data())


@atomic
def keep(definition: Definition, *, replace: bool, actor: str) -> None:
    lock_name("site", "definitions")
    check(definition, replace=replace)
    site = sites.site_of(definition.platform)
    site.definition = definition.as_data()
    sites.save_site(site, actor=actor)
    _forget_checks(site.platform, actor)


def exported(platform: str) -> dict[str, Any]:
    """The definition in force, with the operator's selectors in front."""
    site = sites.site_of(platform)
    if not site.defined:
        raise NotFound("site")
    own = site.defined.get("selectors", {})
    merged = {
        name: list(dict.fromkeys([*filter(is_selector, site.selectors.get(name, [])), *own.get(name, [])]))
        for name in CONTROLS
    }
    return site.defined | {"selectors": {name: found[:SELECTORS_KEPT] for name, found in merged.items() if found}}


@atomic
def remove(platform: str, *, actor: str) -> None:
    """Its chats are disconnected, so that a later site of the same name cannot speak for them. Their records stay."""
    lock_name("site", "definitions")
    site = _added(platform)
    _forget_checks(platform, actor)
    for binding in Binding.objects.filter(conversation__platform=platform).order_by("conversation"):
        unbind(binding, actor=actor)
    for browser in Browser.objects.all():
        if platform in browser.platforms:
            browser.platforms.remove(platform)
            browser.save(update_fields=["platforms"])
    record_change("site.removed", site, actor=actor, platform=platform)
    site.delete()


def _added(platform: str) -> Site:
    if platform in shipped.platforms():
        raise Conflict("built_in", f"{platform} is built in. Switch it off in the popup, or reset it in the console.")
    if not (site := sites.site_of(platform)).definition:
        raise NotFound("added site")
    return site


def _forget_checks(platform: str, actor: str) -> None:
    """They say nothing of another definition."""
    checks = SiteCheck.objects.filter(platform=platform)
    for running in checks.filter(state=RUNNING):
        stop_check(running, actor=actor)
    checks.exclude(state=SiteCheck.State.STOPPED).delete()
