"""Results that do not fit in one reply, as a model sees them."""

import json
import re

import pytest

from tests.support.files import TOKEN
from tests.support.scripted import ScriptedChat, text_of


@pytest.fixture
def chat(auto):
    return ScriptedChat(auto)


@pytest.fixture
def put(shared):
    def put(name, count, filler="some text"):
        text = "".join(f"{name} line {number} {filler}\n" for number in range(count))
        (shared.workspace / name).write_text(text)
        return text

    return put


def lines_of(name, replies):
    return "".join(re.findall(rf"^{name} line .*\n", text_of(replies), re.M))


def read(*paths):
    return f"files/read::{json.dumps({'paths': paths})}"


def assert_full_and_within_budget(replies):
    lengths = [len(reply.text.encode("utf-16-le")) // 2 for reply in replies]
    assert max(lengths) <= 8000
    assert min(lengths[:-1]) > 6500
    assert [len(reply.continuations) for reply in replies] == [1] * (len(replies) - 1) + [0]


@pytest.mark.parametrize("filler", ["some text", "😀" * 9, "`````"], ids=["plain", "emoji", "fences"])
def test_one_call_continues_three_cut_reads_and_yields_each_line_once(chat, put, filler):
    texts = {name: put(name, 500, filler) for name in "abc"}
    replies = chat.read_on(*(f"files/read::{name}" for name in texts))
    assert {name: lines_of(name, replies) for name in texts} == texts
    assert "at most 8,000 characters" in replies[0].text
    assert_full_and_within_budget(replies)


def test_whole_results_go_first_in_the_order_asked(chat, put):
    texts = [put(name, count) for name, count in {"a": 900, "b": 200, "c": 200, "d": 20}.items()]
    a, b, c, d = chat.send(*(f"files/read::{name}" for name in "abcd")).results
    assert (b.text, c.text, d.text) == (texts[1], "", texts[3])
    assert a.text.endswith("some text\n")
    assert texts[0].startswith(a.text)


def test_a_page_that_shares_its_reply_loses_nothing(chat, put):
    texts = {"a": put("a", 1200), "b": put("b", 200), "c": put("c", 500)}
    replies = [chat.send("files/read::a")]
    replies += chat.read_on("files/read::b", *replies[0].continuations, "files/read::c")
    assert {name: lines_of(name, replies) for name in texts} == texts
    assert_full_and_within_budget(replies)


def test_a_file_longer_than_one_call_reads_arrives_whole(chat, put):
    text = put("a", 1000, "word " * 24)
    assert text_of(chat.read_on("files/read::a")) == text


def test_a_line_longer_than_a_reply_arrives_in_pieces(shared, chat):
    (shared.workspace / "a").write_text("word " * 3000)
    assert text_of(chat.read_on("files/read::a")).replace("\n", "") == "word " * 3000


def test_more_results_than_a_reply_can_name_lose_no_line(chat, put):
    texts = {f"file{number}": put(f"file{number}", 12) for number in range(64)}
    replies = chat.read_on(*(f"files/read::{name}" for name in texts))
    assert {name: lines_of(name, replies) for name in texts} == texts


def test_a_long_file_leaves_room_for_the_end_of_a_log(chat, put):
    put("a", 2000)
    file, log = chat.send("files/read::a", "exec::seq 3000; echo the verdict").results
    assert (file.text[:8], log.text[:4], log.text[-17:]) == ("a line 0", "1\n2\n", "3000\nthe verdict\n")


def test_source_that_a_command_prints_is_cut_like_a_file_and_a_log_is_not(chat, put):
    text = put("a.py", 700)
    assert text_of(chat.read_on("exec::cat a.py")) == text
    put("a.log", 700)
    assert chat.send("exec::cat a.log").results[0].text.endswith("line 699 some text\n")


def test_a_large_budget_takes_a_file_whole_and_a_noisy_log_modestly(shared, relay, put):
    shared.call("PUT", "/sites/roomy", {"typed_characters": 48_000})
    chat, text = ScriptedChat(relay.chat(platform="roomy").bind("auto")), put("a", 1400)
    reply = chat.send("files/read::a")
    assert (text_of([reply]), "at most" in reply.text) == (text, False)
    log = chat.send("exec::seq 20000").text
    assert (len(log) < 9000, "\n1\n2\n" in log, "\n20000\n" in log, "48,000" in log) == (True,) * 4


def test_a_noisy_log_is_cut_although_it_would_fit_and_a_search_or_a_short_log_is_not(shared, connect_relay, put):
    chat = ScriptedChat(connect_relay(shared, features=["long_turns"]).chat(platform="claude").bind("auto"))
    noisy, short = put("a", 1400), put("b", 600)
    log = chat.send("exec::sh -c 'cat a; touch built'").text
    assert (len(log) < 9000, "a line 0 " in log, "a line 1399 " in log, "at most" in log) == (True, True, True, False)
    assert text_of([chat.send("exec::sh -c 'cat b; touch built'")]) == short
    assert text_of([chat.send("exec::grep line a")]) == noisy


def test_two_chats_with_different_budgets_read_on_in_turns(shared, connect_relay, chat, put):
    roomy = ScriptedChat(connect_relay(shared, features=["long_turns"]).chat(platform="claude").bind())
    text = put("a", 2500)
    wide, narrow = roomy.send("files/read::a"), chat.send("files/read::a")
    assert chat.send(*wide.continuations).results[0].state == "failed"
    assert text_of([narrow, *chat.read_on(*narrow.continuations)]) == text
    assert (text_of([wide, *roomy.read_on(*wide.continuations)]), roomy.cost.messages) == (text, 2)


def test_a_file_is_not_uploaded_unasked(auto, put):
    put("a", 3000)
    auto.say("```baa\n@conductor::files/read::a\n```")
    assert auto.delivery()["attachments"] == []


def test_each_of_several_files_meets_policy_and_masking(shared, chat):
    for name, text in {"a.txt": f"see {TOKEN}", "closed.txt": "shut away", ".env": "COLOUR=teal"}.items():
        (shared.workspace / name).write_text(text)
    shared.call("POST", "/policy-rules", {"effect": "deny", "tool": "files/read", "pattern": "closed.txt"})
    globbed = chat.send(read("*")).text
    assert [word in globbed for word in ("see [masked:", TOKEN, "shut away", "teal")] == [True, False, False, False]
    assert ("withholds: .env. Name one" in globbed, "closed.txt" in globbed, chat.cost.questions) == (True, False, 0)
    for text in (globbed, chat.send("files/search::shut").text):
        assert "Skipped 1 file that the person's rules deny you" in text
    assert "shut away" not in chat.send(read("a.txt", "closed.txt")).text
    assert "shut away" not in chat.send('files/read::{"path": ["a.txt", "closed.txt"]}').text
    assert "shut away" not in chat.send('files/read::{"paths": "closed.txt"}').text
    assert "Policy denied it" in chat.send('files/read::["a.txt", "closed.txt"]').text
    assert ("teal" in chat.send(read("a.txt", ".env")).text, chat.cost.questions) == (True, 1)


def test_each_of_several_files_is_guarded_against_a_stale_write(shared, chat, put):
    put("a", 3), put("b", 3)
    chat.send(read("*"))
    put("b", 4)
    assert [one.state for one in chat.send("files/write::a\nnew", "files/write::b\nnew").results] == [
        "succeeded",
        "failed",
    ]


def test_a_change_beyond_the_reply_does_not_count_as_read(chat, put):
    put("a", 900)
    chat.send("files/read::a")
    put("a", 901)
    assert chat.send("files/read::a", "files/write::a\nnew").results[1].state == "failed"
    chat.read_on("files/read::a")
    assert chat.send("files/write::a\nnew").results[0].state == "succeeded"
