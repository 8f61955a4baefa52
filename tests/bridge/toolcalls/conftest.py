import uuid

import pytest
from mcp import Client

from bridge.hosts.adapters.tool_server import build_tool_server
from bridge.hosts.ports import Caller
from tests.support.tool_calls import ToolClient


class RestCaller:
    """What a front end sends to the server, for one caller."""

    def __init__(self, server, **identity):
        self.server, self.identity = server, identity

    def request(self, tool, wait=30, conversation=None, token=None, **arguments):
        body = self.identity | {"tool": tool, "arguments": arguments, "conversation": conversation}
        return self.server.api("POST", f"/tool-calls?wait={wait}", body, "api", token)

    def start(self, tool, wait=0, **arguments):
        response = self.request(tool, wait, **arguments)
        assert response.ok, response.text
        return response.json()

    def act(self, call, action):
        return self.server.api("POST", f"/tool-calls/{call['handle']}/{action}", self.identity, "api")

    def now(self, call):
        return self.act(call, "wait").json()

    def finished(self, call):
        """Its answer, which is not yet collected."""
        answer = self.act(call, "wait?wait=60").json()
        assert answer["finished"], answer
        return answer

    def run(self, tool, **arguments):
        answer = self.finished(self.start(tool, **arguments))
        assert self.act(answer, "collected").status_code == 204
        return answer

    def text(self, tool, **arguments):
        return self.run(tool, **arguments)["text"]

    def conversation(self, call):
        [entry] = [
            one for one in self.server.journal("message.received") if one["subject"] == f"message {call['message']}"
        ]
        return entry["conversation"]


@pytest.fixture
def local(shared):
    """Makes callers as `conductor mcp --tools` is one, each with a conversation of its own."""
    return lambda server=shared: RestCaller(server, folder=str(server.workspace), seat=uuid.uuid4().hex)


@pytest.fixture
def granted(shared):
    """Makes callers that have a grant each, and revokes those afterwards."""
    made = []

    def grant(mode="auto", server=shared, workspace=None):
        body = {"name": uuid.uuid4().hex, "mode": mode, "workspace": workspace}
        made.append(RestCaller(server, grant=server.call("POST", "/connector/secrets", body)["grant"]["id"]))
        return made[-1]

    yield grant
    for caller in made:
        if caller.server is shared:
            shared.api("POST", f"/connector/grants/{caller.identity['grant']}/revoke")


@pytest.fixture
def connect(shared, monkeypatch):
    """Connects the official client to a front end in this process, whose calls wait as long as the test says."""
    clients = []

    def connect(caller, wait_seconds=30):
        monkeypatch.setenv("CONDUCTOR_HOME", str(caller.server.home))
        server = build_tool_server(lambda context: Caller(**caller.identity), wait_seconds=wait_seconds)
        clients.append(ToolClient(Client(server)))
        return clients[-1]

    yield connect
    for client in clients:
        client.close()
