"""What a release stored opens whole in every later one.

Each file in stored/ is the SQL dump of a database that a release wrote. Add one for a release that changes the schema,
and never edit one.
"""

import contextlib
import shutil
import sqlite3
from pathlib import Path

import pytest

from tests.support.server import Server, block

STORED = sorted((Path(__file__).parent / "stored").glob("*.sql"))
# What a start-up legitimately rewrites or replaces.
TRANSIENT = ("conductor_process", "conductor_onetimecode", "bridge_browser", "sqlite_sequence")
# The first release's dump was made with these.
TOKEN = "cdr_" + "stored-browser-token".ljust(43, "0")
CHAT = {"platform": "chatgpt", "conversation_id": "stored-chat"}
pytestmark = pytest.mark.slow


def database_of(server):
    return contextlib.closing(sqlite3.connect(server.home / "conductor.sqlite3", isolation_level=None))


def rows_of(server):
    with database_of(server) as database:
        database.row_factory = sqlite3.Row
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {name: [dict(row) for row in database.execute(f'SELECT * FROM "{name}"')] for name in tables}


@pytest.fixture
def unstarted(tmp_path):
    server = Server(tmp_path, env={"CONDUCTOR_RETENTION_DAYS": "100000", "CONDUCTOR_KEEP_ROUND_TEXT": "1"})
    yield server
    if server.process:
        server.kill()


@pytest.mark.parametrize("dump", STORED, ids=lambda path: path.stem)
def test_a_stored_database_opens_whole_and_goes_on_working(unstarted, connect_relay, dump):
    unstarted.home.mkdir()
    with database_of(unstarted) as database:
        database.executescript(dump.read_text())
    before = rows_of(unstarted)
    assert unstarted.cli("token", "list").returncode == 0
    after = rows_of(unstarted)
    for table in set(before) - set(TRANSIENT):
        assert [row for row in before[table] if not any(row.items() <= now.items() for now in after[table])] == []

    server = unstarted.start()
    first = server.call("GET", "/messages/1")
    assert (first["state"], first["instructions"][0]["result"]) == ("done", "größe 你好\n")
    assert [one["reply"] for one in server.call("GET", "/rounds")["items"]] == ["The stored answer."]
    chat = connect_relay(server, token=TOKEN, client_id="stored-browser").chat(**CHAT)
    assert chat.say(block("exec::echo größe 你好"), "m1")["duplicate"] is True
    manifest = chat.delivery()["attachments"][0]
    assert len(server.api("GET", f"/artifacts/{manifest['key']}").content) == manifest["size"]
    assert "Traceback" not in server.output


def test_serve_backs_the_database_up_before_it_migrates(unstarted, installed_folder):
    shutil.copytree(installed_folder, unstarted.home)
    assert unstarted.cli("migrate", "bridge", "zero").returncode == 0
    before = rows_of(unstarted)
    unstarted.start()
    (backup,) = (unstarted.home / "backups").iterdir()
    unstarted.stop()
    assert "bridge_delivery" in set(rows_of(unstarted)) - set(before)
    shutil.copy(backup, unstarted.home / "conductor.sqlite3")
    for leftover in unstarted.home.glob("conductor.sqlite3-*"):
        leftover.unlink()
    assert rows_of(unstarted) == before


def test_a_database_from_a_newer_version_is_refused_untouched(unstarted, installed_folder):
    shutil.copytree(installed_folder, unstarted.home)
    with database_of(unstarted) as database:
        database.execute(
            "INSERT INTO django_migrations (app, name, applied) VALUES ('bridge', '9999_later', '2099-01-01')"
        )
    before = rows_of(unstarted)
    outcome = unstarted.cli("serve", "--port", unstarted.port)
    assert (outcome.returncode, outcome.stderr.count("\n"), "newer Conductor" in outcome.stderr) == (1, 1, True)
    assert rows_of(unstarted) == before
