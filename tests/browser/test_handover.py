"""Continuing in a new chat: the shipped extension, two stand-in sites and a real server."""

import re
import threading

import pytest

from tests.browser.standins import Reply
from tests.browser.steps import connected_chat, on, overview, press, wait_for_delivery, wait_until_settled
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
rarely = pytest.mark.exhaustive


def primed_chat(browser, site, old):
    new = wait_until(lambda: [chat for chat in browser.chats(site) if chat.handle != old.handle])[0]
    new.wait_until_ready()
    wait_until(lambda: "taking over" in new.draft, what="the primer")
    return new


def open_requests(server):
    return server.call("GET", "/overview", scope="browser")["handovers"]


def chat_with_some_work(server, browser, site):
    site.script("Counting.\n\n" + block("exec::echo $((6 * 7))"), "Half done.")
    chat = connected_chat(server, browser, site)
    chat.say("Go")
    site.wait_for_turns(2)
    wait_until_settled(server, site, chat.conversation_id)
    return chat


@pytest.mark.parametrize("browser", ["chromium", pytest.param("firefox", marks=rarely)], indirect=True)
def test_a_job_begun_on_chatgpt_hits_its_limit_and_is_finished_on_claude(shared, browser, standins):
    chatgpt, claude = standins["chatgpt"], standins["claude"]
    (shared.workspace / "prices.sh").write_text("price=5\ncount=2\necho $((price))\n")
    check = 'got=$(sh prices.sh); [ "$got" = 30 ] && echo "all $got right" || { echo "got $got, not 30"; exit 1; }\n'
    (shared.workspace / "check.sh").write_text(check)

    def edit(old, new):
        return f"files/edit::prices.sh\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE"

    def claudes_model(turn):
        """It knows only what its turns say."""
        if turn.text.startswith("[baa:"):
            return "Fixed." if "all 30 right" in turn.text else "It still fails."
        script = re.search(r"The task: make (\S+) pass", turn.text)[1]
        got, wanted = map(int, re.search(r"got (\d+), not (\d+)", turn.text).groups())
        count = int(re.search(r"count=(\d+)", turn.text)[1])
        return blocks(edit(f"count={count}", f"count={count * wanted // got}"), f"exec::sh {script}")

    chatgpt.script(
        "The task: make check.sh pass.\n\n" + block("files/read::prices.sh"),
        "The count is ignored.\n\n" + blocks(edit("echo $((price))", "echo $((price * count))"), "exec::sh check.sh"),
    )
    chatgpt.set(refuses_turns_after=2)
    claude.script(claudes_model)
    old = connected_chat(shared, browser, chatgpt)
    old.say("Make check.sh pass.")
    wait_for_delivery(shared, chatgpt, old.conversation_id, "held", "usage_limit")
    popup = browser.open_popup(old)
    popup.wait_for_text("continue in a new chat")

    press(popup, "Claude")

    new = primed_chat(browser, claude, old)
    assert ("prices.sh: modified" in new.draft, claude.turns) == (True, [])
    popup.wait_for_text("Not connected")
    browser.open_popup(new).wait_for_text("the reply that the earlier chat never acted on")
    chatgpt.set(refuses_turns_after=None)
    new.send()
    claude.wait_for_turns(2)
    wait_until_settled(shared, claude, new.conversation_id)
    new.wait_for_text("Fixed.")
    assert (shared.workspace / "prices.sh").read_text() == "price=5\ncount=6\necho $((price * count))\n"
    assert (len(chatgpt.turns), len(claude.turns)) == (2, 2)
    assert overview(shared, chatgpt, old.conversation_id)["deliveries"] == []


@on("firefox chatgpt")
def test_the_old_chat_goes_on_until_the_person_has_signed_in_and_its_step_has_ended(shared, browser, site, standins):
    claude = standins["claude"]
    old = chat_with_some_work(shared, browser, site)
    claude.set(wall="login")
    assert shared.cli("handover", "claude", "--chat", old.conversation_id).returncode == 0
    [new] = wait_until(lambda: browser.chats(claude))
    new.wait_for_text("Log in")
    gate = threading.Event()
    site.script(block("exec::until [ -e go ]; do sleep 0.05; done; echo $((9 * 9)) late"), Reply(gate=gate))
    old.say("Meanwhile")
    wait_until(lambda: overview(shared, site, old.conversation_id)["running"])

    claude.set(wall=None)
    new.load(claude.url())
    new.wait_until_ready()
    new.type("Please finish.")
    assert len(open_requests(shared)) == 1
    (shared.workspace / "go").touch()

    draft = primed_chat(browser, claude, old).draft
    assert ("81 late" in draft, draft.endswith("Please finish.")) == (True, True)
    assert overview(shared, site, old.conversation_id)["binding"] is None
    gate.set()


@rarely
@on("chromium gemini")
@pytest.mark.parametrize("way", ["closing the tab", "Cancel"])
def test_giving_up_at_a_login_wall_leaves_the_old_chat_connected(shared, browser, site, standins, way):
    old = chat_with_some_work(shared, browser, site)
    standins["claude"].set(wall="login")
    popup = browser.open_popup(old)
    press(popup, "Claude")
    [new] = wait_until(lambda: browser.chats(standins["claude"]))
    popup.wait_for_text("Waiting for the new chat on Claude")

    press(popup, way) if way == "Cancel" else new.close()

    wait_until(lambda: not open_requests(shared))
    popup.wait_for_text("A new chat is told of the work so far")
    assert overview(shared, site, old.conversation_id)["binding"]


@rarely
def test_a_new_chat_on_the_same_site_takes_over_with_a_long_primer(shared, browser, site):
    lines = [f"    line {number:04} 🙂 of_the *file*" for number in range(800)]
    (shared.workspace / "long.txt").write_text("\n".join(lines) + "\n")
    site.set(refuses_turns_after=1, attaches_pastes_over=10_000)
    site.script(block("files/read::long.txt"))
    old = connected_chat(shared, browser, site)
    old.say("Go")
    wait_for_delivery(shared, site, old.conversation_id, "held", "usage_limit")

    assert shared.cli("handover", "--chat", old.conversation_id).returncode == 0

    new = primed_chat(browser, site, old)
    site.set(refuses_turns_after=None)
    site.script(lambda turn: "Done." if "[baa:" in turn.text else block(re.findall("on with: (.*)]", turn.text)[-1]))
    new.send()
    primer, reply = site.wait_for_turns(3)[1:]
    assert (len(primer.text) > 10_000, primer.attachments) == (True, [])
    assert re.findall("    line .*", primer.text + reply.text) == lines
    assert reply.conversation_id == new.conversation_id != old.conversation_id
