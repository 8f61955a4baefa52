"""Each site that a person switches on, both ways: the shipped extension between its stand-in and a real server."""

import threading

import pytest

from tests.browser.harness import KINDS
from tests.browser.page_steps import check_folding, wait_for_mark
from tests.browser.standins import OPTIONAL_SITES, SECRET, Reply
from tests.browser.steps import PUNCTUATED, on, three_turn_job, wait_for_delivery, wait_until_settled
from tests.support.rounds import ask, attachment, grant, reaches
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def on_every_site(usual):
    """Run a test on each site in each browser. Only the `usual` "BROWSER SITE" is outside the exhaustive tests."""
    cases = [
        pytest.param(kind, platform, marks=[] if f"{kind} {platform}" == usual else [pytest.mark.exhaustive])
        for kind in KINDS
        for platform in OPTIONAL_SITES
    ]
    return pytest.mark.parametrize(("browser", "site"), cases, indirect=True)


@pytest.fixture(scope="module")
def _shared_server(_start_shared_server):
    """One for these tests alone, since a site that is on takes part in other tests' asks."""
    server = _start_shared_server()
    yield server
    server.kill()


@pytest.fixture
def server(shared, browser, site):
    """A server and a browser with the site switched on. Afterwards, no credential of the page may be on its disk."""
    server = shared
    server.call("PUT", f"/sites/{site.platform}", {"send_gap_ms": 0})
    browser.install(server.extension)
    browser.switch_on(site.platform)
    wait_until(lambda: site.platform in [one["platform"] for one in server.call("GET", "/sites") if one["on"]])
    yield server
    stored = [server.output_file, *(path for path in server.home.rglob("*") if path.is_file())]
    assert [path for path in stored if SECRET.encode() in path.read_bytes()] == []


def bound_conversation(server, site, **binding):
    conversation = site.add_conversation()
    server.call("POST", "/bindings", {"platform": site.platform, "conversation_id": conversation, **binding})
    return conversation


@on_every_site(usual="chromium deepseek")
def test_a_new_chat_reads_a_file_writes_a_script_after_approval_and_runs_it(server, browser, site):
    three_turn_job(server, browser, site)


@on_every_site(usual="firefox zai")
def test_a_stopped_answer_and_thinking_never_run_and_the_next_answer_does(server, browser, site):
    site.set(translates_labels=browser.kind == "firefox")
    conversation = bound_conversation(server, site, mode="auto")
    stopped, thought, whole = (
        block(f"exec::echo {word} >> {conversation}") for word in ("stopped", "thought", "whole")
    )
    site.script(
        Reply(f"{stopped}\n\nMore.", gate=threading.Event(), gate_at=len(stopped)), Reply(whole, thinking=thought)
    )
    chat = browser.open_chat(site, conversation)

    chat.say("Go")
    wait_until(lambda: chat.messages[-1] == ("assistant", stopped))
    chat.stop()
    chat.say("Again")

    site.wait_for_turns(3)
    wait_until_settled(server, site, conversation)
    assert (server.workspace / conversation).read_text() == "whole\n"
    assert [turn.kind for turn in site.turns] == ["send"] * 3


@on_every_site(usual=None)
def test_an_ask_opens_a_chat_and_its_follow_up_reopens_it(server, browser, site):
    site.script(Reply("Voilà 🙂\n\n    a list", thinking="Hm."), "Two lines.")

    grant(server, round := ask(server, "What is this?", platform=site.platform))
    first = reaches(server, round, 60, state="answered")
    [tab] = browser.chats(site)
    tab.close()
    second = reaches(server, ask(server, "How long?", thread=round["thread"]), 60, state="answered")

    assert [(each["reply"], each["via"]) for each in (first, second)] == [
        ("Voilà 🙂\n\n    a list", "stream"),
        ("Two lines.", "stream"),
    ]
    opening, follow_up = site.turns
    assert ("What is this?" in opening.text, "How long?" in follow_up.text) == (True, True)
    assert (follow_up.conversation_id, follow_up.kind) == (opening.conversation_id, "send")


