"""The authorization endpoint and its page. The page approves nothing: it shows a code, and waits for the server."""

import re
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from urllib.parse import urlencode, urlsplit

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect, JsonResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_GET
from oauth2_provider.models import Application
from oauthlib.oauth2 import FatalClientError, OAuth2Error

from bridge.connector import grants
from bridge.connector.oauth import holders
from bridge.connector.oauth.starting import SCOPES
from bridge.connector.oauth.toolkit import ADDRESS, oauth_server

# `scope` is left out: there is one kind of access, which the grant bounds, and clients ask for scopes of their own.
_PARAMETERS = ("client_id", "redirect_uri", "response_type", "state", "code_challenge", "code_challenge_method")
_CHALLENGE = re.compile(r"[A-Za-z0-9_-]{43}")


@dataclass(frozen=True)
class SignIn:
    parameters: dict[str, str]
    client_name: str
    holder: User
    code: str
    cookie: str = field(default_factory=secrets.token_urlsafe)
    began_at: datetime = field(default_factory=timezone.now)

    @property
    def is_old(self) -> bool:
        return timezone.now() - self.began_at > holders.SIGN_IN_TIME


# In memory alone, so that the short code is never written down. After a restart the person begins again.
_under_way: dict[str, SignIn] = {}


@require_GET
def authorize(request: HttpRequest) -> HttpResponse:
    parameters = {name: request.GET.get(name, "") for name in _PARAMETERS if request.GET.get(name)}
    if "redirect_uri" not in parameters or any(len(request.GET.getlist(name)) > 1 for name in _PARAMETERS):
        return _page(request, "unknown", 400)
    try:
        _, checked = oauth_server().validate_authorization_request(_uri_of(parameters))
    except FatalClientError:
        return _page(request, "unknown", 400)
    except OAuth2Error as error:
        return _back_with_error(parameters, error.error, error.description)
    if parameters.get("code_challenge_method") != "S256" or not _CHALLENGE.fullmatch(parameters["code_challenge"]):
        return _back_with_error(parameters, "invalid_request", "PKCE with S256 is required.")
    if set(request.GET.getlist("resource")) - {"", ADDRESS.resource}:
        return _back_with_error(parameters, "invalid_target", f"The only resource is {ADDRESS.resource}.")
    try:
        return _begin(parameters, checked["request"].client)
    except grants.TooManyRequests:
        return _page(request, "busy", 429)
    except grants.ServerAway:
        return _page(request, "away", 503)


def _begin(parameters: dict[str, str], client: Application) -> HttpResponse:
    pending = grants.request_grant(client.client_id, client.name, _host_of(parameters))
    Application.objects.filter(pk=client.pk).update(updated=timezone.now())
    for key, other in _under_way.copy().items():
        if other.is_old:
            _under_way.pop(key, None)
    key = secrets.token_hex(16)
    _under_way[key] = SignIn(parameters, client.name, holders.create_holder(pending.id, client.client_id), pending.code)
    # The page has an address of its own, so that reloading it begins no second request.
    response = HttpResponseRedirect(f"{ADDRESS.origin}/sign-in/{key}", status=303)
    response.set_cookie(
        _cookie_name(key), _under_way[key].cookie, holders.SIGN_IN_TIME, secure=True, httponly=True, samesite="Lax"
    )
    return response


@require_GET
def show(request: HttpRequest, key: str) -> HttpResponse:
    if not (sign_in := _own_sign_in(request, key)):
        return _page(request, "gone", 404)
    state = _state_of(sign_in)
    if state in ("pending", "away"):
        details = {"code": sign_in.code, "client": sign_in.client_name, "host": _host_of(sign_in.parameters)}
        return _page(request, "waiting", 200, away=state == "away", **details)
    if not _under_way.pop(key, None):
        return _page(request, "gone", 404)
    if state == "active":
        response = _finish(sign_in)
    else:
        response = _back_with_error(sign_in.parameters, "access_denied", f"The request is {state}.")
    response.delete_cookie(_cookie_name(key))
    return response


@require_GET
def poll(request: HttpRequest, key: str) -> HttpResponse:
    sign_in = _own_sign_in(request, key)
    return JsonResponse({"state": _state_of(sign_in)}) if sign_in else JsonResponse({"state": "gone"}, status=404)


def _own_sign_in(request: HttpRequest, key: str) -> SignIn | None:
    sign_in, cookie = _under_way.get(key), request.COOKIES.get(_cookie_name(key), "")
    if sign_in and not sign_in.is_old and secrets.compare_digest(cookie.encode(), sign_in.cookie.encode()):
        return sign_in
    return None


def _state_of(sign_in: SignIn) -> str:
    try:
        return grants.state_of(*holders.ids_of(sign_in.holder))
    except grants.ServerAway:
        return "away"


@transaction.atomic
def _finish(sign_in: SignIn) -> HttpResponse:
    if not User.objects.filter(pk=sign_in.holder.pk).exists():
        # After a restored backup, a later sign-in has got this one's number. The person confirmed that one.
        return _back_with_error(sign_in.parameters, "access_denied", "The request is no longer known.")
    client = Application.objects.filter(client_id=sign_in.parameters["client_id"])
    if not client.update(registration_source=holders.CONFIRMED, updated=timezone.now()):
        return _back_with_error(sign_in.parameters, "unauthorized_client", "The registration has been deleted.")
    headers, _, _ = oauth_server().create_authorization_response(
        _uri_of(sign_in.parameters),
        scopes=list(SCOPES),
        credentials={"user": sign_in.holder, "resource": [ADDRESS.resource]},
    )
    return _back(headers["Location"])


def _back_with_error(parameters: dict[str, str], error: str, description: str) -> HttpResponse:
    """Only for a request whose client and redirect address have been checked."""
    answer = {"error": error, "error_description": description, "state": parameters.get("state")}
    return _back(f"{parameters['redirect_uri']}?{urlencode({name: text for name, text in answer.items() if text})}")


def _back(location: str) -> HttpResponse:
    """The toolkit names the issuer only on success. RFC 9207 wants it on errors too."""
    return HttpResponse(status=303, headers={"Location": f"{location}&{urlencode({'iss': ADDRESS.origin})}"})


def _page(request: HttpRequest, kind: str, status: int, **details: object) -> HttpResponse:
    nonce = secrets.token_urlsafe(16)
    response = render(request, "sign_in.html", {"kind": kind, "nonce": nonce, **details}, status=status)
    response["Content-Security-Policy"] = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return response


def _uri_of(parameters: dict[str, str]) -> str:
    return f"{ADDRESS.origin}/authorize?{urlencode(parameters)}"


def _host_of(parameters: dict[str, str]) -> str:
    return urlsplit(parameters["redirect_uri"]).netloc


def _cookie_name(key: str) -> str:
    """Each sign-in has its own, so that two can run in one browser. The prefix keeps other hosts from setting it."""
    return f"__Host-sign-in-{key}"
