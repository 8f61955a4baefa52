"""What every request meets first. It leads to MCP, with a credential, or to the sign-in, and nowhere else."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import anyio
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bridge.connector import grants
from bridge.connector.addresses import CHAT_ORIGINS, MCP_PATH, METADATA_PATH, PublicAddress
from bridge.connector.allowances import WINDOW_SECONDS, Allowance
from bridge.connector.credentials import Credentials, Flooded, Stale
from bridge.hosts.adapters.tool_server import DEADLINE, new_deadline

# Twice the server's limit on a message, so that a call just past that one gets its refusal as a result.
CALL_BYTES = 8 * 1024 * 1024
SIGN_IN_BYTES = 16 * 1024
BODY_SECONDS = 30
SIGN_IN_THREADS = 8
FAILURES_PER_MINUTE = 60
GRANT = "conductor.grant"
"""The key in a request's scope that holds its grant's id."""
NOT_FOUND = f"Nothing is here. Conductor's connector is at {MCP_PATH}."

_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"content-security-policy", b"frame-ancestors 'none'"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


class Refused(Exception):
    def __init__(self, status: int, error: str, description: str, headers: dict[str, str] | None = None) -> None:
        self.response = JSONResponse({"error": error, "error_description": description}, status, headers)


class Gate:
    def __init__(
        self, port: int, public: PublicAddress | None, credentials: Credentials, mcp: ASGIApp, sign_in: ASGIApp | None
    ) -> None:
        self._public = public
        self._credentials = credentials
        self._mcp = mcp
        self._sign_in = sign_in
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._origins = set(CHAT_ORIGINS)
        if public:
            self._hosts |= {public.host, f"{public.host}:443"}
            self._origins.add(public.origin)
        self._failures = Allowance("wrong credentials", FAILURES_PER_MINUTE)
        self._sign_in_threads = anyio.Semaphore(SIGN_IN_THREADS)
        self._closing = anyio.Event()

    def close(self) -> None:
        """Answer the calls that are waiting. Their steps go on in the server, where a repeat finds them."""
        self._closing.set()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = _Answer(send)
        request = Request(scope, receive)
        try:
            self._check_sender(request.headers)
            if scope["path"] == MCP_PATH:
                await self._serve_mcp(request, answer)
            elif self._sign_in:
                await self._serve_sign_in(self._sign_in, request, answer)
            else:
                raise Refused(404, "not_found", NOT_FOUND)
        except Refused as refusal:
            await refusal.response(scope, receive, answer)
        except grants.ServerAway:
            await _unavailable(grants.AWAY)(scope, receive, answer)
        except ClientDisconnect:
            pass

    def _check_sender(self, headers: Headers) -> None:
        """Keep out web pages, also those that reach loopback by pointing a name of their own at it."""
        hosts, origins = headers.getlist("host"), headers.getlist("origin")
        if len(hosts) != 1 or hosts[0].lower() not in self._hosts:
            raise Refused(421, "wrong_host", "The connector was not started with this address as its --public-url.")
        if not self._origins.issuperset(origins):
            raise Refused(403, "wrong_origin", "The connector does not answer other sites' pages.")

    async def _serve_mcp(self, request: Request, answer: "_Answer") -> None:
        _check_declared_size(request, CALL_BYTES)
        request.scope[DEADLINE] = new_deadline()
        # Before the body is read, so that a stranger cannot fill the memory.
        with anyio.CancelScope(deadline=request.scope[DEADLINE]) as checking:
            request.scope[GRANT] = await self._authenticate(request.headers)
        if checking.cancelled_caught:
            raise grants.ServerAway
        receive = _replay(await _read_body(request, CALL_BYTES), then=request.receive)
        # A result counts as collected once it is sent, so a call must end when nobody is left to send it to.
        # With the body read, all that `request.receive` can still report is that the client has hung up.
        await _first_of(partial(self._mcp, request.scope, receive, answer), request.receive, self._closing.wait)
        if self._closing.is_set() and not answer.started:
            stopping = _unavailable("The connector is stopping. Make the same call again when it is back.")
            await stopping(request.scope, receive, answer)

    async def _serve_sign_in(self, sign_in: ASGIApp, request: Request, answer: "_Answer") -> None:
        if len(request.scope["raw_path"]) + len(request.scope["query_string"]) > SIGN_IN_BYTES:
            raise Refused(414, "too_large", f"An address may have {SIGN_IN_BYTES:,} bytes at most.")
        _check_declared_size(request, SIGN_IN_BYTES)
        # Told of a hang-up, Django would return while its thread still runs, and so escape the limit on threads.
        receive = _replay(await _read_body(request, SIGN_IN_BYTES), then=anyio.sleep_forever)
        async with self._sign_in_threads:
            # Otherwise someone who sends and hangs up could make the queue grow without end.
            if not await request.is_disconnected():
                await sign_in(request.scope, receive, answer)

    async def _authenticate(self, headers: Headers) -> int:
        given = headers.getlist("authorization")
        if not given:
            raise self._challenge()
        scheme, _, token = given[0].partition(" ")
        is_bearer = len(given) == 1 and scheme.lower() == "bearer"
        try:
            if is_bearer and (grant_id := await self._credentials.grant_of(token.strip())):
                return grant_id
        except Stale:
            raise self._challenge('error="invalid_token"') from None
        except Flooded:
            raise _too_many() from None
        raise self._challenge('error="invalid_token"') if self._failures.take() else _too_many()

    def _challenge(self, *details: str) -> Refused:
        where = f'resource_metadata="{self._public.origin}{METADATA_PATH}"' if self._public else 'realm="Conductor"'
        advice = "Sign in, or send" if self._public else "Send"
        return Refused(
            401,
            "invalid_token",
            f"{advice} a secret from `conductor connector secret` as a bearer token.",
            {"WWW-Authenticate": f"Bearer {', '.join([*details, where])}"},
        )


class _Answer:
    """Sends a response, with the headers that every response has."""

    def __init__(self, send: Send) -> None:
        self._send = send
        self.started = False

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.started = True
            message = {**message, "headers": [*message.get("headers", ()), *_HEADERS]}
        await self._send(message)


def _unavailable(reason: str) -> Response:
    """Not a 401, after which a client would throw its tokens away. MCP clients show an error in this form."""
    body = {"jsonrpc": "2.0", "id": None, "error": {"code": -32603, "message": reason}}
    return JSONResponse(body, 503, {"Retry-After": "5"})


def _too_many() -> Refused:
    retry = {"Retry-After": str(WINDOW_SECONDS)}
    return Refused(429, "too_many_requests", "Too many unknown credentials have arrived. Check yours.", retry)


def _too_large(limit_bytes: int) -> Refused:
    return Refused(413, "too_large", f"This request may have {limit_bytes:,} bytes at most.")


def _check_declared_size(request: Request, limit_bytes: int) -> None:
    if int(request.headers.get("content-length", 0)) > limit_bytes:
        raise _too_large(limit_bytes)


async def _read_body(request: Request, limit_bytes: int) -> bytes:
    body = bytearray()
    with anyio.move_on_after(BODY_SECONDS):
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit_bytes:
                raise _too_large(limit_bytes)
        return bytes(body)
    raise Refused(408, "too_slow", f"The request did not arrive within {BODY_SECONDS} s.", {"Connection": "close"})


def _replay(body: bytes, *, then: Callable[[], Awaitable[Any]]) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await then()

    return receive


async def _first_of(*jobs: Callable[[], Awaitable[object]]) -> None:
    async def run(job: Callable[[], Awaitable[object]]) -> None:
        await job()
        group.cancel_scope.cancel()

    async with anyio.create_task_group() as group:
        for job in jobs:
            group.start_soon(run, job)
