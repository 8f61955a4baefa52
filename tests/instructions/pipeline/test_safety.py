"""Policy, the sandbox, masking and undo together, as a chat in auto meets them."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.server import block, blocks, free_port
from tests.support.waiting import wait_until

SECRET = "ghp_" + "a1B2c3" * 6


def last(chat):
    return chat.relay.server.call("GET", f"/messages/{chat.overview()['last_message']['id']}?wait=60")


def git(folder, *arguments, home):
    environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
    return subprocess.run(["git", *arguments], cwd=folder, env=environment, check=True, capture_output=True).stdout


def files_of(folder):
    paths = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: (path.read_bytes(), path.stat().st_mode) for path in paths}


@pytest.fixture
def no_touch(shared):
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "exec", "pattern": "touch"})


@pytest.mark.parametrize(
    "command", ["true\ntouch m", "true && touch m", "sh -c 'touch m'", "env A=1 touch m", "echo m | xargs touch"]
)
def test_a_denied_command_is_denied_wherever_it_stands(shared, auto, no_touch, command):
    assert "(denied)" in auto.exchange(block(f"exec::{command}"))
    assert not (shared.workspace / "m").exists()


@pytest.mark.parametrize("command", ["echo $(touch m)", '"touch" m', "/usr/bin/tou*h m"])
def test_a_disguised_command_is_denied_or_held(shared, auto, no_touch, command):
    auto.say(block(f"exec::{command}"))
    assert last(auto)["state"] in ("rejected", "waiting")
    assert not (shared.workspace / "m").exists()


def test_merely_naming_a_denied_command_runs(auto, no_touch):
    assert "succeeded" in auto.exchange(block("exec::echo touch"))


def test_neither_file_tools_nor_the_shell_reach_the_data_folder_or_git_hooks(shared, auto, tmp_path):
    git(shared.workspace, "init", "-q", home=tmp_path)
    for target in (shared.home / "planted", shared.workspace / ".git/hooks/pre-commit"):
        for attempt in (f"files/write::{target}\nx", f"exec::echo x > {target}"):
            assert ": failed" in auto.exchange(block(attempt))
            assert not target.exists()


def test_secrets_are_masked_everywhere_and_a_mask_cannot_be_written_back(shared, auto):
    (env := shared.workspace / ".env").write_text(f"TOKEN={SECRET}\n")
    (shared.workspace / "deploy.sh").write_text(env.read_text())
    reply = auto.exchange(block("exec::grep -rn TOKEN ."))
    assert ("TOKEN=[masked" in reply, SECRET in reply) == (True, False)

    auto.say(block("exec::seq 20000; grep -r TOKEN .; seq 20000"))
    auto.receipt(delivery := auto.delivery())
    attached = shared.api("GET", delivery["attachments"][0]["url"].removeprefix("/api/v1")).text
    assert ("TOKEN=[masked" in attached, SECRET in attached) == (True, False)

    masked_line = next(line for line in attached.splitlines() if "TOKEN" in line).split(":", 1)[1]
    assert ": failed" in auto.exchange(block(f"files/write::.env\n{masked_line}"))
    assert ": failed" in auto.exchange(block(f"exec::echo '{masked_line}' > .env"))
    assert env.read_text() == f"TOKEN={SECRET}\n"
    assert SECRET not in (shared.home / "conductor.log").read_text() + shared.api("GET", "/journal").text


@pytest.mark.parametrize("attempt", ["files/read::.env", "exec::cat .env", "files/read::harmless.txt"])
def test_reading_a_likely_secret_asks_even_in_auto(shared, auto, attempt):
    (shared.workspace / ".env").write_text("A=1\n")
    (shared.workspace / "harmless.txt").symlink_to(".env")
    auto.say(block(attempt))
    assert "secret" in shared.wait_for_consent()["reason"]


@pytest.mark.parametrize("option", ['"network": true', '"sandbox": false'])
def test_leaving_the_sandbox_goes_to_a_person(shared, auto, option):
    auto.say(block(f'exec::{{"command": "true", {option}}}'))
    assert shared.wait_for_consent()["title"].endswith(("with the network", "outside the sandbox"))


def test_undo_restores_both_kinds_of_change_and_keeps_a_hand_edit(shared, auto, tmp_path):
    for name in ("written", "sedded", "edited"):
        (shared.workspace / name).write_bytes(b"old\r\n")
    git(shared.workspace, "init", "-q", home=tmp_path)
    repository = {path: path.read_bytes() for path in (shared.workspace / ".git").rglob("*") if path.is_file()}
    auto.exchange(blocks("files/write::written\nnew", "exec::sed -i s/old/new/ sedded edited; touch added"))
    (shared.workspace / "edited").write_text("by hand\n")

    outcome = shared.cli("undo", last(auto)["id"])
    assert outcome.stdout.split("\n")[:3] == ["removed   added", "restored  sedded", "restored  written"]
    assert "kept      edited" in outcome.stdout
    contents = {path.name: content for path, (content, _) in files_of(shared.workspace).items()}
    assert contents == {"written": b"old\r\n", "sedded": b"old\r\n", "edited": b"by hand\n"}
    assert {path: path.read_bytes() for path in (shared.workspace / ".git").rglob("*") if path.is_file()} == repository
    assert shared.call("POST", f"/messages/{last(auto)['id']}/undo")["kept"] == ["edited"]
    shared.call("POST", f"/messages/{last(auto)['id']}/undo", {"choose": ["edited"]})
    again = shared.call("POST", f"/messages/{last(auto)['id']}/undo")
    assert (again["restored"], again["kept"], again["note"]) == ([], [], "This message has already been undone.")


def test_a_message_under_way_cannot_be_undone(shared):
    message = shared.submit(block("exec::touch made"))
    assert shared.api("POST", f"/messages/{message['id']}/undo").status_code == 409


@pytest.mark.slow
def test_a_failed_checkpoint_makes_the_step_wait_for_a_person(start_server):
    server = start_server("auto")
    (server.home / "workspaces").write_text("in the way of the store")
    message = server.submit(block("files/write::a.txt\nx"))
    consent = server.wait_for_consent()
    assert "could not be undone" in consent["reason"]
    assert not (server.workspace / "a.txt").exists()
    server.call("POST", f"/consents/{consent['id']}/grant")
    assert server.settled(message)["instructions"][0]["state"] == "succeeded"


@pytest.mark.slow
def test_without_a_sandbox_auto_asks_for_each_command_and_start_up_says_so(start_server):
    server = start_server("auto", env={"CONDUCTOR_SANDBOX": "off"})
    assert server.submit(block("files/write::a.txt\nx"))["state"] == "done"
    assert server.submit(block("exec::ls"))["state"] == "waiting"
    assert "auto asks for each command" in server.output


@pytest.mark.slow
def test_a_chat_in_auto_mends_a_project_with_no_approvals_and_undo_takes_it_back(start_server, connect_relay, tmp_path):
    (home := tmp_path / "home").mkdir()
    (home / ".gitconfig").write_text("[user]\nname = Global Name\nemail = global@example.test\n")
    server = start_server("auto", env={"HOME": str(home)})
    project = server.workspace
    (project / "calc.py").write_bytes(b"def add(a, b):\r\n    return a - b\r\n")
    (project / "check.sh").write_text("#!/bin/sh\npython3 -B -c 'from calc import add; assert add(2, 2) == 4'\n")
    (project / "check.sh").chmod(0o755)
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(project, *arguments, home=home)
    original = files_of(project)
    chat = connect_relay(server).chat().bind()
    python = f"PATH={Path(sys.executable).resolve().parent}:$PATH"

    assert "AssertionError" in chat.exchange(block(f"exec::{python} ./check.sh"))
    assert "calc.py:2:" in chat.exchange(block("files/search::a - b"))
    edit = "files/edit::calc.py\n<<<<<<< SEARCH\n    return a - b\n=======\n    return a + b\n>>>>>>> REPLACE"
    commit = "exec::echo fixed > NEWS && git add . && git commit -qm 'Fix add'"
    assert chat.exchange(blocks(edit, f"exec::{python} ./check.sh", commit)).count(": succeeded") == 3
    mending = last(chat)
    assert git(project, "log", "-1", "--format=%an %s", home=home) == b"Global Name Fix add\n"

    port = free_port()
    chat.exchange(block(f"jobs/start::{python} python3 -u -m http.server {port} --bind 127.0.0.1"))
    fetch = "exec::curl -sS --noproxy '*' --retry-connrefused --retry {} --retry-delay 1 http://127.0.0.1:{}/NEWS"
    assert "fixed" in chat.exchange(block(fetch.format(20, port)))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert ": failed" in chat.exchange(block(fetch.format(0, listener.getsockname()[1])))
    assert ": failed" in chat.exchange(block(f"exec::cat {server.home}/conductor.log"))
    chat.exchange(block(f"exec::echo x > {tmp_path}/outside"))
    assert not (tmp_path / "outside").exists()

    assert server.call("GET", "/consents")["count"] == 0
    server.call("POST", f"/messages/{mending['id']}/undo")
    assert files_of(project) == original


@pytest.mark.parametrize("pattern", ["", "*.lock"])
@pytest.mark.parametrize(
    ("tool", "attempt"),
    [
        ("files/write", "files/edit::a.lock\n<<<<<<< SEARCH\nold\n=======\nnew\n>>>>>>> REPLACE"),
        ("files/read", "files/attach::a.lock"),
    ],
)
def test_another_file_tool_is_no_way_round_a_rule(shared, auto, tool, attempt, pattern):
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": tool, "pattern": pattern})
    assert "(denied)" in auto.exchange(block(attempt))


@pytest.mark.parametrize(("tool", "pattern"), [("exce", ""), ("Exec", ""), ("files/write", "{workspace}/docs/*")])
def test_a_rule_that_could_never_match_is_refused(shared, tool, pattern):
    rule = {"effect": "deny", "tool": tool, "pattern": pattern.format(workspace=shared.workspace)}
    assert shared.api("POST", "/policy-rules", rule).status_code == 422


def test_undo_leaves_what_another_conversation_did_meanwhile(shared, relay, auto):
    other = relay.chat().bind("auto")
    auto.say(block("exec::touch mine; until [ -e theirs ]; do sleep 0.02; done"))
    wait_until((shared.workspace / "mine").exists)
    other.exchange(block("files/write::theirs\nx"))
    auto.reply()
    undone = shared.call("POST", f"/messages/{last(auto)['id']}/undo")
    assert (undone["restored"], undone["kept"]) == (["mine"], [])
    assert "theirs" in shared.call("POST", f"/messages/{last(other)['id']}/undo")["restored"]


@pytest.mark.slow
def test_after_a_crash_undo_puts_back_what_is_missing_and_overwrites_nothing(start_server):
    server = start_server("auto")
    for name in ("deleted", "edited"):
        (server.workspace / name).write_text("old\n")
    message = server.submit(block("exec::rm deleted; sleep 600"), wait=0)
    wait_until(lambda: not (server.workspace / "deleted").exists())
    server.kill()
    (server.workspace / "edited").write_text("by hand\n")
    server.start()
    listed = wait_until(lambda: server.call("GET", "/changes"))
    assert {(change["path"], change["doubt"]) for change in listed} == {("deleted", "cut_off"), ("edited", "cut_off")}
    undone = server.call("POST", f"/messages/{message['id']}/undo")
    assert (undone["restored"], undone["kept"], "cut off" in undone["note"]) == (["deleted"], ["edited"], True)
    assert [(server.workspace / name).read_text() for name in ("deleted", "edited")] == ["old\n", "by hand\n"]


@pytest.mark.slow
def test_a_workspace_whose_folder_is_gone_says_so(start_server, tmp_path):
    server = start_server()
    (folder := tmp_path / "moved").mkdir()
    server.cli("workspace", "add", folder, "--mode", "auto")
    server.submit(block("files/write::a\nx"), workspace="moved")
    folder.rename(tmp_path / "elsewhere")
    server.stop()
    assert "is gone" in server.start().submit(block("exec::ls"), workspace="moved")["reply"]


def test_a_rule_whose_target_is_missing_says_so_in_the_api_and_the_doctor(shared):
    saved = shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "*", "target": "mcp.calendar"})
    assert "No target matches mcp.calendar" in saved["problems"][0]
    assert [rule for rule in shared.call("GET", "/policy-rules")["items"] if rule["problems"]] == [saved]
    assert f"Rule {saved['id']} does not match" in shared.cli("doctor").stdout
