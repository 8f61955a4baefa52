"""The cluster's throughput with one worker and with two: a browser's frame in, its reply out."""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.cluster import Cluster
from tests.support.figures import report, timed
from tests.support.server import block

CHATS = 16
# What a chat sends, and how often. The last is a command that mostly waits, on workers that take four at a time.
LOADS = [("status", 15), ("exec::true", 6), ("exec::sleep 1", 2)]


@pytest.fixture
def cluster(tmp_path, postgres, installed_database):
    postgres.stop()
    postgres.start(durable=True)
    cluster = Cluster(tmp_path, postgres, postgres.create(installed_database), heartbeat_seconds=5)
    yield cluster
    cluster.close()


def cpu_seconds(members):
    return sum(sum(psutil.Process(member.process.pid).cpu_times()[:2]) for member in members)


def converse(chat, instruction, turns):
    for _ in range(turns):
        assert "succeeded" in chat.exchange(block(f"@pool.all::{instruction}"))


@pytest.mark.parametrize("count", [1, 2])
def test_throughput(cluster, connect_relay, count):
    workers = [cluster.worker(f"node{n}", pools=["all"], env={"CONDUCTOR_SLOW_STEPS": "4"}) for n in range(count)]
    server, *_ = cluster.start(cluster.server(), *workers)
    chats = [connect_relay(server).chat().bind("auto", nodes=["pool.all"]) for _ in range(CHATS)]
    label = f"cluster, {count} worker{'s' * (count > 1)}"
    with ThreadPoolExecutor(CHATS) as pool:
        for instruction, turns in LOADS:
            list(pool.map(converse, chats, [instruction] * CHATS, [1] * CHATS))
            started, used = time.perf_counter(), cpu_seconds(cluster.members)
            list(pool.map(converse, chats, [instruction] * CHATS, [turns] * CHATS))
            rate = CHATS * turns / (time.perf_counter() - started)
            report(f"{label}: {instruction}, {CHATS} chats", rate, "a second")
            cpu = (cpu_seconds(cluster.members) - used) / (CHATS * turns)
            report(f"{label}: {instruction}, Conductor's CPU time a message", cpu * 1000, "ms")
    samples = [timed(lambda: converse(chats[0], "status", 1)) for _ in range(30)]
    report(f"{label}: status, one at a time, median", statistics.median(samples), "ms")
