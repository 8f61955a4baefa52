import json
import sys

import pytest

from tests.support import mcp_server
from tests.support.server import block


class Mcp:
    """The target `@mcp.odd` on one Conductor, by default the misbehaving server."""

    def __init__(self, server, folder):
        self.server = server
        self.folder = folder
        self.settings = {"command": sys.executable, "args": [mcp_server.__file__, str(folder)]}

    def add(self, wait=60, **settings):
        return self.server.call("POST", f"/mcp-servers?wait={wait}", {"name": "odd"} | self.settings | settings)

    def allow(self, tool="*"):
        self.server.call("POST", "/policy-rules", {"effect": "allow", "target": "mcp.odd", "tool": tool})

    def ready(self, **settings):
        row = self.add(**settings)
        assert row["state"] == "ready", row
        self.allow()
        return self

    def row(self):
        return self.server.call("GET", "/mcp-servers")["items"][0]

    def send(self, tool, arguments=None, wait=60):
        text = "" if arguments is None else f"::{json.dumps(arguments)}"
        return self.server.submit(block(f"@mcp.odd::{tool}{text}"), wait=wait)

    def step(self, tool, arguments=None):
        message = self.send(tool, arguments)
        assert message["instructions"], message["errors"]
        return message["instructions"][0]

    def noted(self, name):
        return (self.folder / name).read_text().split() if (self.folder / name).exists() else []

    def pids(self):
        return list(map(int, self.noted("starts")))


@pytest.fixture
def mcp(shared, tmp_path):
    yield Mcp(shared, tmp_path)
    for row in shared.call("GET", "/mcp-servers")["items"]:
        shared.call("DELETE", f"/mcp-servers/{row['name']}")


@pytest.fixture
def own_mcp(start_server, tmp_path):
    return Mcp(start_server(env={"CONDUCTOR_SECRET_KEY": "k" * 50, "OPENAI_API_KEY": "of the person"}), tmp_path)
