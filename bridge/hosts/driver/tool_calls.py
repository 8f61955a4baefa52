"""Calling Conductor's own tools through the server, for the MCP front ends."""

from collections.abc import Callable

from bridge.hosts.driver.link import POLL_SECONDS, Link, segment
from bridge.hosts.ports import UI, Caller, Json
from conductor.client import ClientError


class _Silent(UI):
    pass


class Exchange:
    """The requests behind one MCP request. `answer` is the latest that the server has said about the call."""

    def __init__(self, caller: Caller, check: Callable[[], None], wait_seconds: float) -> None:
        self._link = Link(_Silent(), check, wait_seconds)
        self._grant = caller.grant
        local = {"folder": caller.folder and str(caller.folder), "client": caller.client, "seat": caller.seat}
        self._caller: Json = {"grant": self._grant} if self._grant else local
        self.answer: Json | None = None

    def tools(self) -> list[Json]:
        return self._link.get("/tools", grant=self._grant)  # type: ignore[no-any-return]

    def call(self, tool: str, arguments: Json, conversation: str) -> None:
        body = self._caller | {"tool": tool, "arguments": arguments, "conversation": conversation}
        self._follow(self._link.post("/tool-calls", body))

    def wait(self, handle: str) -> None:
        self._follow(self._post(handle, "wait"))

    def cancel(self, handle: str) -> None:
        self._follow(self._post(handle, "cancel"))
        assert self.answer
        self.answer["is_error"] = False  # the cancelling itself has worked

    def collect(self, handle: str) -> None:
        self._post(handle, "collected")

    def _follow(self, answer: Json) -> None:
        self.answer, note = answer, answer["note"]
        while not self.answer["finished"] and (seconds := min(self._link.seconds_left, POLL_SECONDS)):
            self._link.check()
            self.answer = self._post(answer["handle"], "wait", wait=round(seconds, 3)) | {"note": note}

    def _post(self, handle: str, action: str, **query: float) -> Json:
        if not (handle.isascii() and handle.isalnum() and len(handle) <= 64):
            raise ClientError("bad_input", "That is not a handle. Copy it from the result that gave it.")
        return self._link.post(f"/tool-calls/{segment(handle)}/{action}", self._caller, **query)  # type: ignore[no-any-return]
