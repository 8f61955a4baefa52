"""Nothing is lost and nothing runs twice, whichever part of the cluster fails."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.cluster import post_until_stored
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.deployment]

UNSETTLED = "SELECT count(*) FROM instructions_message WHERE settled_at IS NULL"
STARTS = "SELECT count(*), count(DISTINCT subject) FROM conductor_journalentry WHERE event = 'step.started'"


def states(message):
    return [step["state"] for step in message["instructions"]]


def hold(server, target, place, name="held"):
    """Start a step that counts its runs in the file `name`, and goes on until the file `go` appears."""
    text = block(f"@{target}::exec::echo run >> {name}; until [ -e go ]; do sleep 0.1; done")
    message = server.submit(text, wait=0)
    wait_until((place.workspace / name).exists, what="the step to start")
    return message


def commands_of(member):
    return [child for child in psutil.Process(member.process.pid).children(recursive=True) if child.name() == "bash"]


def have_ended(commands):
    return not psutil.wait_procs(commands, timeout=0.1)[1]


def runs_in(*places):
    files = [place.workspace / "runs" for place in places]
    return Counter(line for file in files if file.exists() for line in file.read_text().split())


@pytest.mark.timeout(400)
def test_the_same_500_messages_sent_to_both_servers_at_once_run_once_each(cluster):
    workers = [cluster.worker(name, pools=["all"]) for name in ("north", "south")]
    servers = cluster.start(cluster.server(), cluster.server(), *workers)[:2]
    targets = ["conductor", "north", "south", "pool.all"]

    def send(job):
        number, server = job
        # Every step's start is counted in the journal, and every ninth leaves its own mark too.
        tool = "status" if number % 9 else f"exec::echo {number} >> runs"
        return post_until_stored([server], f"m{number}", block(f"@{targets[number % 4]}::{tool}"))

    with ThreadPoolExecutor(24) as pool:
        answers = list(pool.map(send, [(number, server) for number in range(500) for server in servers]))
    wait_until(lambda: cluster.query(UNSETTLED) == [(0,)], 120)

    for first, second in zip(answers[::2], answers[1::2], strict=True):
        assert first["id"] == second["id"]
        assert first["duplicate"] != second["duplicate"]
    assert cluster.query("SELECT state, count(*) FROM instructions_instruction GROUP BY 1") == [("succeeded", 500)]
    assert cluster.query(STARTS) == [(500, 500)]
    assert runs_in(cluster, *workers) == Counter(map(str, range(0, 500, 9)))


def test_killing_a_server_and_a_worker_and_flushing_redis_mid_run_loses_and_repeats_nothing(cluster):
    workers = north, south = [cluster.worker(name, pools=["all"]) for name in ("north", "south")]
    servers = one, two = cluster.start(cluster.server(), cluster.server(), *workers)[:2]
    doomed, spared = hold(two, "north", north), hold(two, "south", south)
    commands = commands_of(north)
    failures = {10: cluster.redis.client.flushall, 20: one.kill, 30: north.kill, 40: cluster.redis.client.flushall}

    def send(number):
        failures.get(number, bool)()
        text = block(f"@{'pool.all' if number % 2 else 'conductor'}::exec::echo {number} >> runs")
        return post_until_stored(servers, f"m{number}", text)

    with ThreadPoolExecutor(6) as pool:
        messages = [two.settled(message) for message in list(pool.map(send, range(50)))]

    runs = runs_in(cluster, *workers)
    for number, message in enumerate(messages):
        assert (*states(message), runs[str(number)]) in {("succeeded", 1), ("interrupted", 1), ("interrupted", 0)}
    # Those sent last were never with a process that died, so they must have run.
    assert {state for message in messages[40:] for state in states(message)} == {"succeeded"}
    assert states(two.settled(doomed)) == ["interrupted"]
    assert commands
    assert have_ended(commands)
    (south.workspace / "go").touch()
    assert states(two.settled(spared)) == ["succeeded"]
    assert [(worker.workspace / "held").read_text() for worker in workers] == ["run\n", "run\n"]


def test_a_servers_restart_leaves_the_steps_of_one_that_shares_its_data_folder_alone(cluster):
    one, two = cluster.server(), cluster.server()
    two.home, two.env = one.home, one.env
    cluster.start(one, two)
    assert two.stop() == 0
    message = hold(one, "conductor", cluster)
    two.start().kill()
    two.start()
    wait_until(lambda: cluster.query("SELECT count(*) FROM conductor_process") == [(2,)], what="the burial")
    (cluster.workspace / "go").touch()
    assert states(two.settled(message)) == ["succeeded"]
    assert one.stop() == 0
    undo = f"/messages/{message['id']}/undo"
    # The command writes only `held`, so `go` stays until it is chosen.
    plan = {file["path"]: file["reason"] for file in two.call("POST", undo, json={"dry_run": True})["files"]}
    assert plan["go"] == "unexplained"
    assert two.call("POST", undo, json={"choose": ["go"]})["restored"] == ["go", "held"]


def test_a_node_that_dies_fails_its_own_steps_hands_over_a_pools_and_is_then_refused(cluster):
    server, north = cluster.start(cluster.server(), cluster.worker("north", pools=["all"]))
    changed = server.submit(block("@north::files/write::a.txt\nx"))
    server.call("POST", "/pause")
    named = server.submit(blocks("@north::exec::pwd", "@north::exec::touch never", "@north::exec::pwd"))
    pooled = server.submit(blocks(*["@pool.all::exec::pwd"] * 2))
    south = cluster.worker("south", pools=["all"]).start()
    north.kill()
    server.call("POST", "/resume")

    named = server.settled(named)
    assert states(named) == ["failed", "skipped", "failed"]
    assert "north went offline before this step started" in named["reply"]
    assert [step["result"].strip() for step in server.settled(pooled)["instructions"]] == [str(south.workspace)] * 2
    (error,) = server.submit(block("@north::status"))["errors"]
    assert "@north is offline. Use one of: @conductor, @south, @pool.all." in error["message"]
    assert "- @north: offline" in server.submit(block("describe"))["reply"]
    refused = server.api("POST", f"/messages/{changed['id']}/undo")
    assert (refused.status_code, "is offline" in refused.json()["message"]) == (409, True)

    north.start()
    assert server.call("POST", f"/messages/{changed['id']}/undo")["restored"] == ["a.txt"]


def test_a_worker_stops_cleanly_and_its_next_start_takes_up_only_what_still_belongs_there(cluster):
    slow_beats = {"CONDUCTOR_HEARTBEAT_SECONDS": "30"}
    server, north = cluster.start(
        cluster.server(env=slow_beats), cluster.worker("north", env=slow_beats, pools=["old"])
    )
    text = blocks("@north::exec::touch begun; sleep 600", "@north::status", "@pool.old::status")
    message = server.submit(text, wait=0)
    wait_until((north.workspace / "begun").exists)
    commands = commands_of(north)
    assert north.stop() == 0
    assert have_ended(commands)
    assert cluster.query("SELECT node FROM conductor_process") == [("conductor",)]
    north.pools = []
    cluster.worker("south", env=slow_beats, pools=["old"]).start()
    north.start()
    message = server.settled(message)
    assert states(message) == ["interrupted", "succeeded", "failed"]
    assert "@pool.old no longer leads to north" in message["reply"]
    assert "WARNING" not in north.output


def test_a_restart_of_redis_and_a_redelivery_lose_and_repeat_nothing(cluster):
    server, north = cluster.start(cluster.server(), cluster.worker("north"))
    north.process.send_signal(signal.SIGSTOP)
    held = server.submit(block("@north::exec::echo run >> held; until [ -e go ]; do sleep 0.1; done"), wait=0)
    # The frozen worker may have had one read under way, so of two tasks at least the second stays in Redis.
    twin = server.submit(block("@north::exec::echo run >> twin; until [ -e go ]; do sleep 0.1; done"), wait=0)
    tasks = cluster.redis.client.lrange("node.north", 0, -1)
    north.process.send_signal(signal.SIGCONT)
    wait_until(lambda: (north.workspace / "held").exists() and (north.workspace / "twin").exists())
    cluster.redis.client.lpush("node.north", *tasks * 3)
    wait_until(lambda: not cluster.redis.client.llen("node.north"))

    cluster.redis.kill()
    during = [
        server.submit(block(f"@{target}::exec::echo {target} >> runs"), wait=0) for target in ("north", "conductor")
    ]
    cluster.redis.start()
    (north.workspace / "go").touch()
    assert [states(server.settled(message)) for message in (held, twin, *during)] == [["succeeded"]] * 4
    assert [(north.workspace / name).read_text() for name in ("held", "twin")] == ["run\n"] * 2
    assert runs_in(cluster, north) == {"north": 1, "conductor": 1}
    wait_until(lambda: cluster.redis.client.pubsub_numsub("conductor.0.__group__wakeups")[0][1] == 2, what="wake-ups")


def test_a_long_outage_of_the_database_buries_nobody_and_keeps_a_result(cluster):
    cluster.env["CONDUCTOR_HEARTBEAT_SECONDS"] = "2"
    members = server, north = cluster.start(cluster.server(), cluster.worker("north"))
    message = hold(server, "north", north)
    before = cluster.query("SELECT id, started_at FROM conductor_process ORDER BY id")
    cluster.postgres.stop()
    (north.workspace / "go").touch()
    for member in members:
        wait_until(lambda member=member: "does not reach the database" in member.output)
        member.process.send_signal(signal.SIGSTOP)
    cluster.postgres.start()

    # An hour later the server is back first, and for a while it finds the worker silent.
    cluster.query("UPDATE conductor_process SET beat_at = now() - interval '1h', steady_since = now() - interval '2h'")
    server.process.send_signal(signal.SIGCONT)
    steady = "SELECT 1 FROM conductor_process WHERE now() - steady_since BETWEEN '4 seconds' AND '1 minute'"
    wait_until(lambda: cluster.query(steady))
    north.process.send_signal(signal.SIGCONT)

    assert states(server.settled(message)) == ["succeeded"]
    assert cluster.query("SELECT id, started_at FROM conductor_process ORDER BY id") == before


def test_a_worker_that_was_given_up_ends_its_commands_and_joins_again(cluster):
    server, north = cluster.start(cluster.server(), cluster.worker("north"))
    message = hold(server, "north", north)
    commands = commands_of(north)
    north.process.send_signal(signal.SIGSTOP)
    assert states(server.settled(message)) == ["interrupted"]
    north.process.send_signal(signal.SIGCONT)
    wait_until(lambda: have_ended(commands))
    wait_until(lambda: states(server.submit(block("@north::status"))) == ["succeeded"])
    assert (north.workspace / "held").read_text() == "run\n"
