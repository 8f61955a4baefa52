from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def cycle(shared, chat):
    """The path of a cycle of at most two rounds, whose first has been sent."""
    body = {"task": "Fix the build.", "thread": chat.thread, "max_rounds": 2, "idempotency_key": chat.thread}
    started = shared.call("POST", "/cycles", body, scope="api")
    assert shared.call("POST", "/cycles", body)["id"] == started["id"]
    assert all(part in text for text in [chat.reply()] for part in ("Fix the build.", "CONDUCTOR_DONE"))
    return f"/cycles/{started['id']}"


def test_the_chat_plans_the_agent_works_and_the_chat_says_done(shared, chat, cycle):
    chat.say("Run make.")
    assert {"state": "ready", "number": 1, "task": "Run make."}.items() <= shared.call(
        "GET", f"{cycle}?wait=60"
    ).items()
    assert shared.api("POST", f"{cycle}/result", {"number": 1, "result": "early"}).status_code == 409
    with ThreadPoolExecutor(4) as pool:
        claims = pool.map(lambda _: shared.api("POST", f"{cycle}/dispatch", {"number": 1}).status_code, range(4))
    assert sorted(claims) == [200, 409, 409, 409]
    for _ in range(2):
        assert shared.call("POST", f"{cycle}/result", {"number": 1, "result": "It builds."})["number"] == 2
    assert "It builds." in chat.reply()
    chat.say("All good.\n\nCONDUCTOR_DONE\n")
    assert {"state": "done", "task": None}.items() <= shared.call("GET", cycle).items()
    assert chat.relay.unread() == []


@pytest.mark.parametrize(
    ("answer", "state"),
    [
        ("**CONDUCTOR_DONE**", "done"),
        ("Fine.\n`CONDUCTOR_DONE`", "done"),
        ("CONDUCTOR\\_DONE", "done"),
        ("Say CONDUCTOR_DONE", "ready"),
        ("CONDUCTOR_DONE\nbut first run the tests", "ready"),
        (" \n", "failed"),
    ],
)
def test_only_the_last_line_says_done(shared, chat, cycle, answer, state):
    chat.say(answer)
    assert shared.call("GET", cycle)["state"] == state


def test_a_failed_result_is_told_and_the_limit_ends_the_cycle(shared, chat, cycle):
    chat.say("Run make.")
    shared.call("POST", f"{cycle}/dispatch", {"number": 1})
    shared.call("POST", f"{cycle}/result", {"number": 1, "result": "", "ok": False})
    assert "The agent failed" in chat.reply()
    chat.say("Try again.")
    assert {"state": "limit", "task": None, "reply": "Try again."}.items() <= shared.call("GET", cycle).items()
    assert shared.api("POST", f"{cycle}/dispatch", {"number": 2}).status_code == 409


def test_stopping_a_cycle_kills_its_round(shared, cycle):
    stopped = shared.call("POST", f"{cycle}/stop")
    assert (stopped["state"], stopped["round"]["state"]) == ("stopped", "killed")
    assert shared.call("GET", "/cycles?active=true")["items"] == []


def test_the_result_of_a_stopped_cycle_goes_nowhere(shared, chat, cycle):
    chat.say("Run make.")
    shared.call("POST", f"{cycle}/dispatch", {"number": 1})
    shared.call("POST", f"{cycle}/stop")
    assert shared.call("POST", f"{cycle}/result", {"number": 1, "result": "Late."})["state"] == "stopped"
    assert chat.relay.unread() == []


def test_a_failed_round_fails_its_cycle(shared, chat, cycle):
    chat.turn("regenerate")
    failed = shared.call("GET", cycle)
    assert (failed["state"], failed["error"]) == ("failed", failed["round"]["error"])
