"""What a release stored opens whole in every later one.

Each file in stored/ is the SQL dump of a database that a release wrote. Add one for a release that changes the schema,
and never edit one.
"""

import contextlib
import hashlib
import json
import shutil
import sqlite3
import uuid
from pathlib import Path

import pytest

from tests.support.commands import require_sandbox
from tests.support.console import Console, text_of
from tests.support.server import Server, block, blocks

STORED = sorted((Path(__file__).parent / "stored").glob("*.sql"))
# What a start-up legitimately rewrites or replaces.
TRANSIENT = ("conductor_process", "conductor_onetimecode", "bridge_browser", "sqlite_sequence")
# Columns whose values a migration carries into others. Each has a test of its own below.
CONVERTED = {
    "bridge_round": ("doubt", "abandoned", "erased", "error"),
    "bridge_cycle": ("error",),
    "bridge_site": ("typed_characters",),
}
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
        kept = [{name: row[name] for name in row if name not in CONVERTED.get(table, ())} for row in before[table]]
        assert [row for row in kept if not any(row.items() <= now.items() for now in after[table])] == []

    server = unstarted.start()
    first = server.call("GET", "/messages/1")
    assert (first["state"], first["instructions"][0]["result"]) == ("done", "größe 你好\n")
    assert [one["reply"] for one in server.call("GET", "/rounds")["items"]] == ["The stored answer."]
    chat = connect_relay(server, token=TOKEN, client_id="stored-browser").chat(**CHAT)
    assert chat.say(block("exec::echo größe 你好"), "m1")["duplicate"] is True
    manifest = chat.delivery()["attachments"][0]
    assert len(server.api("GET", f"/artifacts/{manifest['key']}").content) == manifest["size"]
    assert "Traceback" not in server.output


def test_looking_is_free_with_the_rules_that_the_first_release_stored(unstarted):
    require_sandbox()
    unstarted.home.mkdir()
    with database_of(unstarted) as database:
        database.executescript(STORED[0].read_text())
        database.execute("UPDATE instructions_workspace SET path = ?, mode = 'ask'", [str(unstarted.workspace)])
    server = unstarted.start()
    (server.workspace / "a").write_text("first\nsecond\n")
    steps = server.submit(blocks("exec::pwd", "exec::cd . && sed -n 2p a"))["instructions"]
    assert [step["result"] for step in steps] == [f"{server.workspace}\n", "second\n"]
    assert server.submit(block("exec::touch b"), wait=0)["state"] == "waiting"


def test_what_was_stored_is_found_and_those_who_approved_keep_every_choice(unstarted):
    unstarted.home.mkdir()
    with database_of(unstarted) as database:
        database.executescript(STORED[0].read_text())
        database.executescript(
            """INSERT INTO auth_group (id, name) VALUES (70, 'deciders'), (71, 'others');
            INSERT INTO auth_user (id, username, password, is_superuser, is_staff, is_active, date_joined, first_name,
                last_name, email) VALUES (70, 'kim', '!', 0, 1, 1, '2026-01-01', '', '', '');
            INSERT INTO auth_group_permissions (group_id, permission_id)
                SELECT 70, id FROM auth_permission WHERE codename = 'decide_consent';
            INSERT INTO auth_user_user_permissions (user_id, permission_id)
                SELECT 70, id FROM auth_permission WHERE codename = 'decide_consent';"""
        )
    console = Console(unstarted.start())
    assert "exec echo größe 你好" in text_of(console.page("search/?q=GRÖSSE+你"))
    rows = rows_of(unstarted)
    assert rows["instructions_change"]
    for change in rows["instructions_change"]:
        assert "Changed files" in console.page("search/", params={"q": change["path"].upper()}).text
    [widen] = [one["id"] for one in rows["auth_permission"] if one["codename"] == "widen_consent"]
    assert [one["group_id"] for one in rows["auth_group_permissions"] if one["permission_id"] == widen] == [70]
    assert [one["user_id"] for one in rows["auth_user_user_permissions"] if one["permission_id"] == widen] == [70]
    [view] = [one["id"] for one in rows["auth_permission"] if one["codename"] == "view_connectorgrant"]
    viewers = {one["group_id"] for one in rows["auth_group_permissions"] if one["permission_id"] == view}
    assert {group["name"] for group in rows["auth_group"] if group["id"] in viewers} == {"Watchers", "Approvers"}


def test_a_stored_default_is_no_setting_and_a_chosen_length_stays(unstarted):
    unstarted.home.mkdir()
    with database_of(unstarted) as database:
        database.executescript(STORED[0].read_text())
        database.execute("INSERT INTO bridge_site VALUES (2, 'claude', '{}', 500, 6000, '', NULL)")
    assert unstarted.cli("token", "list").returncode == 0

    lengths = {site["platform"]: site["typed_characters"] for site in rows_of(unstarted)["bridge_site"]}
    assert lengths == {"chatgpt": None, "claude": 6000}


def store(database, table, row):
    values = row | {"id": None, "key": uuid.uuid4().hex}
    marks = ", ".join("?" * len(values))
    return database.execute(f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})", [*values.values()]).lastrowid


