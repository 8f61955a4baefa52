"""What macOS and WSL change, with the system's name and its programs stood in for. Neither system is run."""

import os
import platform
import sys

import pytest

from conductor.system import places

PROFILE = "C:\\Users\\Zoë & Co"


@pytest.fixture
def pretend(monkeypatch, tmp_path):
    def pretend(system, release="6.1"):
        monkeypatch.setattr(platform, "system", lambda: system)
        monkeypatch.setattr(platform, "release", lambda: release)

    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("XDG_CONFIG_HOME", "XDG_DOWNLOAD_DIR"):
        monkeypatch.delenv(name, raising=False)
    places._windows_profile.cache_clear()
    yield pretend
    places._windows_profile.cache_clear()


@pytest.fixture
def drive(pretend, monkeypatch, tmp_path):
    pretend("Linux", "5.15.167.4-microsoft-standard-WSL2")
    drive = tmp_path / "c"
    to_linux = f"sys.argv[2].replace('C:', '{drive}').replace(chr(92), '/')"
    to_windows = f"sys.argv[2].replace('{drive}', 'C:').replace('/', chr(92))"
    programs = {
        drive
        / "WINDOWS/system32/cmd.exe": f"sys.stdout.buffer.write({f'USERPROFILE={PROFILE}'!r}.encode('utf-16-le'))",
        tmp_path / "bin/wslpath": f"print({to_linux} if sys.argv[1] == '-u' else {to_windows})",
    }
    for path, source in programs.items():
        path.parent.mkdir(parents=True)
        path.write_text(f"#!{sys.executable}\nimport sys\n{source}")
        path.chmod(0o755)
    (drive / "Users/Zoë & Co").mkdir(parents=True)
    monkeypatch.setattr(os, "defpath", str(tmp_path / "bin"))
    monkeypatch.setenv("PATH", f"{drive}/WINDOWS/system32")
    return drive


def test_in_wsl_the_extension_goes_where_a_windows_browser_can_pick_it(drive):
    assert places.for_browsers() == drive / "Users/Zoë & Co"
    assert places.as_picked(places.for_browsers() / "extension") == f"{PROFILE}\\extension"
    assert "does not keep WSL running" in places.service_warning(drive)


def test_a_cmd_outside_windows_own_folder_is_not_run(drive, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str((drive / "WINDOWS/system32").rename(tmp_path / "project")))
    assert places.for_browsers() == tmp_path / "Downloads"


@pytest.mark.parametrize(("system", "folder"), [("Darwin", ""), ("Linux", "Downloads")])
def test_on_a_mac_the_extension_stays_out_of_downloads(pretend, tmp_path, system, folder):
    pretend(system)
    assert places.as_picked(places.for_browsers()) == str(tmp_path / folder)


@pytest.mark.parametrize(
    ("system", "folder", "warns"),
    [
        ("Darwin", "Documents/app", True),
        ("Darwin", "desktop", True),
        ("Darwin", "Documents2/app", False),
        ("Linux", "Documents/app", False),
    ],
)
def test_a_service_is_warned_of_the_folders_that_macos_asks_about(pretend, tmp_path, system, folder, warns):
    pretend(system)
    assert bool(places.service_warning(tmp_path / folder)) is warns
