from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest

from tests.support.rounds import ask, attachment, bind_thread, download, grant, opened_by, reaches, read, sent_round

KEY = "sk-proj-" + "Ab3dE6gH9jK2mN5pQ8sT1vW4yZ7" * 2


def test_a_bound_thread_is_asked_without_consent_and_gets_its_answer(shared, chat):
    round = ask(shared, "Name a prime.", thread=chat.thread, context="Keep it small.")
    assert (round["state"], round["waiting_for"], round["consent_id"]) == ("sending", "delivery", None)
    delivery = chat.delivery()
    assert all(part in delivery["text"] for part in ("Name a prime.", "Keep it small.", round["id"][:8]))
    chat.receipt(delivery)
    assert read(shared, round)["state"] == "sent"
    chat.say("Seven.", model="gpt-5", principal="me")
    answered = {"state": "answered", "reply": "Seven.", "via": "stream", "model": "gpt-5", "error": None}
    about = {"binding": "bound", "identity": "MATCH", "recoveries": 0, "substituted": False, "waiting_for": None}
    assert (answered | about).items() <= read(shared, round).items()


def test_a_first_ask_opens_a_conversation_and_a_second_continues_it(shared, relay):
    round = ask(shared, platform="claude", model="opus", wait=30)
    assert (round["state"], round["waiting_for"], round["binding"]) == ("waiting", "consent", "none")
    assert round["approve_url"].startswith(shared.url)
    assert relay.unread() == []
    grant(shared, round)
    delivery = relay.expect("browser.deliver", platform="claude", conversation_id=None, open=True, model="opus")
    assert read(shared, round)["binding"] == "opening"
    chat = opened_by(relay, delivery)
    chat.receipt(delivery)
    chat.say("Four.")
    assert read(shared, round)["reply"] == "Four."

    again = ask(shared, "And doubled?", thread=round["thread"])
    chat.reply()
    chat.say("Eight.")
    assert read(shared, again)["reply"] == "Eight."
    thread = shared.call("GET", f"/threads/{round['thread']}")
    assert (thread["conversation_id"], thread["binding"]) == (chat.address["conversation_id"], "bound")


def test_a_waiting_request_returns_with_the_answer(shared, chat):
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(ask, shared, thread=chat.thread, wait=60)
        chat.reply()
        chat.say("Four.")
        assert waiting.result()["reply"] == "Four."


def test_two_threads_that_finish_in_reverse_order_each_get_their_own_answer(shared, relay):
    first, second = bind_thread(relay), bind_thread(relay)
    rounds = [sent_round(first)[0], sent_round(second)[0]]
    second.say("for the second")
    assert read(shared, rounds[0])["state"] == "sent"
    first.say("for the first")
    assert [read(shared, round)["reply"] for round in rounds] == ["for the first", "for the second"]


def test_a_conversation_takes_one_round_at_a_time(shared, chat):
    first, _ = sent_round(chat, "one")
    second = ask(shared, "two", thread=chat.thread)
    assert (second["state"], second["waiting_for"]) == ("waiting", "queue")
    assert chat.relay.unread() == []
    assert shared.call("GET", f"/rounds?active=true&thread={quote(chat.thread)}")["count"] == 2
    assert {first["id"], second["id"]} <= {one["id"] for one in shared.call("GET", "/status")["rounds"]}
    chat.say("1")
    assert "two" in chat.reply()
    chat.say("2")
    assert [read(shared, round)["reply"] for round in (first, second)] == ["1", "2"]


def test_retries_with_one_key_join_one_round(shared, chat):
    body = {"task": "Once.", "thread": chat.thread, "idempotency_key": chat.thread}
    with ThreadPoolExecutor(4) as pool:
        assert len({round["id"] for round in pool.map(lambda _: ask(shared, **body), range(4))}) == 1
    chat.reply()
    chat.say("Done.")
    assert ask(shared, **body)["reply"] == "Done."
    assert chat.relay.unread() == []
    for change in ({"task": "Twice."}, {"thread": "another"}):
        assert shared.api("POST", "/rounds", body | change).json()["code"] == "idempotency_conflict"


@pytest.mark.parametrize(
    ("requested", "answered", "substituted"),
    [
        ("gpt-5", "gpt-5-mini", True),
        ("GPT-5.1", "gpt-5-1", False),
        ("opus", "claude-opus-4-1-20250805", False),
        ("opus", "claude-sonnet-4-5", True),
        ("claude-opus-4-1", "claude-opus-4-1-20250805", False),
        ("gemini-2.5-pro", "2.5 Pro", False),
        ("pro", None, False),
    ],
)
def test_another_model_than_the_one_asked_for_is_flagged(shared, chat, requested, answered, substituted):
    round = ask(shared, thread=chat.thread, model=requested)
    chat.reply()
    chat.say("Four.", model=answered)
    assert read(shared, round)["substituted"] is substituted


