"""The import contracts that keep hosts apart, each shown to fail on a violation."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize(
    ("file", "imported", "contract"),
    [
        ("bridge/hosts/driver/driver.py", "bridge.hosts.adapters.cli", "The driver imports no adapter"),
        ("bridge/rounds/asking.py", "bridge.hosts.adapters.mcp", "Only commands and the connector import a host"),
        ("bridge/hosts/adapters/cli.py", "bridge.rounds.asking", "Hosts and the connector import no models"),
    ],
)
def test_the_import_check_fails_on_a_violation(tmp_path, file, imported, contract):
    for package in ("conductor", "instructions", "bridge"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__", "extension"))
    with (tmp_path / file).open("a") as source:
        source.write(f"import {imported}\n")
    command = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--config", ROOT / "pyproject.toml"]
    checked = subprocess.run(command, cwd=tmp_path, env=os.environ | {"COLUMNS": "200"}, capture_output=True, text=True)
    assert checked.returncode == 1
    assert f"{contract} BROKEN" in checked.stdout


def test_the_status_command_loads_neither_models_nor_the_mcp_sdk(shared):
    imported = shared.cli("status", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "bridge.hosts.driver.driver" in imported
    assert not {"mcp", "pydantic", "conductor.settings", "conductor.db.shortcuts"} & set(imported)


def test_the_first_releases_example_host_still_finds_its_imports():
    imports = """
from bridge.hosts.adapters.local import Files, identify
from bridge.hosts.driver.core import Driver
from bridge.hosts.driver.questions import Question
from bridge.hosts.driver.rounds import answer_of
from bridge.hosts.ports import UI, Host, Lifecycle
"""
    assert subprocess.run([sys.executable, "-c", imports], capture_output=True, text=True).stderr == ""
