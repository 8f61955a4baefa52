"""The token and revocation endpoints: the toolkit's, with the grant checked before and ended after."""

from collections.abc import Callable
from functools import wraps
from urllib.parse import urlencode

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST
from oauth2_provider.models import RefreshToken
from oauthlib.oauth2 import OAuth2Error

from bridge.connector import grants
from bridge.connector.allowances import Allowance
from bridge.connector.oauth import holders, repeats
from bridge.connector.oauth.starting import GRANT_TYPES
from bridge.connector.oauth.toolkit import ADDRESS, digest, oauth_server, refusal

FAILURES_PER_MINUTE = 60
_FORM = "application/x-www-form-urlencoded"
_PARAMETERS = (
    *("client_id", "client_secret"),
    *("grant_type", "code", "code_verifier", "redirect_uri", "refresh_token"),
    *("token", "token_type_hint"),
)

_failures = Allowance("unknown codes and refresh tokens", FAILURES_PER_MINUTE)


def _form_endpoint(
    view: Callable[[HttpRequest, dict[str, str]], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    @require_POST
    @wraps(view)
    def endpoint(request: HttpRequest) -> HttpResponse:
        if request.content_type != _FORM or any(len(request.POST.getlist(name)) > 1 for name in _PARAMETERS):
            return refusal("invalid_request", f"Send each parameter once, in a body of the type {_FORM}.")
        try:
            return view(request, {name: request.POST.get(name, "") for name in _PARAMETERS if request.POST.get(name)})
        except grants.ServerAway:
            # Nothing has been used up, so the client can send the same again.
            return refusal("temporarily_unavailable", grants.AWAY, 503)

    return endpoint


@_form_endpoint
def issue(request: HttpRequest, parameters: dict[str, str]) -> HttpResponse:
    if parameters.get("grant_type") not in GRANT_TYPES:
        return refusal("unsupported_grant_type", f"grant_type must be {' or '.join(GRANT_TYPES)}.")
    if set(request.POST.getlist("resource")) - {"", ADDRESS.resource}:
        return refusal("invalid_target", f"The only resource is {ADDRESS.resource}.")
    if parameters["grant_type"] == "authorization_code":
        return _exchange(request, parameters)
    return _refresh(request, parameters)


def _exchange(request: HttpRequest, parameters: dict[str, str]) -> HttpResponse:
    code, verifier = parameters.get("code", ""), parameters.get("code_verifier", "")
    if holder := holders.holder_of_code(code):
        if grants.state_of(*holders.ids_of(holder)) != "active":
            return _dead()
        with transaction.atomic():
            response = _answer(oauth_server().create_token_response, request, parameters | {"code": digest(code)})
            if response.status_code == 200:
                holders.note_exchange(holder, code, verifier)
                return response
    # Two parties have had both the code and its verifier, and the first may be the thief (OAuth 2.1, 4.1.3).
    if earlier := holders.holder_of_exchange(code, verifier):
        holders.end(earlier)
        return _dead()
    return response if holder else _unknown()


def _refresh(request: HttpRequest, parameters: dict[str, str]) -> HttpResponse:
    token = parameters.get("refresh_token", "")
    if not (holder := holders.holder_of_token(token)):
        return _unknown()
    if grants.state_of(*holders.ids_of(holder)) != "active":
        return _dead()
    client = repr([parameters.get("client_id"), parameters.get("client_secret"), request.headers.get("Authorization")])
    # The toolkit checks a token before it takes the write lock, so two requests at once could both pass.
    with transaction.atomic():
        stored = RefreshToken.objects.filter(token_checksum=digest(token)).first()
        if not stored or stored.resource != [ADDRESS.resource]:
            return _dead()
        if again := repeats.answer_again(stored, client):
            return again
        response = _answer(oauth_server().create_token_response, request, parameters)
        if response.status_code == 200:
            repeats.remember(stored, client, response)
    if not holders.has_tokens(holder):  # the toolkit has seen a replaced token again, and revoked its successors
        holders.end(holder)
    return response


@_form_endpoint
def revoke(request: HttpRequest, parameters: dict[str, str]) -> HttpResponse:
    if not (holder := holders.holder_of_token(parameters.get("token", ""))):
        return HttpResponse()  # RFC 7009, 2.2
    with transaction.atomic():
        response = _answer(oauth_server().create_revocation_response, request, parameters)
    if not holders.has_tokens(holder):
        holders.end(holder)
    return response


def _answer(
    endpoint: Callable[..., tuple[dict[str, str], str, int]], request: HttpRequest, parameters: dict[str, str]
) -> HttpResponse:
    authorization = request.headers.get("Authorization", "")
    given = {"Content-Type": _FORM, "HTTP_AUTHORIZATION": authorization if authorization.isascii() else ""}
    try:
        headers, body, status = endpoint(ADDRESS.origin + request.path, "POST", urlencode(parameters), given)
    except OAuth2Error as error:
        headers, body, status = error.headers, error.json, error.status_code
    challenge = {name: value for name, value in headers.items() if name == "WWW-Authenticate"}
    return HttpResponse(body, status=status, content_type="application/json", headers=challenge)


def _dead() -> HttpResponse:
    """This error, and no other, makes Claude ask the person to connect again."""
    return refusal("invalid_grant", "This code or refresh token is not valid, or its grant has ended. Sign in again.")


def _unknown() -> HttpResponse:
    if _failures.take():
        return _dead()
    return refusal("too_many_requests", "This code or token is unknown, and so were too many others.", 429)
