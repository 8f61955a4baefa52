"""From a stream's last byte to the site's next turn request, through the extension and a real server."""

import argparse
import statistics
from pathlib import Path

from bridge.browsers import shipped
from tests.browser.steps import connected_chat
from tests.support.figures import report
from tests.support.server import block

TURNS = 30
LONG_TURNS = 10


def test_turnaround_of_status_with_no_gap(server, browser, site, request):
    server.call("PUT", f"/sites/{site.platform}", {"send_gap_ms": 0})
    site.script(*[block("status")] * TURNS, "Done.")
    connected_chat(server, browser, site).say("Go")
    _, *results = site.wait_for_turns(TURNS + 1)
    assert all("succeeded" in turn.text for turn in results)
    median = statistics.median(turn.requested_at - turn.previous_last_byte_at for turn in results) * 1000
    report(f"last byte to next turn, median ({request.node.callspec.id})", median, "ms", at_most=250)


def test_turnaround_at_the_full_budget(server, browser, site, request):
    server.call("PUT", f"/sites/{site.platform}", {"send_gap_ms": 0})
    (server.workspace / "long.py").write_text(Path(argparse.__file__).read_text())
    site.script(*[block("files/read::long.py")] * LONG_TURNS, "Done.")
    connected_chat(server, browser, site).say("Go")
    _, *results = site.wait_for_turns(LONG_TURNS + 1, timeout=120)
    budget = shipped.definitions()[site.platform]["budget_characters"]
    assert all(len(turn.text) > budget - 2000 for turn in results)
    median = statistics.median(turn.requested_at - turn.previous_last_byte_at for turn in results) * 1000
    report(f"last byte to next full turn, median ({request.node.callspec.id})", median, "ms", at_most=500)
