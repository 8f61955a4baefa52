"""Which origins a site may have. A page on one can speak for that site's chats, and so run commands."""

from contextlib import suppress
from ipaddress import IPv4Address, ip_network
from urllib.parse import urlsplit

from django.conf import settings
from django.http.request import validate_host

from bridge.browsers import shipped
from bridge.browsers.models import Site
from conductor.errors import Invalid
from conductor.web.server import local_url, published_url
from instructions.workspaces.destinations import WEB_PORTS, Destination, destination_of

# A preview's address is anywhere on loopback but here.
NOT_PREVIEWS = ip_network("127.0.0.0/16")


def origin_of(url: str) -> str:
    """The origin of a page, as a browser writes it."""
    try:
        parts = urlsplit(url.strip())
        host = (parts.hostname or "").encode("idna").decode()
        authority = f"[{host}]" if ":" in host else host
        origin = f"{parts.scheme}://{authority}"
        origin += f":{parts.port}" if parts.port not in (None, WEB_PORTS.get(parts.scheme)) else ""
        destination_of(origin)
    except ValueError:
        raise Invalid("bad_origin", "Give the chat page's address, such as https://chat.example.com.") from None
    return origin


def check_origins(platform: str, origins: list[str]) -> None:
    """Refuse Conductor's own origin, a preview's, and another site's."""
    stored = {site.platform: site.defined for site in Site.objects.exclude(definition=None)}
    for origin in origins:
        place = _place_of(origin)
        if _is_conductors(place):
            raise Invalid("own_origin", f"{origin} is Conductor's own address, which can never be a chat site.")
        if any(_is_previews(address) for address in place.addresses if isinstance(address, IPv4Address)):
            raise Invalid("preview_origin", f"{origin} is kept for previews of jobs, which can never be chat sites.")
        # A repaired site's shipped origins stay its own, since it can be reset.
        for name, other in [*shipped.definitions().items(), *stored.items()]:
            if name != platform and place in map(_place_of, other.get("origins", [])):
                raise Invalid("origin_taken", f"{origin} belongs to the site {name}.")


def has_conductors(site: Site) -> bool:
    """Whether the server has moved to one of the site's origins since its definition was stored."""
    return any(_is_conductors(_place_of(origin)) for origin in (site.definition or {}).get("origins", []))


def _place_of(origin: str) -> Destination:
    try:
        return destination_of(origin)
    except ValueError:
        raise Invalid("bad_origin", f"{origin} is not an address that a browser can open.") from None


def _is_previews(address: IPv4Address) -> bool:
    return address.is_loopback and address not in NOT_PREVIEWS


def _is_conductors(place: Destination) -> bool:
    is_here = place.is_loopback or any(address.is_unspecified for address in place.addresses)
    has_our_name = is_here or validate_host(str(Destination(place.host)), settings.ALLOWED_HOSTS)
    for url in (local_url(), published_url()):
        with suppress(ValueError):  # it has never run
            own = destination_of(url)
            # Every loopback name leads to the listener itself, but not to a proxy elsewhere.
            reaches = has_our_name if url != settings.PUBLIC_URL or own.is_loopback else place.host == own.host
            if reaches and place.port == own.port:
                return True
    return False
