"""Each site that a person switches on, both ways: the shipped extension between its stand-in and a real server."""

import threading

import pytest

from tests.browser.harness import KINDS
from tests.browser.standins import OPTIONAL_SITES, SECRET, Reply
from tests.browser.steps import three_turn_job, wait_until_settled
from tests.support.rounds import ask, grant, reaches
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def on_every_site(usual):
    """Run a test on each site in each browser. Only the `usual` "BROWSER SITE" is outside the exhaustive tests."""
    cases = [
        pytest.param(kind, platform, marks=[] if f"{kind} {platform}" == usual else [pytest.mark.exhaustive])
        for kind in KINDS
        for platform in OPTIONAL_SITES
    ]
    return pytest.mark.parametrize(("browser", "site"), cases, indirect=True)


@pytest.fixture(scope="module")
def _shared_server(_start_shared_server):
    """One for these tests alone, since a site that is on takes part in other tests' asks."""
    server = _start_shared_server()
    yield server
    server.kill()


@pytest.fixture
def server(shared, browser, site):
    """A server and a browser with the site switched on. Afterwards, no credential of the page may be on its disk."""
    server = shared
    server.call("PUT", f"/sites/{site.platform}", {"send_gap_ms": 0})
    browser.install(server.extension)
    browser.switch_on(site.platform)
    yield server
    stored = [server.output_file, *(path for path in server.home.rglob("*") if path.is_file())]
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == []


@on_every_site(usual="chromium deepseek")
def test_a_new_chat_reads_a_file_writes_a_script_after_approval_and_runs_it(server, browser, site):
    three_turn_job(server, browser, site)


@on_every_site(usual="firefox zai")
def test_a_stopped_answer_and_thinking_never_run_and_the_next_answer_does(server, browser, site):
    conversation = site.add_conversation()
    server.call("POST", "/bindings", {"platform": site.platform, "conversation_id": conversation, "mode": "auto"})
    stopped, thought, whole = (
        block(f"exec::echo {word} >> {conversation}") for word in ("stopped", "thought", "whole")
    )
    site.script(
        Reply(f"{stopped}\n\nMore.", gate=threading.Event(), gate_at=len(stopped)), Reply(whole, thinking=thought)
    )
    chat = browser.open_chat(site, conversation)

    chat.say("Go")
    wait_until(lambda: chat.messages[-1] == ("assistant", stopped))
    chat.stop()
    chat.say("Again")

    site.wait_for_turns(3)
    wait_until_settled(server, site, conversation)
    assert (server.workspace / conversation).read_text() == "whole\n"
    assert [turn.kind for turn in site.turns] == ["send"] * 3


@on_every_site(usual=None)
def test_an_ask_opens_a_chat_and_its_follow_up_reopens_it(server, browser, site):
    site.script(Reply("Voilà 🙂\n\n    a list", thinking="Hm."), "Two lines.")

    grant(server, round := ask(server, "What is this?", platform=site.platform))
    first = reaches(server, round, 60, state="answered")
    [tab] = browser.chats(site)
    tab.close()
    second = reaches(server, ask(server, "How long?", thread=round["thread"]), 60, state="answered")

    assert [(each["reply"], each["via"]) for each in (first, second)] == [
        ("Voilà 🙂\n\n    a list", "stream"),
        ("Two lines.", "stream"),
    ]
    opening, follow_up = site.turns
    assert ("What is this?" in opening.text, "How long?" in follow_up.text) == (True, True)
    assert (follow_up.conversation_id, follow_up.kind) == (opening.conversation_id, "send")
