from django.http import HttpRequest
from ninja import Router, Schema

from bridge.browsers import sites
from bridge.browsers.models import Site
from conductor.access.auth import OPERATORS, actor_of
from conductor.fields import Name, Note

router = Router(tags=["sites"])


class SiteIn(Schema):
    selectors: dict[Name, list[Note]] | None = None
    send_gap_ms: int | None = None
    typed_characters: int | None = None


class SiteOut(Schema):
    platform: str
    selectors: dict[str, list[str]]
    send_gap_ms: int
    typed_characters: int
    warning: str


@router.put("/sites/{platform}", auth=OPERATORS, response=SiteOut)
def set_site(request: HttpRequest, platform: Name, payload: SiteIn) -> Site:
    """Change the settings that are given, and keep the others."""
    site = sites.site_of(platform)
    for name, value in payload.model_dump(exclude_none=True).items():
        setattr(site, name, value)
    sites.save_site(site, actor=actor_of(request))
    return site