@pytest.mark.parametrize("task", ["word  🙂 " * 30_000, "🙂" * 5000], ids=["long", "long in UTF-16"])
def test_a_task_too_long_to_type_is_attached_whole(shared, looking, task):
    ask(shared, task + "end", thread=looking.thread)
    delivery = looking.delivery()
    [file] = delivery["attachments"]
    assert len(delivery["text"].encode("utf-16-le")) <= 16_000
    assert file["name"] in delivery["text"]
    assert "```baa" in delivery["text"]
    assert task + "end" in download(shared, file).decode()


def test_secrets_are_masked_in_task_context_and_text_files(shared, chat):
    files = [attachment("notes.txt", f"use {KEY}".encode())]
    grant(shared, ask(shared, f"task {KEY}", context=f"context {KEY}", attachments=files, thread=chat.thread))
    delivery = chat.delivery()
    sent = delivery["text"] + download(shared, delivery["attachments"][0]).decode()
    assert KEY not in sent
    assert sent.count("[masked:") == 3


def test_a_secret_is_masked_in_chinese_utf16_with_no_bom(shared, chat):
    text = "这是配置说明，密钥如下：" * 500 + "%s。"
    files = [attachment("notes.txt", (text % KEY).encode("utf-16-le"))]
    grant(shared, ask(shared, attachments=files, thread=chat.thread))
    sent = download(shared, chat.delivery()["attachments"][0]).decode("utf-16-le")
    assert sent in (text % "[masked:api-key]", text % "[masked:token]")


def test_a_round_whose_upload_fails_is_not_sent_without_its_files(shared, chat):
    grant(shared, round := ask(shared, thread=chat.thread, attachments=[attachment("a.txt")]))
    chat.receipt(chat.delivery(), "failed", reason="upload_failed")
    reaches(shared, round, state="failed", error_code="upload_failed")
    assert chat.relay.unread() == []
    ask(shared, "next", thread=chat.thread)
    assert "next" in chat.reply()


def test_without_a_browser_a_round_says_so_at_once_and_goes_when_one_connects(shared, relay, connect_relay):
    chat = bind_thread(relay)
    chat.say("An earlier answer.")
    relay.close()
    round = reaches(shared, ask(shared, thread=chat.thread), waiting_for="browser")
    assert read(shared, round, "wait=3600")["state"] == "waiting"
    chat.relay = connect_relay(shared)
    chat.reply()
    chat.say("From another browser.")
    assert read(shared, round)["reply"] == "From another browser."


def test_the_default_platform_is_that_of_the_chat_seen_last(shared, relay):
    relay.ask("browser.page", platform="gemini", conversation_id="seen-last")
    assert ask(shared)["platform"] == "gemini"
    newest = shared.call("GET", "/conversations", scope="api")["items"][0]
    assert {"conversation_id": "seen-last", "page_key": None, "thread": None}.items() <= newest.items()


@pytest.mark.parametrize(
    ("fields", "status", "code"),
    [
        ({"task": " \n"}, 422, "invalid"),
        ({"task": "x" * (4 * 1024 * 1024 + 1)}, 413, "too_large"),
        ({"thread": "a\nb"}, 422, "invalid"),
        ({"platform": "nowhere"}, 422, "unknown_platform"),
        ({"workspace": "nowhere"}, 422, "unknown_workspace"),
        ({"folder": "relative"}, 422, "invalid"),
        ({"folder": "/a\0b"}, 422, "invalid"),
        ({"attachments": [{"name": "a", "data": "not base64!"}]}, 422, "invalid"),
        ({"attachments": [{"name": "a", "data": 7}]}, 422, "invalid"),
        ({"attachments": [attachment("a")] * 21}, 413, "too_large"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing_behind(shared, fields, status, code):
    before = shared.call("GET", "/threads")["count"]
    response = shared.api("POST", "/rounds", {"task": "Hello"} | fields)
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert shared.call("GET", "/threads")["count"] == before


def test_text_that_a_database_cannot_hold_is_replaced_both_ways(shared, chat):
    round, delivery = sent_round(chat, "a\0b\ud800 <b>&")
    assert "a\ufffdb\ufffd <b>&" in delivery["text"]
    chat.say("c\0d")
    assert read(shared, round)["reply"] == "c\ufffdd"


def test_a_thread_stays_on_its_platform(shared, chat):
    response = shared.api("POST", "/rounds", {"task": "Hello", "thread": chat.thread, "platform": "claude"})
    assert (response.status_code, response.json()["code"]) == (409, "wrong_platform")


@pytest.mark.parametrize(
    ("scope", "method", "path"),
    [
        ("browser", "POST", "/rounds"),
        ("browser", "GET", "/rounds"),
        ("browser", "POST", "/kill"),
        ("api", "POST", "/orphans/1/adopt"),
        ("api", "POST", "/orphans/1/dismiss"),
        ("api", "DELETE", "/host-rules/1"),
    ],
)
def test_a_route_refuses_the_wrong_scope(shared, scope, method, path):
    assert shared.api(method, path, {"task": "Hello"}, scope).status_code == 403
