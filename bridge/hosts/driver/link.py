"""The requests of one call to the driver. They share its time limit, and wait for a server that is restarting."""

import time
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from bridge.hosts.ports import UI, Json
from conductor.client import Client, ClientError, Unreachable

RESTART_SECONDS = 120
RETRY_SECONDS = 0.25
# Short, since only the end of a poll lets the driver notice a cancellation, the host closing or a missed change.
POLL_SECONDS = 2.0
AWAY_STATUSES = (502, 503, 504)


class Unfinished(ClientError):
    """A round or a cycle gave no answer. `data` is its last known state."""

    def __init__(self, code: str, message: str, data: Json | None = None) -> None:
        super().__init__(code, message)
        self.data = data


class Link:
    def __init__(self, ui: UI, check: Callable[[], None], timeout_seconds: float | None = None) -> None:
        """`check` raises when the caller no longer wants the call."""
        self.ui = ui
        self.check = check
        self._deadline = time.monotonic() + (float("inf") if timeout_seconds is None else timeout_seconds)
        self._reached = False
        self.left_out = ""
        """What the call's files leave out, for a host whose reader is a model and sees no notice."""

    @property
    def seconds_left(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def get(self, path: str, **query: Any) -> Any:
        return self._request("GET", path, None, query)

    def find(self, path: str) -> Any:
        """Like `get`, but return None if there is no such thing."""
        try:
            return self.get(path)
        except ClientError as error:
            if error.status != 404:
                raise
            return None

    def find_asked(self, id: str) -> Json | None:
        """The round or the council that has this id. Hosts treat the two alike."""
        return self.find(f"/rounds/{segment(id)}") or self.find(f"/councils/{segment(id)}")  # type: ignore[no-any-return]

    def post(self, path: str, body: Json | None = None, **query: Any) -> Any:
        """Only for requests that are harmless to repeat."""
        return self._request("POST", path, body, query)

    def poll(self, path: str) -> Any:
        return self._request("GET", path, None, {"through_consent": True}, long_poll=True)

    def _request(self, method: str, path: str, body: Json | None, query: Json, *, long_poll: bool = False) -> Any:
        """A server that was never reached fails at once. One that goes away is given time to come back."""
        give_up_at = None
        while True:
            if long_poll:
                query["wait"] = round(min(POLL_SECONDS, self.seconds_left), 3)
            try:
                # Found anew each time, since the server may come back on another port.
                answer = Client.discover("api").request(method, path, body, **query)
            except ClientError as error:
                if not self._reached or not (isinstance(error, Unreachable) or error.status in AWAY_STATUSES):
                    raise
                if give_up_at is None:
                    give_up_at = time.monotonic() + min(RESTART_SECONDS, self.seconds_left)
                    self.ui.status("Conductor stopped answering. Waiting for it to come back.")
                if time.monotonic() >= give_up_at:
                    raise
                self.check()
                time.sleep(RETRY_SECONDS)
            else:
                if give_up_at is not None:
                    self.ui.status("Conductor is back.")
                self._reached = True
                return answer


def is_council(asked: Json) -> bool:
    """Of a request, or of what the server made of it."""
    return "review" in asked


def route_of(asked: Json) -> str:
    return "/councils" if is_council(asked) else "/rounds"


def segment(value: object) -> str:
    return quote(str(value), safe="")
