"""Turns of a site's whole budget, on sites that take them and on sites that take less."""

import re
import threading

import pytest

from tests.browser.standins.model import Reply
from tests.browser.steps import PUNCTUATED, connected_chat, on, press, wait_for_delivery, wait_until_settled
from tests.support.rounds import ask, grant, reaches
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
rarely = pytest.mark.exhaustive
ROWS = [f"    row_{number:05} = *a* `b` <c> of the file, with words to fill it;" for number in range(550)]
LIMIT = 12_000
TASK = "Fix the bug."


@pytest.fixture(autouse=True)
def _no_gap(shared, site):
    shared.call("PUT", f"/sites/{site.platform}", {"send_gap_ms": 0})
    yield
    shared.call("PUT", f"/sites/{site.platform}", {"send_gap_ms": 1000})


def case(browser, site, marks=(), **settings):
    return pytest.param(browser, site, settings, marks=marks, id=" ".join([browser, site, *settings]))


def reader(turn):
    """A model that asks for the file, and then for whatever a reply says is left."""
    if turn.text == "Go":
        return block("files/read::big.txt")
    calls = re.findall(r"@conductor::((?:artifacts|files)/read::\{.*\})", turn.text)
    return block(calls[-1]) if calls else "Done."


def read_the_file(server, browser, site):
    (server.workspace / "big.txt").write_text("\n".join(ROWS) + "\n")
    site.script(reader)
    chat = connected_chat(server, browser, site)
    chat.say("Go")
    wait_until(lambda: ROWS[-1] in site.turns[-1].text, what="the file's last line")
    wait_until_settled(server, site, chat.conversation_id)
    assert [row for turn in site.turns for row in re.findall(r"^    row_.*;$", turn.text, re.M)] == ROWS
    assert (chat.draft, chat.files, [file for turn in site.turns for file in turn.attachments]) == ("", [], [])
    return chat


@pytest.mark.parametrize(
    ("browser", "site", "settings"),
    [
        case("firefox", "chatgpt"),
        case("chromium", "claude"),
        case("chromium", "gemini"),
        case("chromium", "chatgpt", rarely),
        case("firefox", "claude", rarely),
        case("firefox", "gemini", rarely),
    ],
    indirect=["browser", "site"],
)
def test_a_turn_of_the_whole_budget_arrives_exactly(shared, browser, site, settings):
    (shared.workspace / "a.md").write_text(PUNCTUATED * 600)
    site.script(block("files/read::a.md"), "Done.")

    connected_chat(shared, browser, site).say("Go")

    arrived = site.wait_for_turns(2)[1].text
    budget = 28_000 if site.platform == "gemini" else 48_000
    assert arrived == shared.call("GET", "/deliveries")["items"][0]["text"]
    assert budget - 2000 < len(arrived) <= budget


@pytest.mark.parametrize(
    ("browser", "site", "settings"),
    [
        case("chromium", "chatgpt", refuses_turns_over=LIMIT),
        case("firefox", "gemini", cuts_input_at=LIMIT),
        case("chromium", "claude", cuts_sent_text_at=LIMIT),
        case("firefox", "claude", rarely, refuses_turns_over=LIMIT),
        case("chromium", "gemini", rarely, refuses_turns_over=LIMIT),
        case("chromium", "claude", rarely, cuts_input_at=LIMIT),
        case("firefox", "chatgpt", rarely, cuts_input_at=LIMIT),
        case("chromium", "chatgpt", rarely, cuts_input_at=LIMIT, layout="old"),
        case("firefox", "chatgpt", rarely, cuts_sent_text_at=LIMIT),
        case("chromium", "gemini", rarely, cuts_sent_text_at=LIMIT),
        case("chromium", "claude", rarely, disables_send_over=LIMIT),
    ],
    indirect=["browser", "site"],
)
def test_a_site_that_takes_less_still_gets_each_line_of_the_file_once(shared, browser, site, settings):
    site.set(**settings)

    read_the_file(shared, browser, site)

    assert len(site.turns) == 5
    assert LIMIT - 500 <= shared.call("GET", "/overview")["budgets"][site.platform]["characters"] <= LIMIT


def ask_and_hide(server, browser, site, **settings):
    (server.workspace / "big.txt").write_text("\n".join(ROWS) + "\n")
    gate = threading.Event()
    site.script(Reply(block("files/read::big.txt"), gate=gate), "Done.")
    chat = connected_chat(server, browser, site)
    chat.say("Go")
    site.set(**settings)
    chat.hide()
    gate.set()
    return chat


