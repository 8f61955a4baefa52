"""The tools over HTTP, with the official client, the Inspector, and clients that hang up."""

import http.client
import json
import os
import shutil
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.connector import LEGACY, LOCAL_CLIENTS, MODERN, Connector, SignIn, rpc_request
from tests.support.needs import missing
from tests.support.tool_calls import INSPECTOR, ToolClient, mend_a_failing_test, said
from tests.support.waiting import wait_until


@pytest.mark.parametrize(("mode", "version"), [("legacy", LEGACY), ("auto", MODERN)])
def test_the_official_client_signs_in_and_calls_a_tool(connector, mode, version):
    (connector.server.workspace / "notes.txt").write_text("Grüße\n")
    with ToolClient(connector.official_client(mode)) as client:
        assert client.client.protocol_version == version
        assert client.tools()["files_read"].annotations.read_only_hint
        assert said(client.finish("files_read", path="notes.txt")) == "Grüße\n"
    grant = connector.server.call("GET", "/connector/grants?limit=1000")["items"][-1]
    assert (grant["client_name"], grant["mode"], bool(grant["used_at"])) == ("The official client", "ask", True)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.timeout(400)
def test_the_official_client_mends_a_failing_test_through_a_slow_approval(server):
    with (
        Connector(server, "--allow-redirect", LOCAL_CLIENTS) as connector,
        ToolClient(connector.official_client()) as client,
        closing(http.client.HTTPConnection("127.0.0.1", connector.port, timeout=90)) as stalled,
    ):
        # A request whose body never comes is given up meanwhile, which spares a second test the wait.
        stalled.request("POST", "/register", headers={"Content-Length": "10"})
        mend_a_failing_test(client, server)
        assert stalled.getresponse().status == 408


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_inspector_lists_and_calls_the_tools(connector, claude):
    if not (INSPECTOR.exists() and shutil.which("node")):
        missing("node is not installed")
    (connector.server.workspace / "inspected.txt").write_text("one\ntwo\n")

    def inspect(token, *options):
        target = [connector.resource, "--transport", "http", "--header", f"Authorization: Bearer {token}"]
        environment = {"PATH": os.environ["PATH"], "NODE_EXTRA_CA_CERTS": connector.tunnel.authority}
        command = ["node", "cli.js", "--cli", *target, "--method", *options]
        return subprocess.run(command, cwd=INSPECTOR, env=environment, capture_output=True, text=True, timeout=120)

    listed = inspect(connector.make_secret()[0], "tools/list")
    assert {"files_read", "exec", "wait"} <= {tool["name"] for tool in json.loads(listed.stdout)["tools"]}
    token = SignIn(connector, claude).connected().token
    read = inspect(token, "tools/call", "--tool-name", "files_read", "--tool-arg", "path=inspected.txt")
    assert json.loads(read.stdout)["content"][0]["text"] == "one\ntwo\n"
    refused = inspect("wrong", "tools/list")
    assert (refused.returncode, "invalid_token" in refused.stderr) == (1, True)


def test_each_token_reaches_its_own_workspace_and_no_other(connector, claude, tmp_path):
    server, name = connector.server, tmp_path.name
    (server.workspace / "which.txt").write_text("first workspace")
    (tmp_path / "which.txt").write_text("second workspace")
    assert server.cli("workspace", "add", tmp_path).returncode == 0
    first, second = SignIn(connector, claude).connected(), SignIn(connector, claude).connected(workspace=name)
    with ThreadPoolExecutor() as pool:
        read = pool.map(lambda one: connector.call(one.token, "files_read", path="which.txt"), [first, second] * 3)
        assert [text.splitlines()[0] for text in read] == ["first workspace", "second workspace"] * 3
    assert "outside the workspace" in connector.call(first.token, "files_read", path=str(tmp_path / "which.txt"))
    claims = {"grant": second.grant["id"], "conductor.grant": second.grant["id"], "folder": str(tmp_path)}
    call = {"name": "files_read", "arguments": {"path": "which.txt"}, "_meta": claims}
    assert "first workspace" in connector.rpc(first.token, "tools/call", call).text


def send_call(connector, token, command, version=LEGACY):
    """Send a call through the listener's own port, and return the open connection."""
    body, headers = rpc_request(token, "tools/call", {"name": "exec", "arguments": {"command": command}}, version)
    connection = http.client.HTTPConnection("127.0.0.1", connector.port, timeout=90)
    connection.request("POST", "/mcp", json.dumps(body), headers | {"Content-Type": "application/json"})
    return closing(connection)


def approve_and_wait(server, consent, file):
    server.call("POST", f"/consents/{consent['id']}/grant", {})
    wait_until(file.exists, what="the command to run")
    server.settled(server.call("GET", "/status")["messages"][0])


@pytest.mark.parametrize("version", [LEGACY, MODERN])
def test_a_client_that_hangs_up_and_calls_again_gets_the_earlier_result(connector, version):
    server, (secret, _) = connector.server, connector.make_secret()
    file = server.workspace / f"runs-{version}.txt"
    command = f"echo ran | tee -a {file.name}"
    with send_call(connector, secret, command, version):
        consent = server.wait_for_consent()
    # The listener has seen the hang-up by the time that it has answered a later request.
    assert connector.rpc(secret).ok
    approve_and_wait(server, consent, file)
    assert connector.call(secret, "exec", command=command).startswith("ran")
    assert (file.read_text(), server.pending_consents()) == ("ran\n", [])


def test_revoking_a_grant_ends_the_call_that_waits(connector):
    server, (secret, grant) = connector.server, connector.make_secret()
    with send_call(connector, secret, "touch never.txt") as connection:
        server.wait_for_consent()
        server.call("POST", f"/connector/grants/{grant['id']}/revoke")
        result = json.load(connection.getresponse())["result"]
    assert (result["isError"], "no access any more" in result["content"][0]["text"]) == (True, True)
    assert (server.pending_consents(), (server.workspace / "never.txt").exists()) == ([], False)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_stopping_answers_the_call_that_waits_and_a_repeat_finds_it_afterwards(connector):
    server, (secret, _) = connector.server, connector.make_secret()
    file, command = server.workspace / "stopped.txt", "echo ran | tee -a stopped.txt"
    with Connector(server) as stopping, send_call(stopping, secret, command) as connection:
        consent = server.wait_for_consent()
        assert stopping.stop(signal.SIGTERM) == 0
        response = connection.getresponse()
        assert (response.status, "is stopping" in json.load(response)["error"]["message"]) == (503, True)
        assert len(stopping.output.splitlines()) == 2, "only the greeting"
    approve_and_wait(server, consent, file)
    assert connector.call(secret, "exec", command=command).startswith("ran")
    assert file.read_text() == "ran\n"
