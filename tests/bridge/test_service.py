"""The service managers here are scripts that note their arguments. The machine's own is never called."""

import os
import platform
import plistlib
import shlex
import shutil
import subprocess
import sys

import pytest
from django.core.management import CommandError, call_command

from conductor.installation import install
from tests.support.server import CONDUCTOR, Server, free_port
from tests.support.waiting import wait_until

AWKWARD = 'my "100%" $HOME \\ app'
STAND_IN = """#!/bin/sh
echo "$@" >> "$HOME/calls"
[ -e "$HOME/refuse" ] && { echo "Failed to connect to bus" >&2; exit 1; }
case "$*" in
  *restart* | bootstrap*) : > "$HOME/running" ;;
  *disable* | bootout*) /bin/rm -f "$HOME/running" ;;
  *is-active*) [ -e "$HOME/running" ] && echo active ;;
  print*) [ -e "$HOME/running" ] && echo "state = running" ;;
esac
"""


class Machine:
    def __init__(self, folder, capsys):
        self.home, self.capsys = folder, capsys
        self.workspace, self.data = folder / AWKWARD, folder / f"{AWKWARD} data"
        self.unit = folder / ".config/systemd/user/conductor.service"
        self.agent = folder / "Library/LaunchAgents/baa-conductor.plist"
        self.port = free_port()

    def service(self, *arguments):
        try:
            call_command("service", *arguments)
        except SystemExit as ended:
            return int(ended.code), self.capsys.readouterr().out
        return 0, self.capsys.readouterr().out

    def install(self, *arguments):
        return self.service("install", "--workspace", str(self.workspace), "--port", str(self.port), *arguments)

    def calls(self):
        return (self.home / "calls").read_text().splitlines()


@pytest.fixture
def machine(tmp_path, monkeypatch, capsys, settings):
    machine = Machine(tmp_path, capsys)
    machine.workspace.mkdir()
    (programs := tmp_path / "bin").mkdir()
    for name in ("systemctl", "launchctl"):
        (programs / name).write_text(STAND_IN)
        (programs / name).chmod(0o755)
    settings.DATA_FOLDER = machine.data
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    given = {
        "HOME": tmp_path,
        "PATH": f"{programs}:.",
        "CONDUCTOR_HOME": machine.data.name,
        "CONDUCTOR_TOKEN": "secret",
    }
    for name, value in (given | {"CONDUCTOR_TURN_LIMIT": 7}).items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr(sys, "argv", [CONDUCTOR])
    monkeypatch.setattr(platform, "system", lambda: "Linux")
    return machine


@pytest.mark.parametrize("system", ["Linux", "Darwin"])
def test_it_is_installed_reported_and_removed(machine, monkeypatch, system):
    monkeypatch.setattr(platform, "system", lambda: system)
    file = machine.unit if system == "Linux" else machine.agent
    assert machine.service("status")[0] == 1
    assert [machine.install()[0], machine.install("--mode", "auto")[0]] == [0, 0]
    assert (file.stat().st_mode & 0o777, "--mode=auto" in file.read_text()) == (0o600, True)
    assert machine.service("status") == (0, f"The service is running, from {file}.\n")
    (machine.home / "running").unlink()
    assert "installed, but not running" in machine.service("status")[1]
    machine.install()
    assert [machine.service("uninstall")[0], machine.service("uninstall")[0]] == [0, 0]
    assert (file.exists(), (machine.home / "running").exists()) == (False, False)


def test_the_unit_quotes_what_systemd_would_expand(machine):
    machine.install()
    lines = machine.unit.read_text().splitlines()
    assert f'"--workspace={machine.home}/my \\"100%%\\" $$HOME \\\\ app"' in machine.unit.read_text()
    assert f'Environment="CONDUCTOR_HOME={machine.home}/my \\"100%%\\" $HOME \\\\ app data"' in lines
    assert machine.calls() == [
        f"--user {call}" for call in ("daemon-reload", "enable conductor.service", "restart conductor.service")
    ]


def test_systemd_finds_no_fault_in_the_unit(machine):
    if not (analyze := shutil.which("systemd-analyze", path=os.defpath)):
        pytest.skip("needs systemd-analyze")
    machine.install()
    environment = {"HOME": str(machine.home), "XDG_RUNTIME_DIR": str(machine.home)}
    done = subprocess.run([analyze, "--user", "verify", machine.unit], env=environment, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_the_agent_carries_the_settings_and_path_but_no_clients_token(machine, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    machine.install()
    agent = plistlib.loads(machine.agent.read_bytes())
    carried = {"CONDUCTOR_HOME": str(machine.data), "CONDUCTOR_TURN_LIMIT": "7", "PATH": str(machine.home / "bin")}
    assert agent["EnvironmentVariables"].items() >= carried.items()
    assert "CONDUCTOR_TOKEN" not in agent["EnvironmentVariables"]
    assert f"--workspace={machine.workspace}" in agent["ProgramArguments"]
    assert machine.calls()[-1] == f"bootstrap gui/{os.getuid()} {machine.agent}"


def test_when_it_cannot_work_it_says_why_and_leaves_no_unit(machine):
    with install.sole_server(), pytest.raises(CommandError, match="already running"):
        machine.install()
    (machine.home / "refuse").touch()
    with pytest.raises(CommandError, match="Failed to connect to bus"):
        machine.install()
    (machine.home / "bin/systemctl").unlink()
    with pytest.raises(CommandError, match="systemctl cannot be run"):
        machine.install()
    assert not machine.unit.exists()


@pytest.mark.slow
def test_the_units_command_serves_and_prints_no_link_and_no_path(machine, installed_folder):
    machine.install()
    (line,) = (line for line in machine.unit.read_text().splitlines() if line.startswith("ExecStart="))
    command = shlex.split(line.removeprefix("ExecStart=").replace("%%", "%").replace("$$", "$"))
    server = Server(machine.home)
    shutil.copytree(installed_folder, server.home)
    with server.output_file.open("w") as output:
        server.process = subprocess.Popen(command, env=server.env | {"PATH": os.defpath}, stdout=output, stderr=output)
    try:
        wait_until(lambda: server.output, 90)
    finally:
        server.stop()
    assert f"serving on http://127.0.0.1:{machine.port}" in server.output
    assert ("/signin/" in server.output, str(machine.home) in server.output) == (False, False)
    assert (server.extension / "pairing.json").exists()


def test_the_agent_is_loaded_again_only_once_the_old_job_has_gone(machine, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    machine.install()
    lingering = STAND_IN.replace(
        'case "$*" in',
        """case "$*" in
  bootout*) (/bin/sleep 0.3; /bin/rm "$HOME/running") >/dev/null 2>&1 & ;;
  bootstrap*) [ ! -e "$HOME/running" ] || exit 5 ;;""",
    )
    (machine.home / "bin/launchctl").write_text(lingering)
    assert machine.install()[0] == 0


def test_on_a_mac_a_project_in_documents_gets_a_warning(machine, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    assert "macOS asks" not in machine.install()[1]
    (project := machine.home / "Documents/app").mkdir(parents=True)
    assert "macOS asks" in machine.install("--workspace", str(project))[1]
