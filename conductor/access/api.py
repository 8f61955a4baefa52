from django.http import HttpRequest
from ninja import Router, Schema

from conductor.access import codes
from conductor.db.fields import Name

router = Router(tags=["access"])


class PairingIn(Schema):
    code: Name
    name: Name = "paired browser"


class PairingOut(Schema):
    token: str


@router.post("/pairings", auth=None, response=PairingOut)
def pair(request: HttpRequest, payload: PairingIn) -> PairingOut:
    """Trade a code from `conductor pair` for a browser's token. The code is the credential."""
    return PairingOut(token=codes.pair(payload.code, payload.name))
