"""A chat keeps its connection, whatever addresses the site takes it through."""

import threading

import pytest

from tests.browser.standins import Reply
from tests.browser.steps import on, overview, press, wait_for_delivery, wait_until_settled
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
rarely = pytest.mark.exhaustive


def connect_new_chat(server, browser, site):
    (server.workspace / "a.txt").write_text("the-result")
    browser.install(server.extension)
    chat = browser.open_chat(site)
    press(browser.open_popup(chat), "Connect this chat")
    wait_until(lambda: "@conductor::" in chat.draft)
    return chat


@pytest.mark.parametrize(
    ("browser", "settings"),
    [
        ("firefox", {"provisional_address": "after", "real_address": "answer_end"}),
        ("chromium", {"provisional_path": "/c/draft-{id}", "real_address": "held"}),
        ("chromium", {"provisional_address": "after", "provisional_path": "/c/WEB:{id}", "chat_path": "/thread/{id}"}),
        pytest.param("chromium", {"provisional_address": "after"}, marks=rarely),
        pytest.param("firefox", {"real_address": "held", "project": "g-p-68ab12-demo"}, marks=rarely),
        pytest.param("firefox", {"provisional_address": "after", "provisional_path": "/c/{id}"}, marks=rarely),
        pytest.param("firefox", {"provisional_address": None, "layout": "old"}, marks=rarely),
    ],
    indirect=["browser"],
    ids=str,
)
def test_a_new_chat_is_one_chat_throughout_and_after_a_reload(shared, browser, standins, settings):
    site = standins["chatgpt"]
    site.set(**settings)
    site.script(block("files/read::a.txt"), "Done.", block("files/read::a.txt"), "Done.")
    chat = connect_new_chat(shared, browser, site)

    site.set(holds_turns=True)  # so that the extension sees the address well before the chat's id
    chat.send()
    browser.open_popup(chat).wait_for_text("Send the primer again")
    site.set(holds_turns=False)
    site.wait_for_turns(2)
    wait_until_settled(shared, site, chat.conversation_id)
    site.set(real_address="answer_start")
    wait_until(lambda: chat.conversation_id in chat.url)
    chat.reload()
    chat.say("Again")

    turns = site.wait_for_turns(4)
    assert {turn.conversation_id for turn in turns} == {chat.conversation_id}
    assert ["the-result" in turn.text for turn in turns] == [False, True, False, True]


@on("chromium chatgpt")
def test_a_chat_whose_first_turn_is_refused_is_still_connected(shared, browser, site):
    site.set(refuses_turns_after=0)
    site.script(block("files/read::a.txt"), "Done.")
    chat = connect_new_chat(shared, browser, site)
    chat.send()
    wait_until(lambda: chat.url == site.url())

    site.set(refuses_turns_after=None)
    chat.say("Again")

    assert "the-result" in site.wait_for_turns(2)[1].text


@on("firefox chatgpt")
def test_a_reply_is_not_typed_into_the_chat_that_the_person_opens_at_an_unknown_address(shared, browser, site):
    site.set(chat_path="/thread/{id}")
    other = site.add_conversation()
    site.script(block("exec::echo the-result"), "Done.")
    chat = connect_new_chat(shared, browser, site)
    chat.send()
    consent, own = shared.wait_for_consent(), chat.conversation_id

    chat.go_to(other)
    shared.call("POST", f"/consents/{consent['id']}/grant", {})
    wait_for_delivery(shared, site, own, "held", "no_tab")
    chat.go_to(own)

    assert site.wait_for_turns(2)[1].conversation_id == own


def click_new(chat, tag, address=None):
    """Click a link of the sidebar, or a button that leads nowhere."""
    chat.run(
        """const control = Object.assign(document.createElement(args[0]), { id: "new", textContent: "Here" });
        if (args[1]) control.href = args[1];
        control.onclick = (event) => (event.preventDefault(), args[1] && standin.navigate(args[1]));
        document.querySelector("nav").append(control);""",
        tag,
        address,
    )
    chat.click("#new")


@pytest.mark.parametrize(
    ("browser", "site", "is_old"),
    [("chromium", "chatgpt", True), ("firefox", "gemini", False)],
    indirect=["browser", "site"],
)
def test_a_chat_that_is_opened_before_the_first_turn_has_an_id_does_not_get_the_connection(
    shared, browser, site, is_old
):
    other = site.add_conversation() if is_old else None
    site.script(*[block("files/read::a.txt")] * 2)
    chat = connect_new_chat(shared, browser, site)
    site.set(holds_turns=True)
    chat.send()
    click_new(chat, "a", site.url(other))
    chat.wait_until_ready()
    chat.say("Something else")

    site.set(holds_turns=False)

    own, other = (turn.conversation_id for turn in site.turns)
    theirs = wait_until(lambda: (found := overview(shared, site, other)) and found["last_message"] and found)
    assert (theirs["binding"], theirs["last_message"]["state"]) == (None, "rejected")
    wait_until(lambda: (overview(shared, site, own) or {}).get("binding"))


@on("chromium chatgpt")
@pytest.mark.parametrize("provisional", ["/c/local-chatgpt%3A{id}", pytest.param("/c/draft-{id}", marks=rarely)])
def test_a_chat_with_an_unreadable_stream_a_late_address_and_a_click_stays_connected(
    shared, browser, site, provisional
):
    site.set(transport="changed", real_address="held", provisional_path=provisional)
    site.script(Reply(block("exec::echo the-result"), gate=(gate := threading.Event()), gate_at=3), "Done.")
    chat = connect_new_chat(shared, browser, site)
    chat.send()
    wait_until(lambda: len(chat.messages) == 2)
    gate.set()
    consent = shared.wait_for_consent()
    click_new(chat, "button")
    site.set(real_address="answer_start")
    wait_until(lambda: chat.conversation_id in chat.url)

    shared.call("POST", f"/consents/{consent['id']}/grant", {})

    assert "the-result" in site.wait_for_turns(2)[1].text


def test_only_a_connected_tab_holds_the_lock_that_keeps_it_from_freezing(shared, browser, standins):
    def holds_lock(tab):
        return tab.run("return (await navigator.locks.query()).held.length") == 1

    chat = connect_new_chat(shared, browser, standins["claude"])
    other = browser.open_chat(standins["gemini"])
    wait_until(lambda: holds_lock(chat))
    assert not holds_lock(other)

    press(browser.open_popup(chat), "Disconnect")

    wait_until(lambda: not holds_lock(chat))
