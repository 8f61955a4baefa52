"""Putting the listener together, and running it until it is told to stop."""

import asyncio
import contextlib
import logging
import signal
import socket
from collections.abc import Iterator, Sequence
from typing import Any

import anyio
import uvicorn
from django.core.management import CommandError
from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from bridge.connector.addresses import MCP_PATH, PublicAddress, Redirects
from bridge.connector.credentials import Credentials
from bridge.connector.gate import CALL_BYTES, GRANT, Gate
from bridge.connector.oauth.starting import OAuth, start_oauth
from bridge.hosts.adapters.tool_server import build_tool_server
from bridge.hosts.ports import Caller
from conductor.client import Client, ClientError
from conductor.privacy import logs
from conductor.system import programs
from conductor.web.listening import listen

STOP_SECONDS = 5
# Longer than the 90 s for which a tunnel written in Go reuses a connection, or a call could be sent as it closes.
IDLE_SECONDS = 120


def serve(port: int, public_url: str, allowed_redirects: Sequence[str] = ()) -> None:
    """Serve until Ctrl-C, SIGTERM or the terminal's closing."""
    if allowed_redirects and not public_url:
        raise CommandError("--allow-redirect is for signing in, which needs --public-url.")
    public = PublicAddress.parse(public_url) if public_url else None
    redirects = Redirects(allowed_redirects)
    logs.configure({"level": "INFO"})
    # Below errors, these report what strangers send, and would let one flood the terminal.
    for name in ("uvicorn", "oauthlib", "oauth2_provider"):
        logging.getLogger(name).setLevel(logging.ERROR)
    logging.getLogger("django.request").addFilter(lambda record: bool(record.exc_info))  # bugs, and not each 503
    with listen("127.0.0.1", port) as listener:
        anyio.run(_serve, listener, public, start_oauth(public, redirects) if public else None)


async def _serve(listener: socket.socket, public: PublicAddress | None, oauth: OAuth | None) -> None:
    port = listener.getsockname()[1]
    # With no sessions and no streams, each request stands on its own credential, and every tunnel can carry it.
    sessions = StreamableHTTPSessionManager(
        build_tool_server(_caller_of), stateless=True, json_response=True, max_request_body_size=CALL_BYTES
    )
    credentials = Credentials(oauth.find_token if oauth else None)
    gate = Gate(port, public, credentials, sessions.handle_request, oauth.application if oauth else None)
    async with sessions.run(), anyio.create_task_group() as group:
        if oauth:
            group.start_soon(oauth.keep_pruning)
        await _WebServer(gate, _greeting(port, public)).serve([listener])
        group.cancel_scope.cancel()


def _caller_of(context: ServerRequestContext[Any, Any]) -> Caller:
    assert context.request is not None
    return Caller(grant=context.request.scope[GRANT])


def _greeting(port: int, public: PublicAddress | None) -> str:
    lines = [f"The connector listens on http://127.0.0.1:{port}{MCP_PATH}. Lead your tunnel to this port alone."]
    if public:
        lines.append(f"Give the chat this address: {public.resource}")
    else:
        lines.append("It takes only secrets from `conductor connector secret`. To let chats sign in, add --public-url.")
    try:
        Client.discover("api").get("/status")
    except ClientError as error:
        lines.append(f"Every call is refused until the server answers. {error}")
    return "\n".join(lines)


class _WebServer(uvicorn.Server):
    def __init__(self, gate: Gate, greeting: str) -> None:
        config = uvicorn.Config(
            gate,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            log_config=None,
            access_log=False,
            timeout_keep_alive=IDLE_SECONDS,
            timeout_graceful_shutdown=STOP_SECONDS,
        )
        super().__init__(config)
        self._gate = gate
        self._greeting = greeting

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn's own raises the signal again after stopping, so that the command would end as if killed."""
        for number in (signal.SIGINT, signal.SIGTERM, programs.HANG_UP):
            programs.on_signal(asyncio.get_running_loop(), number, self._stop)
        print(self._greeting, flush=True)
        yield

    def _stop(self) -> None:
        self.should_exit = True
        self._gate.close()
