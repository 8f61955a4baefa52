"""What a person's own turns, the signed-in account and the site's troubles do to a conversation."""

import pytest

from tests.support.server import block, blocks
from tests.support.waiting import wait_until

TOUCH = block("exec::touch made")


def holds(chat):
    return [hold["reason"] for hold in chat.overview()["holds"]]


def resume(chat):
    chat.relay.server.call("POST", f"/conversations/{chat.binding['conversation']}/resume", scope="browser")


@pytest.mark.parametrize("kind", ["person", "regenerate", "edit"])
def test_a_turn_cancels_the_consent_and_nothing_stale_is_typed(shared, relay, asking, kind):
    asking.say(TOUCH)
    consent = shared.wait_for_consent()
    asking.turn(kind)
    assert shared.api("POST", f"/consents/{consent['id']}/grant").status_code == 409
    assert relay.unread() == []
    assert "workspace" in asking.exchange(block("status"))
    assert not (shared.workspace / "made").exists()


def test_our_own_turn_and_a_resent_turn_cancel_nothing(shared, asking):
    asking.turn("person", "first")
    asking.say(TOUCH)
    asking.turn("person", "first")
    asking.turn("delivery")
    assert len(shared.pending_consents()) == 1


def test_after_a_regenerate_the_old_reply_is_held_and_new_changes_wait(shared, relay, auto):
    auto.say(TOUCH)
    old = auto.delivery()
    auto.turn("regenerate")
    relay.reconnect()
    assert relay.unread() == []
    assert [(one["id"], one["state"]) for one in auto.overview()["deliveries"]] == [(old["delivery_id"], "held")]

    auto.say(block("exec::touch again"))
    consent = shared.wait_for_consent()
    assert "replaces" in consent["reason"]
    shared.call("POST", f"/consents/{consent['id']}/grant")
    assert "touch again" in auto.reply()
    assert "succeeded" in auto.exchange(block("exec::touch third"))


def test_regenerating_an_answer_that_only_looked_asks_nothing(auto):
    auto.exchange(block("status"))
    auto.turn("regenerate")
    assert "succeeded" in auto.exchange(TOUCH)


@pytest.mark.parametrize("via", ["dom", "history", "delayed"])
def test_changes_that_did_not_come_from_the_stream_wait_even_in_auto(shared, auto, via):
    assert "succeeded" in auto.exchange(block("status"), via=via)
    auto.say(TOUCH, via=via)
    assert [choice["id"] for choice in shared.wait_for_consent()["choices"]] == ["once"]


def test_another_account_stops_execution_and_delivery_until_the_right_one_is_back(shared, relay):
    chat = relay.chat().bind("auto", principal="mine")
    chat.say(block("status"), principal="mine")
    delivery = chat.delivery()
    chat.say(TOUCH, principal="theirs")
    chat.say(TOUCH)
    resume(chat)
    relay.reconnect()
    assert relay.unread() == []
    assert chat.overview()["binding"]["identity"] == "MISMATCH"
    assert "another account" in chat.overview()["last_message"]["why"]

    relay.ask("browser.page", **chat.address, principal="mine")
    assert chat.delivery()["delivery_id"] == delivery["delivery_id"]
    assert not (shared.workspace / "made").exists()


def test_an_unknown_account_stops_only_a_strict_binding(shared, relay):
    chat = relay.chat().bind("auto", principal="mine")
    assert "succeeded" in chat.exchange(block("status"))
    assert chat.overview()["binding"]["identity"] == "UNKNOWN"
    shared.call("PATCH", f"/bindings/{chat.binding['id']}", {"strict": True})
    chat.say(TOUCH)
    assert chat.overview()["last_message"]["state"] == "waiting"
    relay.ask("browser.page", **chat.address, principal="mine")
    assert "succeeded" in chat.reply()


@pytest.mark.parametrize("kind", ["login", "challenge", "usage_limit"])
def test_a_wall_pauses_the_conversation(relay, auto, kind):
    relay.ask("browser.problem", **auto.address, kind=kind)
    auto.say(block("status"))
    assert (holds(auto), auto.overview()["last_message"]["state"]) == ([kind], "waiting")
    resume(auto)
    assert "succeeded" in auto.reply()


