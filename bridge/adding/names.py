"""An added site's name, which is also a target: it can be no other site's, and no other target's."""

import itertools
from urllib.parse import urlsplit

from django.utils.text import slugify

from bridge.browsers import platforms
from bridge.consultations.target import target_names
from conductor.errors import Invalid
from instructions.conversations.models import Binding
from instructions.nodes.joining import NAME, RESERVED
from instructions.nodes.models import Node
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
        raise Invalid("name_taken", f"The name {platform} is taken, by a site or another target. Choose another.")


def _taken() -> set[str]:
    """A connected chat of some other client counts too: a site of that name could speak for it."""
    connected = Binding.objects.values_list("conversation__platform", flat=True)
    return {*RESERVED, *target_names(), *platforms.named(), *Node.objects.values_list("name", flat=True), *connected}
