"""A round stores an error's code, and its caller gets the words."""

import pytest

from tests.support.rounds import ask, read


@pytest.mark.parametrize(
    ("reason", "words"),
    [("not_inserted", " The page's composer did not take the whole text."), ("odd_reason", " odd reason"), (None, "")],
)
def test_a_cycle_and_its_round_say_why_the_turn_was_not_sent_without_advice_to_retry_it(shared, chat, reason, words):
    cycle = shared.call("POST", "/cycles", {"task": "Go", "thread": chat.thread})
    chat.receipt(chat.delivery(), "failed", reason=reason)
    cycle = shared.call("GET", f"/cycles/{cycle['id']}")
    assert cycle["error"] == cycle["round"]["error"] == f"Its turn could not be sent, so ask again.{words}"


@pytest.mark.parametrize(("note", "words"), [("Not now", ": Not now"), ("", ".")])
def test_a_denied_round_carries_the_persons_note(shared, note, words):
    round = ask(shared)
    shared.call("POST", f"/consents/{round['consent_id']}/deny", {"reason": note})
    assert read(shared, round)["error"] == f"The person did not allow it{words}"
