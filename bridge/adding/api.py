from typing import Any

from django.http import HttpRequest
from ninja import Field, Router, Schema

from bridge.adding import keeping
from bridge.adding.drafting import Findings
from bridge.browsers.definitions import Definition
from conductor.access.auth import OPERATORS, PEOPLE, actor_of
from conductor.db.fields import MaybeName, Name, Note, RawText

router = Router(tags=["sites"])


class NewSiteIn(Schema):
    url: Note = Field(description="The chat page. Only its origin counts.")
    name: MaybeName = None
    wire: MaybeName = Field(None, description="The format of its stream. Without one, the page is read.")
    path: Note = Field("", description="The path of a turn's request.")
    address_before: Note = Field("/", description="The path and hash of a new chat.")
    address_after: Note = Field("", description="The same once a message has been sent there.")
    selectors: dict[Name, list[Note]] = Field(default_factory=dict)
    replaces: MaybeName = Field(None, description="An added site that has been learned again.")
    dry_run: bool = False


class ImportIn(Schema):
    text: RawText = Field(description="An exported definition.")
    name: MaybeName = None
    replace: bool = False
    dry_run: bool = Field(False, description="Only check it, to show its origins for consent.")


class KeptSiteOut(Schema):
    platform: str
    label: str
    origins: list[str]
    reads: str = Field(description="`network` or `page`.")

    @staticmethod
    def resolve_reads(definition: Definition) -> str:
        return "page" if definition.reading.from_page else "network"


def _keep(request: HttpRequest, definition: Definition, *, replace: bool, dry_run: bool) -> Definition:
    if dry_run:
        keeping.check(definition, replace=replace)
    else:
        keeping.keep(definition, replace=replace, actor=actor_of(request))
    return definition


@router.post("/added-sites", auth=PEOPLE, response=KeptSiteOut)
def add_site(request: HttpRequest, payload: NewSiteIn) -> Definition:
    """Add a chat page as a site. A browser reads it only once the person has granted its host there."""
    findings = Findings(
        payload.wire or "", payload.path, payload.address_before, payload.address_after, payload.selectors
    )
    definition = keeping.drafted(payload.url, payload.name or "", findings, replaces=payload.replaces or "")
    return _keep(request, definition, replace=bool(payload.replaces), dry_run=payload.dry_run)


@router.post("/site-imports", auth=OPERATORS, response=KeptSiteOut)
def import_site(request: HttpRequest, payload: ImportIn) -> Definition:
    """Add a site from an exported definition, or replace that of a site with the same name and origins."""
    definition = keeping.imported(payload.text, payload.name or "")
    return _keep(request, definition, replace=payload.replace, dry_run=payload.dry_run)


@router.get("/sites/{platform}/definition", auth=OPERATORS)
def export_site(request: HttpRequest, platform: Name) -> dict[str, Any]:
    """The site's definition, with the operator's selectors in front."""
    return keeping.exported(platform)


@router.delete("/added-sites/{platform}", auth=PEOPLE, response={204: None})
def remove_site(request: HttpRequest, platform: Name) -> None:
    """Remove an added site, and disconnect its chats. Browsers give its host permission back."""
    keeping.remove(platform, actor=actor_of(request))