def test_an_unreadable_turn_warns_until_the_site_is_readable_again(shared, relay):
    chat = relay.chat(platform="shifty")
    warnings = lambda: [one["text"] for one in shared.call("GET", "/overview")["warnings"] if "shifty" in one["text"]]  # noqa: E731
    relay.ask("browser.problem", **chat.address, kind="unreadable", transport="websocket")
    chat.say("From the page.", via="dom")
    assert "websocket" in warnings()[0]
    chat.say("From the stream.")
    assert warnings() == []


def test_the_same_failure_three_times_running_pauses_the_chat(shared, relay, auto):
    for _ in range(2):
        auto.exchange(block("exec::false"))
    auto.say(block("exec::false"))
    assert wait_until(lambda: holds(auto)) == ["repeated_failure"]
    assert relay.unread() == []
    resume(auto)
    assert "failed" in auto.reply()


def test_the_same_test_failing_after_different_edits_is_no_loop(auto):
    for attempt in range(4):
        assert "failed" in auto.exchange(blocks(f"files/write::a.py\nx = {attempt}", "exec::false"))


@pytest.mark.slow
def test_the_turn_limit_pauses_until_a_person_writes(start_server, connect_relay):
    chat = connect_relay(start_server(env={"CONDUCTOR_TURN_LIMIT": "2"})).chat().bind()
    for _ in range(2):
        chat.exchange(block("status"))
    chat.say(block("status"))
    assert holds(chat) == ["turn_limit"]
    chat.turn("person")
    assert "succeeded" in chat.exchange(block("status"))


@pytest.mark.slow
def test_pausing_everything_holds_scripts_and_chats_alike(server, connect_relay):
    chat = connect_relay(server).chat().bind()
    server.cli("pause")
    chat.say(block("status"))
    chat.turn("delivery")
    message = server.submit(block("status"))
    assert (message["state"], chat.relay.unread()) == ("waiting", [])
    server.cli("resume")
    assert server.settled(message)["state"] == "done"
    assert "succeeded" in chat.reply()


def test_disconnecting_a_chat_ends_its_steps_and_jobs_without_a_reply(shared, relay, auto):
    auto.exchange(block("jobs/start::echo up; sleep 600"))
    assert [job["command"] for job in auto.overview()["jobs"]] == ["echo up; sleep 600"]
    auto.say(blocks("exec::touch begun; sleep 600", "exec::touch made"))
    wait_until((shared.workspace / "begun").exists)
    shared.call("DELETE", f"/bindings/{auto.binding['id']}", scope="browser")
    message = shared.settled(auto.overview()["last_message"])
    assert [step["state"] for step in message["instructions"]] == ["interrupted", "skipped"]
    assert (auto.overview()["jobs"], auto.overview()["deliveries"], relay.unread()) == ([], [], [])


@pytest.mark.parametrize("detour", ["a typo", "prose first", "a look first", "an old answer continued"])
def test_no_detour_gets_a_regenerated_answers_changes_past_the_person(shared, auto, detour):
    auto.exchange(TOUCH, id="old")
    if detour == "an old answer continued":
        auto.say(f"{TOUCH}\nThere.", "old")
    auto.turn("regenerate")
    start = {"prose first": "Let me see.", "a look first": block("status")}.get(detour, "")
    if detour == "a typo":
        auto.exchange(block("exce::touch again"))
    elif start:
        shared.settled(auto.say(start, "new") and auto.overview()["last_message"])
    auto.say(f"{start}\n{block('exec::touch again')}", "new")
    assert "replaces" in shared.wait_for_consent()["reason"]


def test_a_plain_turn_lets_a_running_step_finish_and_reply(shared, auto):
    auto.say(block("exec::touch begun; until [ -e go ]; do sleep 0.02; done; echo finished"))
    wait_until((shared.workspace / "begun").exists)
    auto.turn("person")
    (shared.workspace / "go").touch()
    assert "finished" in auto.reply()


def test_connecting_a_chat_again_keeps_what_it_does_not_name(relay):
    chat = relay.chat().bind("read-only", principal="mine").bind()
    assert (chat.binding["mode"], chat.binding["identity"]) == ("read-only", "MATCH")
