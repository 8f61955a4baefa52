"""`conductor site check` in real browsers, on sites that work and on sites with one stage broken."""

import json
import re
import threading

import pytest

from tests.browser.standins import Reply
from tests.browser.steps import connected_chat, on, press
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def repeat(turn):
    """A model that gives back the block in its message, or else the words, and reads past Markdown's escapes."""
    text = "\n".join([turn.text, *(file.data.decode() for file in turn.attachments)]).replace("\\", "")
    return " ".join(re.findall(r"```baa\n.*\n```", text) or re.findall(r"word (?:is )?(\w+)$", text, re.M))


def install(server, browser):
    before = {one["id"] for one in server.call("GET", "/status")["browsers"]}
    browser.install(server.extension)
    wait_until(lambda: {one["id"] for one in server.call("GET", "/status")["browsers"]} - before)


@on("firefox chatgpt", "chromium gemini", "chromium claude")
def test_every_stage_passes_in_three_messages(shared, browser, site):
    site.script(repeat)
    install(shared, browser)

    result = shared.cli("site", "check", site.platform, "--upload", "--long", "--yes")

    *stages, summary = (line for line in result.stdout.splitlines() if not line.startswith(" "))
    assert ("invisible characters" in result.stdout) == (site.platform == "gemini")
    assert (result.returncode, [line.split()[0] for line in stages]) == (0, ["passed"] * 8), result.stdout
    assert summary.startswith(f"{site.platform}: checked on 20")
    assert (len(site.turns), len({turn.conversation_id for turn in site.turns})) == (3, 1)


def broken(browser, site, stage, code, messages, model=repeat, *, marks=(), **settings):
    return pytest.param(browser, site, stage, code, messages, model, settings, marks=marks, id=f"{site} {stage} {code}")


rarely = pytest.mark.exhaustive


@pytest.mark.parametrize(
    ("browser", "site", "stage", "code", "messages", "model", "settings"),
    [
        broken("chromium", "claude", "composer", "no_composer", 0, lacks_composer=True),
        broken("chromium", "chatgpt", "inserted", "escaped", 3, escapes_everything=True),
        broken("chromium", "chatgpt", "turn", "unseen", 1, moved_endpoint=True),
        broken("chromium", "gemini", "answer", "unreadable", 1, transport="changed"),
        broken("chromium", "claude", "block", "no_block", 1, lambda turn: "I would rather not."),
        broken("chromium", "chatgpt", "result", "usage_limit", 1, refuses_turns_after=1),
        broken("chromium", "claude", "upload", "upload_failed", 3, fails_uploads=True),
        broken("chromium", "gemini", "long", "cut", 3, cuts_sent_text_at=4000),
        broken("firefox", "chatgpt", "composer", "login", 0, wall="login", marks=rarely),
        broken("firefox", "gemini", "inserted", "hidden", 0, mangles_input=True, marks=rarely),
        broken("firefox", "claude", "inserted", "altered", 3, mangles_sent_text=True, marks=rarely),
        broken("firefox", "gemini", "turn", "unseen", 1, moved_endpoint=True, marks=rarely),
        broken("firefox", "claude", "turn", "usage_limit", 0, refuses_turns_after=0, marks=rarely),
        broken("firefox", "chatgpt", "answer", "unreadable", 1, transport="changed", marks=rarely),
        broken("firefox", "claude", "answer", "incomplete", 1, lambda turn: Reply(stop="max_tokens"), marks=rarely),
    ],
    indirect=["browser", "site"],
)
def test_it_names_the_stage_that_is_broken(shared, browser, site, stage, code, messages, model, settings):
    site.set(**settings)
    site.script(model)
    install(shared, browser)

    result = shared.cli("site", "check", site.platform, "--upload", "--long", "--yes", "--json")

    first = next(one for one in json.loads(result.stdout)["stages"] if one["outcome"] == "failed")
    assert (result.returncode, first["name"], first["code"], len(site.turns)) == (1, stage, code, messages)
    assert first["note"]


@on("chromium claude")
def test_closing_its_tab_stops_a_check(shared, browser, site):
    site.script(Reply("Thinking", gate=threading.Event(), gate_at=3))
    install(shared, browser)
    check = shared.call("POST", "/sites/claude/checks", {})
    site.wait_for_turns(1)
    wait_until(lambda: shared.call("GET", "/deliveries")["items"][0]["state"] == "sent")

    browser.chats(site)[0].close()

    assert shared.call("GET", f"/checks/{check['id']}?wait=30")["state"] == "stopped"


@on("chromium chatgpt")
def test_the_popup_checks_a_site_while_a_job_goes_on_there(server, browser, site):
    def model(turn):
        if turn.conversation_id != own:
            return repeat(turn)
        return "Done." if "the-result" in turn.text else block("exec::echo the-result")

    site.script(model)
    chat = connected_chat(server, browser, site)
    own, popup = chat.conversation_id, browser.open_popup(chat)
    popup.wait_for_text("ChatGPT: never checked")
    popup.run("document.querySelector('[data-site=chatgpt] summary').click()")

    press(popup, "Check ChatGPT: 2 messages")
    chat.say("Go")

    popup.wait_for_text("ChatGPT: checked on 20")
    assert "Claude: never checked" in popup.text
    assert [turn.conversation_id == own for turn in site.wait_for_turns(4)].count(True) == 2
