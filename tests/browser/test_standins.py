"""The stand-ins on their own, with no extension: each does what its site is known to do, and each fault bites."""

import re
import threading

import pytest

from tests.browser.standins import Reply
from tests.browser.steps import on
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.exhaustive]
TEXT = "a_b *c* \\d\n  ```x: y"
ESCAPED = "a\\_b \\*c\\* \\\\d\\\n&#x20; \\`\\`\\`x\\: y"
SPAN = f'<span data-prompt-literal-paste="">{TEXT.replace(chr(10), "<br>")}</span>'
UUID = "[0-9a-f-]{36}"


def command(chat, name, value):
    chat.show()
    chat.run("standin.composer.editor.element.focus(); document.execCommand(args[0], false, args[1])", name, value)


@pytest.mark.parametrize("site", ["chatgpt"], indirect=True)
def test_chatgpt_shows_all_text_unchanged_and_sends_only_literal_text_unchanged(browser, site):
    ways = {
        "typed": lambda chat: chat.type(TEXT),
        "inserted": lambda chat: command(chat, "insertText", TEXT),
        "span": lambda chat: command(chat, "insertHTML", SPAN),
        "pasted": lambda chat: chat.paste(TEXT),
    }
    chat = browser.open_chat(site)
    for settings, literal in [
        ({}, {"span", "pasted"}),
        ({"ignores_literal_span": True}, {"pasted"}),
        ({"escapes_everything": True}, set()),
    ]:
        site.set(**settings)
        for name, insert in ways.items():
            insert(chat)
            assert (name, wait_until(lambda: chat.draft)) == (name, TEXT)
            chat.send()
            assert (settings, name, site.turns[-1].text) == (settings, name, TEXT if name in literal else ESCAPED)

    chat.paste("x" * 10_001)
    assert (chat.files, chat.draft) == (["Pasted text.txt"], "")


@on("chromium chatgpt")
@pytest.mark.parametrize(
    ("settings", "query", "at_request", "addresses"),
    [
        ({}, "", "/c/local-", [f"/c/local-chatgpt%3A{UUID}", "/c/ID"]),
        ({"provisional_address": "after", "real_address": "answer_end"}, "", "/", ["/c/local-.*", "/c/ID"]),
        ({"provisional_address": None, "chat_path": "/thread/{id}"}, "", "/", ["/thread/ID"]),
        ({"provisional_path": "/c/WEB:{id}", "project": "g-p-1"}, "", "/g/", ["/g/g-p-1/c/WEB:.*", "/g/g-p-1/c/ID"]),
        ({}, "?temporary-chat=true", "/c/local-", [rf"/c/local-chatgpt%3A{UUID}\?temporary-chat=true"]),
        ({"real_address": "held"}, "", "/c/local-", ["/c/local-.*"]),
    ],
)
def test_a_new_chatgpt_chat_passes_through_its_addresses(browser, site, settings, query, at_request, addresses):
    site.set(**settings)
    chat = browser.open_chat(site, query=query)
    chat.run(
        """window.seen = [];
        navigation.oncurrententrychange = () => seen.push(location.pathname + location.search);
        const { fetch } = window;
        window.fetch = (...request) => ((window.atRequest = location.pathname), fetch(...request));"""
    )

    chat.say("Go")
    chat.wait_until_idle()

    assert re.fullmatch(" ".join(addresses).replace("ID", chat.conversation_id), " ".join(chat.run("return seen")))
    assert chat.run("return atRequest")[:9].startswith(at_request)
    assert (chat.run("return atRequest") == "/") == (at_request == "/")
    site.set(real_address="answer_start")
    if not query:
        assert chat.url == site.url(chat.conversation_id)
        chat.reload()
        assert chat.messages == [("user", "Go"), ("assistant", "OK.")]


def test_each_fault_changes_what_the_site_gets(chromium, site):
    site.set(moved_endpoint=True, cuts_sent_text_at=7, mangles_sent_text=True, refuses_turns_after=2)
    chat = chromium.open_chat(site)
    chat.type("one   two three")
    assert chat.draft == "one   two three"
    chat.send()
    chat.wait_until_idle()
    assert chat.messages == [("user", "one two"), ("assistant", "OK.")]
    chat.wait_for("return performance.getEntries().some(({ name }) => name.includes('/api/v9/turns'))")

    chat.regenerate()
    chat.edit("again")
    assert [[turn.kind for turn in turns] for turns in (site.turns, site.refused)] == [["send", "regenerate"], ["edit"]]

    site.set(mangles_input=True)
    chat.paste("  a   b")
    assert chat.draft == "a b"
    site.set(lacks_composer=True)
    assert chat.run("return document.querySelectorAll('[contenteditable=true]').length") == 0


@on("chromium gemini")
def test_gemini_marks_list_items_and_says_that_an_answer_was_stopped(browser, site):
    site.script(Reply("```baa\nfirst\nsecond\n```", gate=threading.Event(), gate_at=12))
    chat = browser.open_chat(site)
    chat.say("- a\n1. b")
    chat.wait_for_text("first")

    chat.stop()

    assert site.turns[0].text == "\u200b- a\n\u200b1. b"
    assert chat.find("code-block .code-block-decoration").text == "Baa"
    assert chat.find("model-response response-info-line").text == "You stopped this response"
