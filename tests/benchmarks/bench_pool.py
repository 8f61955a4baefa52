"""What a long queue of tasks costs everything else."""

import statistics
from functools import partial

from tests.benchmarks.bench_server import NO_TURN_LIMIT, in_turns, round_trip
from tests.support.figures import report, timed
from tests.support.team import add_group, approve, make_role, taken

QUEUED = 1000


def test_status_with_1000_tasks_queued(start_server, connect_relay):
    """In both servers one task is being answered. In one, 1,000 more wait: half for that site, half for other tasks."""
    chats = []
    for queued in (0, QUEUED):
        relay = connect_relay(server := start_server("auto", NO_TURN_LIMIT))
        make_role(server, "claude")
        add_group(server, "first")
        approve(server)
        taken(relay, "claude")
        if queued:
            add_group(server, *(f"t{n} after t{n - 1}" if n % 2 else f"t{n}" for n in range(queued)))
            approve(server)
        assert server.call("GET", "/status")["tasks"] == {"running": 1} | ({"queued": queued} if queued else {})
        chats.append(relay.chat().bind())

    ways = {
        "@conductor::status": (500, round_trip),
        "GET /status": (500, lambda chat: timed(lambda: chat.relay.server.call("GET", "/status"))),
        "conductor status": (20, lambda chat: timed(lambda: chat.relay.server.cli("status").check_returncode())),
    }
    for name, (count, measure) in ways.items():
        before, after = map(statistics.median, in_turns(*(partial(measure, chat) for chat in chats), count=count))
        report(f"{name}, median, none queued", before, "ms")
        report(f"{name}, median, 1,000 tasks queued", after, "ms", at_most=1.2 * before)
