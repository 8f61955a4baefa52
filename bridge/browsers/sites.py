"""The sites' settings and health."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone

from bridge.browsers import definitions, origins, shipped
from bridge.browsers.models import Site
from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Invalid
from conductor.runtime import wakeups
from conductor.runtime.transitions import record_change
from instructions.conversations.models import Binding
from instructions.nodes import joining
from instructions.nodes.models import Node

PLATFORMS = shipped.platforms()


def site_of(platform: str) -> Site:
    return next(iter(_stored(platform)), None) or Site(platform=platform)


@prepared
def _stored(platform: str) -> QuerySet[Site]:
    return Site.objects.filter(platform=platform)


def all_sites() -> list[Site]:
    stored = {site.platform: site for site in Site.objects.all()}
    return list(({platform: Site(platform=platform) for platform in PLATFORMS} | stored).values())


def defined_sites() -> list[Site]:
    """Those that the extension can read: the shipped ones, and those that have been added."""
    return [site for site in all_sites() if site.defined]


def settings_for_browsers() -> dict[str, dict[str, Any]]:
    return {
        site.platform: {"send_gap_ms": site.send_gap_ms, "selectors": site.selectors}
        | ({"definition": site.definition} if site.definition and not origins.has_conductors(site) else {})
        for site in all_sites()
    }


def names_in_use() -> set[str]:
    """The targets' names, and the platforms of connected chats, for which a new site of that name could speak."""
    targets = (name for names in joining.other_targets() for name in names)
    connected = Binding.objects.values_list("conversation__platform", flat=True)
    return {*joining.RESERVED, *targets, *Node.objects.values_list("name", flat=True), *connected}


def name_taken(platform: str) -> Invalid:
    return Invalid("name_taken", f"The name {platform} is taken, by a site or another target. Choose another.")


def checked_definition(platform: str, data: Any) -> dict[str, Any] | None:
    """What to store for a site that is given this definition. None leaves the shipped one in force."""
    definition = definitions.parse(data)
    if definition.platform != platform:
        raise Invalid("invalid_definition", f"platform: this site is {platform}, and not {definition.platform}.")
    if not site_of(platform).defined and platform in names_in_use():
        raise name_taken(platform)
    origins.check_origins(platform, definition.origins)
    for other in defined_sites():
        if other.platform != platform and other.label.casefold() == definition.label.casefold():
            raise Invalid(
                "name_taken", f"The site {other.platform} is already called {other.label}. Choose another name."
            )
    return None if data == shipped.definitions().get(platform) else definition.as_data()


@atomic
def save_site(site: Site, *, actor: str) -> None:
    lock_name("site", "definitions")
    if site.definition is not None:
        site.definition = checked_definition(site.platform, site.definition)
    try:
        site.full_clean(exclude=["trials"])
    except ValidationError as error:
        problems = (f"{name}: {' '.join(messages)}" for name, messages in error.message_dict.items())
        raise Invalid("invalid", " ".join(problems)) from None
    site.save()
    record_change("site.set", site, actor=actor, platform=site.platform)


def note_unreadable(platform: str, transport: str) -> None:
    warning = {"unreadable_transport": transport or "unknown", "unreadable_at": timezone.now()}
    Site.objects.update_or_create(platform=platform, defaults=warning)
    wakeups.announce(wakeups.ATTENTION)


def note_readable(site: Site) -> None:
    if site.unreadable_at:
        Site.objects.filter(pk=site.pk).update(unreadable_transport="", unreadable_at=None)
        wakeups.announce(wakeups.ATTENTION)


def unreadable() -> QuerySet[Site]:
    return Site.objects.exclude(unreadable_at=None)
