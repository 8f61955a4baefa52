"""Steps that the tests of the whole product share."""

import re

import pytest

from tests.support.server import block
from tests.support.waiting import wait_until

LISTS = "- one\n* two\n1. three"
PUNCTUATED = (
    "# a_b *c* \\d \\_ [e](f) <g> &amp; `h` ~i~ | j: k\\\n    four spaces, and two after  \n\ta tab\n\n\n"
    "> quote\n===\n```py\nx = '你好 🙂'\n```\n"
)


def on(*cases):
    """Run a test for each "BROWSER SITE"."""
    return pytest.mark.parametrize(("browser", "site"), [case.split() for case in cases], indirect=True)


def press(popup, label):
    """Click one of the popup's buttons, once it is there and enabled."""
    popup.press(label)


def badge(popup):
    return popup.run("return await chrome.action.getBadgeText({})")


def connected_chat(server, browser, site, mode="auto"):
    """Load the extension, and open a past conversation that is bound to the server's workspace."""
    browser.install(server.extension)
    conversation = site.add_conversation()
    binding = server.call(
        "POST", "/bindings", {"platform": site.platform, "conversation_id": conversation, "mode": mode}
    )
    chat = browser.open_chat(site, conversation)
    wait_until(lambda: binding_of(server, binding["id"])["identity"] == "MATCH", what="the browser to report its chat")
    return chat


def binding_of(server, binding_id):
    return next(binding for binding in server.call("GET", "/bindings")["items"] if binding["id"] == binding_id)


def overview(server, site, conversation_id):
    return server.call("GET", f"/overview?platform={site.platform}&conversation_id={conversation_id}")["chat"]


def wait_for_delivery(server, site, conversation_id, state, reason=None):
    def found():
        deliveries = overview(server, site, conversation_id)["deliveries"]
        return [each for each in deliveries if each["state"] == state and reason in (None, each["reason"])]

    return wait_until(found, what=f"a delivery that is {state}")[0]


def wait_until_settled(server, site, conversation_id):
    """Return once the chat's last answer, which has no block, has reached the server and nothing is left to send."""

    def settled():
        chat = overview(server, site, conversation_id)
        return not chat["deliveries"] and (chat["last_message"] or {}).get("state") == "ignored"

    wait_until(settled, what="the chat to settle")


def three_turn_job(server, browser, site):
    """Connect a new chat, which reads a file, writes a script after approval, and runs it."""
    (server.workspace / "notes.txt").write_text(f"The number is 21.\n{PUNCTUATED}{LISTS}\n")
    site.script(
        block("files/read::notes.txt"),
        block("files/write::double.sh\necho doubled $((21 * 2))"),
        block("exec::sh double.sh"),
        "It is 42.",
    )
    chat = browser.open_chat(site)
    chat.type("Double my number.")
    popup = browser.open_popup(chat)

    press(popup, "Connect this chat")
    wait_until(lambda: "@conductor::" in chat.draft)
    chat.send()
    popup.wait_for_text("+echo doubled")
    assert not (server.workspace / "double.sh").exists()
    press(popup, "Approve once")
    popup.wait_for('return document.querySelector("pre")?.textContent.endsWith("sh double.sh")')
    press(popup, "Approve once")

    site.wait_for_turns(4)
    wait_until_settled(server, site, chat.conversation_id)
    task, read, written, run = (turn.text for turn in site.turns)
    assert task.endswith("\n\nDouble my number.")
    assert f"The number is 21.\n{PUNCTUATED}" in read
    # Gemini's page puts U+200B before a list marker, however the text was inserted.
    assert re.sub("(?m)^", "\u200b" if site.platform == "gemini" else "", LISTS) in read
    assert "@conductor::files/write::hello.py\n" in task
    assert "double.sh" in written
    assert "doubled 42" in run
