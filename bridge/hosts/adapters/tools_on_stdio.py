"""`conductor mcp --tools`: Conductor's tools for one client, in the workspace around a folder."""

import hashlib
import itertools
import socket
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import anyio
from mcp.server.stdio import stdio_server

from bridge.hosts.adapters.local import Files, identify
from bridge.hosts.adapters.tool_server import Context, build_tool_server
from bridge.hosts.ports import Caller
from conductor.system import locks

CLIENT_CHARACTERS = 100


def serve(folder: Path | None) -> None:
    root = (folder or identify("mcp").cwd).resolve()
    with ExitStack() as held:

        @cache
        def caller_named(client: str) -> Caller:
            return Caller(folder=root, client=client, seat=_take_seat(root, client, held))

        anyio.run(_run, lambda context: caller_named(_client_name(context)))


async def _run(caller_of: Callable[[Context], Caller]) -> None:
    server = build_tool_server(caller_of)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def _client_name(context: Context) -> str:
    params = context.session.client_params
    return "".join(filter(str.isprintable, params.client_info.name[:CLIENT_CHARACTERS])) if params else ""


def _take_seat(folder: Path, client: str, held: ExitStack) -> str:
    """The first that is free, so that a client that restarts finds its calls again, and two at once do not meet."""
    seats = Files("mcp-tools").root
    for number in itertools.count():
        seat = hashlib.sha256(ascii((socket.gethostname(), str(folder), client, number)).encode()).hexdigest()[:32]
        if locks.try_lock(held.enter_context((seats / f"{seat}.lock").open("a"))):
            break
    return seat
