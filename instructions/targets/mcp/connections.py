"""This process's MCP connections. They live on one background event loop, and any thread may use them from here."""

import asyncio
import concurrent.futures
import threading
import time
from collections.abc import Coroutine, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from instructions.targets.mcp.endpoints import Endpoint, Failure
from instructions.targets.mcp.models import McpServer
from instructions.tools.base import Result

if TYPE_CHECKING:
    from instructions.targets.mcp.session import McpConnection

T = TypeVar("T")

STOP_POLL_SECONDS = 0.05
CLOSE_SECONDS = 3

_lock = threading.RLock()
_loop: asyncio.AbstractEventLoop | None = None
_refreshing: dict[tuple[int, int], tuple[Future[None], float]] = {}
# Only the loop changes this.
_connections: set["McpConnection"] = set()


def call(
    endpoint: Endpoint, tool: str, arguments: dict[str, Any], timeout_seconds: int, stop: threading.Event
) -> Result:
    """Send the call once. Raises Failure."""

    async def send() -> Result:
        return await _connection(endpoint).call(tool, arguments, timeout_seconds)

    answer = _submit(send())
    while not concurrent.futures.wait([answer], STOP_POLL_SECONDS).done:
        if stop.is_set() and answer.cancel():
            raise Failure("was told to stop")
    return answer.result()


def refresh(endpoints: Sequence[Endpoint], seconds: float) -> None:
    """Update the rows' tools or problems. Callers share a running attempt, and wait until it is `seconds` old."""
    with _lock:
        for key in [key for key, (attempt, _) in _refreshing.items() if attempt.done()]:
            del _refreshing[key]
        for endpoint in endpoints:
            if endpoint.key not in _refreshing:
                _refreshing[endpoint.key] = _submit(_refresh(endpoint)), time.monotonic()
        attempts = [_refreshing[endpoint.key] for endpoint in endpoints]
    for attempt, started in attempts:
        with suppress(TimeoutError):
            attempt.result(max(started + seconds - time.monotonic(), 0))


def close_unwanted() -> None:
    """Close the connections whose servers have been changed, switched off or removed, perhaps by another process."""
    if _loop and (held := _connections.copy()):
        wanted = set(McpServer.objects.filter(enabled=True).values_list("pk", "revision"))
        for connection in held:
            if connection.endpoint.key not in wanted:
                _loop.call_soon_threadsafe(connection.retire)


def close_all() -> None:
    async def close() -> None:
        for connection in _connections:
            connection.abandon()
        if _connections:
            await asyncio.wait([connection.task for connection in _connections], timeout=CLOSE_SECONDS)

    if _loop:
        _submit(close()).result()


def _submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    global _loop
    with _lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="mcp", daemon=True).start()
        return asyncio.run_coroutine_threadsafe(work, _loop)


async def _refresh(endpoint: Endpoint) -> None:
    try:
        await _connection(endpoint).refresh()
    except Failure:
        # The open connection has failed, so try a new one, which stores its tools or its problem in the row.
        with suppress(Failure):
            await _connection(endpoint).refresh()


def _connection(endpoint: Endpoint) -> "McpConnection":
    # The SDK costs a second and tens of megabytes, which a server with no use for it should not pay.
    from instructions.targets.mcp.session import McpConnection

    for connection in _connections:
        if connection.endpoint.pk == endpoint.pk and connection.endpoint.revision < endpoint.revision:
            connection.retire()
        elif connection.endpoint.key == endpoint.key and not connection.retired:
            return connection
    fresh = McpConnection(endpoint)
    _connections.add(fresh)
    fresh.task.add_done_callback(lambda _: _connections.discard(fresh))
    return fresh