@pytest.mark.exhaustive
@on(
    "firefox deepseek",
    "chromium qwen",
    "firefox zai",
    "chromium mistral",
    "firefox grok",
    "chromium kimi",
    "firefox perplexity",
)
def test_an_ask_carries_a_file(server, browser, site):
    files = [attachment("notes.txt", b"milk\neggs\n")]

    grant(server, round := ask(server, "What is this?", platform=site.platform, attachments=files))

    reaches(server, round, 60, state="answered")
    assert [(file.name, file.data) for file in site.turns[0].attachments] == [("notes.txt", b"milk\neggs\n")]


@pytest.mark.exhaustive
@on("chromium grok", "firefox kimi", "chromium perplexity")
def test_a_result_waits_while_the_draft_holds_a_file_of_the_persons(server, browser, site, tmp_path):
    conversation = bound_conversation(server, site, mode="auto")
    site.script(Reply(block("exec::echo the-result"), gate=(gate := threading.Event())))
    chat = browser.open_chat(site, conversation)
    chat.say("Go")
    site.wait_for_turns(1)
    (tmp_path / "private.txt").write_text("mine")
    if site.platform == "kimi":
        chat.click(".toolkit-trigger-btn")
    chat.wait_for("return document.querySelector('input[type=file]') !== null")
    chat.show().find_element("css selector", "input[type=file]").send_keys(str(tmp_path / "private.txt"))
    chat.wait_for_text("private")
    gate.set()

    wait_for_delivery(server, site, conversation, "held", "draft")
    assert (chat.files, len(site.turns)) == (["private.txt"], 1)
    chat.click("[aria-label='Remove file']")

    result = site.wait_for_turns(2)[1]
    assert ("the-result" in result.text, result.attachments) == (True, [])


@pytest.mark.exhaustive
@on("chromium deepseek", "firefox qwen")
def test_an_answer_that_ends_while_its_tab_is_away_is_taken_from_the_history(server, browser, site):
    conversation = bound_conversation(server, site, thread=site.platform)
    site.script(Reply("The whole answer.", gate=(gate := threading.Event()), gate_at=4))
    tab = browser.open_chat(site, conversation)
    round = reaches(server, ask(server, "Well?", thread=site.platform), state="sent")

    tab.load(site.url())
    gate.set()
    browser.open_chat(site, conversation)

    round = reaches(server, round, 60, state="answered")
    assert (round["reply"], round["via"], len(site.turns)) == ("The whole answer.", "history", 1)


@pytest.mark.exhaustive
@on("firefox deepseek", "chromium qwen", "firefox mistral", "firefox kimi", "chromium perplexity")
def test_a_result_that_meets_a_limit_under_http_200_is_kept(server, browser, site):
    conversation = bound_conversation(server, site, mode="auto")
    site.set(refuses_turns_after=1)
    site.script(block("exec::echo kept"))

    browser.open_chat(site, conversation).say("Go")

    wait_for_delivery(server, site, conversation, "held", "usage_limit")
    assert ["kept" in turn.text for turn in site.refused] == [True]


@pytest.mark.exhaustive
@on("chromium qwen")
def test_code_that_the_page_shows_only_in_part_is_not_read_from_it(server, browser, site):
    conversation = bound_conversation(server, site, thread="moved")
    site.set(moved_endpoint=True)
    site.script("Plain words.", "```python\nfirst = 1\nsecond = 2\n```")
    browser.open_chat(site, conversation)

    words = reaches(server, ask(server, "Words?", thread="moved"), 60, state="answered")
    code = reaches(server, ask(server, "Code?", thread="moved"), 60, state="failed")

    assert (words["reply"], words["via"]) == ("Plain words.", "dom")
    assert (code["reply"], "cut off" in code["error"]) == (None, True)


