"""Rounds through the real server, the real extension and the stand-in sites."""

import threading

import pytest

from tests.browser.standins.model import Reply
from tests.browser.steps import connected_chat, on, wait_for_delivery
from tests.support.rounds import ask, attachment, grant, reaches
from tests.support.server import block

pytestmark = pytest.mark.slow


def bound_thread(server, site):
    """The id of a past chat, which is bound to a thread of the same name."""
    bound = site.add_conversation()
    server.call("POST", "/bindings", {"platform": site.platform, "conversation_id": bound, "thread": bound})
    return bound


@on("firefox chatgpt", "chromium claude")
def test_a_conversation_is_opened_with_an_upload_and_continued_after_its_tab_is_closed(shared, browser, site):
    browser.install(shared.extension)
    site.script("A list.", "Two lines.")
    files = [attachment("notes.txt", b"milk\neggs\n")]
    grant(shared, round := ask(shared, "What is this?", platform=site.platform, attachments=files))
    first = reaches(shared, round, 60, state="answered")
    assert (first["reply"], first["binding"], first["identity"]) == ("A list.", "bound", "MATCH")

    [tab] = browser.chats(site)
    tab.close()
    assert (
        reaches(shared, ask(shared, "How long?", thread=round["thread"]), 60, state="answered")["reply"] == "Two lines."
    )
    opening, follow_up = site.turns
    assert [(file.name, file.data) for file in opening.attachments] == [("notes.txt", b"milk\neggs\n")]
    assert (follow_up.conversation_id, follow_up.kind) == (opening.conversation_id, "send")


@pytest.mark.parametrize(
    ("browser", "site", "transport"),
    [
        ("firefox", "chatgpt", "delta"),
        ("chromium", "gemini", "webchannel"),
        ("firefox", "claude", "timeline"),
        ("chromium", "claude", "completion"),
    ],
    indirect=["browser", "site"],
)
def test_a_reopened_chat_is_not_forked_by_a_turn_before_its_messages_have_loaded(shared, browser, site, transport):
    site.set(transport=transport, holds_history=True)
    site.script("In context.")
    browser.install(shared.extension)
    bound = bound_thread(shared, site)
    round = ask(shared, "And then?", thread=bound)

    wait_for_delivery(shared, site, bound, "held", "no_composer")
    [tab] = browser.chats(site)
    assert (tab.draft, site.turns) == ("", [])

    site.set(holds_history=False)
    assert reaches(shared, round, 60, state="answered")["reply"] == "In context."
    assert [(turn.conversation_id, turn.kind) for turn in site.turns] == [(bound, "send")]


@on("firefox chatgpt", "chromium chatgpt")
def test_an_answer_that_the_page_shows_before_the_observers_have_read_its_request_is_the_rounds(shared, browser, site):
    site.script("Quick.")
    browser.install(shared.extension)
    bound = bound_thread(shared, site)
    tab = browser.open_chat(site, bound)
    # The observers read a request's body with this method, and the page never calls it.
    tab.run(
        """const { arrayBuffer } = Response.prototype;
        const released = new Promise((resolve) => (window.release = resolve));
        Response.prototype.arrayBuffer = function () { return released.then(() => arrayBuffer.call(this)); };"""
    )
    warnings = shared.journal("site.unreadable")
    round = ask(shared, "Now?", thread=bound)
    tab.wait_for_text("Quick.")
    tab.wait_until_idle()

    tab.run("release()")

    round = reaches(shared, round, state="answered")
    assert (round["reply"], round["via"]) == ("Quick.", "stream")
    assert shared.journal("site.unreadable") == warnings


@pytest.mark.parametrize(
    ("browser", "site", "page_load"),
    [("firefox", "gemini", True), ("chromium", "chatgpt", False)],
    indirect=["browser", "site"],
)
def test_the_answer_is_recovered_when_the_tab_moves_on_and_the_chat_is_reopened(shared, browser, site, page_load):
    browser.install(shared.extension)
    bound, other = bound_thread(shared, site), site.add_conversation()
    tab = browser.open_chat(site, bound)
    site.script(Reply("The whole answer.", gate=(gate := threading.Event()), gate_at=4), "The next answer.")
    round = reaches(shared, ask(shared, "First", thread=bound), state="sent")
    queued = ask(shared, "Second", thread=bound)

    tab.load(site.url(other)) if page_load else tab.go_to(other)
    gate.set()
    browser.open_chat(site, bound)
    round = reaches(shared, round, 60, state="answered")
    assert round["reply"] == "The whole answer."
    if page_load:
        assert (round["via"], round["recoveries"]) == ("history", 1)
    assert reaches(shared, queued, 60, state="answered")["reply"] == "The next answer."
    assert [turn.conversation_id for turn in site.turns] == [bound, bound]
    assert tab.draft == ""


def test_chatgpt_consults_gemini_and_claude(shared, chromium, standins):
    chatgpt, gemini, claude = (standins[name] for name in ("chatgpt", "gemini", "claude"))
    chatgpt.script(block("@chats::ask::Tabs or spaces?"), "They disagree.")
    gemini.script("Spaces, says Gemini.")
    claude.script("Tabs, says Claude.")
    connected_chat(shared, chromium, chatgpt, mode="ask").say("Ask the others.")
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant")

    results = chatgpt.wait_for_turns(2, timeout=90)[1].text
    assert all(answer in results for answer in ("Spaces, says Gemini.", "Tabs, says Claude."))
    assert ["Tabs or spaces?" in turn.text for turn in gemini.turns + claude.turns] == [True, True]
    assert shared.pending_consents() == []
