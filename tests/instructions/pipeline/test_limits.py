"""Going over a limit, through a real server."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.commands import require_sandbox
from tests.support.console import Console, text_of
from tests.support.needs import missing
from tests.support.server import Server, block


def test_limits_are_set_in_the_console_and_hold_for_commands_and_jobs(start_server, connect_relay):
    require_sandbox()
    server = start_server(mode="auto")
    chat, console = connect_relay(server).chat().bind(), Console(server)
    many = "for i in {1..12}; do sleep 1 & done; wait"
    assert "succeeded" in chat.exchange(block(f"exec::{many}"))

    page = re.search(r"instructions/workspace/\d+/change/", console.page("instructions/workspace/").text)[0]
    fields = {"name": "project", "mode": "auto", "temp_limit_mb": 1}
    assert "greater than or equal to 8" in console.act(page, process_limit=0, **fields)
    console.act(page, process_limit=10, **fields)
    assert "went over the limit of 10 processes" in chat.exchange(block(f"exec::{many}"))

    reply = chat.exchange(block("jobs/start::echo up; sleep 1; head -c 2M /dev/zero > /tmp/big; sleep 20"))
    job = re.search(r"Job (\d+)", reply)[1]
    reply = chat.exchange(block(f'jobs/output::{{"id": {job}, "wait_seconds": 30}}'))
    assert f"Job {job} went over the temp space limit of 1 MB" in reply
    assert "Emptied to make room: $TMPDIR/big." in reply
    chats = console.page(f"instructions/job/{job}/change/")
    assert "went over the temp space limit of 1 MB" in text_of(chats)


@pytest.mark.sqlite
def test_conductor_goes_on_after_a_command_fills_its_disk(tmp_path, installed_folder, connect_relay):
    require_sandbox()
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode:
        missing("a small disk needs unshare and user namespaces")
    server = Server(tmp_path, mode="auto")
    server.home.mkdir()
    small_disk = 'mount -t tmpfs -o size=32m none "$0" && cp -r "$1"/. "$0" && shift && exec "$@"'
    server.wrapper = ["unshare", "-Urm", "sh", "-c", small_disk, server.home, installed_folder]
    try:
        server.start()
        server.home = Path(f"/proc/{server.process.pid}/root{server.home}")
        chat = connect_relay(server).chat().bind()
        assert "succeeded" in chat.exchange(block("exec::head -c 8M /dev/zero > /tmp/fits"))
        for file, then in [("/tmp/big", ""), ("/tmp/big", "; sleep 20"), ("~/big", "")]:
            reply = chat.exchange(block(f"exec::head -c 40M /dev/zero > {file}{then}"))
            assert "failed" in reply
            assert "filled the disk" in reply
            assert "\nnext\n" in chat.exchange(block("exec::echo next"))
            assert f"\n{8 * 2**20}\n" in chat.exchange(block(f"exec::rm {file} && wc -c < /tmp/fits"))
    finally:
        server.kill()
    assert "Traceback" not in server.output
