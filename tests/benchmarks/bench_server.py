"""The embedded server's speed. Each benchmark prints its figures beside their targets, and asserts only results."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest
from websockets.sync.client import connect

from tests.support.figures import megabytes, percentile, report, timed
from tests.support.history import seed_history
from tests.support.server import block, free_port
from tests.support.waiting import wait_until
from tests.support.worst_markdown import SHAPES

STATUS = block("status")
NO_TURN_LIMIT = {"CONDUCTOR_TURN_LIMIT": "1000000"}


def round_trip(chat, text=STATUS):
    """Milliseconds from the frame in to the `browser.deliver` frame out."""
    started = time.perf_counter()
    chat.say(text)
    delivery = chat.delivery()
    elapsed = (time.perf_counter() - started) * 1000
    assert "succeeded" in delivery["text"]
    chat.receipt(delivery)
    chat.relay.ask("ping")
    return elapsed


def in_turns(*measures, count=1000):
    """Take turns, so that the machine's moods fall on each alike. The first 50 warm up."""
    samples = [[measure() for measure in measures] for _ in range(count + 50)]
    return zip(*samples[50:], strict=True)


@pytest.fixture
def open_chat(start_server, connect_relay):
    def open_chat(server=None):
        return connect_relay(server or start_server("auto", NO_TURN_LIMIT)).chat().bind()

    return open_chat


@pytest.fixture
def bare_round_trip(tmp_path):
    port = free_port()
    with subprocess.Popen([sys.executable, Path(__file__).with_name("bare.py"), tmp_path, str(port)]) as process:
        try:
            wait_until(lambda: psutil.Process(process.pid).net_connections())
            with connect(f"ws://127.0.0.1:{port}/", proxy=None) as socket:
                yield lambda: timed(lambda: (socket.send(json.dumps({"raw_text": STATUS})), socket.recv(30)))
        finally:
            process.kill()


def test_status_beside_the_bare_round_trip(open_chat, bare_round_trip):
    chat = open_chat()
    ours, bare = in_turns(lambda: round_trip(chat), bare_round_trip)
    yardstick = statistics.median(bare)
    report("bare round trip, median", yardstick, "ms")
    report("status, median", statistics.median(ours), "ms", at_most=3 * yardstick)
    report("status, p99", percentile(ours, 99), "ms", at_most=10 * yardstick)


def test_status_and_a_write_with_100_000_instructions_stored(open_chat):
    empty, full = open_chat(), open_chat()
    server = full.relay.server
    server.stop()
    seed_history(server.home)
    server.start()
    full.relay.reconnect()
    before, after = map(statistics.median, in_turns(lambda: round_trip(empty), lambda: round_trip(full), count=500))
    report("status, median, empty", before, "ms")
    report("status, median, 100,000 stored", after, "ms", at_most=1.2 * before)
    numbers = itertools.count()

    def write(chat):
        return round_trip(chat, block(f"files/write::note.txt\n{next(numbers)}"))

    before, after = map(statistics.median, in_turns(lambda: write(empty), lambda: write(full), count=200))
    report("a write, median, empty", before, "ms")
    report("a write, median, 100,000 stored", after, "ms", at_most=1.2 * before)


def test_200_conversations_at_once(start_server, open_chat, bare_round_trip):
    server = start_server("auto")
    chats = [open_chat(server) for _ in range(200)]

    def converse(chat):
        return [chat.exchange(STATUS) for _ in range(10)]

    with ThreadPoolExecutor(len(chats)) as pool:
        started = time.perf_counter()
        replies = [reply for replies in pool.map(converse, chats) for reply in replies]
        seconds = time.perf_counter() - started
    assert sum("succeeded" in reply for reply in replies) == 2000
    report("200 conversations at once", 2000 / seconds, "messages/s", at_least=50)
    (bare,) = in_turns(bare_round_trip, count=300)
    report("bare round trip just after, median", statistics.median(bare), "ms")


def test_status_while_20_slow_commands_run_and_100_requests_wait(open_chat):
    chat = open_chat()
    server = chat.relay.server
    slow = [server.submit(block("exec::echo x >> begun; sleep 600"), wait=0) for _ in range(20)]
    wait_until(lambda: (begun := server.workspace / "begun").exists() and len(begun.read_text().split()) == 20)
    with ThreadPoolExecutor(100) as pool:
        waiting = [pool.submit(server.call, "GET", f"/messages/{one['id']}?wait=100") for one in slow * 5]
        wait_until(lambda: len(psutil.Process(server.process.pid).net_connections()) > 100)
        (samples,) = in_turns(lambda: round_trip(chat), count=300)
        for message in slow:
            server.call("POST", f"/messages/{message['id']}/cancel")
        assert {future.result()["state"] for future in waiting} == {"done"}
    report("status under load, median", statistics.median(samples), "ms", at_most=100)


