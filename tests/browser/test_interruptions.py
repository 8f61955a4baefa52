"""A person, a site or another browser gets in the way of a job."""

import threading

import pytest

from tests.browser.standins import Reply
from tests.browser.steps import badge, connected_chat, on, overview, press, wait_for_delivery, wait_until_settled
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]
ECHO = block("exec::echo the-result")
WRITE = block("files/write::made.txt\nhello")


def replies(site):
    return [turn for turn in site.turns if turn.text.startswith("[baa:")]


def hold_behind_a_draft(server, chat):
    """Have a result become ready while the person is typing."""
    gate = threading.Event()
    chat.site.script(Reply(ECHO, gate=gate))
    chat.say("Go")
    chat.type("half a sen")
    gate.set()
    return wait_for_delivery(server, chat.site, chat.conversation_id, "held", "draft")


@on("firefox chatgpt", "chromium gemini")
def test_a_draft_is_neither_sent_nor_erased_and_the_popup_says_why_the_reply_waits(shared, browser, site):
    chat = connected_chat(shared, browser, site)
    hold_behind_a_draft(shared, chat)
    browser.open_popup(chat).wait_for_text("holds a draft of yours")
    assert (chat.draft, len(site.turns)) == ("half a sen", 1)

    chat.clear()

    reply = site.wait_for_turns(2)[1].text
    assert ("the-result" in reply, "half a sen" in reply) == (True, False)


@on("chromium chatgpt")
def test_a_reply_waits_while_the_button_still_means_stop(shared, browser, site):
    site.set(stuck_on_stop=True)
    site.script(ECHO)
    chat = connected_chat(shared, browser, site)
    chat.say("Go")
    wait_for_delivery(shared, site, chat.conversation_id, "held", "busy")
    assert (chat.draft, len(site.turns)) == ("", 1)

    site.set(stuck_on_stop=False)

    assert "the-result" in site.wait_for_turns(2)[1].text
    assert chat.run("return standin.voiceClicks") == 0


def click_without_confirmation(server, browser, site):
    """Return a chat whose reply the site has recorded, without having told the page."""
    gate = threading.Event()
    site.script(Reply(ECHO, gate=gate))
    chat = connected_chat(server, browser, site)
    chat.say("Go")
    chat.wait_for("return standin.busy()")
    site.set(holds_turns=True)
    gate.set()
    site.wait_for_turns(2)
    return chat


@on("firefox chatgpt", "chromium claude")
def test_a_tab_closed_after_the_click_is_uncertain_until_the_chat_shows_the_turn(shared, browser, site):
    chat = click_without_confirmation(shared, browser, site)
    conversation = chat.conversation_id

    chat.close()
    wait_for_delivery(shared, site, conversation, "uncertain")
    site.set(holds_turns=False)
    browser.open_chat(site, conversation)

    wait_until(lambda: not overview(shared, site, conversation)["deliveries"])
    assert len(replies(site)) == 1


@on("firefox gemini")
def test_a_second_browser_finds_what_the_first_sent_before_it_died(shared, browser, site, chromium):
    conversation = click_without_confirmation(shared, browser, site).conversation_id
    browser.uninstall()
    site.set(holds_turns=False)

    chromium.install(shared.extension)
    chromium.open_chat(site, conversation)

    wait_until(lambda: not overview(shared, site, conversation)["deliveries"])
    assert len(replies(site)) == 1


@on("chromium chatgpt")
def test_a_failed_reply_is_shown_and_goes_when_the_person_retries_it(server, browser, site):
    site.script(ECHO)
    chat = connected_chat(server, browser, site)
    site.set(cuts_input_at=20)
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text("did not take the whole text")
    wait_until(lambda: badge(popup) == "!")
    assert chat.draft == ""

    site.set(cuts_input_at=None)
    press(popup, "Retry")

    assert "the-result" in site.wait_for_turns(2)[1].text
    wait_until(lambda: badge(popup) == "")


