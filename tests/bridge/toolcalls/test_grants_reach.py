"""What a grant's calls can reach, and what its end stops."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bridge.toolcalls.sessions import MOST_CONVERSATIONS
from tests.support.server import block
from tests.support.tool_calls import handle_in, said
from tests.support.waiting import wait_until


def revoke(caller):
    caller.server.call("POST", f"/connector/grants/{caller.identity['grant']}/revoke")


def running_jobs(server):
    return [job["id"] for job in server.call("GET", "/jobs?state=running")]


def binding_of(caller, call):
    chat = caller.conversation(call)
    return next((one for one in caller.server.call("GET", "/bindings")["items"] if one["conversation"] == chat), None)


@pytest.mark.slow
def test_a_grants_commands_cannot_read_another_workspace_in_a_folder_that_the_sandbox_shows(server, granted):
    file = min(Path("/usr/share/doc").glob("*/copyright"))
    (inner := server.workspace / "inner").mkdir()
    (inner / "ours.txt").write_text("ours")
    caller, command = granted("auto", server), f"cat inner/ours.txt; head -c1 {file} >/dev/null && echo ' and theirs'"
    assert caller.text("look", command=command) == "ours and theirs\n"
    for folder in (file.parent, inner):
        assert server.cli("workspace", "add", folder).returncode == 0
    for tool in ("look", "exec"):
        text = caller.text(tool, command=command)
        assert ("ours" in text, "Permission denied" in text, "and theirs" in text) == (True, True, False)


@pytest.mark.slow
def test_a_grant_reaches_its_own_workspace_in_its_own_mode_whatever_else_is_said(server, granted, local, tmp_path):
    (other := tmp_path / "other").mkdir()
    (other / "theirs.txt").write_text("theirs")
    server.cli("workspace", "add", other)
    caller = granted("ask", server)
    assert local(server).run("status")
    assert granted("ask", server, "other").text("files_read", path="theirs.txt") == "theirs"
    assert "outside the workspace" in caller.text("files_read", path=str(other / "theirs.txt"))
    for more in ({"folder": str(other)}, {"workspace": "other"}, {"mode": "auto"}):
        assert server.api("POST", "/tool-calls", caller.identity | more | {"tool": "status"}).status_code == 422

    binding = binding_of(caller, caller.run("status"))["id"]
    for change in ({"workspace": "other"}, {"mode": "auto"}):
        server.call("PATCH", f"/bindings/{binding}", change)
        assert f"workspace: {server.workspace}\nmode: ask\n" in caller.text("status")
    server.call("PATCH", f"/bindings/{binding}", {"mode": "read-only"})
    assert "mode: read-only" in caller.text("status")
    server.call("PATCH", f"/bindings/{binding}", {"workspace": "other"})
    assert f"workspace: {server.workspace}\nmode: read-only\n" in caller.text("status")

    free = granted("auto", server)
    script = server.cli("token", "create", "script", "--scope", "api").stdout.strip()
    assert free.request("status", token=script).json()["code"] == "wrong_token"
    assert caller.request("status", token=script).ok

    free.run("jobs_start", command="sleep 600")
    server.cli("workspace", "add", server.workspace, "--mode", "read-only")
    assert "The mode is read-only" in free.text("files_write", path="a", content="")
    wait_until(lambda: "was stopped" in free.text("jobs_list"))
    server.cli("workspace", "add", server.workspace, "--mode", "ask")
    assert not free.run("files_write", path="a", content="")["is_error"]


def test_a_read_only_grant_is_offered_no_change_and_is_denied_one(granted, connect, shared):
    client = connect(granted("read-only"))
    assert {"look", "files_read"} < set(client.tools())
    assert not {"exec", "files_write", "files_edit", "jobs_start", "jobs_input"} & set(client.tools())
    denied = client.finish("files_write", path="a", content="")
    assert (denied.is_error, said(denied).startswith("Denied: The mode is read-only")) == (True, True)
    assert not list(shared.workspace.iterdir())
    assert not client.finish("files_list").is_error


def test_a_grant_sees_no_other_callers_handle_stored_output_or_job(granted, shared):
    mine, theirs = granted(), granted()
    long = theirs.run("exec", command="seq 20000; touch a")
    for action in ("wait", "collected", "cancel"):
        assert mine.act(long, action).status_code == 404
    assert theirs.now(long)["finished"]

    scripts = shared.submit(block('exec::{"command": "seq 20000", "read_only": true}'))["reply"]
    for text in (long["text"], scripts):
        page = json.loads(re.search(r'\{"id": .*?\}', text)[0])
        assert "has no such artifact" in mine.text("artifacts_read", **page)
        assert theirs.run("artifacts_read", **page)["is_error"] == (text is scripts)

    job = int(re.search(r"Job (\d+)", theirs.text("jobs_start", command="echo private; sleep 600"))[1])
    assert mine.text("jobs_list") == "This conversation has no jobs."
    for tool, more in [("jobs_output", {}), ("jobs_stop", {}), ("jobs_input", {"text": "y\n"})]:
        refused = mine.run(tool, id=job, **more)
        assert (refused["is_error"], "private" in refused["text"]) == (True, False)
    assert f"Job {job} is running" in theirs.text("jobs_output", id=job)


def test_revoking_withdraws_what_waits_and_ends_the_waiting_request(granted, shared):
    caller, other = granted("ask"), granted("ask")
    call, others = caller.start("exec", command="touch a"), other.start("exec", command="touch b")
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(caller.act, call, "wait?wait=60")
        revoke(caller)
        assert waiting.result(60).json()["code"] == "grant_ended"
    assert [consent["detail"] for consent in shared.pending_consents()] == ["touch b"]
    assert binding_of(caller, call) is None
    assert caller.request("status").status_code == 403
    assert shared.api("GET", f"/tools?grant={caller.identity['grant']}", scope="api").status_code == 403
    assert other.now(others)["waiting_for"] == "approval"


def test_a_disconnected_callers_next_result_speaks_of_no_message_or_block(granted, shared):
    caller = granted("ask")
    call = caller.start("exec", command="touch a")
    shared.call("DELETE", f"/bindings/{binding_of(caller, call)['id']}")
    assert "The person disconnected this client" in caller.finished(call)["text"]
    assert caller.text("status").startswith("conductor: ")


def test_revoking_stops_a_running_command_and_a_job(granted, shared):
    caller = granted()
    job = int(re.search(r"Job (\d+)", caller.text("jobs_start", command="sleep 600"))[1])
    running = caller.start("exec", command="touch began; sleep 600")
    queued = caller.start("files_write", path="never", content="")
    wait_until((shared.workspace / "began").exists)
    assert job in running_jobs(shared)
    revoke(caller)
    states = [shared.settled({"id": call["message"]})["instructions"][0]["state"] for call in (running, queued)]
    assert states == ["interrupted", "skipped"]
    wait_until(lambda: job not in running_jobs(shared))
    assert not (shared.workspace / "never").exists()


def test_chats_that_the_client_names_neither_block_nor_join_each_other(granted, connect, shared):
    client = connect(granted("ask"), wait_seconds=0)
    one, again, two = (
        handle_in(client.call("exec", meta={"openai/session": name}, command="touch a")) for name in ("1", "1", "2")
    )
    assert one == again != two
    assert len(shared.pending_consents()) == 2
    assert not client.finish("status", meta={"openai/session": {"odd": "x" * 100_000}}).is_error


@pytest.mark.slow
@pytest.mark.exhaustive
def test_naming_ever_new_chats_makes_only_so_many_conversations(granted, shared):
    caller = granted()
    names = range(MOST_CONVERSATIONS + 5)
    chats = [caller.conversation(caller.run("status", conversation=str(name))) for name in names]
    assert len(set(chats)) == MOST_CONVERSATIONS + 1
    assert caller.conversation(caller.run("status", conversation="0")) == chats[0]
