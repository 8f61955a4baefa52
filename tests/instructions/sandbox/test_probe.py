import pytest

from instructions.sandbox.probe import probe, probe_bubblewrap


def failing_bwrap(tmp_path, message):
    program = tmp_path / "bwrap"
    program.write_text(f"#!/bin/sh\necho 'bwrap: {message}' >&2\nexit 1\n")
    program.chmod(0o755)
    return str(program)


def test_the_sandbox_can_be_switched_off(monkeypatch):
    monkeypatch.setenv("CONDUCTOR_SANDBOX", "off")
    assert not probe().available
    assert "CONDUCTOR_SANDBOX" in probe().fix


@pytest.mark.parametrize(
    ("release", "fix"),
    [
        ({"ID": "linuxmint", "ID_LIKE": "ubuntu debian"}, "sudo apt install bubblewrap"),
        ({"ID": "fedora"}, "sudo dnf install bubblewrap"),
        ({"ID": "other"}, "bubblewrap package"),
    ],
)
def test_a_missing_bubblewrap_names_this_systems_package(monkeypatch, release, fix):
    monkeypatch.setattr("platform.freedesktop_os_release", lambda: release)
    status = probe_bubblewrap(None)
    assert not status.available
    assert fix in status.fix


@pytest.mark.parametrize(
    ("setting", "value", "fix"),
    [
        ("kernel/apparmor_restrict_unprivileged_userns", 1, "/etc/apparmor.d/bwrap"),
        ("kernel/unprivileged_userns_clone", 0, "unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", 0, "max_user_namespaces=15000"),
        ("user/max_user_namespaces", 100, "container"),
    ],
)
def test_a_blocked_bubblewrap_names_the_setting_to_change(tmp_path, setting, value, fix):
    (tmp_path / setting).parent.mkdir()
    (tmp_path / setting).write_text(f"{value}\n")
    status = probe_bubblewrap(failing_bwrap(tmp_path, "setting up uid map: Permission denied"), sysctl=tmp_path)
    assert not status.available
    assert "uid map" in status.problem
    assert fix in status.fix


def test_an_old_bubblewrap_is_named_as_such(tmp_path):
    assert "too old" in probe_bubblewrap(failing_bwrap(tmp_path, "Unknown option --ro-bind-fd")).problem
