"""The sandbox of a command that only looks."""

import sys
from pathlib import Path

import pytest

from instructions.sandbox import commands
from instructions.sandbox.output import Output
from instructions.tools.base import StepContext
from tests.support.commands import make_folder, require_sandbox, run

PYTHON = Path(sys.executable).resolve()


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path, readable=(Path(sys.base_prefix),))


@pytest.fixture
def looking(folder):
    return StepContext(folder, read_only=True)


@pytest.mark.parametrize("place", ["$HOME", "$TMPDIR", "/tmp"])
def test_it_reads_what_earlier_commands_left_and_leaves_nothing(folder, looking, place):
    assert run(folder, f"mkdir {place}/out; echo kept | tee {place}/log > {place}/out/a; ln -s /etc {place}/link").ok
    assert run(looking, f"echo new > {place}/new; cat {place}/{{new,log}}; find {place}/out -type f | wc -l").text == (
        "new\nkept\n1\n"
    )
    assert not run(looking, f"echo changed > {place}/log").ok
    assert not run(looking, f"cat {place}/new").ok
    assert run(folder, f"cat {place}/log; test ! -e {place}/new").text == "kept\n"


@pytest.mark.parametrize("command", ["touch a", "touch a; echo done", f'{PYTHON} -c \'open("a", "w")\''])
def test_one_that_needs_to_write_is_told_how_to_ask(folder, looking, command):
    assert '"read_only": false' in run(looking, command).text
    assert list(folder.root.iterdir()) == []


@pytest.mark.parametrize(
    ("family", "address"), [("AF_INET", "('127.0.0.1', 8000)"), ("AF_UNIX", "'dev.sock'")], ids=["port", "socket file"]
)
def test_it_does_not_reach_the_workspaces_own_job(folder, looking, family, address):
    require_sandbox()
    opening = f"import signal, socket; s = socket.socket(socket.{family})"
    listen = f'{PYTHON} -c "{opening}; s.bind({address}); s.listen(); print(1); signal.pause()"'
    job = commands.start(commands.Command(listen, folder, folder.root), Output())
    try:
        while not (job.output.size or job.finished.is_set()):
            job.read()
        connect = f'{PYTHON} -c "{opening}; s.connect({address})"'
        assert run(folder, connect).ok
        refused = run(looking, connect)
    finally:
        job.end()
        job.wait()
    assert not refused.ok
    assert '"read_only": false' in refused.text
