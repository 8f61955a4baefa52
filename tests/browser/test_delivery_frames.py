"""What the extension does with each frame that it can be sent, on pages that misbehave."""

import itertools
import threading

import pytest

from tests.browser.scripted_server import ScriptedServer
from tests.browser.standins import Reply
from tests.browser.steps import on
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]
AWKWARD = "two  spaces\n\n\tindented <b>&amp;</b> `code` 🙂\n  - item \n\nend"


@pytest.fixture
def scripted(tmp_path, browser):
    server = ScriptedServer(tmp_path)
    server.join(browser)
    yield server
    server.close()


@pytest.fixture
def chat(scripted, browser, site):
    """Opens a past conversation, once the test has set the site up."""

    def open_reported():
        tab = browser.open_chat(site, site.add_conversation())
        scripted.wait_for("browser.page", conversation_id=tab.conversation_id)
        return tab

    return open_reported


@on("firefox chatgpt", "chromium gemini", "chromium claude")
def test_text_that_the_editor_ignores_is_inserted_another_way(scripted, site, chat):
    site.set(ignores_dom_writes=True)
    delivery = scripted.deliver(site, chat().conversation_id, AWKWARD)

    scripted.receipt(delivery, "sent")

    assert [turn.text for turn in site.turns] == [delivery["text"]]


@on("chromium chatgpt")
def test_a_swallowed_click_is_not_a_send_and_is_made_good_once(scripted, site, chat):
    site.set(swallowed_clicks=1, holds_turns=True)
    delivery = scripted.deliver(site, chat().conversation_id, "result")

    scripted.wait_for("browser.turn", kind="delivery")
    assert scripted.received("browser.delivery_receipt") == []
    site.set(holds_turns=False)

    scripted.receipt(delivery, "sent")
    assert [turn.text for turn in site.turns] == [delivery["text"]]


@on("firefox gemini", "chromium chatgpt")
def test_a_long_reply_arrives_exactly(scripted, site, chat):
    delivery = scripted.deliver(site, chat().conversation_id, "\n".join([AWKWARD + " word  " * 40 + "."] * 90))

    scripted.receipt(delivery, "sent")

    assert [turn.text for turn in site.turns] == [delivery["text"]]


@on("chromium gemini")
def test_a_reply_that_the_editor_cuts_short_fails_and_is_taken_out(scripted, site, chat):
    site.set(cuts_input_at=100)
    tab = chat()
    delivery = scripted.deliver(site, tab.conversation_id, "long " * 100 + "end")

    scripted.receipt(delivery, "failed", reason="not_inserted")

    assert (site.turns, tab.draft) == ([], "")


@on("chromium chatgpt")
def test_replies_that_fail_in_a_hidden_tab_go_once_and_in_order_when_it_is_shown(scripted, site, chat):
    site.set(cuts_input_at=12)
    tab = chat()
    tab.hide()
    deliveries = [scripted.deliver(site, tab.conversation_id, f"result {number}") for number in range(3)]
    scripted.receipt(deliveries[0], "held", reason="hidden")
    assert (site.turns, tab.draft) == ([], "")

    site.set(cuts_input_at=None)
    tab.show()

    scripted.receipt(deliveries[-1], "sent")
    assert [turn.text for turn in site.turns] == [delivery["text"] for delivery in deliveries]


@on("firefox claude")
def test_a_withdrawn_reply_is_never_sent(scripted, site, chat):
    tab = chat()
    tab.type("half a")
    withdrawn = scripted.deliver(site, tab.conversation_id, "stale")
    scripted.receipt(withdrawn, "held", reason="draft")
    scripted.send("browser.withdraw", delivery_id=withdrawn["delivery_id"])
    wanted = scripted.deliver(site, tab.conversation_id, "fresh")
    scripted.receipt(wanted, "held", reason="draft")

    tab.clear()

    scripted.receipt(wanted, "sent")
    assert [turn.text for turn in site.turns] == [wanted["text"]]


@on("firefox gemini")
def test_nothing_is_typed_into_the_chat_that_a_tab_has_moved_to(scripted, site, chat):
    tab = chat()
    bound = tab.conversation_id
    tab.go_to(site.add_conversation())
    delivery = scripted.deliver(site, bound, "result")
    scripted.receipt(delivery, "held", reason="no_tab")
    assert tab.draft == ""

    tab.go_to(bound)

    scripted.receipt(delivery, "sent")
    assert [turn.conversation_id for turn in site.turns] == [bound]


@on("chromium claude", "firefox chatgpt")
def test_a_repeated_offer_is_sent_only_to_a_chat_whose_history_lacks_it(scripted, browser, site):
    has_it = site.add_conversation(("[baa:0a1b2c3d] result", "Thanks."))
    lacks_it = site.add_conversation()
    found = scripted.deliver(site, has_it, "", text="[baa:0a1b2c3d] result", marker="[baa:0a1b2c3d]", attempt=2)
    missing = scripted.deliver(site, lacks_it, "result", attempt=2)

    browser.open_chat(site, has_it)
    browser.open_chat(site, lacks_it)

    scripted.receipt(found, "sent")
    scripted.receipt(missing, "sent")
    assert [turn.conversation_id for turn in site.turns] == [lacks_it]


