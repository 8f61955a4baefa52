"""The stdio and HTTP transports to an MCP server, each with limits on what the server may send."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from instructions.sandbox import processes
from instructions.sandbox.launches import NOT_FOUND, Piped
from instructions.sandbox.output import Output, readable
from instructions.targets.mcp.endpoints import Endpoint, Failure

MESSAGE_BYTES = 32 * 1024 * 1024
TOO_LARGE = "sent a message of over 32 MiB"
FLOOD_MESSAGES = 5000
FLOOD_SECONDS = 10
EXIT_SECONDS = 1
STDERR_BYTES = 4000


class Line:
    """One connection's transport. It calls `cut`, with the reason, when the server has ended or has broken a limit."""

    def __init__(self, endpoint: Endpoint, cut: Callable[[str], None]) -> None:
        self.endpoint = endpoint
        self.http_status = 0
        """The status of the last answer to a POST."""
        self._cut = cut
        self._stderr = Output(0, STDERR_BYTES)
        self._counted = 0
        self._counting_since = 0.0

    def open(self) -> Any:
        return self._http() if self.endpoint.url else self._stdio()

    def last_output(self) -> str:
        data, size = self._stderr.tail()
        # A line that lost its start may begin in the middle of a secret, which would then go unrecognised.
        whole_lines = data.partition(b"\n")[2] if size > len(data) else data
        return self.endpoint.conceal(readable(whole_lines), every_value=True).strip()

    def _count(self, messages: int) -> None:
        if time.monotonic() - self._counting_since > FLOOD_SECONDS:
            self._counted, self._counting_since = 0, time.monotonic()
        self._counted += messages
        if self._counted > FLOOD_MESSAGES:
            self._cut(f"sent over {FLOOD_MESSAGES:,} messages in {FLOOD_SECONDS} s")

    @asynccontextmanager
    async def _http(self) -> AsyncIterator[Any]:
        # Compressed, a small answer could unpack to any size.
        headers = httpx2.Headers(self.endpoint.headers)
        headers["Accept-Encoding"] = "identity"
        timeout = httpx2.Timeout(None, connect=10)
        async with (
            httpx2.AsyncClient(headers=headers, timeout=timeout, event_hooks={"response": [self._watch]}) as client,
            streamable_http_client(
                self.endpoint.url, http_client=client, max_sse_event_size=MESSAGE_BYTES, keep_open_on_network_error=True
            ) as streams,
        ):
            yield streams

    async def _watch(self, response: httpx2.Response) -> None:
        if response.request.method == "POST":
            self.http_status = response.status_code
        if response.headers.get("Content-Encoding", "identity") != "identity":
            self._cut("compressed its answer, although it was asked not to")
        response.stream = _Watched(response.stream, self._weigh)

    def _weigh(self, chunk: bytes, size: int) -> None:
        self._count(chunk.count(b"\ndata:"))
        if size > MESSAGE_BYTES:
            self._cut(TOO_LARGE)

    @asynccontextmanager
    async def _stdio(self) -> AsyncIterator[Any]:
        """Unlike the SDK's own, this bounds a line's length, and its program cannot outlive a killed server."""
        program = None
        try:
            async with processes.spawn_piped(self._launch(), self._stderr, MESSAGE_BYTES) as program:
                arrive, arriving = anyio.create_memory_object_stream[SessionMessage](0)
                leave, leaving = anyio.create_memory_object_stream[SessionMessage](0)
                async with arrive, arriving, leave, leaving, anyio.create_task_group() as tasks:
                    tasks.start_soon(self._read, program, arrive)
                    tasks.start_soon(_write, leaving, program.stdin)
                    yield arriving, leave
                    tasks.cancel_scope.cancel()
        finally:
            if program:
                with anyio.CancelScope(shield=True):
                    await anyio.to_thread.run_sync(_stop, program)

    def _launch(self) -> processes.Launch:
        endpoint = self.endpoint
        # Not the workspace, where a model could plant the package that `npx` or `python -m` would run.
        folder = Path(endpoint.cwd or "~").expanduser()
        if not folder.is_dir():
            raise Failure("could not start, as its folder is missing")
        command = str(Path(endpoint.command).expanduser()) if endpoint.command.startswith("~/") else endpoint.command
        return processes.Launch([command, *endpoint.args], {**get_default_environment(), **endpoint.env}, str(folder))

    async def _read(self, program: Piped, arrive: ObjectSendStream[SessionMessage]) -> None:
        try:
            line = await program.lines.readline()
            program.has_spoken()
            while line:
                self._count(1)
                await anyio.lowlevel.checkpoint()
                # Many servers print a banner or a log line here too.
                with suppress(ValueError, anyio.BrokenResourceError):
                    message = jsonrpc_message_adapter.validate_json(line.decode(errors="replace"), by_name=False)
                    await arrive.send(SessionMessage(message))
                line = await program.lines.readline()
        except ValueError:
            return self._cut(TOO_LARGE)
        await anyio.to_thread.run_sync(program.finished.wait, EXIT_SECONDS)
        if (exit_code := program.exit_code()) == NOT_FOUND:
            return self._cut("could not start, as its command was not found")
        return self._cut("was ended" if exit_code is None else f"exited with code {exit_code}")


async def _write(leaving: ObjectReceiveStream[SessionMessage], stdin: asyncio.WriteTransport) -> None:
    async for outgoing in leaving:
        stdin.write(outgoing.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")


def _stop(program: Piped) -> None:
    """Closing its input has asked the server to exit. End it if it does not."""
    if not program.finished.wait(EXIT_SECONDS):
        program.end()


class _Watched(httpx2.AsyncByteStream):
    def __init__(self, stream: Any, weigh: Callable[[bytes, int], None]) -> None:
        self._stream = stream
        self._weigh = weigh

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        async for chunk in self._stream:
            size += len(chunk)
            self._weigh(chunk, size)
            await anyio.lowlevel.checkpoint()
            yield chunk

    async def aclose(self) -> None:
        await self._stream.aclose()
