"""Streamable HTTP, against the SDK's own server."""

import socket
import threading

import pytest
import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from starlette.responses import Response, StreamingResponse

from tests.support.waiting import wait_until

TOKEN = {"Authorization": "Bearer open-sesame"}


class Remote:
    def __init__(self):
        self.instead = None
        tools = MCPServer("remote")

        @tools.tool()
        def add(a: int, b: int) -> int:
            return a + b

        @tools.tool()
        def repeat(times: int) -> str:
            return "word " * times

        @tools.tool()
        async def grow(ctx: Context) -> str:
            tools.add_tool(add, name="plus")
            await ctx.notify_tools_changed()
            return "grown"

        self.app = tools.streamable_http_app()
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}/mcp"
        config = uvicorn.Config(self.guard, interface="asgi3", log_config=None, timeout_graceful_shutdown=0)
        self.server = uvicorn.Server(config)
        self.thread = threading.Thread(target=self.server.run, args=([self.socket],), daemon=True)
        self.thread.start()

    async def guard(self, scope, receive, send):
        app = self.app
        if scope["type"] == "http":
            welcome = (b"authorization", b"Bearer open-sesame") in scope["headers"]
            app = (self.instead or app) if welcome else Response(status_code=401)
        await app(scope, receive, send)

    def stop(self):
        self.server.should_exit = True
        self.thread.join()


@pytest.fixture
def remote(mcp):
    remote = Remote()
    mcp.settings = {"url": remote.url, "headers": TOKEN}
    yield remote
    remote.stop()


def test_a_tool_is_called_over_http_and_a_changed_list_is_noticed(mcp, remote):
    assert mcp.ready().step("add", {"a": 2, "b": 3})["result"] == "5"
    assert mcp.step("repeat", {"times": 300_000})["state"] == "succeeded"
    mcp.step("grow")
    wait_until(lambda: "plus" in mcp.row()["tools"])
    assert "open-sesame" not in str(mcp.row())


def test_a_missing_token_is_named_as_the_problem(mcp, remote):
    assert mcp.add(headers={})["problem"].startswith("refused access (HTTP 401)")


def test_a_server_that_has_gone_fails_its_step_and_then_counts_as_offline(mcp, remote):
    mcp.ready()
    remote.stop()
    for _ in range(2):
        assert "could not be reached" in mcp.step("add", {"a": 2, "b": 3})["error"]
    assert mcp.send("add", {"a": 2, "b": 3})["errors"][0]["code"] == "target_offline"


@pytest.mark.parametrize(
    ("media_type", "chunk", "why"),
    [
        pytest.param("application/json", b" " * 2**20, "over 32 MiB", id="one body"),
        pytest.param("text/event-stream", b'data: {"jsonrpc":"2.0","method":"x"}\n\n' * 500, "over 5,000", id="events"),
    ],
)
def test_a_flood_fails_that_step_alone(mcp, remote, media_type, chunk, why):
    mcp.ready()
    remote.instead = StreamingResponse(iter(lambda: chunk, None), media_type=media_type)
    assert why in mcp.step("add", {"a": 2, "b": 3})["error"]
    remote.instead = None
    assert mcp.step("add", {"a": 2, "b": 3})["result"] == "5"
