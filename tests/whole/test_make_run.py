"""`make run` in a folder of its own, with scripts in place of Python and of the server."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import missing

CHECKOUT = Path(__file__).resolve().parents[2]
TOO_OLD = "exit 1"
SUITABLE = f'[ "$1" = -c ] && exec "{sys.executable}" "$@"\nmkdir -p .venv/bin; echo "$0" >.venv/bin/python\n'


def script(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}")
    path.chmod(0o755)


@pytest.fixture
def make(tmp_path):
    program = shutil.which("make") or missing("needs make")
    shutil.copy(CHECKOUT / "Makefile", tmp_path)
    (tmp_path / "bin").mkdir()
    for name in ("env", "mkdir", "rm"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    options = {"cwd": tmp_path, "env": {"PATH": str(tmp_path / "bin"), "THEIRS": "1"}, "text": True}
    return lambda *arguments: subprocess.run([program, *arguments], capture_output=True, **options)


def test_it_passes_over_a_python_that_is_too_old(make, tmp_path):
    script(tmp_path / "bin/python3", TOO_OLD)
    script(tmp_path / "bin/python3.12", SUITABLE)
    assert make(".venv/bin/python").returncode == 0
    assert (tmp_path / ".venv/bin/python").read_text().endswith("/python3.12\n")


def test_with_none_it_says_how_to_get_one_and_takes_one_that_is_named(make, tmp_path):
    script(tmp_path / "bin/python3", TOO_OLD)
    done = make(".venv/bin/python")
    assert (done.returncode, "brew install python" in done.stderr) == (2, True)
    script(tmp_path / "my own/python", SUITABLE)
    assert make(".venv/bin/python", f"PYTHON={tmp_path}/my own/python").returncode == 0


def test_a_half_made_environment_is_removed_and_the_package_is_named(make, tmp_path):
    script(tmp_path / "bin/python3", f"{SUITABLE}exit 1")
    done = make(".venv/bin/python")
    assert f"apt install python3.{sys.version_info.minor}-venv" in done.stderr
    assert (done.returncode, (tmp_path / ".venv").exists()) == (2, False)


def test_the_server_gets_the_options_and_none_of_makes_variables(make, tmp_path):
    script(tmp_path / ".venv/bin/conductor", 'echo "$@"; env')
    done = make("--old-file=.venv/.run", "run", "MODE=auto", "PORT=9000", "WORKSPACE=a b")
    arguments, *variables = done.stdout.splitlines()
    assert arguments == "serve --workspace a b --mode auto --port 9000"
    assert {line.partition("=")[0] for line in variables} - {"PWD", "SHLVL", "_"} == {"PATH", "THEIRS"}