@pytest.mark.parametrize(
    ("browser", "site", "interrupt"),
    [
        pytest.param("firefox", "claude", lambda chat: chat.say("no, stop"), id="writes"),
        pytest.param("chromium", "chatgpt", lambda chat: chat.regenerate(), id="regenerates"),
        pytest.param("chromium", "gemini", lambda chat: chat.edit("Something else"), id="edits"),
    ],
    indirect=["browser", "site"],
)
def test_a_waiting_approval_is_cancelled_when_the_person_moves_on(shared, browser, site, interrupt):
    (shared.workspace / "notes.txt").write_text("the-result")
    site.script(WRITE, "Very well.", block("files/read::notes.txt"))
    chat = connected_chat(shared, browser, site, "ask")
    chat.say("Go")
    consent = shared.wait_for_consent()
    chat.wait_until_idle()

    interrupt(chat)

    wait_until(lambda: overview(shared, site, chat.conversation_id)["last_message"]["state"] == "ignored")
    assert shared.api("POST", f"/consents/{consent['id']}/grant").status_code == 409
    assert not (shared.workspace / "made.txt").exists()
    chat.say("And now?")
    assert "the-result" in wait_until(lambda: replies(site))[0].text


@on("firefox chatgpt")
def test_a_held_result_reaches_a_regenerated_branch_only_as_news(shared, browser, site):
    chat = connected_chat(shared, browser, site)
    hold_behind_a_draft(shared, chat)
    site.script("Another answer.", block("status"))

    chat.regenerate()
    wait_for_delivery(shared, site, chat.conversation_id, "held", "stale")
    chat.clear()
    chat.say("And now?")

    news, _, results = wait_until(lambda: replies(site))[0].text.partition("Conductor's results.")
    assert "Since your last message" in news
    assert ("the-result" in news, "the-result" in results) == (True, False)
    assert "@conductor::status: succeeded" in results
    assert site.turns[-2].text == "And now?"


@on("chromium chatgpt", "firefox gemini")
def test_another_account_stops_the_chat_until_the_right_one_is_back(shared, browser, site):
    site.script(block("exec::touch made.txt"), "Done.")
    chat = connected_chat(shared, browser, site)
    site.set(account="bob")
    chat.reload()
    popup = browser.open_popup(chat)
    popup.wait_for_text("Another account is signed in")

    chat.say("Go")
    wait_until(lambda: overview(shared, site, chat.conversation_id)["last_message"])
    shared.submit(block("status"))  # the worker has now had its turn
    assert (replies(site), (shared.workspace / "made.txt").exists()) == ([], False)

    site.set(account="ada")
    chat.reload()
    popup.wait_for_text("Same account")


@pytest.mark.parametrize(
    ("browser", "site", "status", "told"),
    [
        ("firefox", "chatgpt", 401, "wants you to sign in"),
        ("chromium", "chatgpt", 403, "security check"),
        ("chromium", "claude", 429, "usage limit"),
    ],
    indirect=["browser", "site"],
)
def test_a_site_that_turns_a_reply_away_pauses_the_chat_until_it_is_resumed(shared, browser, site, status, told):
    site.script(ECHO, Reply(status=status), "Done.")
    chat = connected_chat(shared, browser, site)
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text(told)
    assert (len(site.refused), replies(site)) == (1, [])

    press(popup, "Resume")

    site.wait_for_turns(2)
    wait_until_settled(shared, site, chat.conversation_id)
    assert [turn.text for turn in replies(site)] == [site.refused[0].text]


@on("chromium chatgpt")
def test_a_login_page_in_place_of_the_chat_pauses_it(shared, browser, site):
    chat = connected_chat(shared, browser, site)
    hold_behind_a_draft(shared, chat)
    conversation = chat.conversation_id

    site.set(wall="login")
    chat.load(site.url(conversation))

    holds = wait_until(lambda: overview(shared, site, conversation)["holds"])
    assert [hold["reason"] for hold in holds] == ["login"]
