"""Loading the extension into a browser that the person runs with a debugging port."""

import contextlib
import http.client
import ipaddress
import json
import threading
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException

from bridge.launching.remote import Bidi, BrowserClosed, Cdp, open_websocket
from conductor.errors import Invalid, Refusal

ANSWER_SECONDS = 10
NEW_SESSION = "/session"
CDP_PREFIX = "/devtools/browser"


@dataclass(frozen=True)
class DebuggingAddress:
    host: str
    port: int
    path: str
    """The path of its WebSocket, if the person gave one."""

    def __str__(self) -> str:
        return f"port {self.port} of {self.host}"


def parse_endpoint(typed: str) -> DebuggingAddress:
    """Takes `9222`, `localhost:9222`, and http or ws addresses. No name is looked up."""
    text = typed.strip()
    text = f"127.0.0.1:{text.removeprefix(':')}" if text.removeprefix(":").isdecimal() else text
    try:
        address = urlsplit(text if "://" in text else f"http://{text}")
        host, port = address.hostname, address.port
    except ValueError:
        host = port = None
    if host and not _is_loopback(host):
        raise Invalid("not_loopback", f"--attach takes only this machine's loopback address, and {host} is not that.")
    if not host or not port or address.scheme not in ("http", "ws"):
        raise Invalid("bad_address", "Give --attach the browser's debugging port, such as 9222 or localhost:9222.")
    return DebuggingAddress(host, port, address.path if address.path.startswith((CDP_PREFIX, NEW_SESSION)) else "")


def attach(endpoint: DebuggingAddress, extension: Path, stop: threading.Event) -> None:
    try:
        path = endpoint.path or _websocket_path(endpoint)
        with open_websocket(endpoint.host, endpoint.port, path) as channel, contextlib.ExitStack() as leaving:
            remote = Cdp(channel, stop) if path.startswith(CDP_PREFIX) else Bidi(channel, stop)
            if isinstance(remote, Bidi) and path == NEW_SESSION:
                remote.begin_session()
                leaving.callback(remote.end_session)
            remote.load_extension(extension)
    except ConnectionRefusedError:
        raise Refusal(
            "no_browser",
            f"Nothing listens on {endpoint}. Start the browser with --remote-debugging-port={endpoint.port}; "
            "Chrome also needs a --user-data-dir other than its usual one.",
        ) from None
    except (OSError, ValueError, TypeError, http.client.HTTPException, WebSocketException, BrowserClosed) as error:
        raise Refusal("no_browser", f"What is on {endpoint} does not answer as a browser's debugging port.") from error


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _websocket_path(endpoint: DebuggingAddress) -> str:
    """Chromium publishes its WebSocket's address, of which only the path is trusted. Firefox publishes none."""
    connection = http.client.HTTPConnection(endpoint.host, endpoint.port, timeout=ANSWER_SECONDS)
    with contextlib.closing(connection):
        connection.request("GET", "/json/version")
        response = connection.getresponse()
        if response.status != http.client.OK:
            return NEW_SESSION
        return urlsplit(str(dict(json.load(response)).get("webSocketDebuggerUrl"))).path