def test_parsing_the_worst_markdown_while_another_conversation_goes_on(start_server, open_chat):
    server = start_server("ask", NO_TURN_LIMIT)
    other, process = open_chat(server), psutil.Process(server.process.pid)
    round_trip(other)
    seconds, shared_seconds, growth, beside = {}, {}, {}, []
    with ThreadPoolExecutor(1) as pool:
        for name, make in SHAPES.items():
            chat, text = open_chat(server), make()
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # starts the peak afresh
            before = megabytes(process, "VmRSS")
            seconds[name] = timed(lambda chat=chat, text=text: chat.say(text)) / 1000
            growth[name] = megabytes(process, "VmHWM") - before
            chat.turn("person")
            answer = pool.submit(lambda chat=chat, text=text: timed(lambda: chat.say(text)))
            while not answer.done():
                beside.append(round_trip(other))
            shared_seconds[name] = answer.result() / 1000
            chat.turn("person")
    slowest, largest = max(seconds, key=seconds.get), max(growth, key=growth.get)
    report(f"slowest of {len(SHAPES)} shapes, frame to ack ({slowest})", seconds[slowest], "s", at_most=2)
    report(f"most added memory ({largest})", growth[largest], "MB", at_most=200)
    report("the slowest while another conversation runs flat out", max(shared_seconds.values()), "s", at_most=2)
    report("status meanwhile, median", statistics.median(beside), "ms")
    report("status meanwhile, worst", max(beside), "ms")


def test_idle_and_after_10_000_messages(open_chat):
    chat = open_chat()
    process = psutil.Process(chat.relay.server.process.pid)

    def memory():
        return sum(megabytes(one, "VmRSS") for one in (process, *process.children(recursive=True)))

    chat.exchange(block("exec::true"))
    report("idle CPU, one browser connected", process.cpu_percent(30), "%", at_most=1)
    report("idle memory", memory(), "MB", at_most=150)
    for count in range(1, 10_001):
        chat.exchange(STATUS)
        if count in (1000, 5000, 10_000):
            report(f"memory after {count:,} messages", memory(), "MB", at_most=150)


def test_warm_start_and_a_client_command(server):
    starts = []
    for _ in range(5):
        server.stop()
        starts.append(timed(server.start) / 1000)
    commands = [timed(lambda: server.cli("status").check_returncode()) / 1000 for _ in range(10)]
    report("warm start to /healthz, median", statistics.median(starts), "s", at_most=3)
    report("conductor status, median", statistics.median(commands), "s", at_most=1)


@pytest.mark.parametrize(("files", "command_times"), [(2000, 3), (10_000, 6), (100_000, None)])
def test_an_edit_and_a_command_beside_status(open_chat, files, command_times):
    chat = open_chat()
    workspace = chat.relay.server.workspace
    for number in range(files):
        (folder := workspace / f"package{number // 100}").mkdir(exist_ok=True)
        (folder / f"module{number}.py").write_text(f"VALUE = {number}\n" + "# filler\n" * 20)
    values = itertools.count()

    def edit():
        old = next(values)
        change = f"<<<<<<< SEARCH\nVALUE = {old}\n=======\nVALUE = {old + 1}\n>>>>>>> REPLACE"
        return round_trip(chat, block(f"files/edit::package0/module0.py\n{change}"))

    def command():
        return round_trip(chat, block("exec::echo $RANDOM >> package0/module1.py"))

    report(f"{files:,} files: the first command, which reads them all", command() / 1000, "s")
    status, edited, commanded = map(statistics.median, in_turns(lambda: round_trip(chat), edit, command, count=100))
    assert len(chat.relay.server.call("GET", "/changes?path=package0")) == 301
    report(f"{files:,} files: status, median", status, "ms")
    report(f"{files:,} files: an edit, {edited:.1f} ms", edited / status, "times", at_most=1.5)
    report(f"{files:,} files: a sandboxed echo, {commanded:.1f} ms", commanded / status, "times", at_most=command_times)


def test_a_look_in_a_large_project(open_chat):
    chat = open_chat()
    server = chat.relay.server

    def look():
        return round_trip(chat, block("exec::ls"))

    empty = statistics.median(look() for _ in range(50))
    for top, files in (("src", 10_000), ("node_modules", 30_000)):
        for number in range(files):
            (folder := server.workspace / top / f"package{number // 10}").mkdir(parents=True, exist_ok=True)
            (folder / f"module{number}.js").touch()
    report("a look in an empty project, median", empty, "ms")
    report("10,000 files and node_modules: the first look", look(), "ms")
    report("10,000 files and node_modules: a look, median", statistics.median(look() for _ in range(50)), "ms")
