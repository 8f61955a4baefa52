"""Dynamic client registration (RFC 7591). A registration gives no access: only a confirmed grant does.

The toolkit's own view refuses a client that offers a second grant type, as Claude may, and issues a token for
managing the registration that never expires. This one registers the part of a request that the connector supports.
"""

import json

from django.db import transaction
from django.http import HttpRequest, JsonResponse
from django.views.decorators.http import require_POST
from oauth2_provider.models import Application

from bridge.connector.allowances import Allowance
from bridge.connector.oauth.holders import CONFIRMED
from bridge.connector.oauth.starting import AUTH_METHODS, GRANT_TYPES
from bridge.connector.oauth.toolkit import REDIRECTS, refusal

REGISTRATIONS_PER_MINUTE = 30
# At that rate, a flood takes as long to push a registration out as a sign-in may take.
UNCONFIRMED_CLIENTS = 450
NAME_CHARACTERS = 60
REDIRECTS_PER_CLIENT = 10

_registrations = Allowance("registrations", REGISTRATIONS_PER_MINUTE)


@require_POST
def register(request: HttpRequest) -> JsonResponse:
    try:
        given = json.loads(request.body)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, dict):
        return refusal("invalid_client_metadata", "The body must be a JSON object.")
    given = {name: value for name, value in given.items() if value is not None}
    name, uris = given.get("client_name", ""), given.get("redirect_uris")
    grant_types = given.get("grant_types", GRANT_TYPES)
    if not isinstance(name, str):
        return refusal("invalid_client_metadata", "client_name must be a string.")
    if not (isinstance(grant_types, list) and "authorization_code" in grant_types):
        return refusal("invalid_client_metadata", "grant_types must include authorization_code.")
    if not (isinstance(uris, list) and all(isinstance(uri, str) for uri in uris)):
        return refusal("invalid_redirect_uri", "redirect_uris must be a list of strings.")
    if not (uris := list(filter(REDIRECTS.allows, dict.fromkeys(uris)))[:REDIRECTS_PER_CLIENT]):
        return refusal(
            "invalid_redirect_uri",
            "None of redirect_uris is a known chat's. The connector's owner can add one with --allow-redirect.",
        )
    if not _registrations.take():
        return refusal("too_many_requests", "Too many clients have registered. Try again in a minute.", 429)
    method = given.get("token_endpoint_auth_method", "client_secret_basic")
    return JsonResponse(_store(_plain(name), uris, method if method in AUTH_METHODS else "none"), status=201)


def _plain(name: str) -> str:
    """One short line, with nothing that could steer a terminal or turn the text around it."""
    words = "".join(character if character.isprintable() else " " for character in name).split()
    return " ".join(words)[:NAME_CHARACTERS].strip() or "Unnamed client"


@transaction.atomic
def _store(name: str, uris: list[str], method: str) -> dict[str, object]:
    client = Application(
        name=name,
        redirect_uris=" ".join(uris),
        client_type=Application.CLIENT_PUBLIC if method == "none" else Application.CLIENT_CONFIDENTIAL,
        authorization_grant_type=Application.GRANT_AUTHORIZATION_CODE,
        registration_source=Application.RegistrationSource.DCR,
    )
    # Saving replaces the secret with its hash.
    secret = {} if method == "none" else {"client_secret": client.client_secret, "client_secret_expires_at": 0}
    client.save()
    unconfirmed = Application.objects.exclude(registration_source=CONFIRMED).order_by("-updated")
    Application.objects.filter(pk__in=unconfirmed.values("pk")[UNCONFIRMED_CLIENTS:]).delete()
    return {
        "client_id": client.client_id,
        "client_id_issued_at": int(client.created.timestamp()),
        "client_name": name,
        "redirect_uris": uris,
        "grant_types": GRANT_TYPES,
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
        **secret,
    }
