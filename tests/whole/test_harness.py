"""The tests' own safeguards."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import count_running
from tests.support.server import clean_environment
from tests.support.waiting import wait_until

ROOT = Path(__file__).parents[2]
MARKED_PURE = """
import socket, subprocess, pytest
pytestmark = pytest.mark.pure

@pytest.fixture(scope="session")
def service(): subprocess.run(["true"])

def test_sum(): assert 1 + 1 == 2
def test_process(): subprocess.run(["true"])
def test_listening(): socket.create_server(("127.0.0.1", 0)).close()
def test_fixture(service): pass
"""


def run_pytest(*arguments, **variables):
    environment = {name: value for name, value in clean_environment().items() if not name.startswith(("CI", "PYTEST"))}
    return subprocess.run(
        [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *arguments],
        cwd=ROOT,
        env=environment | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.mark.slow
@pytest.mark.parametrize("workers", ["0", "1"], ids=["one process", "xdist"])
def test_without_browsers_or_node_the_run_passes_and_ends_by_saying_so(tmp_path, workers):
    run = run_pytest("-n", workers, "tests/browser/test_popup.py", PATH=str(tmp_path))
    assert run.returncode == 0, run.stdout
    headline, _count, reason, remedy = run.stdout.splitlines()[-4:]
    assert headline.startswith("THE MAIN JOB WAS NOT TESTED")
    assert reason.strip() == "node is not installed"
    assert run.stdout.count(headline) == 1
    assert os.access(ROOT / remedy.split()[-1], os.X_OK)


@pytest.mark.slow
def test_a_pure_test_that_reaches_outside_fails(tmp_path):
    (file := tmp_path / "test_marked.py").write_text(MARKED_PURE)
    run = run_pytest("-c", "pyproject.toml", file)
    assert "2 failed, 1 passed, 1 error" in run.stdout.splitlines()[-1], run.stdout
    assert run.stdout.count("Failed: This test is marked `pure`") >= 3


def test_a_command_that_outlives_its_parent_is_still_counted(unique_sleep):
    sleep = unique_sleep()
    subprocess.run(["sh", "-c", f"setsid {sleep} &"], check=True)
    wait_until(lambda: count_running(sleep) == 1)
