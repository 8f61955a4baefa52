"""An added site's name, which is also a target: it can be no other site's, and no other target's."""

import itertools
from urllib.parse import urlsplit

from django.utils.text import slugify

from bridge.browsers import platforms, sites
from instructions.nodes.joining import NAME
from instructions.workspaces.destinations import destination_of

STEM_CHARACTERS = 30


def names_for(origin: str, chosen: str) -> tuple[str, str]:
    """The platform and the label. Where the person's words give no platform, the host does."""
    label = chosen.strip() or urlsplit(origin).netloc[-60:]
    if chosen.strip() and NAME.fullmatch(platform := slugify(chosen)):
        return platform, label
    place = destination_of(origin)
    host = "local" if place.is_loopback else slugify(place.host.removeprefix("www.").replace(".", "-"))
    stem = (host if host[:1].isalpha() else f"site-{host}")[:STEM_CHARACTERS]
    stem += f"-{place.port}" if urlsplit(origin).port else ""
    taken = _taken()
    numbered = (f"{stem}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([stem], numbered) if name not in taken), label


def require_free_platform(platform: str) -> None:
    if platform in _taken():
        raise sites.name_taken(platform)


def _taken() -> set[str]:
    return {*sites.names_in_use(), *platforms.named()}
