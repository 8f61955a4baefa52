"""A round's answer is the reply to the turn that it sent, and whatever else happens ends in a clear state."""

from urllib.parse import quote

import pytest

from tests.support.rounds import ask, bind_thread, kill, reaches, read, sent_round
from tests.support.server import block
from tests.support.waiting import wait_until


def test_neither_an_earlier_message_nor_its_repeat_nor_its_continuation_is_the_answer(shared, chat):
    round = ask(shared, thread=chat.thread)
    delivery = chat.delivery()
    chat.say("Earlier.", id="early")
    chat.receipt(delivery)
    assert chat.say("Earlier.", id="early")["duplicate"]
    chat.say("Earlier. And more.", id="early")
    assert read(shared, round)["state"] == "sent"
    chat.say("The answer.")
    chat.say("A later message.")
    assert read(shared, round)["reply"] == "The answer."


def test_a_message_that_names_another_turn_is_not_the_answer(shared, chat):
    chat.turn("person", "theirs")
    round, _ = sent_round(chat, turn_id="ours")
    chat.say("For the person.", in_reply_to="theirs")
    chat.say("For the round.", in_reply_to="ours")
    assert read(shared, round)["reply"] == "For the round."


def test_an_answer_that_names_its_delivery_needs_no_receipt(shared, chat):
    round = ask(shared, thread=chat.thread)
    chat.say("Four.", delivery_id=chat.delivery()["delivery_id"])
    assert read(shared, round)["reply"] == "Four."


@pytest.mark.parametrize("kind", ["person", "regenerate", "edit"])
def test_a_persons_turn_after_the_send_fails_the_round(shared, chat, kind):
    round, _ = sent_round(chat)
    chat.turn(kind)
    chat.say("For the person.")
    assert {"state": "failed", "error_code": "person_took_over", "reply": None}.items() <= read(shared, round).items()


def test_a_persons_turn_before_the_send_does_not(shared, chat):
    round = ask(shared, thread=chat.thread)
    chat.turn("person")
    chat.say("For the person.")
    chat.reply()
    chat.say("Four.")
    assert read(shared, round)["reply"] == "Four."


def test_an_answer_that_names_its_turn_is_still_taken_after_a_persons_turn(shared, chat):
    round, _ = sent_round(chat, turn_id="ours")
    chat.turn("person")
    chat.say("For the person.")
    chat.say("For the round.", in_reply_to="ours")
    assert read(shared, round)["reply"] == "For the round."


def test_what_the_person_gets_after_a_cut_stream_is_not_the_answer(shared, connect_relay):
    chat = bind_thread(connect_relay(shared, features=["recover"]))
    round, _ = sent_round(chat, turn_id="ours")
    chat.relay.ask("browser.problem", **chat.address, kind="incomplete", detail="cut")
    chat.turn("person")
    chat.say("For the person.")
    chat.say("For the round.", in_reply_to="ours", via="history")
    assert read(shared, round)["reply"] == "For the round."


@pytest.mark.parametrize("detail", ["stopped", "cut", "max_tokens"])
def test_an_incomplete_answer_fails_the_round_and_frees_the_queue(shared, chat, detail):
    round, _ = sent_round(chat)
    ask(shared, "next", thread=chat.thread)
    chat.relay.ask("browser.problem", **chat.address, kind="incomplete", detail=detail)
    assert read(shared, round)["error_code"] == "incomplete"
    assert "next" in chat.reply()


def test_the_wrong_account_blocks_a_round_until_the_right_one_is_back(shared, relay):
    chat = bind_thread(relay, principal="me")
    relay.ask("browser.page", **chat.address, principal="someone")
    round = ask(shared, thread=chat.thread, wait=3600)
    assert (round["state"], round["identity"], round["binding"]) == ("blocked", "MISMATCH", "paused")
    assert relay.unread() == []
    relay.ask("browser.page", **chat.address, principal="me")
    chat.receipt(delivery := chat.delivery())
    assert delivery["principal"] == "me"
    chat.say("From the wrong account.", principal="someone")
    assert read(shared, round)["state"] == "blocked"
    chat.say("Four.", principal="me")
    assert read(shared, round)["reply"] == "Four."


@pytest.mark.parametrize(
    ("state", "reason", "shown", "code"),
    [
        ("held", "busy", "sending", None),
        ("held", "no_tab", "sending", None),
        ("held", "login", "blocked", "login"),
        ("held", "draft", "blocked", "draft"),
        ("uncertain", "unverified", "blocked", "uncertain"),
        ("failed", "not_inserted", "failed", "not_sent"),
    ],
)
def test_a_receipt_shows_in_the_round(shared, chat, state, reason, shown, code):
    round = ask(shared, thread=chat.thread)
    chat.receipt(chat.delivery(), state, reason=reason)
    round = read(shared, round)
    assert (round["state"], round["error_code"], bool(round["error"])) == (shown, code, bool(code))


def test_an_uncertain_round_goes_on_when_a_person_marks_it_sent(shared, chat):
    round = ask(shared, thread=chat.thread)
    chat.receipt(delivery := chat.delivery(), "uncertain")
    shared.call("POST", f"/deliveries/{delivery['delivery_id']}/mark-sent")
    chat.say("Four.")
    assert read(shared, round)["reply"] == "Four."


