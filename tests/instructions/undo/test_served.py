"""Undo, redo and review through a real server, with real commands."""

import os
import shutil
import sqlite3
import subprocess
import tarfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from hashlib import sha256
from pathlib import Path

import pytest
import requests

from tests.support.server import Server, block, blocks
from tests.support.undoing import COMMIT
from tests.support.waiting import wait_until


def files(server):
    found = (path for path in server.workspace.rglob("*") if path.is_file())
    return {str(path.relative_to(server.workspace)): path.read_bytes() for path in found}


def last_id(chat):
    return max(change["message"] for change in chat.relay.server.call("GET", "/changes"))


def test_the_routes_plan_act_redo_and_say_who_changed_a_file(shared, auto):
    (shared.workspace / "story").write_text("private zero\n")
    for word in ("one", "two"):
        auto.exchange(block(f"exec::echo private {word} > story"))
    second, first = shared.call("GET", "/changes?path=story")
    assert (first["path"], first["kind"], first["conversation"]) == ("story", "modified", second["conversation"])
    route = f"/messages/{first['message']}"
    assert "-private zero\n+private one\n" in shared.call("GET", f"{route}/diff")["patch"]
    net = shared.call("GET", f"/conversations/{first['conversation']}/diff")
    assert (net["files"], "zero\n+private two" in net["patch"]) == ([{"path": "story", "kind": "modified"}], True)

    assert shared.api("POST", f"{route}/undo", {"dryrun": True}).status_code == 422
    alone = shared.call("POST", f"{route}/undo")
    assert (alone["kept"], alone["complete"], alone["later"]) == (["story"], False, [second["message"]])
    plan = shared.call("POST", f"{route}/undo", {"dry_run": True, "and_later": True})
    assert (plan["restored"], files(shared)) == (["story"], {"story": b"private two\n"})
    assert shared.call("POST", f"{route}/undo", {"and_later": True, "plan": plan["plan"]})["files"] == plan["files"]
    assert files(shared) == {"story": b"private zero\n"}
    assert shared.call("POST", f"{route}/redo")["restored"] == ["story"]
    assert [change["state"] for change in shared.call("GET", "/changes?path=story")] == ["undone", "applied"]
    journal = str(shared.journal("message.undone") + shared.journal("message.redone"))
    assert ("message.redone" in journal, "private" in journal, "story" in journal) == (True, False, False)


def test_a_browser_sees_only_the_diffs_of_its_own_chats(shared, relay, auto):
    auto.exchange(block("files/write::mine\nx"))
    scripted = shared.submit(block("files/write::scripted\nx"), wait=0)
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant")
    shared.settled(scripted)
    stranger = shared.cli("token", "create", "stranger", "--scope", "browser").stdout.split()[-1]
    for path, own in (("mine", 200), ("scripted", 403)):
        [change] = shared.call("GET", f"/changes?path={path}&limit=1")
        for route in (f"/messages/{change['message']}/diff", f"/conversations/{change['conversation']}/diff"):
            tokens = (shared.token("browser"), stranger, shared.token("api"))
            assert [shared.api("GET", route, token=token).status_code for token in tokens] == [own, 403, 403]
    assert shared.api("GET", "/changes", scope="browser").status_code == 403
    assert shared.api("POST", f"/messages/{scripted['id']}/redo", scope="browser").status_code == 403


def test_two_chats_that_edit_one_file_at_once_lose_no_edit(shared, connect_relay):
    (shared.workspace / "lines").write_text("".join(f"old {number}\n" for number in range(40)))

    def edit_every_other_line(first):
        edit = "files/edit::lines\n<<<<<<< SEARCH\nold {0}\n=======\nnew {0}\n>>>>>>> REPLACE"
        return connect_relay(shared).chat().bind("auto").exchange(blocks(*map(edit.format, range(first, 40, 2))))

    with ThreadPoolExecutor(2) as pool:
        assert [reply.count(": succeeded") for reply in pool.map(edit_every_other_line, (0, 1))] == [20, 20]
    assert files(shared)["lines"].decode() == "".join(f"new {number}\n" for number in range(40))


def test_a_removal_during_another_chats_command_comes_back(shared, relay, auto):
    (shared.workspace / "src").mkdir()
    (shared.workspace / "src/a").write_text("a")
    auto.say(block("exec::touch begun; while [ -e src ]; do sleep 0.02; done; sleep 0.5"))
    wait_until((shared.workspace / "begun").exists)
    relay.chat().bind("auto").exchange(block("exec::rm -r src"))
    auto.reply()
    [change] = shared.call("GET", "/changes?path=src/a&limit=1")
    assert shared.call("POST", f"/messages/{change['message']}/undo")["restored"] == ["src/a"]


def test_the_model_is_told_of_a_40_mb_file_that_cannot_come_back_and_its_archive_stays(shared, auto):
    (shared.workspace / "sales.csv").write_bytes(b"1,2,3,4,5\n" * 4_000_000)
    reply = auto.exchange(block("exec::gzip sales.csv"))
    assert "[The checkpoint is incomplete. Undo cannot bring back what was ignored or too large" in reply
    outcome = shared.call("POST", f"/messages/{last_id(auto)}/undo")
    assert (outcome["restored"], outcome["kept"], outcome["lost"]) == ([], ["sales.csv.gz"], ["sales.csv"])
    assert files(shared).keys() == {"sales.csv.gz"}


