"""How long a turn may be on each site, and what follows when the site takes less."""

import re

import pytest

from bridge.browsers.budgets import budget_below
from tests.support.console import Console, text_of
from tests.support.server import block

READ = block("files/read::big.txt")
LINES = [f"row {number:05} of the file, with some words to fill it" for number in range(1200)]


@pytest.fixture(autouse=True)
def _file_and_usual_budgets(shared):
    (shared.workspace / "big.txt").write_text("\n".join(LINES) + "\n")
    yield
    shared.call("DELETE", "/sites/chatgpt/budget")
    shared.call("DELETE", "/sites/chatgpt/typed-characters")


@pytest.fixture
def chat(shared, connect_relay):
    return connect_relay(shared, features=["long_turns"]).chat().bind("auto")


def budget(server, platform="chatgpt"):
    found = server.call("GET", "/overview")["budgets"][platform]
    return found["characters"], found["source"]


def refuse_over(chat, limit):
    """Refuse each delivery that is too long, and take the first that is not. Return them all."""
    offered = [chat.delivery()]
    while len(offered[-1]["text"]) > limit:
        chat.receipt(offered[-1], "failed", reason="too_long")
        offered.append(chat.delivery())
    chat.receipt(offered[-1])
    return offered


def read_on(chat, text):
    """Follow each reply's call for more, and return the rows that came."""
    rows = re.findall(r"row \d+ .* it$", text, re.M)
    if calls := re.findall(r"@conductor::((?:artifacts|files)/read::\{.*\})", text):
        rows += read_on(chat, chat.exchange(block(calls[-1])))
    return rows


def cut(chat, taken):
    """Have the site send only the start of the next delivery, or all but its end."""
    delivery = chat.delivery()
    taken = len(delivery["text"][:taken])
    chat.turn("delivery", "t1", delivery_id=delivery["delivery_id"], verdict="cut", taken_characters=taken)
    chat.receipt(delivery, turn_id="t1")
    return delivery


@pytest.mark.parametrize(
    ("platform", "features", "most"),
    [
        ("chatgpt", ["long_turns"], 48_000),
        ("claude", ["long_turns"], 48_000),
        ("gemini", ["long_turns"], 28_000),
        ("another", ["long_turns"], 8000),
        ("chatgpt", ["verdicts"], 8000),
    ],
)
def test_only_a_browser_with_long_turns_gets_the_sites_budget(shared, connect_relay, platform, features, most):
    chat = connect_relay(shared, features=features).chat(platform=platform).bind("auto")

    assert most - 2000 < len(chat.exchange(READ)) <= most


@pytest.mark.parametrize(
    ("length", "taken", "lower"),
    [
        pytest.param(47_000, None, 24_000, id="refused"),
        pytest.param(24_500, None, 12_000, id="a step just below is skipped"),
        pytest.param(9000, None, 8000, id="but not the one that every site is known to take"),
        pytest.param(2100, None, None, id="too short to be at fault"),
        pytest.param(47_000, 15_321, 15_000, id="cut"),
        pytest.param(47_000, 40, None, id="cut by another fault"),
        pytest.param(47_000, 50_000, 24_000, id="more taken than there was"),
    ],
)
def test_the_budget_that_is_tried_next(length, taken, lower):
    assert budget_below(length, taken) == lower


def test_a_refused_reply_goes_again_shorter_under_a_new_id_and_no_line_is_lost(shared, chat):
    chat.say(READ)
    offered = refuse_over(chat, 12_000)

    assert len({delivery["delivery_id"] for delivery in offered}) == len(offered) == 3
    assert read_on(chat, offered[-1]["text"]) == LINES
    assert chat.overview()["deliveries"] == []


def test_the_lower_budget_holds_for_the_sites_other_chats_until_it_is_reset(shared, chat, relay):
    chat.say(READ)
    chat.receipt(first := chat.delivery(), "failed", reason="too_long", taken_characters=15_321)
    chat.receipt(first, "failed", reason="too_long")  # a resent receipt
    other = chat.relay.chat().bind("auto")

    assert 13_000 < len(chat.reply()) <= 15_000
    assert 13_000 < len(other.exchange(READ)) <= 15_000
    assert len(relay.chat().bind("auto").exchange(READ)) <= 8000
    assert (budget(shared), budget(shared, "claude")) == ((15_000, "learned"), (48_000, "default"))
    assert chat.relay.unread() == []

    shared.call("DELETE", "/sites/chatgpt/budget", scope="browser")
    assert len(other.exchange(READ)) > 46_000


def test_the_sites_page_shows_the_lower_budget_and_resets_it(shared, chat):
    chat.say(READ)
    refuse_over(chat, 24_000)
    console = Console(shared)
    page = console.page("bridge/site/")
    assert "up to 24,000 characters, since the site refused" in text_of(page)

    console.submit(re.search(r"bridge/site/\d+/reset-budget/", page.text)[0])

    assert budget(shared) == (48_000, "default")


