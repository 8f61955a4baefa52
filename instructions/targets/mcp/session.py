"""One connection to one server, through the SDK. Everything here runs on the connections' loop."""

import asyncio
import contextvars
import logging
import math
from contextlib import suppress
from typing import Any

import anyio
import httpx2
from django.db import Error as DatabaseFault
from django.utils import timezone
from mcp import Client, types
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from conductor import __version__
from conductor.db.fields import storable
from conductor.db.shortcuts import in_thread
from instructions.targets.mcp.endpoints import Endpoint, Failure
from instructions.targets.mcp.models import McpServer
from instructions.targets.mcp.results import offers_of, result_of
from instructions.targets.mcp.transports import Line
from instructions.tools.base import Result

# `npx` and `uvx` download a server when it first starts.
CONNECT_SECONDS = 60
LIST_SECONDS = 10
RELIST_PAUSE_SECONDS = 1
MOST_PAGES = 100
MOST_TOOLS = 2000
UNKNOWN_OUTCOME = "The call may have taken effect: check before you repeat it. The next call connects afresh"

# The SDK's log lines quote what servers send. Every failure reaches a step or the server's row instead.
for name in ("mcp", "client"):
    logging.getLogger(name).setLevel(logging.CRITICAL)


class McpConnection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.retired = False
        """It takes no new calls, and closes after its last one."""
        self._line = Line(endpoint, self.close)
        self._client: Client | None = None
        self._why_closed = ""
        self._calls = 0
        self._settled = asyncio.Event()
        self._tools_changed = asyncio.Event()
        self._scope = anyio.CancelScope(deadline=anyio.current_time() + CONNECT_SECONDS)
        self._abandoned = False
        self.task = asyncio.create_task(self._live(), context=contextvars.Context())

    def close(self, reason: str) -> None:
        self._why_closed = self._why_closed or reason
        self.retired = True
        self._scope.cancel()

    def retire(self) -> None:
        self.retired = True
        if not self._calls:
            self.abandon()

    def abandon(self) -> None:
        """Close the connection without recording a problem in the server's row."""
        self._abandoned = not self._why_closed or self._abandoned
        self.close("was disconnected")

    async def refresh(self) -> None:
        """Return once the row holds the server's tools as they are now, or why it has none."""
        if self._client is None:
            await self._settled.wait()
            return
        try:
            with anyio.fail_after(LIST_SECONDS):
                await self._list(self._client)
        except Exception as error:
            self.retire()
            raise Failure(self._explain(error)) from None

    async def call(self, tool: str, arguments: dict[str, Any], timeout_seconds: int) -> Result:
        self._calls += 1
        healthy = False
        try:
            await self._settled.wait()
            if self._client is None:
                raise Failure(f"{self._why_closed}. Nothing ran")
            try:
                with anyio.fail_after(timeout_seconds):
                    answer = await self._client.call_tool(tool, arguments)
            except TimeoutError:
                raise Failure(f"gave no answer in {timeout_seconds} s. {UNKNOWN_OUTCOME}") from None
            except SessionNotFoundError:
                raise Failure("had ended the session, so nothing ran. The next call starts a new one") from None
            except Exception as error:
                healthy = type(error) is MCPError and not self._why_closed
                why = self._explain(error)
                raise Failure(why if healthy else f"{why}. {UNKNOWN_OUTCOME}") from None
            healthy = True
            return result_of(answer, tool, self.endpoint)
        finally:
            self._calls -= 1
            # A server may ignore a cancellation, so only closing it is sure to end a call.
            if self.retired or not healthy:
                self.retire()

    async def _live(self) -> None:
        try:
            with self._scope:
                await self._serve()
            self.close(f"gave no answer in {CONNECT_SECONDS} s")
        except Exception as error:
            self.close(self._explain(error))
        finally:
            if self._client is None and not self._abandoned:
                await self._store(problem=self._why_closed, last_output=self._line.last_output())
            self._settled.set()

    async def _serve(self) -> None:
        client = Client(
            self._line.open(),
            client_info=types.Implementation(name="conductor", version=__version__),
            message_handler=self._notice,
            validate_tool_results=False,
            cache=None,
        )
        async with client, anyio.create_task_group() as tasks:
            await self._list(client)
            self._scope.deadline = math.inf
            self._client = client
            self._settled.set()
            tasks.start_soon(self._subscribe, client)
            while await self._tools_changed.wait():
                self._tools_changed.clear()
                with suppress(Failure):
                    await self.refresh()
                await anyio.sleep(RELIST_PAUSE_SECONDS)

    async def _notice(self, message: object) -> None:
        if isinstance(message, types.ToolListChangedNotification):
            self._tools_changed.set()

    async def _subscribe(self, client: Client) -> None:
        """From protocol 2026-07-28 on, a server reports changes of its tools only to clients that subscribe."""
        if (tools := client.server_capabilities.tools) and tools.list_changed:
            with suppress(ListenNotSupportedError, SubscriptionLost, MCPError):
                async with client.listen(tools_list_changed=True) as changes:
                    async for _ in changes:
                        self._tools_changed.set()

    async def _list(self, client: Client) -> None:
        tools: list[types.Tool] = []
        cursor = None
        for _ in range(MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if len(tools) > MOST_TOOLS:
                break
            if not (cursor := page.next_cursor):
                return await self._store(tools=offers_of(tools), problem="", last_output="")
        raise Failure(f"lists over {MOST_TOOLS:,} tools, or over {MOST_PAGES} pages of them")

    async def _store(self, **findings: object) -> None:
        row = McpServer.objects.filter(pk=self.endpoint.pk, revision=self.endpoint.revision)
        # The row is only a cache, so if the database is locked or away, the next refresh fills it.
        with suppress(DatabaseFault):
            await in_thread(row.update, checked_at=timezone.now(), **findings)

    def _explain(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if self._why_closed or isinstance(error, Failure):
            return self._why_closed or str(error)
        match error:
            case TimeoutError():
                return "gave no answer in time"
            case (httpx2.HTTPError() as cause) | ConnectionClosedError(__cause__=httpx2.HTTPError() as cause):
                return f"could not be reached ({type(cause).__name__})"
            case ConnectionClosedError():
                return "closed the connection"
            case MCPError() if self._line.http_status in (401, 403):
                return f"refused access (HTTP {self._line.http_status}), so its headers need a valid token"
            case MCPError():
                status = f" (HTTP {self._line.http_status})" if self._line.http_status >= 300 else ""
                said = " ".join(self.endpoint.conceal(storable(error.message), every_value=True).split())
                return f"answered with an error{status}: {said[:1000].removesuffix('.')}"
            case OSError():
                return f"could not start ({error.strerror})"
        return f"sent something that is not valid MCP ({type(error).__name__})"