@on("firefox chatgpt", "chromium gemini", "chromium claude")
def test_a_delivery_opens_a_new_chat_and_its_answer_names_it(scripted, browser, site):
    site.script("The answer.")
    model = site.models[1]
    delivery = scripted.deliver(site, None, "A task", open=True, page_key="round-1", model=model)

    answer = scripted.wait_for("browser.final_message", delivery_id=delivery["delivery_id"])

    [turn] = site.turns
    assert (answer["raw_text"], answer["page_key"]) == ("The answer.", "round-1")
    assert answer["conversation_id"] == turn.conversation_id
    assert len(browser.chats(site)) == 1
    assert site.platform != "chatgpt" or turn.model == model


@on("firefox claude", "chromium chatgpt", "firefox gemini")
def test_an_answer_that_arrived_while_its_tab_was_closed_is_recovered(scripted, browser, site):
    gate = threading.Event()
    site.script(Reply("The answer.", gate=gate))
    conversation = site.add_conversation()
    delivery = scripted.deliver(site, conversation, "A task", open=True)
    scripted.receipt(delivery, "sent")
    browser.chats(site)[0].close()
    gate.set()
    wait_until(lambda: site.conversations[conversation].exchanges[-1].outcome)

    scripted.send(
        "browser.recover", **{name: delivery[name] for name in ("delivery_id", "platform", "conversation_id", "marker")}
    )

    answer = scripted.wait_for("browser.final_message")
    assert (answer["raw_text"], answer["via"], answer["delivery_id"]) == (
        "The answer.",
        "history",
        delivery["delivery_id"],
    )
    assert len(site.turns) == 1


@on("chromium claude", "firefox chatgpt")
def test_a_new_chat_keeps_its_key_through_a_reload_and_its_first_turn_but_no_further(scripted, browser, site):
    tab = browser.open_chat(site)
    key = scripted.wait_for("browser.page")["page_key"]
    tab.reload()
    tab.say("Hello")
    first = scripted.wait_for("browser.final_message")
    tab.go_to()
    tab.say("Hello again")

    second = scripted.wait_for("browser.final_message", conversation_id=site.turns[1].conversation_id)

    assert first["page_key"] == key != second["page_key"]


@on("firefox chatgpt", "chromium gemini", "chromium claude")
def test_an_answer_in_an_unknown_format_is_warned_of_and_read_from_the_page(scripted, browser, site):
    text = "Look:\n\n```baa\n@conductor::exec\n  ls  -l\n```"
    site.set(transport="changed")
    site.script(text, "Done.")
    tab = browser.open_chat(site)
    tab.say("Go")

    answer = scripted.wait_for("browser.final_message")

    assert (answer["raw_text"], answer["via"], answer["conversation_id"]) == (text, "dom", tab.conversation_id)
    assert answer["page_key"] == scripted.frames[0]["page_key"]
    assert scripted.received("browser.problem", kind="unreadable")


@on("chromium chatgpt")
def test_sends_that_no_observer_sees_are_still_warned_of_read_and_confirmed(scripted, site, chat):
    site.set(moved_endpoint=True)
    site.script("First.", "Second.")
    tab = chat()
    tab.say("Go")
    scripted.wait_for("browser.final_message", raw_text="First.", via="dom")

    delivery = scripted.deliver(site, tab.conversation_id, "result")

    scripted.wait_for("browser.final_message", raw_text="Second.", via="dom", delivery_id=delivery["delivery_id"])
    scripted.receipt(delivery, "sent")
    assert [frame["kind"] for frame in scripted.received("browser.turn")] == ["person", "delivery"]
    assert len(scripted.received("browser.problem", kind="unreadable", transport="unknown")) == 2


@on("chromium chatgpt")
def test_a_stopped_answer_is_never_read_from_the_page(scripted, site, chat):
    site.set(moved_endpoint=True)
    site.script(Reply("```baa\n@conductor::exec::rm -r build/tmp\n```", gate=threading.Event(), gate_at=35), "Next.")
    tab = chat()
    tab.say("Go")
    tab.wait_for_text("rm -r")
    tab.stop()
    tab.say("Something else")

    scripted.wait_for("browser.final_message", raw_text="Next.")

    assert len(scripted.received("browser.final_message")) == 1


@on("chromium chatgpt")
def test_the_site_sees_the_set_gap_between_automatic_sends(scripted, site, chat):
    tab = chat()
    scripted.send("hello_ack", protocol=1, sites={site.platform: {"send_gap_ms": 1500, "selectors": {}}})
    for number in range(3):
        scripted.deliver(site, tab.conversation_id, f"result {number}")

    turns = site.wait_for_turns(3)

    # A slow machine can only widen a gap.
    assert min(later.requested_at - earlier.requested_at for earlier, later in itertools.pairwise(turns)) >= 1.5
