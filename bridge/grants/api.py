"""Routes for connector grants. The listener's, with the scope `api`, can ask and check. Only an operator grants."""

from datetime import datetime
from functools import partial
from typing import Annotated

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema
from pydantic import AfterValidator

from bridge.grants import confirming, granting
from bridge.grants.models import CLIENT_ID_CHARACTERS, HOST_CHARACTERS, NAME_CHARACTERS, ConnectorGrant
from conductor.access.auth import OPERATORS, SCRIPTS, WAITING_SCRIPTS, actor_of
from conductor.db.fields import Key, MaybeName, Name, RawText, storable
from conductor.db.shortcuts import find
from conductor.runtime import wakeups
from conductor.web.rest import Wait, paged
from instructions.workspaces.models import Mode

router = Router(tags=["connector"])
TypedCode = Annotated[str, Field(max_length=200, description="Its case, spaces and hyphens do not matter.")]


class GrantRequestIn(Schema):
    client_id: str = Field(max_length=CLIENT_ID_CHARACTERS, pattern=r"^[!-~]+$")
    client_name: Annotated[str, Field(max_length=NAME_CHARACTERS), AfterValidator(storable)] = ""
    redirect_host: str = Field(
        max_length=HOST_CHARACTERS, pattern=r"^[A-Za-z0-9._:\[\]-]+$", description="In ASCII, with its port if any."
    )


class GrantRequestOut(Schema):
    id: int
    code: str
    expires_at: datetime


class GrantStateOut(Schema):
    id: int
    state: str = Field(alias="effective_state")
    client_id: str


class GrantCodeIn(Schema):
    code: TypedCode


class GrantAccessIn(Schema):
    workspace: MaybeName = Field(None, description="Without one, the default workspace.")
    mode: Mode = Mode.ASK


class GrantConfirmationIn(GrantAccessIn):
    code: TypedCode


class GrantSecretIn(GrantAccessIn):
    name: Name


class GrantSecretCheckIn(Schema):
    secret: RawText


class GrantClientIn(Schema):
    client_id: Name


class GrantIdOut(Schema):
    id: int


class GrantApplicantOut(Schema):
    id: int
    client_name: str = Field(description="The client's own claim. It may hold control characters.")
    redirect_host: str = Field(description="Empty for a local secret.")
    created_at: datetime


class ConnectorGrantOut(GrantApplicantOut):
    state: str
    workspace: str | None = Field(None, alias="workspace.name")
    mode: str
    effective_mode: str = Field(description="`read-only` while its workspace is, and otherwise `mode`.")
    used_at: datetime | None


class GrantSecretOut(Schema):
    grant: ConnectorGrantOut
    secret: str


class GrantDenialsOut(Schema):
    denied: int


def _read(grant_id: int) -> ConnectorGrant:
    return find(ConnectorGrant.objects.all(), pk=grant_id)


@router.post("/connector/requests", auth=SCRIPTS, response=GrantRequestOut)
def request_grant(request: HttpRequest, payload: GrantRequestIn) -> dict[str, object]:
    """Ask for a grant. Show the code only in the browser that is signing in. Past the limits, the answer is 429."""
    grant, code = confirming.request_grant(**payload.dict(), actor=actor_of(request))
    return {"id": grant.pk, "code": code, "expires_at": grant.expires_at}


@router.get("/connector/grants/{id}", auth=WAITING_SCRIPTS, response=GrantStateOut)
async def get_grant(request: HttpRequest, id: Key, wait: Wait = 0) -> ConnectorGrant:
    """With `wait`, answer once it is no longer pending. Only the state `active` gives access."""
    return await wakeups.wait_for(
        granting.topic_of(id), partial(_read, id), lambda grant: grant.effective_state != grant.State.PENDING, wait
    )


@router.post("/connector/grants/{id}/end", auth=SCRIPTS, response=GrantIdOut)
def end_grant(request: HttpRequest, id: Key, payload: GrantClientIn) -> ConnectorGrant:
    """Revoke this client's grant, since its tokens were given up, stolen, never fetched or left to expire."""
    grant = find(ConnectorGrant.objects.filter(client_id=payload.client_id), pk=id)
    granting.revoke(grant, actor=actor_of(request), reason="tokens_ended")
    return grant


@router.post("/connector/secrets/check", auth=SCRIPTS, response=GrantIdOut)
def check_secret(request: HttpRequest, payload: GrantSecretCheckIn) -> ConnectorGrant:
    """The active grant that has this local secret. A wrong one gets 404, or 429 after many. A right one passes."""
    return granting.grant_with_secret(payload.secret, actor=actor_of(request))


@router.post("/connector/requests/find", auth=OPERATORS, response=GrantApplicantOut)
def find_request(request: HttpRequest, payload: GrantCodeIn) -> ConnectorGrant:
    """Who asks with this code, to show the person before they confirm."""
    return confirming.find_request(payload.code, actor=actor_of(request))


@router.post("/connector/requests/confirm", auth=OPERATORS, response=ConnectorGrantOut)
def confirm_request(request: HttpRequest, payload: GrantConfirmationIn) -> ConnectorGrant:
    """Make the request with this code an active grant."""
    return confirming.confirm(payload.code, payload.workspace, payload.mode.value, actor=actor_of(request))


@router.post("/connector/requests/deny", auth=OPERATORS, response=GrantApplicantOut)
def deny_request(request: HttpRequest, payload: GrantCodeIn) -> ConnectorGrant:
    return confirming.deny(payload.code, actor=actor_of(request))


@router.delete("/connector/requests", auth=OPERATORS, response=GrantDenialsOut)
def deny_requests(request: HttpRequest) -> dict[str, int]:
    """Deny every request that waits."""
    return {"denied": confirming.deny_all(actor=actor_of(request))}


@router.post("/connector/secrets", auth=OPERATORS, response=GrantSecretOut)
def make_secret(request: HttpRequest, payload: GrantSecretIn) -> dict[str, object]:
    """Make an active grant with a local secret, which is shown this once."""
    grant, secret = granting.make_secret(payload.name, payload.workspace, payload.mode.value, actor=actor_of(request))
    return {"grant": grant, "secret": secret}


@router.get("/connector/grants", auth=OPERATORS, response=list[ConnectorGrantOut])
@paged
def list_grants(request: HttpRequest) -> QuerySet[ConnectorGrant]:
    """The active grants."""
    return granting.active_grants().order_by("pk")


@router.post("/connector/grants/{id}/revoke", auth=OPERATORS, response=ConnectorGrantOut)
def revoke_grant(request: HttpRequest, id: Key) -> ConnectorGrant:
    """End a grant, and all that it has under way. Doing so again changes nothing."""
    grant = find(granting.confirmed_grants(), pk=id)
    granting.revoke(grant, actor=actor_of(request))
    return _read(id)
