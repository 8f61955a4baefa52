"""Runs the extension's own tests, a file at a time, in Node."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.needs import missing

HERE = Path(__file__).parent


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(HERE.rglob("*.test.js")), ids=lambda path: str(path.relative_to(HERE)))
def test_in_node(path):
    if not (shutil.which("node") and (HERE.parent / "node_modules").is_dir()):
        missing("node is not installed")
    outcome = subprocess.run(["node", "--test", "--test-reporter=tap", path], capture_output=True, text=True)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    if re.search(r"^# pass 0$", outcome.stdout, re.M):
        pytest.skip(re.search(r"# SKIP (.*)", outcome.stdout)[1])
