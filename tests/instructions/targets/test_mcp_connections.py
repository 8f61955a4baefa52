"""Servers that hang, die, flood or never start, and what becomes of their processes."""

import json
import signal
from pathlib import Path

import psutil
import pytest

from tests.support.server import block, blocks
from tests.support.waiting import wait_until


def wait_until_gone(*pids):
    def is_gone(pid):
        try:
            return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, pids)), what="the server's processes to end")


@pytest.mark.parametrize(
    ("tool", "seconds", "why"),
    [
        ("hang", 1, "gave no answer in 1 s"),
        ("die", 60, "exited with code 3"),
        ("endless_line", 60, "over 32 MiB"),
        ("endless_lines", 60, "over 5,000 messages"),
    ],
)
def test_a_server_that_misbehaves_fails_that_step_alone(mcp, tool, seconds, why):
    step = mcp.ready(timeout_seconds=seconds).step(tool)
    assert step["state"] == "failed"
    assert why in step["error"]
    assert "may have taken effect" in step["error"]
    assert mcp.step("look")["state"] == "succeeded"
    assert mcp.noted("calls").count(tool) == 1
    first, _second = mcp.pids()
    wait_until_gone(first)


def test_a_protocol_error_fails_the_step_and_keeps_the_connection(mcp):
    assert mcp.ready().step("refuse")["error"] == "@mcp.odd answered with an error: Not today."
    assert mcp.step("look")["state"] == "succeeded"
    assert len(mcp.pids()) == 1


def test_a_server_that_died_while_idle_is_started_again(mcp):
    (pid,) = mcp.ready().pids()
    keeper = psutil.Process(pid).ppid()
    psutil.Process(pid).kill()
    wait_until_gone(pid, keeper)
    assert mcp.step("look")["state"] == "succeeded"


def test_cancelling_ends_the_call_and_spares_another_chats(mcp, shared):
    mcp.ready()
    cancelled, other = mcp.send("hang", wait=0), mcp.send("hang", wait=0)
    wait_until(lambda: mcp.noted("calls") == ["hang", "hang"])
    shared.call("POST", f"/messages/{cancelled['id']}/cancel")
    assert shared.settled(cancelled)["instructions"][0]["state"] == "interrupted"
    wait_until(lambda: "cancelled" in mcp.noted("calls"))
    (mcp.folder / "release").touch()
    assert shared.settled(other)["instructions"][0]["state"] == "succeeded"
    wait_until_gone(*mcp.pids())


def test_a_change_of_settings_reconnects_and_switching_off_disconnects(mcp):
    mcp.ready().add(timeout_seconds=30)
    assert len(mcp.pids()) == 1
    mcp.add(env={"STAGE": "second"}, cwd=str(mcp.folder))
    about = json.loads(mcp.step("about")["result"])
    assert (about["env"]["STAGE"], about["cwd"]) == ("second", str(mcp.folder))
    wait_until_gone(mcp.pids()[0])
    mcp.add(enabled=False)
    assert mcp.send("look")["errors"][0]["code"] == "unknown_target"
    wait_until_gone(*mcp.pids(), about["child"])


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"command": "no-such-program"}, "could not start, as its command was not found"),
        ({"cwd": "/no/such/folder"}, "could not start, as its folder is missing"),
    ],
)
def test_a_server_that_cannot_start_says_why(mcp, settings, problem):
    assert mcp.add(**settings)["problem"] == problem


@pytest.mark.slow
def test_an_offline_server_is_refused_with_the_other_targets_and_tried_again_later(mcp):
    (mcp.folder / "broken").touch()
    row = mcp.add(env={"API_KEY": "plain-looking-value"})
    assert row["last_output"] == "a private remark, and the key [masked:secret]"
    (error,) = mcp.send("look")["errors"]
    assert error["code"] == "target_offline"
    assert "exited with code 7. Try later, or use one of: @conductor" in error["message"]
    assert len(mcp.pids()) == 1

    (mcp.folder / "broken").unlink()
    mcp.allow()
    assert wait_until(lambda: mcp.send("look")["instructions"])[0]["state"] == "succeeded"


@pytest.mark.slow
def test_parsing_does_not_wait_for_a_server_that_is_stuck_starting(mcp, shared):
    (mcp.folder / "stuck").touch()
    mcp.add(wait=0)
    errors = shared.submit(blocks(*["@mcp.odd::look"] * 64))["errors"]
    assert {error["code"] for error in errors} == {"target_offline"}
    assert "still starting" in errors[0]["message"]
    (mcp.folder / "stuck").unlink()
    wait_until(lambda: mcp.row()["state"] == "ready")
    assert len(mcp.pids()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["stopped", "killed"])
def test_a_program_gets_nothing_of_ours_and_does_not_outlive_the_server(own_mcp, number):
    server = own_mcp.server
    about = json.loads(own_mcp.ready(env={"API_KEY": "plain-looking-value"}).step("about")["result"])
    assert about["cwd"] == str(Path.home().resolve())
    assert not [name for name in about["env"] if name.startswith(("CONDUCTOR", "DJANGO", "OPENAI"))]
    own_mcp.send("hang", wait=0)
    wait_until(lambda: "hang" in own_mcp.noted("calls"))
    kept = server.api("GET", "/journal").text + server.api("GET", "/mcp-servers").text

    assert server.stop(number) == (0 if number == signal.SIGINT else -number)
    wait_until_gone(*own_mcp.pids(), about["child"])
    kept += server.output + (server.home / "conductor.log").read_text()
    for private in ("plain-looking-value", "private remark", "A banner"):
        assert private not in kept


@pytest.mark.slow
def test_nothing_is_started_or_imported_until_a_bound_chat_needs_it(own_mcp, connect_relay):
    server = own_mcp.server
    file = json.dumps({"mcpServers": {"odd": own_mcp.settings}})
    assert server.cli("targets", "import", "-", input=file).stdout == "Imported. @mcp.odd has 11 tools.\n"
    wait_until_gone(*own_mcp.pids())
    server.stop()
    server.env["PYTHONPROFILEIMPORTTIME"] = "1"
    server.start()

    assert "- @mcp.odd: an MCP server" in server.submit(block("describe"))["reply"]
    connect_relay(server).chat().say(block("@mcp.odd::unheard_of"))
    imported = {line.rpartition("|")[2].strip() for line in server.output.splitlines()}
    assert "django" in imported
    assert not imported & {"mcp", "jsonschema", "httpx2"}
    assert len(own_mcp.pids()) == 1
