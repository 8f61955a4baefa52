"""What Conductor shows in a chat's own page, and the name that it takes from it."""

import pytest

from tests.browser.page_steps import check_folding, click_line, mark_of, wait_for_folds, wait_for_mark
from tests.browser.steps import connected_chat, on, overview
from tests.support.server import block
from tests.support.waiting import wait_until


def watch_notifications(popup):
    """Return a function that lists the finished jobs' notifications that are up."""
    if popup.browser.kind == "firefox":
        # Headless Firefox has nowhere to show one, and forgets it at once. So the calls are noted on their way.
        popup.run(
            """const { chrome: { notifications } } = await chrome.runtime.getBackgroundPage();
            const { create, clear } = notifications, up = {};
            notifications.create = async (id, options) => void (up[await create(id, options)] = true);
            notifications.clear = (id) => (delete up[id], clear(id));
            chrome.notifications.getAll = async () => up;"""
        )
    ids = "return Object.keys(await chrome.notifications.getAll())"
    return lambda: [id for id in popup.run(ids) if id.startswith("finished/")]


def name_of(server, site, conversation_id):
    return overview(server, site, conversation_id)["title"]


@on("chromium chatgpt", "firefox claude")
def test_the_mark_follows_a_job_and_holds_no_content(shared, browser, site):
    chat = connected_chat(shared, browser, site, mode="ask")
    wait_for_mark(chat, "Connected")
    site.script(block("exec::while [ ! -e go ]; do sleep 0.1; done; touch gone"), "Finished.")
    chat.say("Go.")
    wait_for_mark(chat, "Waiting for you")

    # The page's scripts find nothing in it, and nothing that they do to it decides anything.
    seen = chat.run(
        """const mark = document.querySelector("conductor-mark");
        mark.click();
        for (const key of ["Enter", "a"]) mark.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        mark.remove();
        return [mark.shadowRoot, mark.outerHTML];"""
    )
    assert seen == [None, "<conductor-mark></conductor-mark>"]
    wait_for_mark(chat, "Waiting for you")
    [consent] = shared.pending_consents()

    chat.type("my draft")
    shared.call("POST", f"/consents/{consent['id']}/grant")
    wait_for_mark(chat, "Working")
    (shared.workspace / "go").touch()
    wait_for_mark(chat, "Held: send or clear your draft")
    chat.clear()
    wait_for_mark(chat, "Done")
    conversation = overview(shared, site, chat.conversation_id)
    shared.call("POST", f"/conversations/{conversation['id']}/pause")
    wait_for_mark(chat, "Paused")

    connected = chat.conversation_id
    chat.go_to(site.add_conversation())
    wait_for_mark(chat, None)
    chat.go_to(connected)
    wait_for_mark(chat, "Paused")
    shared.call("DELETE", f"/bindings/{conversation['binding']['id']}")
    wait_for_mark(chat, None)


@pytest.mark.exhaustive
@on("chromium gemini", "firefox gemini")
def test_the_mark_says_when_the_server_is_away(server, browser, site):
    chat = connected_chat(server, browser, site)
    other = browser.open_chat(site, site.add_conversation())
    wait_for_mark(chat, "Connected")
    server.kill()
    wait_for_mark(chat, "Server not reached")
    assert mark_of(other) is None


@on("chromium chatgpt", "firefox gemini")
def test_a_long_turn_of_ours_is_folded_and_reads_the_same(shared, browser, site):
    chat = connected_chat(shared, browser, site)
    check_folding(shared, chat)
    chat.reload()
    chat.show()
    wait_for_folds(chat, "closed")
    click_line(chat)
    chat.edit("My own words. " * 3)
    assert site.turns[-1].text.strip() == ("My own words. " * 3).strip()
    wait_for_folds(chat)


@pytest.mark.exhaustive
@on("firefox chatgpt", "chromium claude")
def test_turns_are_folded_in_the_other_pages(shared, browser, site):
    check_folding(shared, connected_chat(shared, browser, site))


@on("chromium chatgpt", "firefox chatgpt")
def test_a_finished_job_is_announced_only_while_its_tab_is_hidden(shared, browser, site):
    browser.install(shared.extension)
    notifications = watch_notifications(browser.open_popup())
    conversation = site.add_conversation()
    shared.call("POST", "/bindings", {"platform": site.platform, "conversation_id": conversation, "mode": "auto"})
    chat = browser.open_chat(site, conversation)
    site.script(block("exec::true"), "Seen.", block("exec::while [ ! -e go ]; do sleep 0.1; done"), "Unseen.")
    chat.say("In front.")
    site.wait_for_turns(2)
    wait_for_mark(chat, "Done")
    chat.say("Behind.")
    wait_until(lambda: overview(shared, site, chat.conversation_id)["running"])
    assert notifications() == []
    chat.hide()
    (shared.workspace / "go").touch()
    wait_until(notifications, timeout=30)
    chat.show()
    wait_until(lambda: not notifications())


@on("chromium claude", "firefox claude")
def test_a_connected_chat_takes_its_own_tabs_title_and_no_other(shared, browser, site):
    chat = connected_chat(shared, browser, site)
    connected, private = chat.conversation_id, site.add_conversation()
    chat.run("document.title = 'Fix the <b>parser</b> - Claude'")
    wait_until(lambda: name_of(shared, site, connected) == "Fix the <b>parser</b>")

    chat.go_to(private)
    chat.run("document.title = 'A private matter - Claude'")
    wait_for_mark(chat, None)
    # The site is slow to change the title, which is still the other chat's.
    chat.go_to(connected)
    wait_for_mark(chat, "Connected")
    site.script("Hello.")
    chat.say("Hello?")
    wait_for_mark(chat, "Done")
    assert (name_of(shared, site, connected), name_of(shared, site, private)) == ("Fix the <b>parser</b>", "")

    chat.go_to(private)
    chat.run("document.title = 'Now for work - Claude'")
    shared.call("POST", "/bindings", {"platform": site.platform, "conversation_id": private})
    wait_until(lambda: name_of(shared, site, private) == "Now for work")
