import json
import re
import sys
from pathlib import Path

from bridge.hosts.adapters.shell import ShellAgent
from bridge.hosts.driver.finding import Search
from bridge.hosts.ports import Outcome
from conductor.system import locks, private
from tests.support.asked import Turn, approve, bound_thread
from tests.support.hosts import Mcp, in_background
from tests.support.waiting import wait_until


def test_it_is_windows_python_and_start_up_names_wsl2_as_the_way_to_a_sandbox(server):
    assert sys.platform == "win32"
    said = wait_until(lambda: "Sandbox" in (text := server.output_file.read_text("utf-8")) and text)
    assert "Windows has no sandbox. To get one, run Conductor in WSL2." in said
    assert f"Workspace  {server.workspace}" in said


def test_the_console_signs_in_and_has_its_styles(server):
    link = next(word for word in server.cli("console").stdout.split() if word.startswith("http"))
    page = server.session.get(link)
    assert page.ok
    assert "WSL2" in page.text
    assert server.session.get(f"{server.url}/static/conductor/icon.svg").ok


def test_the_extension_is_written_whole_and_paired(server):
    manifest = json.loads((server.extension / "manifest.json").read_bytes())
    assert all((server.extension / name).is_file() for entry in manifest["content_scripts"] for name in entry["js"])
    assert json.loads((server.extension / "pairing.json").read_bytes())["token"] == server.token("browser")


def test_a_second_server_is_kept_out_of_the_data_folder(server):
    second = server.cli("serve", "--port", "0")
    assert second.returncode == 1
    assert f"already running on {server.url}" in second.stderr


def test_a_lock_holds_others_off_until_its_file_is_closed_and_leaves_the_content_readable(tmp_path):
    (path := tmp_path / "lock").write_text("id")
    with path.open("a") as second:
        with path.open("a") as first:
            assert locks.try_lock(first)
            assert not locks.try_lock(second, shared=True)
            assert path.read_text() == "id"
            waiting = in_background(lambda: locks.lock(second))
        waiting.result(30)
    with path.open("a") as first, path.open("a") as second:
        assert locks.try_lock(first, shared=True)
        assert locks.try_lock(second, shared=True)


def test_the_data_folder_is_private_unlike_the_one_above_it(server, tmp_path):
    assert private.is_ours(server.home)
    assert private.opening(server.home) == ""
    assert "access list admits" in private.opening(server.home.parent)


def test_doctor_tries_the_real_thing_finds_nothing_broken_and_warns_of_the_missing_sandbox(server):
    done = server.cli("doctor", "--deep")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "on Windows" in done.stdout
    assert "WSL2" in done.stdout
    for trial in ("Command", "Temp file", "Socket", "Time limit", "Undo"):
        assert re.search(f"^ok +{trial} ", done.stdout, re.MULTILINE), done.stdout


def test_ask_is_answered(server, relay):
    asking = in_background(lambda: server.cli("ask", input="Was heißt 猫?"))
    approve(server)
    assert "Was heißt 猫?" in Turn(relay).answer("Katze, 猫").text
    assert (asking.result(60).returncode, asking.result().stdout) == (0, "Katze, 猫\n")


def test_ask_sends_a_folder_without_its_secrets_and_what_git_ignores(tmp_path):
    (folder := tmp_path / "project/src").mkdir(parents=True)
    files = {"a.py": "wanted", "id_rsa": "a key", "built.js": "ignored", "../.gitignore": "/src/built.js\r\n"}
    for name, content in files.items():
        (folder / name).write_bytes(content.encode())
    search = Search(tmp_path, [])
    search.add("project")
    assert folder / "a.py" in search.found
    assert search.left_out == {folder / "id_rsa": "likely secret", folder / "built.js": "ignored"}


def test_an_agent_asks_over_mcp(server, relay):
    host = Mcp(server)
    try:
        asked = host.ask("A question", thread=bound_thread(relay))
        Turn(relay).answer("An answer")
        assert "An answer" in asked.result(60).text
    finally:
        host.close()


def test_a_cycles_agent_gets_its_task_and_gives_its_result():
    agent = ShellAgent(f'"{sys.executable}" -c "print(input().upper()); raise SystemExit(3)"')
    agent.dispatch("a task", follow_up=False)
    assert agent.wait(60)
    assert agent.result() == Outcome("A TASK\n\nThe agent exited with code 3.", ok=False)


def test_a_chat_calls_an_mcp_server_that_a_batch_file_starts(server, run, tmp_path):
    program = Path(__file__).parents[1] / "support/mcp_server.py"
    (tmp_path / "notes.cmd").write_text(f'@"{sys.executable}" "{program}" %*\n')
    servers = {
        "notes": {"command": "notes", "args": [str(tmp_path)], "env": {"Path": str(tmp_path)}},
        "absent": {"command": "no-such-program"},
    }
    imported = server.cli("targets", "import", "-", input=json.dumps({"mcpServers": servers}))
    assert "command was not found" in imported.stdout
    calling = in_background(lambda: run('@mcp.notes::echoText::{"text": "Grüße"}'))
    approve(server)
    assert "succeeded\n```\nGrüße" in calling.result(60)
