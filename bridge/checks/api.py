from datetime import datetime
from functools import partial

from django.http import HttpRequest
from ninja import Field, Router, Schema

from bridge.browsers import platforms, sites
from bridge.browsers.models import Browser
from bridge.checks.models import SiteCheck
from bridge.checks.running import RUNNING, latest_checks, start_check, stop_check
from bridge.checks.stages import StageResult
from conductor.access.auth import ANYONE, PEOPLE, WAITING_SCRIPTS, actor_of, token_of
from conductor.access.models import Scope
from conductor.db.fields import Key, MaybeName, Name
from conductor.db.shortcuts import find
from conductor.runtime import wakeups
from conductor.web.rest import Wait

router = Router(tags=["sites"])


class CheckIn(Schema):
    upload: bool = False
    long: bool = False
    client_id: MaybeName = Field(None, description="The browser to use, as its `hello` names it.")


class ChatNameOut(Schema):
    platform: str
    conversation_id: str = Field(alias="site_id")
    page_key: str


class CheckOut(Schema):
    id: int
    platform: str
    state: str
    summary: str
    note: str
    stages: list[StageResult]
    chat: ChatNameOut | None = Field(alias="conversation")
    created_at: datetime


class ListedSiteOut(Schema):
    platform: str
    label: str
    origin: str
    checked_at: datetime | None
    evidence: str
    on: bool


@router.get("/sites", auth=ANYONE, response=list[ListedSiteOut])
def list_sites(request: HttpRequest) -> list[dict[str, object]]:
    """The built-in and added sites. `checked_at` is null unless the site's last check passed."""
    on = platforms.switched_on()
    passed = {name: one.created_at for name, one in latest_checks().items() if one.state == SiteCheck.State.PASSED}
    return [
        {
            "platform": site.platform,
            "label": site.label,
            "origin": site.defined["origins"][0],
            "checked_at": passed.get(site.platform),
            "evidence": site.evidence,
            "on": site.platform in on,
        }
        for site in sites.defined_sites()
    ]


def _read(check_id: int) -> SiteCheck:
    return find(SiteCheck.objects.select_related("conversation"), pk=check_id)


@router.post("/sites/{platform}/checks", auth=PEOPLE, response=CheckOut)
def start(request: HttpRequest, platform: Name, payload: CheckIn) -> SiteCheck:
    """Spend two of the person's messages in a new chat, or three with `upload` or `long`. Ask the person first."""
    token, browsers = token_of(request), Browser.objects.all()
    if token.scope == Scope.BROWSER:
        browsers = browsers.filter(token=token)
    if payload.client_id:
        browsers = browsers.filter(client_id=payload.client_id)
    return start_check(platform, browsers, upload=payload.upload, long=payload.long, actor=actor_of(request))


@router.get("/checks/{id}", auth=WAITING_SCRIPTS, response=CheckOut)
async def get_check(request: HttpRequest, id: Key, wait: Wait = 0) -> SiteCheck:
    return await wakeups.wait_for(wakeups.ATTENTION, partial(_read, id), lambda check: check.state != RUNNING, wait)


@router.delete("/checks/{id}", auth=PEOPLE, response={204: None})
def stop(request: HttpRequest, id: Key) -> None:
    """Stop a running check. The site's earlier result stands."""
    stop_check(_read(id), actor=actor_of(request))
