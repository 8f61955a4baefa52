"""Bearer authentication for REST routes, by scope."""

from functools import partial

from django.http import HttpRequest
from ninja.security import HttpBearer

from conductor.access.models import Scope, Token
from conductor.access.tokens import authenticate, check_in_force, note_use
from conductor.db.shortcuts import in_thread
from conductor.errors import Forbidden
from conductor.runtime import wakeups


class Bearer(HttpBearer):
    """Lets in tokens of the given scopes, and the operator's."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__()
        self.scopes = (*scopes, Scope.OPERATOR)

    def authenticate(self, request: HttpRequest, token: str) -> Token | None:
        found = authenticate(token)
        if found:
            note_use(found.pk, token)
        if found and found.scope not in self.scopes:
            needed = " or ".join(self.scopes)
            raise Forbidden("wrong_scope", f"This token's scope is {found.scope}, and this route needs {needed}.")
        return found


class WaitingBearer(Bearer):
    """For async routes. It looks the token up on a thread, so that a long wait holds no database connection."""

    async def __call__(self, request: HttpRequest) -> Token | None:
        found: Token | None = await in_thread(super().__call__, request)
        if found:
            wakeups.check_waiter.set(partial(check_in_force, found.pk))
        return found


OPERATORS = Bearer()
SCRIPTS = Bearer(Scope.API)
WAITING_SCRIPTS = WaitingBearer(Scope.API)
PEOPLE = Bearer(Scope.BROWSER)
"""Tokens that only a person uses, never a script. These may approve."""
ANYONE = Bearer(Scope.API, Scope.BROWSER)


def token_of(request: HttpRequest) -> Token:
    token: Token = request.auth  # type: ignore[attr-defined]
    return token


def actor_of(request: HttpRequest) -> str:
    return token_of(request).actor
