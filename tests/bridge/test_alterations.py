"""What follows a browser's verdict that the site did not send a turn as it was typed."""

import pytest

from tests.support.server import block

ECHO = block("exec::echo next")


@pytest.fixture
def chat(shared, connect_relay):
    return connect_relay(shared).chat().bind("auto")


def send_with(chat, verdict, turn_id=None):
    chat.say(ECHO)
    delivery = chat.delivery()
    chat.turn("delivery", turn_id, delivery_id=delivery["delivery_id"], verdict=verdict)
    chat.receipt(delivery)
    return delivery


@pytest.mark.parametrize(
    ("verdict", "words"),
    [
        ("escaped", "Markdown escapes"),
        ("cut", "cut off the end"),
        ("altered", "changed the text"),
        ("padded", "U+200B"),
    ],
)
def test_the_next_reply_tells_the_model_once_even_if_the_verdict_is_resent(chat, verdict, words):
    delivery = send_with(chat, verdict, "t1")
    told = chat.exchange(ECHO)
    chat.turn("delivery", "t1", delivery_id=delivery["delivery_id"], verdict=verdict)

    assert words in told.splitlines()[0]
    assert "Note:" not in chat.exchange(ECHO)


@pytest.mark.parametrize(("verdict", "warned"), [("exact", False), ("padded", False), ("escaped", True)])
def test_the_person_is_warned_of_damage_and_the_delivery_keeps_its_verdict(shared, connect_relay, verdict, warned):
    chat = connect_relay(shared).chat(platform=f"site-{verdict}").bind("auto")
    sent = send_with(chat, verdict)

    [delivery] = [one for one in shared.call("GET", "/deliveries")["items"] if one["id"] == sent["delivery_id"]]
    assert (delivery["verdict"], bool(delivery["explanation"])) == (verdict, verdict != "exact")
    assert (f"site-{verdict}" in shared.call("GET", "/overview")["alterations"]) == warned


def test_an_escaped_primer_is_told_of_in_its_own_chat_only(chat):
    other = chat.relay.chat().bind("auto")
    chat.turn("person", verdict="escaped")

    assert "Note:" not in other.exchange(ECHO)
    assert "Markdown escapes" in chat.exchange(ECHO)


def test_the_note_goes_again_when_its_reply_is_dropped(shared, chat):
    send_with(chat, "cut")
    chat.say(ECHO)
    shared.call("POST", f"/deliveries/{chat.delivery()['delivery_id']}/drop")

    assert chat.exchange(ECHO).count("cut off the end") == 1


def test_the_note_counts_against_the_budget_and_survives_a_failed_upload(chat):
    send_with(chat, "cut")
    chat.say(block("exec::seq 40000"))
    with_file = chat.delivery()
    chat.receipt(with_file, "failed", reason="upload_failed")

    for text in (with_file["text"], chat.reply()):
        assert text.count("cut off the end") == 1
        assert 7000 < len(text) <= 8000
