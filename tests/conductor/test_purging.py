import contextlib
import os
import pty
import shutil
import sqlite3
import subprocess

import pytest
from django.apps import apps
from django.db import connection
from django.utils import timezone

from bridge.models import ConnectorGrant, HostRule, Site
from conductor.access.tokens import create_token
from conductor.installation.removing import remove_tree
from conductor.models import JournalEntry, Token
from conductor.privacy import purging
from instructions.models import Binding, Conversation, DedupeKey, Hold, McpServer, PolicyRule, Workspace
from instructions.policy.rules import STARTER_RULES
from tests.support.server import Server, block


def test_every_model_is_purged_or_declared_free_of_content():
    """A new model belongs in its app's `purging.py`."""
    declared = [model for one in purging.holdings() for model in (*one.content, *one.setup, *one.content_free)]
    assert sorted(model._meta.label for model in declared) == sorted(model._meta.label for model in apps.get_models())


@pytest.fixture
def purge(db, settings, tmp_path, monkeypatch):
    """An installation that has been set up and used."""
    settings.DATA_FOLDER = tmp_path
    monkeypatch.setattr(purging, "_compact", list)  # it cannot run in the test's transaction
    ruled, plain = (Workspace.objects.create(name=name, path=f"/{name}") for name in ("ruled", "plain"))
    chat = Conversation.objects.create(platform="chatgpt", site_id="c1")
    binding = Binding.objects.create(conversation=chat, workspace=plain)
    PolicyRule.objects.all().delete()
    for pattern, scope in {"anywhere": {}, "there": {"workspace": ruled}, "chat": {"binding": binding}}.items():
        PolicyRule.objects.create(effect="deny", tool="exec", pattern=pattern, **scope)
    Hold.objects.bulk_create([Hold(reason="paused"), Hold(conversation=chat, reason="login")])
    McpServer.objects.create(name="notes", command="notes", problem="failed", last_output="my words")
    Site.objects.create(platform="claude", send_gap_ms=5, unreadable_transport="x", unreadable_at=timezone.now())
    Site.objects.bulk_create([Site(platform="reported"), Site(platform="configured", send_gap_ms=5)])
    HostRule.objects.create(host="pi", folder="/plain")
    DedupeKey.objects.create(key="k", loose_key="k")
    create_token("mine", "api", actor="test")

    def run(everything):
        notes = purging.purge(everything=everything, actor="test")
        connection.check_constraints()
        return " ".join(notes)

    return run


def column(model, name):
    return sorted(model.objects.values_list(name, flat=True))


def test_what_the_operator_set_up_stays_and_the_paths_in_it_are_pointed_out(purge):
    notes = purge(everything=False)
    assert column(PolicyRule, "pattern") == ["anywhere", "there"]
    assert column(Workspace, "name") == ["ruled"]
    assert "rules are written for them: ruled." in notes
    assert "Hosts' rules stay (1)" in notes
    assert column(Hold, "reason") == ["paused"]
    assert column(McpServer, "last_output") == [""]
    assert column(Site, "platform") == ["claude", "configured"]
    assert column(Site, "unreadable_transport") == ["", ""]
    assert (column(Token, "name"), column(DedupeKey, "key")) == (["mine"], ["k"])
    assert column(JournalEntry, "event") == ["data.purged"]


def test_purging_everything_leaves_a_new_installation_and_the_dedupe_keys(purge):
    purge(everything=True)
    assert column(PolicyRule, "pattern") == sorted(rule.pattern for rule in STARTER_RULES)
    assert [model for model in (Workspace, Hold, McpServer, Site, HostRule, Token) if model.objects.exists()] == []
    assert column(DedupeKey, "key") == ["k"]


def test_connector_grants_end_and_the_listeners_file_is_pointed_out(purge, tmp_path):
    ConnectorGrant.objects.create(state="active", workspace=Workspace.objects.get(name="ruled"))
    assert "connector.sqlite3" not in purge(everything=False)
    assert not ConnectorGrant.objects.exists()
    (tmp_path / "connector.sqlite3").touch()
    assert "connector.sqlite3 stays" in purge(everything=False)


def test_only_conductors_own_files_are_deleted(purge, tmp_path):
    ours = ["conductor.log.2", "sensitive.log", "service.log", "debug.json", "backups/conductor-1.sqlite3"]
    ours += [f"workspaces/{'a' * 16}/undo.git/HEAD", f"hosts/pi/{'b' * 32}.json"]
    others = ["tokens.json", "secret-key", "notes.txt", "backups/photos.tar", "workspaces/app/a.py", "hosts/a/b.json"]
    for name in ours + others:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    purge(everything=False)
    assert {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()} == set(others)


def test_a_sandboxs_home_is_deleted_however_it_was_left_and_no_link_is_followed(tmp_path):
    (outside := tmp_path / "outside").mkdir(mode=0o500)
    script = "mkdir -p home/locked/in home/$0 && ln -s ../outside home/link && chmod 0 home/locked/in home/locked"
    subprocess.run(["sh", "-c", script, "a/" * 1100], cwd=tmp_path, check=True)
    assert remove_tree(tmp_path / "home")
    assert (list(tmp_path.iterdir()), outside.stat().st_mode & 0o777) == ([outside], 0o500)


@pytest.mark.slow
def test_it_refuses_beside_a_server_and_afterwards_a_message_is_still_a_duplicate(server, connect_relay):
    def say():
        chat = connect_relay(server).chat(conversation_id="c1").bind("auto")
        return chat, chat.say(block("files/write::a.txt\nA"), id="m1")["duplicate"]

    chat, duplicate = say()
    assert (duplicate, ": succeeded" in chat.reply()) == (False, True)
    refused = server.cli("purge", "--yes")
    assert (refused.returncode, "Conductor is running, so nothing was deleted" in refused.stderr) == (1, True)
    server.stop()
    done = server.cli("purge", "--yes")
    assert (done.returncode, "extension's outbox" in done.stdout) == (0, True), done.stderr
    assert ("Out of reach: PostgreSQL's" in done.stdout) == ("DATABASE_URL" in server.env)
    assert (server.workspace / "a.txt").read_text() == "A\n"

    server.start()
    assert server.call("GET", "/status")["messages"] == []
    assert say()[1] is True
    assert server.submit(block("status"))["id"] == 2


@pytest.fixture
def stopped(tmp_path, installed_folder):
    server = Server(tmp_path)
    shutil.copytree(installed_folder, server.home)
    (server.home / "conductor.log").touch()
    return server


@pytest.mark.sqlite
@pytest.mark.parametrize(("answer", "code"), [(None, 1), ("\n", 1), ("y\n", 0)])
def test_it_deletes_only_after_a_yes_on_a_terminal(stopped, answer, code):
    if answer is None:
        done = stopped.cli("purge", input="y\n")
        assert "Add --yes" in done.stderr
    else:
        keyboard, terminal = pty.openpty()
        os.write(keyboard, answer.encode())
        done = subprocess.run([stopped.program, "purge"], env=stopped.env, stdin=terminal, capture_output=True)
        os.close(keyboard), os.close(terminal)
        assert b"Go on? [y/N]" in done.stdout
    assert (done.returncode, (stopped.home / "conductor.log").exists()) == (code, bool(code))


@pytest.mark.slow
@pytest.mark.sqlite
def test_it_does_not_claim_success_while_a_reader_keeps_old_pages_alive(stopped):
    with contextlib.closing(sqlite3.connect(stopped.home / "conductor.sqlite3")) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM django_migrations").fetchall()
        done = stopped.cli("purge", "--yes")
    assert (done.returncode, "Another program has the database open" in done.stderr) == (1, True)
