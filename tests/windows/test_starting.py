"""Starting at login, and starting a browser."""

import os
import shutil
import subprocess
import sys
import winreg

import pytest
import requests

from conductor.system import programs
from tests.support.server import Server
from tests.support.waiting import wait_until

RUN_KEY = r"Software\Microsoft\Windows\CurrentVersion\Run"
# It takes its pipes as Chromium does on Windows.
ECHOING_BROWSER = """
import msvcrt, os, sys
reads, writes = (msvcrt.open_osfhandle(int(one), 0) for one in sys.argv[-1].partition("io-pipes=")[2].split(","))
while data := os.read(reads, 100):
    os.write(writes, data.upper())
"""


def entry():
    with winreg.OpenKey(winreg.HKEY_CURRENT_USER, RUN_KEY) as key:
        return winreg.QueryValueEx(key, "Conductor")[0]


def answers(server):
    try:
        return server.session.get(f"{server.url}/healthz", timeout=5).ok
    except requests.RequestException:
        return False


@pytest.mark.skipif("WINEPREFIX" not in os.environ, reason="it would replace this user's own service")
def test_the_service_serves_now_and_from_its_run_entry_until_it_is_removed(tmp_path):
    server = Server(tmp_path)
    try:
        installed = server.cli("service", "install", "--port", server.port)
        assert installed.returncode == 0, installed.stderr
        wait_until(lambda: answers(server), 120, "the service to serve")
        assert "is running" in server.cli("service", "status").stdout
        # As at a login, with none of our variables. One is running, so this one leaves it alone.
        assert subprocess.run(entry(), timeout=60).returncode == 0
        assert answers(server)
    finally:
        assert server.cli("service", "uninstall").returncode == 0
    wait_until(lambda: not answers(server), what="the service to stop")
    with pytest.raises(FileNotFoundError):
        entry()


def test_a_browser_is_spoken_to_over_its_pipes_and_ends_when_they_close(tmp_path):
    with (tmp_path / "output").open("wb") as output:
        browser, channel = programs.start_chromium([sys._base_executable, "-c", ECHOING_BROWSER], output)
    with channel:
        channel.settimeout(30)
        channel.sendall(b"ping\0")
        assert channel.recv(100) == b"PING\0"
    assert browser.wait(30) == 0


def test_browser_finds_one_in_the_users_programs_and_says_why_it_did_not_start(server, tmp_path, monkeypatch):
    (program := tmp_path / "Microsoft/Edge/Application/msedge.exe").parent.mkdir(parents=True)
    shutil.copy(sys._base_executable, program)
    monkeypatch.setitem(server.env, "LOCALAPPDATA", str(tmp_path))
    assert "Edge ended before the extension was loaded (exit code 2)" in server.cli("browser").stderr
