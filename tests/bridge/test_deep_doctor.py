"""`conductor doctor --deep`, and what a failed start says."""

import getpass
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.commands import require_sandbox
from tests.support.server import Server

TRIED_ANYWHERE = ["Start", "Command", "Commit", "Heredoc", "Temp file", "Socket", "Time limit", "Undo"]
TRIED_IN_A_SANDBOX = ["Terminal", "Confinement", "Looking"]


def deep(tmp_path, **env):
    """Its exit code, and the level and text of each subject. It leaves nothing behind, and names nobody."""
    server = Server(tmp_path)
    with TemporaryDirectory() as temp:  # a socket's path below `tmp_path` may be too long
        done = server.cli("doctor", "--deep", env={"TMPDIR": temp} | env)
        assert (done.stderr, list(Path(temp).iterdir()), server.home.exists()) == ("", [], False)
    assert {getpass.getuser(), tmp_path.name, Path(temp).name}.isdisjoint(re.findall(r"[\w.-]+", done.stdout))
    return done.returncode, {line[6:18].strip(): (line[:5].strip(), line[19:]) for line in done.stdout.splitlines()}


def broken(tmp_path, module):
    (tmp_path / "broken").mkdir()
    (tmp_path / f"broken/{module}.py").write_text(f"import os\nos.no_such_call_{module}")
    return {"PYTHONPATH": str(tmp_path / "broken")}


@pytest.mark.slow
def test_every_trial_passes_in_the_sandbox(tmp_path):
    require_sandbox()
    code, report = deep(tmp_path)
    assert [report[subject] for subject in TRIED_ANYWHERE + TRIED_IN_A_SANDBOX if report[subject][0] != "ok"] == []
    assert code == 0


@pytest.mark.slow
@pytest.mark.exhaustive
def test_with_no_sandbox_it_says_what_was_not_tried_and_quotes_what_failed(tmp_path):
    (mktemp := tmp_path / "bin/mktemp").parent.mkdir()
    mktemp.write_text('#!/bin/sh\necho "mktemp: $HOME/T/a: Operation not permitted" >&2; exit 1')
    mktemp.chmod(0o755)
    (startup := tmp_path / "startup").write_text(f'PATH="{mktemp.parent}:$PATH"')
    code, report = deep(tmp_path, CONDUCTOR_SANDBOX="off", BASH_ENV=str(startup))
    assert {report[subject] for subject in TRIED_IN_A_SANDBOX} == {("warn", "Not tried: there is no sandbox.")}
    assert [subject for subject in TRIED_ANYWHERE if report[subject][0] != "ok"] == ["Temp file"]
    assert (code, report["Temp file"]) == (1, ("FAIL", "mktemp: HOME/T/a: Operation not permitted [exit code 1]"))


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_server_that_cannot_start_is_reported_with_its_cause(tmp_path):
    code, report = deep(tmp_path, **broken(tmp_path, "daphne"))
    assert (code, report["Start"][0], "Command" in report) == (1, "FAIL", False)
    assert "has no attribute 'no_such_call_daphne' (daphne.py, line 2)" in report["Start"][1]


@pytest.mark.parametrize(("command", "module"), [("serve", "unfold"), ("doctor", "psutil")])
def test_a_failure_at_start_up_names_its_cause_in_one_line(tmp_path, command, module):
    done = Server(tmp_path).cli(command, env=broken(tmp_path, module))
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"AttributeError: module 'os' has no attribute 'no_such_call_{module}' ({module}.py, line 2)" in line
