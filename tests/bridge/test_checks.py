"""The site check's decisions, with a minimal browser. tests/browser/test_site_check.py has the real ones."""

import os
import pty
import re
import subprocess

import pytest

from tests.support.console import Console, text_of
from tests.support.waiting import wait_until

STAGES = ["composer", "inserted", "turn", "answer", "block", "result"]


class Check:
    def __init__(self, server, relay, **options):
        self.server, self.relay = server, relay
        started = server.call("POST", "/sites/claude/checks", {"client_id": relay.client_id, **options})
        self.route = f"/checks/{started['id']}"
        self.chat = relay.chat(platform="claude", conversation_id=None, page_key=started["chat"]["page_key"])

    def take(self, verdict="exact"):
        delivery = self.chat.delivery()
        self.chat.turn("delivery", delivery_id=delivery["delivery_id"], verdict=verdict)
        return delivery

    def answer(self, text=None, verdict="exact"):
        """By default, as a model that repeats the message."""
        delivery = self.take(verdict)
        self.chat.say(text or delivery["text"], delivery_id=delivery["delivery_id"])
        return delivery

    def result(self):
        check = self.server.call("GET", f"{self.route}?wait=60")
        return check["state"], {stage["name"]: stage["code"] for stage in check["stages"] if stage["code"] != "exact"}


@pytest.fixture
def start(shared, connect_relay):
    relay, started = connect_relay(shared, features=["verdicts"]), []

    def start(**options):
        started.append(Check(shared, relay, **options))
        return started[-1]

    yield start
    for check in started:
        shared.api("DELETE", check.route)
    shared.call("DELETE", "/sites/claude/budget")


def untried(*stages):
    return dict.fromkeys(stages, "")


def test_a_site_is_never_checked_until_two_messages_pass_and_nothing_runs(server, connect_relay):
    relay, bystander = connect_relay(server, features=["verdicts"]), connect_relay(server, features=["verdicts"])
    assert server.call("GET", "/overview")["checks"] == {}
    check = Check(server, relay)
    assert server.api("POST", "/sites/claude/checks", {}).json()["code"] == "check_running"

    first, _ = check.answer(), check.answer()

    assert check.result() == ("passed", {})
    assert first["open"]
    assert relay.unread() == bystander.unread() == server.call("GET", "/status")["messages"] == []
    assert re.fullmatch(r"checked on \d{4}-\d\d-\d\d", server.call("GET", "/overview")["checks"]["claude"]["summary"])


def test_a_way_of_inserting_that_escapes_passes_only_if_the_next_is_exact(start):
    for second, expected in [("exact", ("passed", "second_way")), ("escaped", ("failed", "escaped"))]:
        check = start()
        check.answer(verdict="escaped")
        check.answer(verdict=second)
        assert check.result() == (expected[0], {"inserted": expected[1]})


@pytest.mark.parametrize("text", ["I cannot run that.", "```baa\n@conductor::exec::echo other\n```"])
def test_an_answer_without_the_block_ends_it_after_one_message(start, text):
    check = start(upload=True)
    check.answer(text)

    assert check.result() == ("failed", {"block": "no_block", **untried("result", "upload")})
    assert check.relay.unread() == []


def test_the_persons_own_turn_in_the_chat_is_no_answer(start):
    check = start()
    delivery = check.take()
    check.chat.say("An answer to something else", in_reply_to="theirs")
    check.chat.say(delivery["text"], delivery_id=delivery["delivery_id"])
    check.answer("No word here.")

    assert check.result() == ("failed", {"result": "no_word"})


@pytest.mark.parametrize(
    ("state", "reason", "expected"),
    [
        ("failed", "not_inserted", {"inserted": "not_inserted", **untried(*STAGES[2:])}),
        ("failed", "not_accepted", {"turn": "not_accepted", **untried("inserted", *STAGES[3:])}),
        ("failed", "rejected", {"turn": "rejected", **untried("inserted", *STAGES[3:])}),
        ("uncertain", "tab_closed", {"composer": "no_tab", **untried(*STAGES[1:])}),
    ],
)
def test_a_receipt_names_its_stage_and_leaves_nothing_to_send(start, state, reason, expected):
    check = start()
    check.chat.receipt(check.chat.delivery(), state, reason=reason)

    assert check.result() == ("failed", expected)
    assert check.server.call("GET", "/deliveries")["items"][0]["state"] == "dropped"


