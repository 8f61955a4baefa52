"""Conductor's tools through the official MCP client, over any transport."""

import contextlib
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.types import Implementation

from tests.support.console import Console, text_of
from tests.support.server import CONDUCTOR
from tests.support.waiting import wait_until

INSPECTOR = Path(__file__).parents[1] / "node_modules/@modelcontextprotocol/inspector-cli/build"
BROKEN = "def add(a, b):\n    return a - b\n"
ITS_TEST = (
    "import unittest\n\nfrom calc import add\n\n\nclass Adding(unittest.TestCase):\n"
    "    def test_add(self):\n        self.assertEqual(add(2, 3), 5)\n"
)
RUN_TESTS = "python3 -B -m unittest"


class ToolClient(contextlib.ExitStack):
    """Connects an `mcp.Client`, and lets a test use it without `await`, from any thread."""

    def __init__(self, client):
        super().__init__()
        self.portal = self.enter_context(start_blocking_portal())
        self.client = self.enter_context(self.portal.wrap_async_context_manager(client))

    def tools(self):
        return {tool.name: tool for tool in self.portal.call(self.client.list_tools).tools}

    def call(self, tool, give_up_seconds=60, meta=None, **arguments):
        """By default it gives up after a minute, as the chat sites do."""
        return self.portal.call(lambda: self.client.call_tool(tool, arguments, give_up_seconds, meta=meta))

    def give_up(self, tool, when, **arguments):
        """Call, and cancel the request once `when` is true, as a client does whose time is up."""
        request = self.portal.start_task_soon(self.client.call_tool, tool, arguments)
        wait_until(when)
        assert request.cancel()
        self.tools()  # by its answer, the server has read the cancellation

    def finish(self, tool, **arguments):
        """Call, and then wait for as long as the result says so."""
        result = self.call(tool, **arguments)
        while handle := handle_in(result):
            result = self.call("wait", handle=handle)
        return result


def over_stdio(server, folder=None, name="Desktop"):
    arguments = ["mcp", "--tools"]
    command = StdioServerParameters(command=CONDUCTOR, args=arguments, env=server.env, cwd=folder or server.workspace)
    return ToolClient(Client(command, client_info=Implementation(name=name, version="1")))


def said(result):
    return "\n".join(part.text for part in result.content if part.type == "text")


def handle_in(result):
    found = re.fullmatch(r'No result yet\..*: wait \{"handle": "(\w+)"\}', said(result), re.DOTALL)
    return found and found[1]


def wait_until_all_have_ended(server):
    wait_until(lambda: not {"waiting", "running"} & {one["state"] for one in server.call("GET", "/status")["messages"]})


def mend_a_failing_test(client, server, approval_seconds=62):
    """A whole job, for a connected `ToolClient` that works in `server.workspace` in ask mode.

    The person approves the edit only after `approval_seconds`, which must outlast one call, and then undoes it.
    """
    source = server.workspace / "calc.py"
    source.write_text(BROKEN)
    (server.workspace / "test_calc.py").write_text(ITS_TEST)
    assert client.tools()["look"].annotations.read_only_hint

    failing = client.finish("look", command=RUN_TESTS)
    assert failing.is_error
    assert "AssertionError: -1 != 5" in said(failing)
    assert said(client.finish("files_search", pattern="def add")).startswith("calc.py:1:")
    assert said(client.finish("files_read", path="calc.py")) == BROKEN

    def approve_late():
        consent = server.wait_for_consent()
        time.sleep(approval_seconds)  # the person is away
        assert [pending["id"] for pending in server.pending_consents()] == [consent["id"]]
        assert source.read_text() == BROKEN
        server.call("POST", f"/consents/{consent['id']}/grant", {})

    edit = {"path": "calc.py", "edits": "<<<<<<< SEARCH\n    return a - b\n=======\n    return a + b\n>>>>>>> REPLACE"}
    with ThreadPoolExecutor() as person:
        approval = person.submit(approve_late)
        began = time.monotonic()
        early = client.call("files_edit", **edit)
        assert time.monotonic() - began < 45
        assert not early.is_error
        assert "waiting for the person's approval" in said(early)
        edited = client.finish("wait", handle=handle_in(early))
        approval.result()
    assert time.monotonic() - began > approval_seconds
    assert said(edited).startswith("Edited calc.py: 1 replacement")

    passing = client.finish("look", command=RUN_TESTS)
    assert (passing.is_error, said(passing).split()[-1]) == (False, "OK")

    [change] = server.call("GET", "/changes?path=calc.py")
    with Console(server) as console:
        timeline = text_of(console.page(f"instructions/conversation/{change['conversation']}/"))
        assert "files/edit" in timeline
        message = f"instructions/message/{change['message']}/"
        assert "return a + b" in text_of(console.page(f"{message}changes/"))
        plan = re.search(r'name="plan" value="(\w+)"', console.page(f"{message}undo/").text)[1]
        console.act(f"{message}undo/", plan=plan)
    assert source.read_text() == BROKEN
    told = client.finish("look", command=RUN_TESTS)
    assert told.is_error
    assert "The person undid an earlier call of yours" in said(told)