@rarely
@on("firefox chatgpt", "chromium gemini")
def test_a_refused_reply_goes_again_shorter_in_a_hidden_tab_too(shared, browser, site):
    ask_and_hide(shared, browser, site, refuses_turns_over=LIMIT)

    assert LIMIT - 1000 < len(site.wait_for_turns(2)[1].text) <= LIMIT


@rarely
@on("chromium claude")
def test_a_hidden_tab_that_takes_no_text_is_no_sign_of_a_limit(shared, browser, site):
    chat = ask_and_hide(shared, browser, site, ignores_all_input=True)
    wait_for_delivery(shared, site, chat.conversation_id, "held", "hidden")

    site.set(ignores_all_input=False)
    chat.show()

    assert ROWS[-1] in site.wait_for_turns(2)[1].text


@on("chromium chatgpt")
def test_a_paste_that_becomes_a_file_is_taken_back_and_goes_in_smaller_pieces(shared, browser, site):
    site.set(ignores_dom_writes=True, attaches_pastes_over=1000)

    read_the_file(shared, browser, site)

    assert (len(site.turns), len(site.uploads) <= 1) == (2, True)


@pytest.mark.parametrize(
    ("browser", "site", "settings"),
    [
        case("chromium", "chatgpt", rarely, refuses_turns_over=4000),
        case("firefox", "claude", rarely, cuts_input_at=4000),
        case("chromium", "gemini", rarely, cuts_sent_text_at=4000),
    ],
    indirect=["browser", "site"],
)
def test_a_rounds_task_that_the_site_does_not_take_whole_goes_as_a_file(shared, browser, site, settings):
    site.set(**settings)
    site.script(lambda turn: "Read it all." if turn.attachments else "Read a part.")
    browser.install(shared.extension)
    task = "\n".join(ROWS[:100])

    grant(shared, round := ask(shared, task, platform=site.platform))

    assert reaches(shared, round, 60, state="answered")["reply"] == "Read it all."
    assert task in site.turns[-1].attachments[0].data.decode()
    assert (len(browser.chats(site)), len({turn.conversation_id for turn in site.turns})) == (1, 1)


@pytest.mark.parametrize(
    ("browser", "site", "settings"),
    [
        case("chromium", "chatgpt", refuses_turns_over=8000),
        case("firefox", "gemini", rarely, cuts_sent_text_at=8000),
        case("chromium", "chatgpt", rarely, cuts_sent_text_at=8000),
        case("firefox", "claude", rarely, refuses_turns_over=8000),
        case("chromium", "claude", rarely, cuts_input_at=8000),
        case("firefox", "chatgpt", rarely, cuts_input_at=8000),
    ],
    indirect=["browser", "site"],
)
def test_a_primer_that_is_too_long_gives_way_to_a_shorter_one_and_the_task_is_kept(shared, browser, site, settings):
    (shared.workspace / "AGENTS.md").write_text("\n".join(ROWS))
    for number in range(300):
        (shared.workspace / f"module_{number}.py").touch()
    site.set(**settings)
    site.script(lambda turn: block("status") if turn.text.endswith(TASK) else "OK.")
    browser.install(shared.extension)
    chat = browser.open_chat(site)
    chat.type(TASK)
    popup = browser.open_popup(chat)
    press(popup, "Connect this chat")
    wait_until(lambda: ROWS[0] in (draft := chat.draft) and draft.endswith(TASK), what="the primer above the task")

    if "cuts_input_at" not in settings:
        chat.send()
        popup.wait_for_text("with a shorter primer")
        chat.wait_until_idle()
    assert (len(chat.draft) <= 8000, chat.draft.count(TASK)) == (True, 1)
    chat.send()

    wait_until(lambda: "succeeded" in site.turns[-1].text, what="the result of the model's block")
    assert shared.call("GET", "/overview")["budgets"][site.platform]["source"] == "learned"


@on("chromium claude")
def test_the_popup_shows_what_the_chat_has_spent_and_resets_a_lower_budget(shared, browser, site):
    site.set(refuses_turns_over=24_000)
    popup = browser.open_popup(read_the_file(shared, browser, site))

    popup.wait_for_text("Spent so far: 3 messages and ")
    popup.wait_for_text("Claude: A turn holds up to 24,000 characters")
    press(popup, "Reset")

    wait_until(lambda: shared.call("GET", "/overview")["budgets"]["claude"]["characters"] == 48_000)
