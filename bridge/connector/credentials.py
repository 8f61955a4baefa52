"""From a bearer token to the grant behind it. The server is asked every time, so a revocation holds at once."""

from collections.abc import Callable
from dataclasses import dataclass
from hashlib import sha256

import anyio
from anyio import to_thread

from bridge.connector import grants

CREDENTIAL_CHARACTERS = 200
WAITING_STRANGERS = 100


@dataclass(frozen=True)
class Issued:
    """An access token that this listener gave out."""

    grant_id: int
    client_id: str
    usable: bool
    """It has not expired, and its audience is this listener."""


class Stale(Exception):
    """The credential was right once. Its client should refresh it or sign in again, and is no stranger."""


class Flooded(Exception):
    """So many unknown tokens wait to be checked that this one is not."""


class Credentials:
    def __init__(self, find_token: Callable[[str], Issued | None] | None) -> None:
        self._find_token = find_token
        self._known_secrets: set[str] = set()
        # Threads are kept apart, so that a flood of guesses delays no caller that has been recognised.
        self._strangers = anyio.CapacityLimiter(1)
        self._recognised = anyio.CapacityLimiter(8)

    async def grant_of(self, token: str) -> int | None:
        """Return None for a token that means nothing here. Raises `Stale`, `Flooded` and `grants.ServerAway`."""
        if not (0 < len(token) <= CREDENTIAL_CHARACTERS and token.isascii() and token.isprintable()):
            return None
        if self._find_token and (issued := self._find_token(token)):
            return await self._grant_of_issued(issued)
        digest = sha256(token.encode()).hexdigest()
        known = digest in self._known_secrets
        if not known and self._strangers.statistics().tasks_waiting >= WAITING_STRANGERS:
            raise Flooded
        limiter = self._recognised if known else self._strangers
        grant_id = await to_thread.run_sync(grants.grant_of_secret, token, limiter=limiter, abandon_on_cancel=True)
        if grant_id:
            self._known_secrets.add(digest)
        else:
            self._known_secrets.discard(digest)
        return grant_id

    async def _grant_of_issued(self, issued: Issued) -> int:
        if not issued.usable:
            raise Stale
        state = await to_thread.run_sync(
            grants.state_of, issued.grant_id, issued.client_id, limiter=self._recognised, abandon_on_cancel=True
        )
        if state != "active":
            raise Stale
        return issued.grant_id