@pytest.mark.exhaustive
@on("firefox zai")
def test_an_answer_that_is_read_from_the_page_keeps_its_code_and_loses_its_thinking(server, browser, site):
    conversation = bound_conversation(server, site, thread="drawn")
    site.set(moved_endpoint=True)
    site.script("Try:\n\n```python\nif a:\n    b()\n```")
    tab = browser.open_chat(site, conversation)

    round = reaches(server, ask(server, "Code?", thread="drawn"), 60, state="answered")

    assert "Thought a little" in tab.text
    assert (round["reply"], round["via"]) == ("Try:\n\n```\nif a:\n    b()\n```", "dom")


@pytest.mark.exhaustive
@on("firefox perplexity", "chromium kimi")
def test_a_long_result_reaches_a_hidden_lexical_editor_exactly(server, browser, site):
    conversation = bound_conversation(server, site, mode="auto")
    text = PUNCTUATED * 50
    (server.workspace / conversation).write_text(text)
    site.script(Reply(block(f"files/read::{conversation}"), gate=(gate := threading.Event())))
    chat = browser.open_chat(site, conversation)
    chat.say("Go")

    chat.hide()
    gate.set()

    assert text in site.wait_for_turns(2)[1].text


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    ("browser", "site", "transport", "host"),
    [
        ("firefox", "grok", "items", "grok.com"),
        ("chromium", "kimi", "connect", "www.kimi.com"),
        ("chromium", "perplexity", "markdown", "www.perplexity.ai"),
    ],
    indirect=["browser", "site"],
)
def test_a_sites_other_form_is_read_and_its_stop_request_is_enough(server, browser, site, transport, host):
    """The page's own script stops the turn, so the extension sees no click."""
    site.set(transport=transport)
    conversation = bound_conversation(server, site, mode="auto")
    stopped, whole = (block(f"exec::echo {word} >> {conversation}") for word in ("stopped", "whole"))
    site.script(Reply(stopped, gate=threading.Event(), gate_at=len(stopped)), Reply(whole, preamble=stopped))
    chat = browser.open_chat(site)
    chat.load(f"https://{host}{site.path(conversation)}")
    chat.wait_until_ready()

    chat.say("Go")
    wait_until(lambda: chat.messages[-1] == ("assistant", stopped))
    chat.run("standin.stop()")
    chat.say("Again")

    site.wait_for_turns(3)
    wait_until_settled(server, site, conversation)
    assert (server.workspace / conversation).read_text() == "whole\n"


@pytest.mark.exhaustive
@on("chromium kimi")
def test_a_click_on_a_stop_that_is_a_bare_div_is_enough(server, browser, site):
    """The page's stop request goes to an address that the definition does not know."""
    conversation = bound_conversation(server, site, mode="auto")
    stopped, whole = (block(f"exec::echo {word} >> {conversation}") for word in ("stopped", "whole"))
    site.script(Reply(stopped, gate=threading.Event(), gate_at=len(stopped)), whole)
    chat = browser.open_chat(site, conversation)
    chat.run(
        "const { fetch } = window; window.fetch = (url, init) => fetch(/CancelChat/.test(url) ? args[0] : url, init)",
        f"/standin/stop/{conversation}",
    )

    chat.say("Go")
    wait_until(lambda: chat.messages[-1] == ("assistant", stopped))
    chat.stop()
    chat.say("Again")

    site.wait_for_turns(3)
    wait_until_settled(server, site, conversation)
    assert (server.workspace / conversation).read_text() == "whole\n"


@pytest.mark.exhaustive
@on(*(f"{KINDS[number % 2]} {platform}" for number, platform in enumerate(OPTIONAL_SITES)))
def test_our_long_turns_are_folded_and_the_mark_is_shown(server, browser, site):
    chat = browser.open_chat(site, bound_conversation(server, site, mode="auto"))
    check_folding(server, chat)
    wait_for_mark(chat, "Done")
