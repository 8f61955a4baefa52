"""A round whose task, or whose results, the site does not take whole."""

import pytest

from tests.support.rounds import ask, bind_thread, download, reaches, read
from tests.support.server import block

TASK = "Sum these: " + " ".join(map(str, range(1400)))


def cut(chat, taken):
    delivery = chat.delivery()
    chat.turn("delivery", "t1", delivery_id=delivery["delivery_id"], verdict="cut", taken_characters=taken)
    chat.receipt(delivery, turn_id="t1")
    return delivery


def answer(chat, text):
    chat.receipt(delivery := chat.delivery())
    chat.say(text, delivery_id=delivery["delivery_id"])
    return delivery


def task_in_file(server, delivery):
    [file] = delivery["attachments"]
    return file["name"] in delivery["text"] and TASK in download(server, file).decode()


def test_a_refused_task_goes_as_a_file_and_so_does_the_next(shared, chat):
    for is_first in (True, False):
        round = ask(shared, TASK, thread=chat.thread)
        if is_first:
            chat.receipt(chat.delivery(), "failed", reason="too_long")

        assert task_in_file(shared, answer(chat, "Many."))
        assert reaches(shared, round, state="answered")["reply"] == "Many."
    assert chat.overview()["deliveries"] == []
    assert not any(TASK in one["text"] for one in shared.call("GET", "/deliveries")["items"])


def test_a_task_that_is_refused_as_a_file_too_fails_and_teaches_nothing(shared, chat):
    round = ask(shared, TASK, thread=chat.thread)
    for _ in range(2):
        chat.receipt(chat.delivery(), "failed", reason="too_long")

    assert "too long" in reaches(shared, round, state="failed")["error"]
    assert shared.call("GET", "/overview")["budgets"]["chatgpt"]["source"] == "default"


@pytest.mark.parametrize("early", ["A few.", block("status")])
def test_an_answer_to_the_start_of_a_task_is_not_taken_and_the_task_goes_again_as_a_file(shared, chat, early):
    round = ask(shared, TASK, thread=chat.thread)
    chat.say(early, delivery_id=cut(chat, 3000)["delivery_id"])

    assert task_in_file(shared, answer(chat, "Many."))
    assert (reaches(shared, round, state="answered")["reply"], chat.relay.unread()) == ("Many.", [])


def test_a_short_task_that_is_cut_fails(shared, chat):
    round = ask(shared, thread=chat.thread)
    chat.say("What task?", delivery_id=cut(chat, 40)["delivery_id"])

    assert read(shared, round)["error_code"] == "task_cut"


def test_a_round_goes_on_until_the_chat_has_had_the_results_that_were_cut_off(shared, connect_relay):
    (shared.workspace / "rows.txt").write_text("".join(f"row {number}\n" for number in range(2000)))
    chat = bind_thread(connect_relay(shared, features=["long_turns"]), workspace="project")
    round = ask(shared, "What is the last row?", thread=chat.thread)
    answer(chat, block("files/read::rows.txt"))

    chat.say("Row 1400.", delivery_id=cut(chat, 12_000)["delivery_id"])

    assert "row 1999\n" in answer(chat, "Row 1999.")["text"]
    assert reaches(shared, round, state="answered")["reply"] == "Row 1999."
