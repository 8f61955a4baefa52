"""The console's pages with 100,000 instructions stored."""

import re
import statistics
from datetime import UTC, datetime
from functools import partial

from tests.support.console import Console, text_of
from tests.support.figures import report, timed
from tests.support.history import INSTRUCTIONS, seed_history
from tests.support.server import block

TARGET_MS = 300


def test_pages_with_a_long_history(server, connect_relay):
    server.stop()
    seed_history(server.home)
    console, relay = Console(server.start()), connect_relay(server)
    for number in range(20):
        relay.chat().bind().say(block(f"files/write::note{number}.txt\n" + "a line\n" * 40))
    assert f"{INSTRUCTIONS + 20} instructions" in text_of(console.page("instructions/instruction/"))

    listed = re.findall(r'<a href="/admin/([\w/]*)" class="c-place', console.page().text)
    oldest = console.page("instructions/message/1/change/").url.removeprefix(console.root)
    pages = {path or "dashboard": path for path in listed} | {
        "the timeline of 50,000 messages": "instructions/conversation/1/",
        "its oldest page": oldest,
        "the last page of instructions": "instructions/instruction/?p=2000",
        "a search of the instructions": "instructions/instruction/?q=module77777",
        "a search for a rare word": "search/?q=module77777",
        "a search for a word that every step has": "search/?q=module",
        "a search for a changed file": "search/?q=ÜBERSICHT-4321.md",
        "a search for words of a step and of its file": "search/?q=module+übersicht",
        "a search that finds nothing": "search/?q=нет+такого",
        "a search of the conversations": "instructions/conversation/?q=module",
        "a search that every instruction matches": "instructions/instruction/?q=module",
        "a day of the journal": f"conductor/journalentry/?since={datetime.now(UTC).date()}",
        "the failed instructions": "instructions/instruction/?state__exact=failed",
        "a search of the journal": "conductor/journalentry/?q=failed",
        "a new rule": "instructions/policyrule/add/",
        "a new binding": "instructions/binding/add/",
    }
    assert len(listed) > 15
    assert "Übersicht-4321.md" in text_of(console.page(pages["a search for a changed file"]))
    for name, path in pages.items():
        samples = [timed(partial(console.page, path)) for _ in range(8)]
        report(f"console, median, {name}", statistics.median(samples[1:]), "ms", at_most=TARGET_MS)
    report(
        "console, the whole journal as CSV", timed(partial(console.page, "conductor/journalentry/journal.csv")), "ms"
    )
