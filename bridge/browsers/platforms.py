"""Which sites the paired browsers have.

A browser lists its platforms in `hello`. One that lists none may be an older extension, which has the sites that need
no switching on, or another client with a site of its own, which shows only once it relays a message from there.
"""

from django.db.models import QuerySet

from bridge.browsers import shipped
from bridge.browsers.connections import connected
from bridge.browsers.models import Browser
from bridge.browsers.sites import all_sites, defined_sites, site_of
from conductor.errors import Invalid
from instructions.pipeline.models import Message


def is_served(platform: str) -> bool:
    """Whether a browser is known to have the site. It need not be connected now."""
    lists = list(_paired().values_list("platforms", flat=True))
    if any(platform in listed for listed in lists):
        return True
    if platform in shipped.on_at_install():
        return not (lists and all(lists))
    relayed = Message.objects.filter(source=Message.Source.BROWSER, conversation__platform=platform)
    return not all(lists) and relayed.exists()


def named() -> list[str]:
    """The sites that need no switching on, that the operator has set up, or that a browser lists."""
    set_up = [site.platform for site in all_sites() if site.pk]
    return list(dict.fromkeys([*shipped.on_at_install(), *set_up, *_listed()]))


def switched_on() -> list[str]:
    """Of the sites that have a definition, those that need no switching on, and those that a browser lists."""
    on = {*shipped.on_at_install(), *_listed()}
    return [site.platform for site in defined_sites() if site.platform in on]


def require_browser_for(platform: str) -> None:
    """Refuse a site that no browser has. A browser that lists no platforms is assumed to have it."""
    if is_served(platform):
        return
    if all(browser.platforms for browser in connected() or _paired()):
        raise unknown(platform)


def unknown(platform: str) -> Invalid:
    served = ", ".join(other for other in named() if other != platform and is_served(other))
    message = f"No browser has the site {platform}. The sites are: {served or 'none'}."
    if platform not in shipped.on_at_install() and (site := site_of(platform)).defined:
        message += f" To use {site.label}, switch it on in the extension's popup, under Sites."
    return Invalid("unknown_platform", message)


def connected_for(platform: str) -> list[Browser]:
    """The connected browsers that may have the site, with the likeliest last."""
    able = [browser for browser in connected().order_by("seen_at") if browser.may_have(platform)]
    return able if platform in shipped.on_at_install() else sorted(able, key=lambda browser: bool(browser.platforms))


def _listed() -> list[str]:
    return [platform for listed in _paired().values_list("platforms", flat=True) for platform in listed]


def _paired() -> QuerySet[Browser]:
    return Browser.objects.filter(token__revoked_at=None)
