"""What the site's turn request holds, against what was typed."""

import pytest

from tests.browser.steps import PUNCTUATED, connected_chat, on, press
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
READ = block("files/read::a.md")


@on("firefox chatgpt", "chromium chatgpt")
def test_an_escaped_turn_is_shown_and_told_and_the_next_goes_in_another_way_in_any_tab(shared, browser, site):
    # Longer than one paste may be.
    (shared.workspace / "a.md").write_text(content := PUNCTUATED * 40)
    site.set(ignores_literal_span=True)
    site.script(READ, READ, "Done.", READ, "Done.")
    chat = connected_chat(shared, browser, site)

    chat.say("Go")

    _, escaped, second = site.wait_for_turns(3)
    assert "a\\_b" in escaped.text
    assert content in second.text
    assert "added Markdown escapes" in second.text.splitlines()[0]
    browser.open_popup(chat).wait_for_text("A turn was sent as escaped Markdown")
    chat.wait_until_idle()
    chat.reload()
    chat.say("Again")
    last = site.wait_for_turns(5)[4].text
    assert (content in last, "Markdown escapes" in last) == (True, False)


@on("chromium chatgpt")
def test_an_escaped_primer_is_noticed_too(shared, browser, site):
    (shared.workspace / "a.md").write_text(PUNCTUATED)
    site.set(ignores_literal_span=True)
    site.script(READ, "Done.")
    browser.install(shared.extension)
    chat = browser.open_chat(site)
    press(browser.open_popup(chat), "Connect this chat")
    wait_until(lambda: chat.draft)

    chat.say("My_own task")

    reply = site.wait_for_turns(2)[1].text
    assert ("added Markdown escapes" in reply, PUNCTUATED in reply) == (True, True)


@on("chromium chatgpt")
def test_cuts_do_not_bring_in_a_way_that_is_known_to_escape(shared, browser, site):
    (shared.workspace / "a.md").write_text(PUNCTUATED * 20)
    site.set(cuts_sent_text_at=1500)
    site.script(READ, READ, READ, READ, "Done.")

    connected_chat(shared, browser, site).say("Go")

    assert all(PUNCTUATED in turn.text for turn in site.wait_for_turns(5)[1:])


@on("chromium claude")
def test_the_primer_keeps_a_drafts_list_and_code(shared, browser, site):
    browser.install(shared.extension)
    chat = browser.open_chat(site)
    # The stand-in's editor has no lists, so a plain editable element takes its place.
    chat.run(
        """const h = (tag, ...children) => ((e) => (e.append(...children), e))(document.createElement(tag));
        const editor = Object.assign(standin.composer.editor.element.cloneNode(), { id: "plain" });
        editor.append(h("ul", h("li", h("p", "delete build")), h("li", h("p", "keep src"))), h("pre", h("code", "x")));
        standin.composer.editor.element.replaceWith(editor);"""
    )

    press(browser.open_popup(chat), "Connect this chat")

    chat.wait_for_text("@conductor::")
    lines = chat.run("return [...document.querySelector('#plain').children].map((line) => line.textContent)")
    assert lines[-6:] == ["- delete build", "", "- keep src", "```", "x", "```"]


@on("firefox claude", "chromium gemini")
def test_a_turn_that_the_page_cuts_is_noticed(shared, browser, site):
    (shared.workspace / "a.md").write_text("A line of text.\n" * 200)
    site.set(cuts_sent_text_at=1500)
    site.script(READ, block("exec::true"), "Done.")

    connected_chat(shared, browser, site).say("Go")

    assert "cut off the end" in site.wait_for_turns(3)[2].text
    assert "cut short" in shared.call("GET", "/overview")["alterations"][site.platform]
