"""The pages for a request that went wrong. They need neither the database nor a static file, which may be the cause."""

import sys

from django.core.exceptions import DisallowedHost, RequestDataTooBig
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string

from conductor.console.actions import MissingPermission, UnreadableInput
from conductor.errors import storage_refusal


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if isinstance(exception, DisallowedHost):
        advice = "Open the address that conductor console prints, or add this name to CONDUCTOR_ALLOWED_HOSTS."
        return _page(400, "Conductor does not answer under this name", advice, linked=False)
    if isinstance(exception, RequestDataTooBig):
        return _page(400, "That was too large", "A form may hold 32 MiB at most. Go back, and send less.")
    if isinstance(exception, UnreadableInput):
        return _page(400, "Conductor cannot read that request", str(exception))
    return _page(400, "Conductor cannot read that request", "Part of the address is wrong. Use a link in the console.")


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    needed = f"the permission {exception}" if isinstance(exception, MissingPermission) else "the permission"
    advice = f"Nothing was changed. Ask the operator to give you {needed}, under Users."
    return _page(403, "Your account may not do that", advice)


def stale_form(request: HttpRequest, reason: str = "") -> HttpResponse:
    advice = (
        "Nothing was changed. Go back, reload the page and try again. If that fails too, allow cookies for this "
        "address and, behind a proxy, check CONDUCTOR_PUBLIC_URL."
    )
    return _page(403, "That form was out of date, or came from another site", advice)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    advice = "Check the address. An old record may have passed its retention or been purged."
    return _page(404, "There is no such page", advice)


def wrong_method(allowed: str) -> HttpResponse:
    response = _page(
        405, "That address cannot be opened this way", "Nothing was changed. Use the console's own button."
    )
    response["Allow"] = allowed
    return response


def failure(request: HttpRequest) -> HttpResponse:
    if isinstance(error := sys.exception(), OperationalError):
        return _page(503, "The database is not available", storage_refusal(error).message)
    return _page(
        500, "Conductor hit a bug", "Try again. Its log has the traceback, and conductor doctor checks the rest."
    )


def _page(status: int, title: str, advice: str, *, linked: bool = True) -> HttpResponse:
    context = {"status": status, "title": title, "advice": advice, "linked": linked}
    return HttpResponse(render_to_string("console/error.html", context), status=status)
