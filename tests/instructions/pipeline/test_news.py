import re

import pytest

from tests.support.server import block, blocks
from tests.support.waiting import wait_until

HEADING = "Since your last message"
TOKEN = "ghp_" + "a1B2" * 9


def news_in(reply):
    return re.search(rf"({HEADING}.*|)Conductor('s results| ran nothing)", reply, re.S)[1]


def news_of(chat):
    return news_in(chat.exchange(block("status")))


def write(chat, *names):
    """Return the id of the message that wrote these files."""
    chat.exchange(blocks(*[f"files/write::{name}\nthe chat's" for name in names]))
    return chat.overview()["last_message"]["id"]


def end_job(server, chat, command):
    chat.exchange(block(f"jobs/start::until [ -e go ]; do sleep 0.05; done; {command}"))
    (server.workspace / "go").touch()
    wait_until(lambda: not chat.overview()["jobs"])


def wait_at_an_approval(server, chat, *instructions):
    """Return the id of a message whose instructions have run, and whose one further block waits for the person."""

    def states():
        return [step["state"] for step in server.call("GET", f"/messages/{message}")["instructions"]]

    chat.say(blocks(*instructions, "files/write::never.txt\nx"))
    message = chat.overview()["last_message"]["id"]
    wait_until(lambda: states() == ["succeeded"] * len(instructions) + ["waiting"])
    return message


def interrupt(server, chat, *instructions):
    wait_at_an_approval(server, chat, *instructions)
    chat.turn("person")


def test_an_undo_and_a_redo_are_told_once_and_only_to_their_chat(shared, relay, auto):
    other = relay.chat().bind()
    message = write(auto, "a.txt", "b.txt")
    other.exchange(block("files/read::a.txt"))
    shared.call("POST", f"/messages/{message}/undo", {"dry_run": True})
    assert news_of(auto) == ""

    shared.call("POST", f"/messages/{message}/undo")
    assert news_of(other).splitlines()[1:] == ["- a.txt was removed or moved.", ""]
    assert news_of(auto).splitlines()[1:] == [
        "- The person undid an earlier message of yours. Its changes to these files are gone: a.txt, b.txt",
        "",
    ]
    assert news_of(auto) == ""
    shared.call("POST", f"/messages/{message}/redo")
    assert "are back: a.txt, b.txt" in news_of(auto)

    for verb in ("undo", "redo"):
        shared.call("POST", f"/messages/{message}/{verb}")
    assert news_of(auto) == ""


def test_a_job_that_ended_is_told_with_the_masked_end_of_its_output(shared, auto):
    (shared.workspace / "log").write_text(f"no port for {TOKEN}\n")
    end_job(shared, auto, "seq 5000; cat log; exit 3")
    news = news_of(auto)
    assert "ended with exit code 3" in news
    assert "5000\nno port for [masked:" in news
    assert (len(news) < 1000, news_of(auto)) == (True, "")


def test_the_end_of_a_job_is_no_news_when_a_result_shows_it(shared, auto):
    end_job(shared, auto, "exit 3")
    reply = auto.exchange(block("jobs/list"))
    assert ("exit code 3" in reply, news_in(reply), news_of(auto)) == (True, "", "")


def test_only_what_others_changed_in_files_that_the_chat_saw_is_told(shared, relay, auto):
    names = ["person", "chat", "gone", "touched", "reread", "own", "own_gone", "own_moved"]
    for name in [*names, "unseen"]:
        (shared.workspace / name).write_text("one\n")
    auto.exchange(blocks(*[f"files/read::{name}" for name in names]))
    assert news_in(auto.exchange(block("exec::echo two > own; rm own_gone; mv own_moved moved"))) == ""
    for name in ("person", "reread", "unseen"):
        (shared.workspace / name).write_text("two\n")
    (shared.workspace / "touched").write_text("one\n")
    (shared.workspace / "gone").unlink()
    write(relay.chat().bind("auto"), "chat")

    news = news_in(auto.exchange(blocks("status", "files/read::reread")))
    assert sorted(news.strip().splitlines()[1:]) == [
        "- chat has changed since you saw it.",
        "- gone was removed or moved.",
        "- person has changed since you saw it.",
    ]
    assert news_in(auto.exchange(block("files/read::person"))) == ""
    (shared.workspace / "person").write_text("three\n")
    assert "- person has changed" in news_of(auto)


def test_what_finished_and_what_was_skipped_is_told_after_the_person_wrote(shared, asking):
    (shared.workspace / "a.txt").write_text("the needle\n")
    (shared.workspace / "b.txt").write_text("asked for twice\n")
    interrupt(shared, asking, "files/search::needle", "files/read::b.txt")
    reply = asking.exchange(block("files/read::b.txt"))
    assert "a.txt:1:" in news_in(reply)
    assert "(never.txt): skipped. The person took a turn before it started." in news_in(reply)
    assert reply.count("asked for twice") == 1

    [withheld] = asking.overview()["deliveries"]
    shared.call("POST", f"/deliveries/{withheld['id']}/drop")
    assert news_of(asking) == ""


