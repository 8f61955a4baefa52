"""Lost sockets, orphans, time limits, erasure, and a server that is killed at each checkpoint."""

import pytest

from tests.support.rounds import ask, attachment, bind_thread, grant, opened_by, reaches, read, sent_round
from tests.support.server import block
from tests.support.waiting import wait_until


@pytest.fixture
def recovering(shared, connect_relay):
    return connect_relay(shared, features=["recover"])


def opening(server, relay):
    round = ask(server, platform="chatgpt")
    grant(server, round)
    delivery = relay.expect("browser.deliver")
    return round, delivery, opened_by(relay, delivery)


def orphans(server):
    return server.call("GET", "/orphans", scope="api")["items"]


def test_after_a_lost_socket_the_answer_is_looked_for_and_the_task_is_not_sent_again(shared, recovering):
    chat = bind_thread(recovering)
    round, delivery = sent_round(chat)
    recovering.reconnect()
    wanted = recovering.expect("browser.recover", delivery_id=delivery["delivery_id"], marker=delivery["marker"])
    chat.say("Found.", delivery_id=wanted["delivery_id"], via="history")
    assert {"reply": "Found.", "via": "history", "recoveries": 1}.items() <= read(shared, round).items()
    assert recovering.unread() == []


def test_a_cut_stream_is_looked_for_before_the_round_fails(shared, recovering):
    chat = bind_thread(recovering)
    round, delivery = sent_round(chat)
    recovering.ask("browser.problem", **chat.address, kind="incomplete", detail="cut")
    recovering.expect("browser.recover")
    chat.say("Whole.", delivery_id=delivery["delivery_id"], via="history")
    assert read(shared, round)["reply"] == "Whole."


def test_an_uncertain_first_turn_is_an_orphan_that_can_be_adopted(shared, recovering):
    round, delivery, chat = opening(shared, recovering)
    chat.receipt(delivery, "uncertain")
    assert {"state": "blocked", "binding": "orphaned"}.items() <= read(shared, round).items()
    [orphan] = orphans(shared)
    assert (orphan["round"], orphan["conversation_id"]) == (round["id"], None)
    assert shared.call("GET", "/status")["orphans"] == 1
    del chat.address["page_key"]
    chat.say("Said before the chat was bound.", id="answer")

    adopt = f"/orphans/{orphan['id']}/adopt"
    assert shared.api("POST", adopt, {}).json()["code"] == "no_conversation_id"
    taken = bind_thread(recovering).address["conversation_id"]
    assert shared.api("POST", adopt, {"conversation_id": taken}).json()["code"] == "already_bound"
    shared.call("POST", adopt, {"conversation_id": chat.address["conversation_id"], "thread": "adopted"})
    recovering.expect("browser.recover", conversation_id=chat.address["conversation_id"])
    chat.say("Said before the chat was bound.", id="answer", delivery_id=delivery["delivery_id"], via="history")
    expected = {"reply": "Said before the chat was bound.", "thread": "adopted", "binding": "bound"}
    assert expected.items() <= read(shared, round).items()
    assert shared.api("POST", adopt, {}).status_code == 409
    assert recovering.unread() == []


def test_dismissing_an_orphan_ends_its_round_and_frees_the_thread(shared, relay):
    round, delivery, chat = opening(shared, relay)
    chat.receipt(delivery, "uncertain")
    shared.call("POST", f"/orphans/{orphans(shared)[0]['id']}/dismiss")
    assert (read(shared, round)["state"], orphans(shared)) == ("killed", [])
    assert ask(shared, thread=round["thread"])["waiting_for"] == "consent"


def test_an_orphan_whose_id_turns_up_closes_by_itself(shared, relay):
    round, delivery, chat = opening(shared, relay)
    chat.receipt(delivery)
    relay.reconnect()
    wait_until(lambda: orphans(shared))
    chat.say("Four.")
    assert (read(shared, round)["reply"], orphans(shared)) == ("Four.", [])


