"""`conductor mcp --tools`, as a process of its own."""

import json
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import MCPError

from tests.support.needs import missing
from tests.support.server import CONDUCTOR, Server
from tests.support.tool_calls import INSPECTOR, mend_a_failing_test, over_stdio, said, wait_until_all_have_ended
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


@pytest.mark.exhaustive
def test_the_official_client_mends_a_test_through_an_approval_of_over_a_minute(server):
    with over_stdio(server) as client:
        mend_a_failing_test(client, server)


def test_a_restarted_client_finds_its_call_and_a_second_one_does_not(shared):
    (folder := shared.workspace / "src").mkdir()
    count = {"command": "echo ran >> count"}
    with over_stdio(shared, folder) as first, over_stdio(shared, folder) as second:
        assert f"workspace: {shared.workspace}\n" in said(first.finish("status"))
        assert "`wait`" in first.client.instructions
        first.give_up("exec", shared.pending_consents, **count)
        consent = shared.wait_for_consent()
        with ThreadPoolExecutor() as pool:
            its_own = pool.submit(second.finish, "exec", **count)
            [other] = wait_until(lambda: shared.pending_consents()[1:])
            shared.call("POST", f"/consents/{other['id']}/deny", {})
            assert said(its_own.result()).startswith("Denied")
    shared.call("POST", f"/consents/{consent['id']}/grant", {})
    wait_until_all_have_ended(shared)
    with over_stdio(shared, folder) as restarted:
        assert "It did not run again" in said(restarted.finish("exec", **count))
    assert (shared.workspace / "count").read_text() == "ran\n"


@pytest.mark.exhaustive
def test_it_says_when_there_is_no_workspace_or_no_server(shared, tmp_path):
    with over_stdio(shared, tmp_path) as client:
        refused = client.call("status")
    assert refused.is_error
    assert f"is in no workspace. Add one with `conductor workspace add {tmp_path}`" in said(refused)
    with over_stdio(Server(tmp_path)) as client, pytest.raises(MCPError, match="Start it with `conductor serve`"):
        client.tools()


@pytest.mark.exhaustive
def test_the_inspectors_command_line_lists_and_calls_the_tools(shared):
    if not (INSPECTOR.exists() and shutil.which("node")):
        missing("node is not installed")
    (shared.workspace / "a.txt").write_text("one\ntwo\n")

    def inspect(*options):
        server = [CONDUCTOR, "mcp", "--tools", "--folder", shared.workspace]
        # It looks for its own package.json from the current folder.
        command = ["node", "cli.js", "--cli", *server, *options]
        ran = subprocess.run(command, cwd=INSPECTOR, env=shared.env, capture_output=True, text=True, timeout=120)
        assert ran.returncode == 0, ran.stderr
        return json.loads(ran.stdout)

    tools = {tool["name"]: tool for tool in inspect("--method", "tools/list")["tools"]}
    assert [tools[name]["annotations"]["readOnlyHint"] for name in ("files_read", "files_write")] == [True, False]
    read = inspect("--method", "tools/call", "--tool-name", "files_read", "--tool-arg", "path=a.txt", "start_line=2")
    assert read["content"][0]["text"].startswith("two\n")