def test_a_killed_rounds_unsent_turn_is_withdrawn(shared, connect_relay):
    chat = bind_thread(connect_relay(shared, features=["withdraw"]))
    round = ask(shared, thread=chat.thread)
    delivery = chat.delivery()
    assert kill(shared, round)["state"] == "killed"
    chat.relay.expect("browser.withdraw", delivery_id=delivery["delivery_id"])
    chat.relay.reconnect()
    assert chat.relay.unread() == []


@pytest.mark.parametrize("named", [False, True])
def test_a_killed_rounds_late_answer_is_not_the_next_rounds(shared, chat, named):
    killed, late = sent_round(chat)
    kill(shared, killed)
    round = ask(shared, thread=chat.thread)
    if named:
        chat.reply()
        chat.say("Late.", delivery_id=late["delivery_id"])
    else:
        chat.say("Late.")
        chat.reply()
    chat.say("Fresh.")
    assert [read(shared, one)["reply"] for one in (killed, round)] == [None, "Fresh."]


def test_killing_an_answered_round_keeps_its_answer(shared, chat):
    round, _ = sent_round(chat)
    chat.say("Four.")
    assert kill(shared, round)["reply"] == "Four."


def test_unbinding_a_thread_kills_its_rounds(shared, chat):
    rounds = [ask(shared, thread=chat.thread) for _ in range(2)]
    shared.call("DELETE", path := f"/threads/{quote(chat.thread, safe='')}", scope="api")
    assert [(one["state"], one["binding"]) for one in (read(shared, one) for one in rounds)] == [("killed", "none")] * 2
    assert shared.api("GET", path).status_code == 404
    assert ask(shared, thread=chat.thread)["waiting_for"] == "consent"


def test_kill_counts_what_it_stopped_on_that_thread_alone(shared, relay, chat):
    other = ask(shared, thread=bind_thread(relay).thread)
    ask(shared, thread=chat.thread)
    shared.call("POST", "/cycles", {"task": "Go", "thread": chat.thread})
    assert shared.call("POST", "/kill", {"thread": "no such thread"}) == {"killed": 0}
    assert shared.call("POST", "/kill", {"thread": chat.thread}) == {"killed": 2}
    assert read(shared, other)["state"] == "sending"


def test_without_a_workspace_blocks_never_run_and_are_the_answer(shared, chat):
    round, delivery = sent_round(chat)
    assert "```baa" not in delivery["text"]
    chat.say(reply := block("files/list"))
    assert read(shared, round)["reply"] == reply
    assert chat.relay.unread() == []


def test_with_a_workspace_the_chat_looks_and_its_first_reply_without_blocks_answers(shared, looking):
    (shared.workspace / "a.txt").write_text("the needle")
    round, delivery = sent_round(looking)
    assert "It is read-only" in delivery["text"]
    assert "the needle" in looking.exchange(block("files/read::a.txt"))
    assert "Policy denied it" in looking.exchange(block("files/write::b.txt\nx"))
    assert read(shared, round)["state"] == "sent"
    looking.say("It holds a needle.")
    assert read(shared, round)["reply"] == "It holds a needle."
    assert not (shared.workspace / "b.txt").exists()
    assert "```baa" not in sent_round(looking)[1]["text"]


def test_results_that_find_no_tab_are_offered_again_with_leave_to_open_one(shared, looking):
    sent_round(looking)
    looking.say(block("status"))
    looking.receipt(looking.delivery(), "held", reason="no_tab")
    assert looking.delivery()["open"] is True


def test_a_step_that_asks_shows_its_consent_in_the_round(shared, relay):
    chat = bind_thread(relay, workspace="project", mode="ask")
    round, _ = sent_round(chat)
    chat.say(block("files/write::b.txt\nx"))
    assert read(shared, round, "wait=3600")["consent_id"] == shared.wait_for_consent()["id"]
    chat.turn("person")
    assert read(shared, round)["error_code"] == "person_took_over"


def test_kill_ends_a_running_step_and_sends_no_result(shared, relay):
    chat = bind_thread(relay, workspace="project", mode="auto")
    round, _ = sent_round(chat)
    chat.say(block("exec::touch started; sleep 600"))
    wait_until((shared.workspace / "started").exists)
    reaches(shared, round, waiting_for="steps")
    kill(shared, round)
    ask(shared, "next", thread=chat.thread)
    assert "next" in chat.reply()
    assert chat.overview()["running"] == []


def test_blocks_in_a_killed_rounds_late_answer_do_not_run(shared, relay):
    chat = bind_thread(relay, workspace="project", mode="auto")
    kill(shared, sent_round(chat)[0])
    chat.say(block("files/write::late.txt\nx"))
    ask(shared, "next", thread=chat.thread)
    assert "next" in chat.reply()
    assert not (shared.workspace / "late.txt").exists()


def test_after_a_persons_turn_their_blocks_run_and_a_killed_rounds_still_do_not(shared, relay):
    chat = bind_thread(relay, workspace="project", mode="auto")
    kill(shared, sent_round(chat, turn_id="ours")[0])
    chat.turn("person")
    assert "first" in chat.exchange(block("exec::echo first"))
    chat.say(block("files/write::late.txt\nx"), in_reply_to="ours")
    assert "second" in chat.exchange(block("exec::echo second"))
    assert not (shared.workspace / "late.txt").exists()


def test_a_workspace_whose_folder_has_gone_does_not_hold_a_round_up(shared, relay):
    chat = bind_thread(relay, workspace="project")
    shared.workspace.rename(moved := shared.workspace.with_name("moved"))
    try:
        assert "```baa" in sent_round(chat)[1]["text"]
    finally:
        moved.rename(shared.workspace)
