"""The sites that come with Conductor, one folder each. Client commands import this, so it stays light."""

import functools
import json
from pathlib import Path
from typing import Any

EXTENSION = Path(__file__).resolve().parent.parent / "extension"
LAST = 100


@functools.cache
def definitions() -> dict[str, dict[str, Any]]:
    """Each folder's `site.json` by platform, in the order in which sites are listed."""
    found = [json.loads(path.read_bytes()) for path in EXTENSION.glob("sites/*/site.json")]
    found.sort(key=lambda site: (site.get("position", LAST), site["platform"]))
    return {site["platform"]: site for site in found}


def platforms() -> tuple[str, ...]:
    return tuple(definitions())


def on_at_install() -> tuple[str, ...]:
    """Those that need no switching on, and so are in every extension."""
    return tuple(platform for platform, site in definitions().items() if site.get("on_at_install"))


def transports() -> frozenset[str]:
    """The ways in which an answer is read: by a definition, by a site's own code, or from the page."""
    names = {"dom", "page", "unknown"}
    for site in definitions().values():
        names.update(site.get("coded_transports", []))
        names.update(stream["transport"] for stream in site.get("reading", {}).get("streams", []))
    return frozenset(names)


def in_words() -> str:
    return f"{', '.join(platforms())} or an added site"


def scripts_of(platform: str) -> list[str]:
    """The site's own code, in the order in which it loads, as paths in the extension."""
    listing = EXTENSION / "sites" / platform / "scripts.json"
    return [f"sites/{platform}/{name}" for name in json.loads(listing.read_bytes())] if listing.exists() else []