@pytest.mark.slow
def test_a_server_killed_at_every_checkpoint_sends_once_and_loses_nothing(server, connect_relay):
    """One kill, with a round waiting at each checkpoint, a cycle dispatched and a consultation under way."""
    relay = connect_relay(server)
    unopened, _, opened = opening(server, relay)
    lost, lost_delivery, lost_chat = opening(server, relay)
    consenting = ask(server, "consenting")
    offered, sent, answered, cycling, consulting = (bind_thread(relay) for _ in range(5))
    looking, stepping = (bind_thread(relay, workspace="project", mode="auto") for _ in range(2))
    rounds = {chat: sent_round(chat)[0] for chat in (sent, answered, looking, stepping)}
    rounds[offered], offer = ask(server, thread=offered.thread), offered.delivery()
    queued = ask(server, "queued", thread=sent.thread)
    answered.say("Answer.")
    looking.say(block("exec::echo x >> once.txt"))
    results = looking.delivery()
    stepping.say(block("exec::touch started; sleep 600"))
    wait_until((server.workspace / "started").exists)

    cycle = f"/cycles/{server.call('POST', '/cycles', {'task': 'Go', 'thread': cycling.thread})['id']}"
    cycling.reply()
    cycling.say("Do it.")
    server.call("POST", f"{cycle}/dispatch", {"number": 1})
    server.call("POST", "/policy-rules", {"effect": "allow", "tool": "ask", "target": "claude"})
    consulting.bind("auto").say(block("@claude::ask::Well?"))
    consulted = opened_by(relay, question := relay.expect("browser.deliver", platform="claude"))
    consulted.receipt(question, conversation_id=consulted.address["conversation_id"])

    server.kill()
    server.start()
    relay.reconnect()

    # What was offered comes again under its own id, so a browser that had sent it only says so.
    for chat, before in ((offered, offer), (looking, results)):
        chat.receipt(again := chat.delivery())
        assert (again["delivery_id"], again["attempt"]) == (before["delivery_id"], 2)
    assert "interrupted" in stepping.reply()
    opened.receipt(relay.expect("browser.deliver", page_key=opened.address["page_key"], attempt=2))
    rounds[opened] = unopened
    for chat in (offered, sent, looking, stepping, opened):
        chat.say("Answer.")
    assert [read(server, round)["reply"] for round in rounds.values()] == ["Answer."] * 6
    assert read(server, rounds[offered])["recoveries"] == 1
    assert (server.workspace / "once.txt").read_text() == "x\n"
    assert "queued" in sent.reply()
    assert read(server, queued)["state"] == "sent"

    lost_chat.receipt(relay.expect("browser.deliver", delivery_id=lost_delivery["delivery_id"]), "uncertain")
    [orphan] = orphans(server)
    server.call("POST", f"/orphans/{orphan['id']}/adopt", {"conversation_id": lost_chat.address["conversation_id"]})
    lost_chat.say("Answer.")
    assert read(server, lost)["reply"] == "Answer."

    grant(server, consenting)
    assert "consenting" in relay.expect("browser.deliver", conversation_id=None, attempt=1)["text"]
    assert server.api("POST", f"{cycle}/dispatch", {"number": 1}).json()["code"] == "already_dispatched"
    consulted.say("Quite well.")
    assert "Quite well." in consulting.reply()
    assert relay.unread() == []


@pytest.mark.slow
def test_silence_and_an_undecided_consent_run_out_but_many_rounds_do_not(start_server, connect_relay):
    limits = {"ROUND_SECONDS": "3", "CONSENT_SECONDS": "1", "TURN_LIMIT": "1", "ROUND_TEXT_SECONDS": "1"}
    server = start_server(
        env={f"CONDUCTOR_{name}": value for name, value in (limits | {"KEEP_ROUND_TEXT": "1"}).items()}
    )
    relay = connect_relay(server, features=["recover"])
    silent, delivery = sent_round(bind_thread(relay))
    undecided = ask(server)
    chat = bind_thread(relay, workspace="project")
    for _ in range(3):
        round, _ = sent_round(chat)
        chat.exchange(block("status"))
        chat.say("Fine.")
        assert read(server, round)["reply"] == "Fine."

    relay.expect("browser.recover", delivery_id=delivery["delivery_id"])
    reaches(server, silent, state="failed", error_code="no_answer")
    reaches(server, undecided, state="failed", error_code="consent_expired")
    assert read(server, round)["reply"] == "Fine."


@pytest.mark.slow
def test_a_collected_rounds_text_is_erased_everywhere_and_an_uncollected_one_is_kept(start_server, connect_relay):
    server = start_server(env={"CONDUCTOR_ROUND_TEXT_SECONDS": "1"})
    relay = connect_relay(server)
    chat, other = bind_thread(relay, workspace="project"), bind_thread(relay)
    uncollected, _ = sent_round(other, "lingering")
    other.say("Kept.")
    (server.workspace / "zebra.txt").write_text("zebra in a file")
    files = [attachment("zebra.md", b"zebra", "/zebra/zebra.md")]
    grant(server, round := ask(server, "zebra task", context="zebra context", attachments=files, thread=chat.thread))
    chat.receipt(delivery := chat.delivery())
    chat.exchange(block("files/read::zebra.txt"))
    chat.say("zebra answer")
    cycle = f"/cycles/{server.call('POST', '/cycles', {'task': 'zebra goal', 'thread': chat.thread})['id']}"
    chat.reply()
    chat.say("zebra summary\nCONDUCTOR_DONE")

    assert read(server, round)["reply"] == "zebra answer"
    assert "zebra summary" in server.call("GET", cycle)["reply"]
    reaches(server, round, state="answered", erased=True, reply=None)
    wait_until(lambda: server.call("GET", cycle)["reply"] is None)
    rows = server.cli("dumpdata").stdout
    assert ("lingering" in rows, "zebra" in rows) == (True, False)
    assert server.api("GET", delivery["attachments"][0]["url"].removeprefix("/api/v1")).status_code == 404
    assert read(server, uncollected)["reply"] == "Kept."
    assert "zebra" not in server.output
