"""What the listener asks the server about grants. Nothing here can confirm one."""

from dataclasses import dataclass
from typing import Any

from conductor.client import Client, ClientError

AWAY = "Conductor is not answering on its owner's machine. Ask them to start it with `conductor serve`, then try again."


class ServerAway(Exception):
    """The server gave no verdict. Callers are told `AWAY`, since the cause names local addresses."""


class TooManyRequests(Exception):
    """The server takes no more sign-in requests for now."""


@dataclass(frozen=True)
class Pending:
    id: int
    code: str


def request_grant(client_id: str, client_name: str, redirect_host: str) -> Pending:
    body = {"client_id": client_id, "client_name": client_name, "redirect_host": redirect_host}
    answer = _ask("POST", "/requests", body, none_on={429})
    if answer is None:
        raise TooManyRequests
    return Pending(int(answer["id"]), answer["code"])


def state_of(grant_id: int, client_id: str) -> str:
    """A grant that the server has forgotten, or that belongs to another client, counts as revoked."""
    answer = _ask("GET", f"/grants/{grant_id}", None, none_on={404})
    return str(answer["state"]) if answer and answer["client_id"] == client_id else "revoked"


def grant_of_secret(secret: str) -> int | None:
    answer = _ask("POST", "/secrets/check", {"secret": secret}, none_on={404, 429})
    return int(answer["id"]) if answer else None


def give_up(grant_id: int, client_id: str) -> None:
    """End a grant that no token leads to any more."""
    _ask("POST", f"/grants/{grant_id}/end", {"client_id": client_id}, none_on={404})


def _ask(method: str, path: str, body: dict[str, str] | None, *, none_on: set[int]) -> Any:
    try:
        # Found anew each time, since the server may come back on another port.
        return Client.discover("api").request(method, f"/connector{path}", body)
    except ClientError as error:
        if error.status in none_on and error.code != "bad_answer":
            return None
        raise ServerAway from error
