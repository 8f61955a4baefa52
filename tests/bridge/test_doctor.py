import contextlib
import getpass
import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
from types import SimpleNamespace

import pytest

from bridge.browsers import export
from bridge.doctor import findings, machine_checks
from tests.support.relay import open_socket
from tests.support.server import Server, block, free_port

VERSION = json.loads((export.SOURCE / export.MANIFEST).read_text())["version"]


def doctor(server, **env):
    """Its exit code and its lines. Whatever is wrong, they name neither the person nor the machine."""
    done = server.cli("doctor", env=env)
    assert done.stderr == ""
    words = set(re.findall(r"[\w.-]+", done.stdout))
    assert words.isdisjoint({getpass.getuser(), socket.gethostname(), "127.0.0.1", "hunter2", server.home.parent.name})
    return done.returncode, [" ".join(line.split()) for line in done.stdout.splitlines()]


def assert_says(lines, *starts):
    assert [start for start in starts if not any(line.startswith(start) for line in lines)] == [], lines


def test_with_nothing_set_up_it_says_what_to_do_and_makes_nothing(tmp_path):
    server = Server(tmp_path)
    code, lines = doctor(server, CONDUCTOR_SANDBOX="off")
    assert_says(lines, "warn Data folder There is none yet", "warn Server It is not running", "warn Database")
    assert any(line.startswith("warn Sandbox") and "Unset CONDUCTOR_SANDBOX" in line for line in lines)
    assert (code, server.home.exists()) == (0, False)


@pytest.mark.slow
def test_it_reports_on_a_running_server_and_its_browsers(server, connect_relay):
    with contextlib.ExitStack() as stack:
        for version in (VERSION, "0.0.1", "hunter2"):
            hello = {"type": "hello", "protocol": 1, "token": server.token("browser"), "client_id": version}
            browser = stack.enter_context(open_socket(server))
            browser.send(json.dumps(hello | {"version": version}))
            browser.recv()
        connect_relay(server).ask(
            "browser.problem", platform="claude", page_key="p", kind="unreadable", transport="sse"
        )
        server.workspace.rename(server.workspace.with_name("moved"))
        server.workspace = server.workspace.parent
        code, lines = doctor(server)
    assert code == 0
    assert_says(
        lines,
        "ok Server Version",
        "ok Database",
        f"ok Browser Connected, with extension {VERSION}",
        "warn Browser Connected, with extension 0.0.1.",
        "warn Browser Connected, with extension of an unknown version",
        "ok Sizes The database:",
        "ok Sizes Stored output: 0 bytes of 64.0 MiB",
        "ok Sizes Checkpoints of workspace 1: 0 bytes of 1.0 GiB",
        "ok Sizes Kept by undo in workspace 1: 0 bytes of 4.0 GiB",
        "ok Workspaces 1 in ask mode",
        "warn Workspaces The folder of workspace 1 is gone",
        "warn Sites A reply on claude could not be read from the network (transport: sse)",
    )


def open_and_damage(home):
    home.chmod(0o755)
    (home / "conductor.sqlite3").write_bytes(b"no database" * 1000)
    return {"CONDUCTOR_URL": f"http://127.0.0.1:{free_port()}", "CONDUCTOR_TOKEN": "hunter2"}


def come_from_the_future(home):
    with contextlib.closing(sqlite3.connect(home / "conductor.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('bridge', '9999', '2030-01-01')")
    return {}


def lose_the_cluster(home):
    address = f"ann:hunter2@127.0.0.1:{free_port()}/0"
    return {"DATABASE_URL": f"postgresql://{address}", "REDIS_URL": f"redis://{address}"}


@pytest.mark.parametrize(
    ("breaking", "failures"),
    [
        (open_and_damage, ["Data folder Other users", "Server It does not answer", "Database It cannot be read"]),
        (come_from_the_future, ["Database A newer Conductor"]),
        (lose_the_cluster, ["Redis It does not answer", "Database It cannot be read"]),
        (lambda home: {"DATABASE_URL": "postgresql://ann:hunter2@db:x/a"}, ["Settings DATABASE_URL is not a valid"]),
    ],
)
def test_what_is_broken_fails_and_the_rest_is_still_checked(tmp_path, installed_folder, breaking, failures):
    server = Server(tmp_path)
    shutil.copytree(installed_folder, server.home)
    code, lines = doctor(server, **breaking(server.home))
    assert_says(lines, "ok Python", *(f"FAIL {failure}" for failure in failures))
    assert (code, sum(line.startswith("FAIL") for line in lines)) == (1, len(failures))


@pytest.mark.parametrize(("free", "level"), [(2**31, "ok"), (2**29, "warn"), (2**20, "FAIL")])
def test_a_filling_disk_warns_and_then_fails(monkeypatch, free, level):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=free))
    assert [finding.level for finding in machine_checks.disk()] == [level]


def test_a_frozen_server_fails_without_a_long_wait(monkeypatch):
    monkeypatch.setattr(machine_checks, "ANSWER_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        monkeypatch.setenv("CONDUCTOR_URL", f"http://127.0.0.1:{frozen.getsockname()[1]}")
        monkeypatch.setenv("CONDUCTOR_TOKEN", "any")
        (finding,) = machine_checks.server()
    assert (finding.level, "TimeoutError" in finding.text) == ("FAIL", True)


def test_a_check_that_breaks_fails_without_quoting_the_error():
    assert list(findings.run(lambda: int("my words"))) == [findings.fail("It could not be checked (ValueError).")]


@pytest.mark.slow
def test_a_workspace_that_has_moved_behind_a_symlink_is_named_as_the_cause(server):
    moved = server.workspace.rename(server.workspace.with_name("moved"))
    server.workspace.symlink_to(moved)
    assert f"conductor workspace add {moved}" in server.submit(block("files/list"))["reply"]
    assert_says(doctor(server)[1], "warn Workspaces The folder of workspace 1 has moved")
    assert server.cli("workspace", "add", moved).returncode == 0
    assert server.submit(block("files/list"), workspace="moved")["instructions"][0]["state"] == "succeeded"


@pytest.mark.parametrize("name", ["conductor.sqlite3", "conductor.sqlite3-wal"])
def test_a_read_only_database_gives_one_line_with_the_cause_and_the_fix(tmp_path, installed_folder, name):
    server = Server(tmp_path)
    shutil.copytree(installed_folder, server.home)
    (server.home / name).touch()
    (server.home / name).chmod(0o444)
    # Root ignores a file's mode, unless it gives that power up.
    plain_user = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []

    def run(*arguments):
        return subprocess.run([*plain_user, server.program, *arguments], env=server.env, capture_output=True, text=True)

    for command in (["serve", "--port", str(server.port), "--workspace", server.workspace], ["token", "list"]):
        done = run(*command)
        (line,) = done.stderr.splitlines()
        assert (done.returncode, "read-only" in line, f"chmod u+w {server.home / name}`" in line) == (1, True, True)
    done = run("doctor")
    assert (done.returncode, bool(re.search(r"FAIL +Database +It is read-only.*chmod", done.stdout))) == (1, True)
