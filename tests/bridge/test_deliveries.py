import hashlib

import pytest

from tests.support.relay import Chat
from tests.support.server import block


def echo(word):
    return block(f"exec::echo {word}")


def steer(server, delivery, action):
    return server.api("POST", f"/deliveries/{delivery['delivery_id']}/{action}", scope="browser")


def test_an_unanswered_or_held_delivery_is_offered_again_under_the_same_id(relay, auto):
    auto.say(echo("one"))
    first = auto.delivery()
    relay.reconnect()
    second = auto.delivery()
    auto.receipt(second, "held", reason="draft")
    assert "draft" in auto.overview()["deliveries"][0]["explanation"]
    relay.reconnect()
    third = auto.delivery()
    assert [(one["delivery_id"], one["attempt"]) for one in (second, third)] == [
        (first["delivery_id"], n) for n in (2, 3)
    ]
    assert third["only_here"]
    auto.receipt(third)
    relay.reconnect()
    assert relay.unread() == []


def test_the_next_delivery_waits_until_this_one_is_sent(shared, relay, auto):
    auto.say(echo("one"))
    auto.say(echo("two"))
    first = auto.delivery()
    shared.settled(auto.overview()["last_message"])
    assert relay.unread() == []
    auto.receipt(first)
    assert "one" in first["text"]
    assert len(relay.unread()) == 1
    assert "two" in auto.reply()


def test_a_delivery_that_another_browser_reports_sent_is_withdrawn(shared, connect_relay):
    holder, other = connect_relay(shared, features=["withdraw"]), connect_relay(shared)
    chat = holder.chat().bind("auto")
    chat.say(echo("one"))
    Chat(other, **chat.address).receipt(offered := chat.delivery())
    assert [frame["delivery_id"] for frame in holder.unread("browser.withdraw")] == [offered["delivery_id"]]


def test_a_refusal_does_not_overtake_the_reply_before_it(shared, asking):
    asking.say(echo("one"))
    asking.say(block("nonsense"))
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant")
    assert "one" in asking.reply()
    assert "unknown_tool" in asking.reply()


@pytest.mark.parametrize("state", ["failed", "uncertain"])
@pytest.mark.parametrize("action", ["retry", "drop", "mark-sent"])
def test_a_stuck_delivery_waits_for_a_person(shared, relay, auto, state, action):
    auto.say(echo("one"))
    auto.receipt(stuck := auto.delivery(), state, reason="closed")
    auto.say(echo("two"))
    shared.settled(auto.overview()["last_message"])
    relay.reconnect()
    assert relay.unread() == []

    assert steer(shared, stuck, action).ok
    if action == "retry":
        again = auto.delivery()
        assert (again["delivery_id"], again["attempt"], again["confirmed"]) == (stuck["delivery_id"], 2, True)
        auto.receipt(again)
    assert "two" in auto.reply()
    assert steer(shared, stuck, "retry").status_code == 409


def test_a_persons_word_covers_only_the_offer_that_follows_it(shared, relay, auto):
    auto.say(echo("one"))
    auto.receipt(stuck := auto.delivery(), "uncertain")
    steer(shared, stuck, "retry")
    assert auto.delivery()["confirmed"]
    relay.reconnect()
    assert not auto.delivery()["confirmed"]


def test_offers_that_are_never_answered_are_bounded(relay, auto):
    auto.say(echo("one"))
    for attempt in range(1, 11):
        assert auto.delivery()["attempt"] == attempt
        relay.reconnect()
    assert relay.unread() == []
    assert auto.overview()["deliveries"][0]["state"] == "uncertain"


def test_a_delivery_follows_the_browser_that_last_reported_its_chat(shared, connect_relay):
    first, second = connect_relay(shared, features=["withdraw"]), connect_relay(shared)
    chat = first.chat().bind("auto")
    chat.say(echo("one"))
    offered = chat.delivery()
    assert second.unread() == []
    second.ask("browser.page", **chat.address)
    again = Chat(second, **chat.address).delivery()
    assert (again["delivery_id"], again["attempt"]) == (offered["delivery_id"], 2)
    assert first.expect("browser.withdraw")["delivery_id"] == offered["delivery_id"]
    first.ask("browser.page", **chat.address)
    assert (again["only_here"], chat.delivery()["only_here"]) == (False, False)


def test_a_much_longer_result_is_attached_whole_and_falls_back_to_text(shared, auto):
    auto.say(block("exec::seq 160000"))
    delivery = auto.delivery()
    (manifest,) = delivery["attachments"]
    data = shared.api("GET", manifest["url"].removeprefix("/api/v1"), scope="browser").content
    assert data.decode().split() == [str(number) for number in range(1, 160_001)]
    assert (manifest["size"], manifest["sha256"]) == (len(data), hashlib.sha256(data).hexdigest())
    assert manifest["name"] in delivery["text"]
    assert len(delivery["text"]) <= 8000

    auto.receipt(delivery, "failed", reason="upload_failed")
    fallback = auto.delivery()
    assert fallback["attachments"] == []
    assert "artifacts/read" in fallback["text"]
    assert "Attached" not in fallback["text"]


def test_a_workspace_file_is_attached_and_masked(shared, auto):
    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
    (shared.workspace / "plot.png").write_bytes(picture)
    (shared.workspace / "notes.txt").write_text("key: sk-" + "a1B2" * 10)
    auto.say(block("files/attach::plot.png") + "\n" + block("files/attach::notes.txt"))
    files = auto.delivery()["attachments"]
    image, notes = (shared.api("GET", file["url"].removeprefix("/api/v1"), scope="browser").content for file in files)
    assert (image, files[0]["media_type"]) == (picture, "image/png")
    assert notes.startswith(b"key: [masked")


def test_the_typed_length_is_set_per_site(shared, relay):
    shared.call("PUT", "/sites/terse", {"typed_characters": 2000})
    chat = relay.chat(platform="terse").bind("auto")
    assert 1500 < len(chat.exchange(block("exec::seq 1000"))) <= 2000
    assert shared.api("PUT", "/sites/terse", {"typed_characters": 10}).status_code == 422


def test_an_answer_to_a_deliverys_turn_shows_that_it_was_sent(auto):
    auto.say(echo("one"))
    auto.delivery()
    auto.turn("delivery", "t1")
    auto.say("Thanks.", in_reply_to="t1")
    assert auto.overview()["deliveries"] == []