@pytest.mark.exhaustive
@pytest.mark.parametrize(("count", "megabytes"), [(1, 540), (18, 30)])
def test_an_edit_beside_540_mib_of_output_is_undone(start_server, count, megabytes):
    server = start_server("auto")
    (server.workspace / "main.c").write_text("old")
    command = f"exec::echo new > main.c; for n in $(seq {count}); do yes $n | head -c {megabytes}M > out$n; done"
    message = server.settled(server.submit(block(command)))
    assert "The checkpoint is incomplete" in message["reply"]
    assert server.call("POST", f"/messages/{message['id']}/undo")["complete"]
    assert files(server) == {"main.c": b"old"}
    assert server.call("POST", f"/messages/{message['id']}/redo")["complete"]
    assert sum(path.stat().st_size for path in server.workspace.glob("out*")) == 540 * 2**20
    for folder in (server.workspace, server.home / "workspaces"):
        shutil.rmtree(folder)


def test_destroying_a_repository_asks_even_in_auto(shared, auto):
    subprocess.run(["bash", "-ec", f"echo a > a; {COMMIT}"], cwd=shared.workspace, check=True)
    auto.say(block("exec::rm -rf .git"))
    assert "may destroy the git repository .git" in shared.wait_for_consent()["reason"]


@pytest.mark.slow
@pytest.mark.parametrize("then", ["undo", "redo"])
def test_a_kill_in_the_middle_of_an_undo_loses_nothing(start_server, then):
    server = start_server("auto")
    for number in range(1000, 2000):
        (server.workspace / f"old{number}").write_text(f"old {number}")
    original = files(server)
    message = server.submit(block("exec::for f in old*; do echo new >> $f; done; head -c 33M /dev/urandom > big"))
    (server.workspace / "old1000").write_text("by hand")
    changed, route = files(server), f"/messages/{message['id']}"

    with ThreadPoolExecutor(1) as pool:
        undoing = pool.submit(server.api, "POST", f"{route}/undo", {"choose": ["old1000"]})
        while (server.workspace / "old1000").read_text() == "by hand":
            assert not undoing.done()
        server.kill()
        assert isinstance(undoing.exception(), requests.ConnectionError)
    halfway = files(server)
    assert ("big" in halfway, halfway["old1999"]) == (False, changed["old1999"])

    server.start()
    assert {change["state"] for change in server.call("GET", "/changes")} == {"undoing"}
    if then == "undo":
        assert (server.call("POST", f"{route}/undo")["complete"], files(server)) == (True, original)
    assert (server.call("POST", f"{route}/redo")["complete"], files(server)) == (True, changed)


@pytest.mark.slow
def test_the_first_releases_checkpoints_can_be_reviewed_undone_and_redone(tmp_path):
    """The archive has the workspace, database and undo store that release 0.1.0 left after these seven messages:

    1. wrote `a` and the ignored `named.cfg`; 2. removed five files, made `a` executable and added 250 files;
    3. gzipped the ignored `local.cfg`; 4. changed `undone`, and was undone; 5. made `mine` while 6. wrote `theirs`;
    7. removed `gone` and was cut off by a kill, after which the person edited `hand`.
    """
    with tarfile.open(Path(__file__).parents[2] / "whole/stored/0.1.0-undo.tar.xz") as archive:
        archive.extractall(tmp_path, filter="tar")
    server = Server(tmp_path.resolve(), env={"CONDUCTOR_RETENTION_DAYS": "100000"})
    state = server.home / "workspaces" / sha256(bytes(server.workspace)).hexdigest()[:16]
    state.mkdir(parents=True)
    (tmp_path / "undo.git").rename(state / "undo.git")
    with closing(sqlite3.connect(server.home / "conductor.sqlite3", isolation_level=None)) as database:
        database.execute("UPDATE instructions_workspace SET path = ?", [str(server.workspace)])
    stored = files(server)

    def post(number, verb):
        outcome = server.call("POST", f"/messages/{number}/{verb}")
        return outcome["restored"], outcome["kept"], outcome["lost"]

    try:
        server.start()
        assert "-old\n+new\n" in server.call("GET", "/messages/1/diff")["patch"]
        assert post(7, "undo") == (["gone"], ["hand"], [])
        assert [post(5, "undo"), post(6, "undo")] == [(["mine"], [], []), (["theirs"], [], [])]
        assert post(4, "undo") == ([], [], [])
        assert post(3, "undo") == ([], ["local.cfg.gz"], ["local.cfg"])
        assert [len(paths) for paths in post(2, "undo")] == [256, 0, 0]
        assert post(1, "undo") == (["a", "named.cfg"], [], [])
        old = ["a", "src/b", "src/c", "key", "link", "undone", "gone", "named.cfg", os.fsdecode(b"\xff")]
        untouched = {name: stored[name] for name in (".gitignore", "hand", "local.cfg.gz")}
        assert files(server) == dict.fromkeys(old, b"old\n") | untouched
        assert [(server.workspace / name).lstat().st_mode for name in ("key", "a")] == [0o100600, 0o100644]
        assert ((server.workspace / "link").is_symlink(), (server.workspace / "made").exists()) == (True, False)
        for number in range(1, 8):
            post(number, "redo")
        assert files(server) == stored | {"undone": b"new\n"}
    finally:
        server.kill()
    assert "Traceback" not in server.output