def test_the_first_releases_rounds_get_named_states_and_keep_their_errors(unstarted):
    taken_over = {"doubt": "person_took_over"}
    states = [
        ({"state": "waiting", "collected_at": None}, "expected", "uncollected"),
        ({"state": "sent", "collected_at": None}, "expected", "uncollected"),
        ({"state": "sent", "doubt": "incomplete"}, "incomplete", "collected"),
        ({"state": "sent", "doubt": "no_answer"}, "no_answer", "collected"),
        ({"state": "sent", **taken_over}, "person_took_over", "collected"),
        ({"state": "killed", "abandoned": True}, "unwanted", "collected"),
        ({"state": "failed", "abandoned": True, "doubt": "no_answer", "erased": True}, "unwanted", "erased"),
        ({"state": "failed", "abandoned": True, **taken_over}, "unwanted_taken_over", "collected"),
        ({"state": "failed", **taken_over}, "closed", "collected"),
        ({"state": "answered", "erased": True, "collected_at": None}, "closed", "erased"),
    ]
    errors = [
        ("no_answer", "The task was sent, but no answer came in time. Look at the chat."),
        ("denied", "The person did not allow it."),
        ("denied", "The person did not allow it: größe. Not_now: later"),
        ("not_sent", "Its turn could not be sent, so ask again."),
        ("not_sent", "Its turn could not be sent, so ask again. The page's composer did not take the whole text."),
        ("unattended", "It needed the person, who did not come in time. You paused this chat."),
    ]
    cycles = [({"state": "failed", "error_code": code, "error": words}, "failed", words) for code, words in errors] + [
        ({"reply": ""}, "failed", "The chat's answer was empty, so there is no task to dispatch."),
        ({"state": "killed", "error_code": "killed"}, "stopped", ""),
    ]
    unstarted.home.mkdir()
    with database_of(unstarted) as database:
        database.executescript(STORED[0].read_text())
        [answered] = rows_of(unstarted)["bridge_round"]
        ids = [store(database, "bridge_round", answered | fields) for fields, *_ in states]
        cycle = {name: answered[name] for name in ("thread", "conversation_id", "created_at")}
        for last, state, error in cycles:
            pk = store(database, "bridge_cycle", cycle | {"state": state, "error": error, "number": 2, "max_rounds": 3})
            for fields in ({}, last):
                store(database, "bridge_round", answered | fields | {"cycle_id": pk})

    assert unstarted.cli("token", "list").returncode == 0
    named = {row["id"]: (row["answer_state"], row["text_state"]) for row in rows_of(unstarted)["bridge_round"]}
    assert [named[pk] for pk in ids] == [(answer, text) for _, answer, text in states]
    server = unstarted.start()
    shown = server.call("GET", "/cycles")["items"][::-1]
    assert [one["error"] or "" for one in shown] == [error for *_, error in cycles]
    assert [(one["round"]["error_code"], one["round"]["error"]) for one in shown[: len(errors)]] == errors
    rounds = server.call("GET", "/rounds")["items"][::-1][1 : len(states) + 1]
    assert [one["erased"] for one in rounds] == [text == "erased" for *_, text in states]


def test_the_first_releases_waiting_steps_run_and_its_holds_and_errors_keep_their_words(unstarted):
    server = unstarted.start()
    denied = server.submit(block("exec::true"))
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/deny")
    edit = "files/edit::a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE"
    others = ["exec::echo end >> a.txt", "files/read::a.txt", "files/list", "files/search::two", "status"]
    waiting = server.submit(blocks("files/write::a.txt\none", edit, *others))
    server.stop()
    declared = [json.loads(row["declared_uses"]) for row in rows_of(server)["instructions_instruction"]]
    assert server.cli("migrate", "instructions", "0002").returncode == 0
    as_it_was_hashed = hashlib.sha256(bytes(server.workspace.resolve() / "a.txt") + b"\0no file 2").hexdigest()
    with database_of(server) as database:
        database.execute("UPDATE instructions_instruction SET error = 'Old {words}.' WHERE state = 'denied'")
        database.execute(
            "UPDATE instructions_instruction SET fingerprint = ? WHERE fingerprint > ''", [as_it_was_hashed]
        )
        database.execute(
            "INSERT INTO instructions_hold (reason, text, until_person_writes, created_at, conversation_id) "
            "SELECT 'turn_limit', 'It took 9 turns.', 1, created_at, conversation_id FROM instructions_message LIMIT 1"
        )

    server.start()

    assert [json.loads(row["declared_uses"]) for row in rows_of(server)["instructions_instruction"]] == declared
    assert server.call("GET", f"/messages/{denied['id']}")["instructions"][0]["error"] == "Old {words}."
    shown = server.cli("shell", "-v0", "-c", "from instructions.models import Hold; print(Hold.objects.get().text)")
    assert shown.stdout == "It took 9 turns.\n"
    assert server.cli("approve", server.wait_for_consent()["id"], "--all").returncode == 0
    assert [step["state"] for step in server.settled(waiting)["instructions"]] == ["succeeded"] * 7
    assert (server.workspace / "a.txt").read_text() == "two\nend\n"
    undone = server.call("POST", f"/messages/{waiting['id']}/undo")
    assert (undone["restored"], undone["complete"]) == (["a.txt"], True)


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
