"""The approval's choice "Allow edits in this project"."""

import pytest

from tests.support.commands import on_host
from tests.support.console import Console
from tests.support.server import block, blocks

EDIT = "files/edit::a.txt\n<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE"


def choices(consent):
    return [choice["id"] for choice in consent["choices"]]


def states(message):
    return [step["state"] for step in message["instructions"]]


@pytest.mark.parametrize("way", ["rest", "terminal", "console"])
def test_it_releases_the_messages_other_edits_and_leaves_its_command_waiting(shared, way):
    shared.submit(blocks("files/write::a.txt\none", EDIT, "exec::touch made"))
    first, _, command = shared.pending_consents()
    assert "edits" not in choices(command)
    if way == "rest":
        shared.call("POST", f"/consents/{first['id']}/grant", {"choice": "edits"})
    elif way == "terminal":
        assert f"conductor approve {first['id']} --edits: Allow edits" in shared.cli("approvals").stdout
        assert shared.cli("approve", first["id"], "--edits").returncode == 0
    else:
        console = Console(shared)
        assert 'value="edits"' in console.page("approvals/").text
        console.submit(f"conductor/consent/{first['id']}/grant/", choice="edits")
    assert [consent["id"] for consent in shared.pending_consents()] == [command["id"]]
    assert states(shared.submit(block("files/write::deep/b.txt\nnew"))) == ["succeeded"]


def test_it_holds_for_this_workspaces_chats_and_lifts_no_rule_secret_or_read_only(server, connect_relay, tmp_path):
    (tmp_path / "other").mkdir()
    server.cli("workspace", "add", tmp_path / "other")
    server.call("POST", "/policy-rules", {"effect": "ask", "tool": "files/write", "pattern": "*.lock"})
    relay = connect_relay(server)
    (chat := relay.chat().bind()).say(block("files/write::a.txt\none"))
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/grant", {"choice": "edits"})
    chat.reply()

    assert "succeeded" in relay.chat().bind().exchange(block(EDIT))
    assert "read-only" in relay.chat().bind("read-only").exchange(block("files/write::a.txt\nthree"))
    assert (server.workspace / "a.txt").read_text() == "two\n"
    (server.workspace / ".env").write_text("A=one\n")
    server.submit(block("files/write::uv.lock\nx"))
    server.submit(block(EDIT.replace("a.txt", ".env")))
    server.submit(block("files/write::a.txt\nx"), workspace="other")
    assert ["edits" in choices(consent) for consent in server.pending_consents()] == [False, False, True]


def test_it_does_not_cover_overwriting_what_the_chat_may_not_read(shared):
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "files/read", "pattern": "*.csv"})
    shared.submit(block("files/write::a.txt\none"))
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant", {"choice": "edits"})
    writes = {name: block(f"files/write::{name}\nnew") for name in (".env", "people.csv", ".env.example")}
    for name in writes:
        (shared.workspace / name).write_text("mine\n")
    assert [states(shared.submit(write)) for write in writes.values()] == [["waiting"], ["waiting"], ["succeeded"]]
    assert ["edits" in choices(consent) for consent in shared.pending_consents()] == [False, False]
    shared.call("POST", "/policy-rules", {"effect": "allow", "tool": "files/write", "pattern": "*.csv"})
    assert states(shared.submit(block("files/write::other.csv\nnew"))) == ["succeeded"]


@pytest.mark.parametrize(
    ("setup", "path"),
    [
        ("git config core.hooksPath tools/hooks", "tools/hooks/pre-commit"),
        ("git config include.path ../shared.conf", "shared.conf"),
        ("ln -s ../../check.sh .git/hooks/pre-commit; ln -s check.sh alias", "alias"),
    ],
)
def test_no_rule_or_mode_covers_a_file_that_the_persons_git_would_run(shared, auto, setup, path):
    on_host(shared.workspace, f"git init -q; {setup}")
    shared.call("POST", "/policy-rules", {"effect": "allow", "tool": "files/write"})
    assert "succeeded" in auto.exchange(block("files/write::tools/other.sh\nx"))
    auto.say(block(f"files/write::{path}\nx"))
    consent = shared.wait_for_consent()
    assert ("your git" in consent["reason"], choices(consent)) == (True, ["once"])
    assert not (shared.workspace / path).exists()
    shared.call("POST", f"/consents/{consent['id']}/grant", {"choice": "once"})
    assert "succeeded" in auto.reply()