def test_an_operators_setting_wins_and_another_setting_is_none(shared, chat):
    assert shared.call("PUT", "/sites/chatgpt", {"send_gap_ms": 1000})["typed_characters"] == 8000
    assert budget(shared) == (48_000, "default")
    shared.call("PUT", "/sites/chatgpt", {"typed_characters": 8000})
    assert len(chat.exchange(READ)) <= 8000

    shared.call("PUT", "/sites/chatgpt", {"typed_characters": 30_000})
    chat.say(READ)
    refuse_over(chat, 12_000)

    assert 28_000 < len(chat.exchange(READ)) <= 30_000
    assert "lower or clear that setting" in shared.call("GET", "/overview")["budgets"]["chatgpt"]["text"]
    assert shared.call("DELETE", "/sites/chatgpt/typed-characters")["budget"]["characters"] == 12_000


def test_a_full_chat_ends_in_a_failed_reply_and_leaves_the_sites_budget_alone(shared, chat):
    chat.say(READ)
    for _ in range(6):
        chat.receipt(chat.delivery(), "failed", reason="too_long")

    [left] = chat.overview()["deliveries"]
    assert (left["state"], len(left["text"]) <= 2000, "new chat" in left["explanation"]) == ("failed", True, True)
    assert (budget(shared), chat.relay.unread()) == ((48_000, "default"), [])


def test_a_full_chat_does_not_undo_what_another_chat_showed(shared, chat):
    other = chat.relay.chat().bind("auto")
    other.say(READ)
    refuse_over(other, 24_000)

    chat.say(READ)
    for _ in range(5):
        chat.receipt(chat.delivery(), "failed", reason="too_long")

    assert [one["state"] for one in chat.overview()["deliveries"]] == ["failed"]
    assert budget(shared) == (24_000, "learned")


def test_a_shorter_version_keeps_its_place_and_its_file(shared, chat):
    (shared.workspace / "a.txt").write_text("attached")
    chat.say(f"{block('files/attach::a.txt')}\n{READ}")
    first = chat.delivery()
    chat.say(block("exec::echo second"))
    chat.receipt(first, "failed", reason="too_long")
    shorter = chat.delivery()
    chat.receipt(shorter, "failed", reason="upload_failed")
    text_only = refuse_over(chat, 12_000)

    assert shorter["attachments"] == first["attachments"] != []
    assert [(one["attachments"], LINES[0] in one["text"]) for one in text_only] == [([], True)] * 2
    assert "second" in chat.reply()


def test_the_rest_of_a_cut_reply_follows_an_answer_that_asks_for_nothing(shared, chat):
    chat.say(READ)
    delivery = cut(chat, 12_000)
    assert chat.relay.unread() == []

    for _ in range(2):
        chat.say("That is all.", "answer", delivery_id=delivery["delivery_id"])

    rest = chat.reply()
    assert (len(rest) <= 12_000, budget(shared)) == (True, (12_000, "learned"))
    assert read_on(chat, delivery["text"][:12_000]) + read_on(chat, rest) == LINES
    assert chat.relay.unread() == []


def test_an_answer_with_a_block_is_told_in_its_own_reply_how_to_read_what_was_cut_off(chat):
    chat.say(READ)
    delivery = cut(chat, 12_000)

    reply = chat.exchange(block("exec::seq 2500"), delivery_id=delivery["delivery_id"])

    assert (len(reply) <= 12_000, chat.relay.unread()) == (True, [])
    assert read_on(chat, delivery["text"][:12_000]) + read_on(chat, reply.splitlines()[0]) == LINES


def test_no_message_is_spent_on_a_reminder_that_was_cut_off(chat):
    chat.say(block("exec::seq 1000"))
    delivery = cut(chat, -50)

    chat.say("That is all.", delivery_id=delivery["delivery_id"])

    assert chat.overview()["deliveries"] == []


def test_a_chats_messages_and_characters_are_counted_and_a_long_one_is_warned_of(shared, chat):
    console, sent = Console(shared), chat.exchange(READ)
    chat.say("Thanks.")
    cost = chat.overview()["cost"]
    characters = len(READ) + len(sent.split(" ", 1)[1]) + len("Thanks.")
    assert (cost["messages"], cost["characters"], cost["warning"]) == (2, characters, "")
    timeline = f"instructions/conversation/{chat.binding['conversation']}/"
    assert f"2 messages and {characters:,} characters" in text_of(console.page(timeline))

    chat.say("word " * 60_000)

    assert "grown long" in chat.overview()["cost"]["warning"]
    assert "grown long" in text_of(console.page(timeline))
