"""Installed the way a user would, into a clean environment outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.connector import Connector, SignIn
from tests.support.needs import missing
from tests.support.server import Server, block
from tests.support.waiting import wait_until

CHECKOUT = Path(__file__).resolve().parents[2]
pytestmark = [pytest.mark.slow, pytest.mark.deployment, pytest.mark.timeout(900)]


def run(*command, **options):
    outcome = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    return outcome.stdout


def newest_python():
    """The newest that this machine has: on PATH, or among pyenv's."""
    folders = [*os.get_exec_path(), *Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv")).glob("versions/*/bin")]
    for minor in range(20, sys.version_info.minor, -1):
        for folder in folders:
            python = shutil.which(f"python3.{minor}", path=folder)
            if python and subprocess.run([python, "-c", "import ensurepip"], capture_output=True).returncode == 0:
                return python
    return sys.executable


def from_a_wheel(folder):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, CHECKOUT)
    return next(folder.glob("*.whl"))


def from_a_git_url(folder):
    if not (shutil.which("git") and (CHECKOUT / ".git").exists()):
        missing("this is not a git checkout")
    return f"git+file://localhost{CHECKOUT}"  # after a package's name, pip takes no address without a host


@pytest.mark.parametrize(
    ("source", "python"),
    [(from_a_wheel, newest_python), (from_a_git_url, lambda: sys.executable)],
    ids=["wheel on the newest Python", "git URL"],
)
def test_a_clean_install_serves_shows_the_console_exports_the_extension_and_runs_a_message(tmp_path, source, python):
    environment = tmp_path / "environment"
    run(python(), "-m", "venv", environment)
    pins = ["--constraint", CHECKOUT / "constraints.txt"]
    install, package = [environment / "bin/pip", "install", "--no-compile", *pins], source(tmp_path / "dist")
    run(*install, package, cwd=tmp_path)

    server = Server(tmp_path, mode="auto")
    server.program = str(environment / "bin/conductor")
    try:
        server.start()
        page = server.session.get(wait_until(lambda: re.search(r"http://\S+/signin/\S+", server.output))[0])
        assert page.url == f"{server.url}/admin/"
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
        assert any(asset.endswith(".css") for asset in assets)
        assert [asset for asset in assets if not server.session.get(server.url + asset).ok] == []

        out = tmp_path / "extension"
        assert server.cli("extension", "--browser", "chromium", "--out", out).returncode == 0
        manifest = json.loads((out / "manifest.json").read_text())
        assert all((out / name).is_file() for entry in manifest["content_scripts"] for name in entry["js"])

        reply = server.cli("run", "-", input=block("files/write::a.txt\nhello") + "\n" + block("files/search::hello"))
        assert "a.txt:1:hello" in reply.stdout

        with Connector(server, oauth=False) as connector:
            assert connector.call(connector.make_secret()[0], "files_read", path="a.txt").strip() == "hello"
        refused = server.cli("connector", "--port", 0, "--public-url", "https://laptop.invalid")
        assert (refused.returncode, "with its `connector` extra" in refused.stderr) == (1, True)
        run(*install, f"baa-conductor[connector] @ {package.as_uri() if isinstance(package, Path) else package}")
        with Connector(server) as connector:
            assert SignIn(connector, connector.register().json()).connected().works
        assert server.stop() == 0
        assert "Traceback" not in server.output
    finally:
        server.kill()