def test_a_message_of_which_nothing_started_is_told_of_too(shared, asking):
    interrupt(shared, asking)
    assert "(never.txt): skipped" in news_of(asking)


def test_a_withheld_reply_that_the_person_sends_after_all_is_no_news(shared, asking):
    interrupt(shared, asking, "status")
    shared.call("POST", f"/deliveries/{asking.overview()['deliveries'][0]['id']}/retry")
    assert "(never.txt): skipped" in asking.reply()
    assert news_of(asking) == ""


def test_long_unsent_results_keep_to_the_budget_and_can_be_read_on(shared, asking):
    lines = [f"line {number} of the file" for number in range(300)]
    (shared.workspace / "a.txt").write_text("\n".join(lines))
    interrupt(shared, asking, "files/read::a.txt")
    reply = asking.exchange(block("describe"))
    assert (len(reply) <= 8000, len(news_in(reply)) <= 8000 / 3) == (True, True)
    reply += asking.exchange(block(re.search(r"@conductor::artifacts/read::\{.*\}", news_in(reply))[0]))
    assert re.findall(r"line \d+ of the file", reply) == lines


@pytest.mark.parametrize("fate", ["dropped", "regenerated", "interrupted", "cancelled", "upload failed"])
def test_news_outlives_whatever_becomes_of_its_reply(shared, asking, fate):
    (shared.workspace / "a.txt").write_text("one")
    (shared.workspace / "private.txt").write_text("Private words")
    asking.exchange(block("files/read::a.txt"))
    (shared.workspace / "a.txt").write_text("two")
    if fate == "interrupted":
        interrupt(shared, asking, "status")
    elif fate == "cancelled":
        shared.call("POST", f"/messages/{wait_at_an_approval(shared, asking, 'status')}/cancel")
    else:
        asking.say(blocks("files/read::private.txt", "files/attach::private.txt"))
        delivery = asking.delivery()
        assert "a.txt has changed" in delivery["text"]
        if fate == "dropped":
            shared.call("POST", f"/deliveries/{delivery['delivery_id']}/drop")
        elif fate == "regenerated":
            asking.turn("regenerate")
        else:
            asking.receipt(delivery, "failed", reason="upload_failed")

    news = news_in(asking.reply()) if fate in ("cancelled", "upload failed") else news_of(asking)
    assert "a.txt has changed" in news
    assert ("(private.txt): succeeded" in news) == (fate in ("dropped", "regenerated"))
    assert ("Private words" in news) == (fate == "regenerated")
    assert news_of(asking) == ""


def test_news_costs_no_turn_and_waits_for_a_reply_that_the_model_sees(shared, relay, auto):
    shared.call("POST", f"/messages/{write(auto, 'a.txt')}/undo")
    auto.say("I am done.")
    assert HEADING not in shared.submit(block("status"), **auto.address)["reply"]
    assert relay.unread() == []
    rejection = auto.exchange(block("no/such/tool"))
    assert ("undid" in news_in(rejection), "ran nothing" in rejection) == (True, True)


def test_two_waiting_replies_do_not_both_tell_it(shared, auto):
    shared.call("POST", f"/messages/{write(auto, 'a.txt')}/undo")
    auto.say(block("status"))
    auto.say(block("files/list"))
    shared.settled(auto.overview()["last_message"])
    assert ["undid" in auto.reply() for _ in range(2)] == [True, False]


def test_more_news_than_fits_is_spread_over_replies_and_none_is_lost(shared, auto):
    names = [f"{number:02}-{'long-' * 20}.txt" for number in range(30)]
    for name in names:
        (shared.workspace / name).write_text("one")
    auto.exchange(block('files/read::{"paths": ["*.txt"]}'))
    for name in names:
        (shared.workspace / name).write_text("two")
    first, second = auto.exchange(block("exec::seq 9000")), news_of(auto)
    assert (len(first) <= 8000, "There is more" in first, "There is more" in second) == (True, True, False)
    assert sorted(re.findall(r"- (\S+) has changed", first + second)) == names


def test_a_reply_that_goes_again_shorter_keeps_its_news_or_passes_it_on(server, connect_relay):
    chat = connect_relay(server, features=["long_turns"]).chat().bind("auto")
    names = [f"{number:02}-{'long-' * 20}.txt" for number in range(30)]
    for name in names:
        (server.workspace / name).write_text("one")
    (server.workspace / "long.md").write_text("a line of text\n" * 2000)
    chat.exchange(block('files/read::{"paths": ["*.txt"]}'))
    for name in names:
        (server.workspace / name).unlink()
    chat.say(block("files/read::long.md"))
    refused = chat.delivery()
    assert refused["text"].count("was removed") == 30
    chat.receipt(refused, "failed", reason="too_long", taken_characters=9000)

    shorter = chat.reply()
    assert (len(shorter) <= 9000, "There is more" in shorter) == (True, True)
    later = news_of(chat)
    assert sorted(re.findall(r"- (\S+) was removed", shorter + later)) == names
    assert ("got no reply" in later, news_of(chat)) == (False, "")