def test_after_a_failed_upload_the_long_turn_goes_alone_and_fills_the_budget(start):
    check = start(upload=True, long=True)
    check.answer(), check.answer()
    check.chat.receipt(check.chat.delivery(), "failed", reason="upload_failed")
    long = check.answer(verdict="cut")

    assert check.result() == ("failed", {"upload": "upload_failed", "long": "cut"})
    assert (long["attachments"], 7700 < len(long["text"]) <= 8000) == ([], True)


def test_the_long_turn_tries_the_sites_whole_budget_and_then_finds_the_one_that_it_takes(shared, connect_relay):
    check = Check(shared, connect_relay(shared, features=["verdicts", "long_turns"]), long=True)
    check.answer(), check.answer()
    check.chat.receipt(whole := check.chat.delivery(), "failed", reason="too_long")
    shorter = check.answer()

    assert check.result() == ("passed", {})
    assert (47_700 < len(whole["text"]) <= 48_000, 23_700 < len(shorter["text"]) <= 24_000) == (True, True)
    assert shared.call("DELETE", "/sites/claude/budget")["budget"]["characters"] == 48_000


def test_a_stopped_check_leaves_the_earlier_result(shared, start):
    check = start()
    check.answer(), check.answer()
    check.result()

    shared.call("DELETE", start().route)

    assert shared.call("GET", "/overview")["checks"]["claude"]["state"] == "passed"


def test_a_pause_stops_a_check_without_blaming_the_site_and_its_late_answer_is_no_message(server, connect_relay):
    check = Check(server, connect_relay(server, features=["verdicts"]))
    delivery = check.take()
    server.call("POST", "/pause")

    assert check.result()[0] == "stopped"
    check.chat.say(delivery["text"], delivery_id=delivery["delivery_id"])
    assert (server.call("GET", "/overview")["checks"], server.call("GET", "/status")["messages"]) == ({}, [])


def test_a_turn_with_no_verdict_is_not_called_altered(start):
    check = start()
    check.answer(verdict=None), check.answer()

    assert check.result() == ("passed", {})


def test_the_sites_page_starts_a_check_shows_its_remedy_and_stops_another(server, connect_relay):
    console, relay = Console(server), connect_relay(server, features=["verdicts"])
    page = "/admin/bridge/site/"
    assert text_of(console.page(page)).count("never checked") == 3

    assert "being checked" in console.act("checks/", platform="gemini", next=page)
    delivery = relay.expect("browser.deliver")
    relay.chat().receipt(delivery, "failed", reason="not_accepted")
    wait_until(lambda: "Set a selector for `send`" in text_of(console.page(page)))

    assert "Long turn sent" in console.act("checks/", platform="gemini", extras="", next=page)
    running = server.call("GET", "/overview")["checks"]["gemini"]["id"]
    assert "check failed on" in console.act(f"checks/{running}/stop/", next=page)


def test_it_is_refused_with_the_cause(server, connect_relay):
    def refusal(*arguments):
        result = server.cli("site", "check", *arguments)
        assert result.returncode == 1
        return result.stderr

    assert "The sites are chatgpt, gemini, claude" in refusal("chatgtp", "--yes")
    assert "No browser is connected" in refusal("claude", "--yes")
    old = connect_relay(server)
    assert "too old" in refusal("claude", "--yes")
    assert "spends 3 of your messages" in refusal("claude", "--long")
    assert server.api("POST", "/sites/claude/checks", {}, scope="api").status_code == 403
    server.call("POST", "/pause")
    assert "paused" in refusal("claude", "--yes")
    assert old.unread() == []


@pytest.mark.parametrize(("typed", "messages"), [("\n", 0), ("y\n", 1)])
def test_the_command_asks_first_and_an_interrupt_stops_the_check(server, connect_relay, typed, messages):
    relay = connect_relay(server, features=["verdicts"])
    keyboard, terminal = pty.openpty()
    with subprocess.Popen([server.program, "site", "check", "claude"], stdin=terminal, env=server.env) as command:
        os.write(keyboard, typed.encode())
        if messages:
            wait_until(relay.unread)
            command.send_signal(2)
    os.close(keyboard), os.close(terminal)

    assert (command.returncode, len(relay.unread())) == (130 if messages else 1, messages)
    assert server.call("GET", "/overview")["checks"] == {}
