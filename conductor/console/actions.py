"""A console action: a POST that needs a permission, calls a use case and shows the outcome as a message."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from django.contrib import messages
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from conductor.errors import Refusal, storage_refusal

F = TypeVar("F", bound=Callable[..., Any])

DECIDE = "conductor.decide_consent"
WIDEN = "conductor.widen_consent"
STEER = "instructions.steer_message"


class MissingPermission(PermissionDenied):
    """Its text is the permission's name, which the error page shows."""


class UnreadableInput(BadRequest):
    """Its text says what to do, and the error page shows it."""


def actor_of(request: HttpRequest) -> str:
    return request.user.get_username()


def require(request: HttpRequest, permission: str) -> None:
    if not request.user.has_perm(permission):
        raise MissingPermission(permission)


def row_action(permission: str) -> Callable[[F], F]:
    """Serve an admin's method at `<pk>/<name>/`. It is given the request and the row, and returns the message."""

    def mark(method: F) -> F:
        method.permission = permission  # type: ignore[attr-defined]
        return method

    return mark


@contextmanager
def showing_refusals(request: HttpRequest) -> Iterator[None]:
    """Turn a refusal into a message. Put it around the transaction, so that the refusal still rolls that back."""
    try:
        yield
    except Refusal as refusal:
        messages.error(request, refusal.message)
    except OperationalError as error:
        messages.error(request, storage_refusal(error).message)


def go_back(request: HttpRequest) -> HttpResponse:
    """Return to the page whose button was pressed."""
    page = request.POST.get("next", "")
    is_ours = page.startswith("/") and page.isprintable() and url_has_allowed_host_and_scheme(page, allowed_hosts=None)
    return redirect(page if is_ours else "admin:index")
