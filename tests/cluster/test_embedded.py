"""The embedded default needs none of the cluster, and its data can move there."""

import json

import pytest

from tests.support.console import Console, text_of
from tests.support.server import block, blocks

pytestmark = [pytest.mark.slow, pytest.mark.deployment, pytest.mark.sqlite]

DRIVERS = ["psycopg", "psycopg_pool", "redis", "channels_redis", "dj_database_url"]


def test_the_embedded_default_runs_without_the_cluster_drivers(start_server, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(f"import sys\nsys.modules.update(dict.fromkeys({DRIVERS}))\n")
    server = start_server("auto", env={"PYTHONPATH": str(tmp_path)})
    assert server.submit(block("exec::echo embedded"))["instructions"][0]["result"] == "embedded\n"
    refused = server.cli("serve", env={"DATABASE_URL": "postgresql:///conductor"})
    assert "the drivers are missing" in refused.stderr


def test_an_embedded_installation_moves_to_postgresql_whole(start_server, postgres):
    server = start_server("auto")
    (server.workspace / "data.bin").write_bytes(data := bytes(range(256)))
    starter, *_ = server.call("GET", "/policy-rules")["items"]
    server.call("DELETE", f"/policy-rules/{starter['id']}")
    last = server.call("POST", "/policy-rules", {"effect": "deny", "tool": "exec", "pattern": "shred"})
    server.call("DELETE", f"/policy-rules/{last['id']}")
    text = "NUL \0 and é\n\n" + blocks("files/attach::data.bin", "exec::printf 'a\\0b' | tee made")
    done = server.submit(text, assistant_message_id="m1")
    waiting = server.submit(block(f"exec::{json.dumps({'command': 'echo later', 'sandbox': False})}"))
    secret = server.call("POST", "/connector/secrets", {"name": "tunnel"})["secret"]
    paths = [
        "/connector/grants",
        "/policy-rules",
        "/consents",
        "/journal?event=step.succeeded",
        f"/messages/{done['id']}",
    ]
    before = [server.call("GET", path) for path in paths]

    moving = {"DATABASE_URL": postgres.url(postgres.create())}
    assert "already running" in server.cli("transfer", env=moving).stderr
    server.stop()
    moved = server.cli("transfer", env=moving)
    assert moved.stdout.startswith("Copied"), moved.stderr
    assert "already in use" in server.cli("transfer", env=moving).stderr
    (server.home / "conductor.sqlite3").unlink()
    server.env |= moving
    server.start()

    assert [server.call("GET", path) for path in paths] == before
    assert server.api("GET", f"/artifacts/{done['instructions'][0]['artifacts'][0]['key']}").content == data
    assert server.api("POST", "/connector/secrets/check", {"secret": secret}).ok
    assert "made added" in text_of(Console(server).page("search/?q=TEE+Made"))
    assert server.submit(text, assistant_message_id="m1")["duplicate"]
    assert server.call("POST", "/policy-rules", {"effect": "ask", "tool": "exec"})["id"] == last["id"] + 1
    assert server.call("POST", f"/messages/{done['id']}/undo")["restored"] == ["made"]
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/grant")
    assert server.settled(waiting)["instructions"][0]["result"] == "later\n"
