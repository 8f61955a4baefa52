import contextlib
import os
import shutil
import sqlite3
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support.needs import missing
from tests.support.processes import count_running
from tests.support.server import Server, block
from tests.support.team import make_role
from tests.support.waiting import wait_until
from tests.whole import crashing

KILLS = int(os.environ.get("CRASH_KILLS", "8"))
SEED = int(os.environ.get("CRASH_SEED", "1"))
APPEND = block("exec::echo x >> n.txt")
pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]


@pytest.mark.timeout(180 + 20 * KILLS)
def test_nothing_is_lost_repeated_or_stuck_through_kills_and_dropped_sockets(start_server, unique_sleep):
    server = start_server("auto", env={"CONDUCTOR_TURN_LIMIT": "1000000"})
    chats = {name: crashing.Tab(server, f"{SEED}{name}") for name in ("one", "two", "three")}
    thread = crashing.Tab(server, SEED, thread="agent")
    members = {site: crashing.Tab(server, f"{SEED}{site}", site, thread=site) for site in ("claude", "gemini")}
    make_role(server, *({"platform": site, "thread": site} for site in members), name="pool")
    seats = {name: crashing.Tab(server, f"{SEED}{name}", thread=name) for name in ("left", "right")}
    finished, lingerer = threading.Event(), unique_sleep()
    with ThreadPoolExecutor(6) as pool:
        commands = [pool.submit(crashing.run_commands, tab, name, lingerer, finished) for name, tab in chats.items()]
        rounds = pool.submit(crashing.run_rounds, server, thread, "agent", finished)
        pooled = pool.submit(crashing.run_tasks, server, list(members.values()), finished)
        councils = pool.submit(crashing.run_councils, server, seats, finished)
        try:
            crashing.kill_repeatedly(server, SEED, KILLS, [*commands, rounds, pooled, councils])
        finally:
            finished.set()
        outcomes = {word: state for future in commands for word, state in future.result().items()}
        asked, tasks = rounds.result(), pooled.result()

    ran = crashing.times_run(server)
    allowed = {"succeeded": {1}, "interrupted": {0, 1}, "skipped": {0}}
    assert [word for word, state in outcomes.items() if ran[word] not in allowed[state]] == []
    assert set(ran) <= set(outcomes)
    assert len(thread.transcript) == len(asked)
    assert sum(len(tab.transcript) for tab in members.values()) == len(tasks) == server.call("GET", "/tasks")["count"]
    assert [len(tab.transcript) for tab in seats.values()] == [3 * councils.result(), 2 * councils.result()]
    for tab in (*chats.values(), thread, *members.values(), *seats.values()):
        tab.chat.relay.reconnect()
        assert tab.chat.relay.unread() == []
        tab.chat.relay.close()
    assert server.call("GET", "/status")["unfinished_instructions"] == 0
    wait_until(lambda: not count_running(lingerer), what="every command to have ended")
    tally = Counter(outcomes.values())
    print(f"\n{KILLS} kills, seed {SEED}: {len(outcomes) // 2} messages, steps {dict(tally)}")
    print(f"{len(asked)} rounds, {len(tasks)} tasks, {councils.result()} councils")
    assert tasks
    assert tally["succeeded"]
    assert tally["interrupted"], "no kill met a running step, so this run shows nothing"


def assert_refused_then_taken(server, chat, mend, cause):
    error = chat.say(APPEND, "m1")
    assert (error["type"], error["code"], error["retry"]) == ("error", "storage_unavailable", True)
    assert cause in error["message"]
    body = {"platform": "test", "assistant_message_id": "m2", "raw_text": APPEND}
    response = server.api("POST", "/messages", body)
    assert (response.status_code, response.json()["code"]) == (503, "storage_unavailable")
    mend()
    assert chat.say(APPEND, "m1")["duplicate"] is False
    assert "succeeded" in chat.reply()
    assert (server.workspace / "n.txt").read_text() == "x\n"


@pytest.mark.sqlite
def test_a_locked_database_gives_a_clear_error_and_no_ack(start_server, connect_relay):
    server = start_server("auto")
    chat = connect_relay(server).chat().bind()
    with contextlib.closing(sqlite3.connect(server.home / "conductor.sqlite3", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        assert_refused_then_taken(server, chat, other.rollback, "locked")


@pytest.mark.sqlite
def test_a_browser_that_leaves_while_the_database_is_locked_is_not_left_connected(server, connect_relay):
    relay = connect_relay(server)
    with contextlib.closing(sqlite3.connect(server.home / "conductor.sqlite3", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        relay.close()
        wait_until(lambda: "not recorded yet" in server.output)
        assert len(server.call("GET", "/status")["browsers"]) == 1
    wait_until(lambda: not server.call("GET", "/status")["browsers"])
    assert len(server.journal("browser.disconnected")) == 1


def test_a_full_disk_gives_a_clear_error_and_no_ack(tmp_path, connect_relay):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-Urm", "true"]).returncode:
        missing("a small disk needs unshare and user namespaces")
    server = Server(tmp_path, mode="auto")
    server.home.mkdir()
    server.wrapper = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=16m none "$0" && exec "$@"', server.home]
    try:
        server.start()
        server.home = Path(f"/proc/{server.process.pid}/root{server.home}")
        chat = connect_relay(server).chat().bind()
        with pytest.raises(OSError, match="No space"):
            (server.home / "filler").write_bytes(bytes(17 * 1024 * 1024))
        assert_refused_then_taken(server, chat, (server.home / "filler").unlink, "full")
    finally:
        server.kill()
