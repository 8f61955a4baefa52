"""Commanding a browser: those based on Chromium over CDP, Firefox over WebDriver BiDi."""

import contextlib
import itertools
import json
import socket
import threading
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from websockets.exceptions import ConnectionClosed

from conductor.errors import Refusal

if TYPE_CHECKING:
    from websockets.sync.client import ClientConnection

ANSWER_SECONDS = 60
POLL_SECONDS = 0.1


class BrowserClosed(Exception):
    """The browser has closed its end."""


class Stopped(Exception):
    """The person has ended the command."""


class Pipe:
    """Chromium's debugging pipe, on which a zero byte ends each message."""

    def __init__(self, end: socket.socket) -> None:
        self._end = end
        self._unread = b""

    def send(self, message: str) -> None:
        self._end.sendall(message.encode() + b"\0")

    def recv(self, timeout: float) -> bytes:
        self._end.settimeout(timeout)
        while b"\0" not in self._unread:
            if not (more := self._end.recv(65536)):
                raise ConnectionResetError
            self._unread += more
        message, _, self._unread = self._unread.partition(b"\0")
        return message


def open_websocket(host: str, port: int, path: str) -> "ClientConnection":
    """Connect on a socket that is opened here, so that neither a proxy nor a redirect can lead anywhere else."""
    # Imported here, so that a server that opens no browser does not keep it in memory.
    from websockets.sync.client import connect

    address = f"ws://{f'[{host}]' if ':' in host else host}:{port}{path}"
    return connect(address, sock=socket.create_connection((host, port)), max_size=None, ping_interval=None)


class Remote(ABC):
    close_command: str

    def __init__(self, channel: "Pipe | ClientConnection", stop: threading.Event) -> None:
        self._channel = channel
        self._stop = stop
        self._ids = itertools.count(1)

    @abstractmethod
    def load_extension(self, folder: Path) -> None: ...

    @abstractmethod
    def reload_tabs(self, prefixes: tuple[str, ...]) -> None:
        """Reload the tabs whose address starts in one of these ways."""

    def wait_until_gone(self) -> None:
        with contextlib.suppress(BrowserClosed):
            while True:
                self._receive()

    def ask_to_close(self) -> None:
        with contextlib.suppress(BrowserClosed):
            self._send(self.close_command, {})

    def call(self, method: str, params: dict[str, Any], **envelope: str) -> Any:
        number, deadline = self._send(method, params, **envelope), time.monotonic() + ANSWER_SECONDS
        while (answer := self._receive()).get("id") != number:
            if time.monotonic() > deadline:
                raise Refusal("browser_silent", f"The browser did not answer within {ANSWER_SECONDS} seconds.")
        if error := answer.get("error"):
            reason = " ".join(str((error if isinstance(error, dict) else answer).get("message")).split())
            raise Refusal("browser_refused", f"The browser refused {method}: {reason.rstrip('.')}.")
        return answer.get("result")

    def _send(self, method: str, params: dict[str, Any], **envelope: str) -> int:
        number = next(self._ids)
        try:
            self._channel.send(json.dumps({"id": number, "method": method, "params": params, **envelope}))
        except (OSError, ConnectionClosed) as error:
            raise BrowserClosed from error
        return number

    def _receive(self) -> dict[str, Any]:
        """The next message, or an empty one if none comes soon."""
        if self._stop.is_set():
            raise Stopped
        try:
            return dict(json.loads(self._channel.recv(POLL_SECONDS)))
        except TimeoutError:
            return {}
        except (OSError, ConnectionClosed) as error:
            raise BrowserClosed from error


class Cdp(Remote):
    close_command = "Browser.close"

    def load_extension(self, folder: Path) -> None:
        self.call("Extensions.loadUnpacked", {"path": str(folder)})

    def reload_tabs(self, prefixes: tuple[str, ...]) -> None:
        for target in self.call("Target.getTargets", {})["targetInfos"]:
            if target["type"] == "page" and target["url"].startswith(prefixes):
                with contextlib.suppress(Refusal):  # The tab has been closed meanwhile.
                    session = self.call("Target.attachToTarget", {"targetId": target["targetId"], "flatten": True})
                    self.call("Page.reload", {}, **session)
                    self.call("Target.detachFromTarget", session)


class Bidi(Remote):
    close_command = "browser.close"

    def begin_session(self) -> None:
        """Firefox has one session at a time. Left to itself, a session would answer the person's dialogs for them."""
        prompts = dict.fromkeys(("default", "beforeUnload", "file"), "ignore")
        self.call("session.new", {"capabilities": {"alwaysMatch": {"unhandledPromptBehavior": prompts}}})

    def end_session(self) -> None:
        self.call("session.end", {})

    def load_extension(self, folder: Path) -> None:
        self.call("webExtension.install", {"extensionData": {"type": "path", "path": str(folder)}})

    def reload_tabs(self, prefixes: tuple[str, ...]) -> None:
        for tab in self.call("browsingContext.getTree", {"maxDepth": 0})["contexts"]:
            if tab["url"].startswith(prefixes):
                with contextlib.suppress(Refusal):  # The tab has been closed meanwhile.
                    self.call("browsingContext.reload", {"context": tab["context"], "wait": "none"})
