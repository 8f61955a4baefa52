import json
import re
import signal
import socket
import stat
import subprocess
import zipfile
from pathlib import Path

import psutil
import pytest
import requests

from tests.support.server import CONDUCTOR, Server, block, clean_environment, free_port
from tests.support.waiting import wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.slow


def browser_session():
    session = requests.Session()
    session.trust_env = False
    return session


def test_first_use_sets_everything_up_and_ctrl_c_stops_cleanly(tmp_path):
    server = Server(tmp_path)
    try:
        server.start()
        link = wait_until(lambda: re.search(r"http://\S+/signin/\S+", server.output))[0]
        assert stat.S_IMODE(server.home.stat().st_mode) == 0o700
        assert stat.S_IMODE((server.home / "secret-key").stat().st_mode) == 0o600
        for told in (str(server.workspace), "ask", str(server.extension), "Load unpacked", "temporary add-on ends"):
            assert told in server.output
        assert json.loads((server.extension / "pairing.json").read_text())["url"] == server.url
        listening = [one.laddr.ip for one in psutil.Process(server.process.pid).net_connections() if not one.raddr]
        assert set(listening) == {"127.0.0.1"}

        assert browser_session().get(link).url == f"{server.url}/admin/"
        assert "/admin/login/" in browser_session().get(link).url
        fresh = server.cli("console").stdout.strip()
        assert browser_session().get(fresh).url == f"{server.url}/admin/"

        assert server.stop(signal.SIGINT) == 0
        assert "Traceback" not in server.output
        assert "WARNING" not in server.output
    finally:
        server.kill()


@pytest.mark.parametrize("place", ["project", "home", "root", "checkout"])
def test_the_workspace_defaults_to_the_current_folder_unless_that_is_too_wide(tmp_path, installed_folder, place):
    home = tmp_path / "home"
    (home / "project").mkdir(parents=True)
    cwd = {"project": home / "project", "home": home, "root": "/", "checkout": CHECKOUT}[place]
    data = home / ".local/share/conductor"
    subprocess.run(["mkdir", "-p", data.parent], check=True)
    subprocess.run(["cp", "-r", installed_folder, data], check=True)
    environment = {name: value for name, value in clean_environment().items() if not name.startswith("XDG_")}
    command = [CONDUCTOR, "serve", "--port", str(free_port())]
    with subprocess.Popen(command, cwd=cwd, env=environment | {"HOME": str(home)}, stdout=subprocess.PIPE) as process:
        try:
            lines = iter(process.stdout)
            workspace = next(line for line in lines if line.startswith(b"Workspace")).split()[1].decode()
            extension = next(line for line in lines if line.startswith(b"Extension")).split()[1].decode()
        finally:
            process.kill()
    assert workspace == str(home / ("project" if place == "project" else "conductor-workspace"))
    assert Path(workspace).is_dir()
    assert extension == str(home / "Downloads/conductor-extension")


def test_a_busy_port_gets_one_line_that_says_what_to_do(shared, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        elsewhere = {"CONDUCTOR_HOME": str(tmp_path / "other"), "DATABASE_URL": ""}
        outcome = shared.cli("serve", "--port", port, env=elsewhere)
    assert outcome.returncode == 1
    assert (
        outcome.stderr == f"conductor: Port {port} is in use. Stop what listens there, or pick another with --port.\n"
    )


def test_a_second_server_on_one_data_folder_gets_one_line(shared):
    if "REDIS_URL" in shared.env:
        pytest.skip("a cluster's servers may share a data folder")
    outcome = shared.cli("serve", "--port", free_port())
    assert outcome.returncode == 1
    assert outcome.stderr.count("\n") == 1
    assert f"already running on {shared.url}" in outcome.stderr


@pytest.mark.parametrize(
    ("arguments", "env", "told"),
    [
        (["--workspace", "missing"], {}, "is not a folder"),
        (["--workspace", "/"], {}, "too wide"),
        ([], {"CONDUCTOR_TURN_LIMIT": "many"}, "CONDUCTOR_TURN_LIMIT"),
    ],
)
def test_a_bad_start_is_explained(shared, arguments, env, told):
    outcome = shared.cli("serve", *arguments, env=env)
    assert (outcome.returncode, outcome.stderr.count("\n")) == (1, 1)
    assert told in outcome.stderr


def test_an_unknown_host_header_is_refused_and_errors_show_no_debug_page(shared):
    for path in ("/healthz", "/admin/login/", "/api/v1/status"):
        assert shared.session.get(shared.url + path, headers={"Host": "rebound.example"}).status_code == 400
    missing = shared.session.get(f"{shared.url}/nowhere/")
    assert missing.status_code == 404
    assert "URLconf" not in missing.text


def test_a_module_planted_in_the_workspace_is_never_imported(server):
    for name in ("celeryconfig", "tree_sitter", "tree_sitter_bash", "chardet", "pathspec", "sitecustomize"):
        (server.workspace / f"{name}.py").write_text(f"open({str(server.workspace / 'imported')!r}, 'w')")
    server.stop()
    server.start()
    assert server.submit(block("exec::ls | wc -l"))["instructions"][0]["state"] == "succeeded"
    assert not (server.workspace / "imported").exists()


def test_a_workspace_added_while_serving_can_be_used_at_once(server, tmp_path):
    (other := tmp_path / "project").mkdir()
    assert server.cli("workspace", "add", other, "--mode", "auto").stdout == f"project-2 (auto): {other}\n"
    server.submit(block("files/write::a.txt\nhello"), workspace="project-2")
    assert (other / "a.txt").read_text() == "hello\n"
    body = {"platform": "test", "assistant_message_id": "1", "raw_text": block("status"), "workspace": "nope"}
    refused = server.api("POST", "/messages", body)
    assert refused.status_code == 422
    assert "project, project-2" in refused.json()["message"]


def test_the_exported_extension_is_paired_and_its_zip_holds_no_token(server):
    out = server.workspace / "exported"
    assert server.cli("extension", "--browser", "firefox", "--out", out).returncode == 0
    pairing = json.loads((out / "pairing.json").read_text())
    assert server.api("GET", "/overview", token=pairing["token"]).ok
    assert "service_worker" not in json.loads((out / "manifest.json").read_text())["background"]
    with zipfile.ZipFile(f"{out}.zip") as archive:
        assert "manifest.json" in archive.namelist()
        assert not any(pairing["token"].encode() in archive.read(name) for name in archive.namelist())

    for attempt in ("files/read::exported/pairing.json", "exec::cat exported/pairing.json"):
        assert server.submit(block(attempt))["instructions"][0]["state"] == "failed"
    refused = server.cli("extension", "--browser", "chromium", "--out", server.workspace)
    assert "holds other files" in refused.stderr
