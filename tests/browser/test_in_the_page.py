"""What Conductor shows in a chat's own page, and the name that it takes from it."""

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.browser.harness import KINDS
from tests.browser.harness.panels import Panel
from tests.browser.page_steps import check_folding, click_line, mark_of, wait_for_folds, wait_for_mark
from tests.browser.steps import connected_chat, on, overview
from tests.support.server import block
from tests.support.waiting import wait_until


def in_both(usual, other):
    """Run a test for each "BROWSER SITE". The `other` is among the exhaustive tests."""
    cases = [usual.split(), pytest.param(*other.split(), marks=pytest.mark.exhaustive)]
    return pytest.mark.parametrize(("browser", "site"), cases, indirect=True)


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


def type_name(popup, name):
    popup.click("[name=name]")
    keys = ActionChains(popup.show(), duration=0).key_down(Keys.CONTROL).send_keys("a").key_up(Keys.CONTROL)
    keys.send_keys(Keys.DELETE, name, Keys.ENTER).perform()


def name_of(server, site, conversation_id):
    return overview(server, site, conversation_id)["title"]


@in_both("chromium chatgpt", "firefox claude")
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


@in_both("firefox gemini", "chromium chatgpt")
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


@in_both("chromium chatgpt", "firefox chatgpt")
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


@in_both("firefox claude", "chromium claude")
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


@pytest.mark.exhaustive
@pytest.mark.parametrize("kind", KINDS)
def test_a_click_on_the_mark_opens_the_panel_or_says_how(shared, start_browser, standins, kind):
    own, site = start_browser(kind), standins["chatgpt"]  # an open panel would outlast the test
    chat = connected_chat(shared, own, site, mode="ask")
    site.script(block("exec::touch a"))
    chat.say("Go.")
    wait_for_mark(chat, "Waiting for you")
    chat.click("conductor-mark")
    if own.kind == "chromium":
        Panel(own, chat.handle).wait_for_text("touch a")
    else:
        how = "For the panel, press Alt+Shift+S, or click Conductor's toolbar icon and then Side panel."
        wait_for_mark(chat, f"Waiting for you. {how}")
    assert len(shared.pending_consents()) == 1


@in_both("chromium chatgpt", "firefox gemini")
def test_the_popup_renames_a_chat_names_it_on_its_card_and_reads_done(shared, browser, site):
    chat = connected_chat(shared, browser, site, mode="ask")
    chat.run("document.title = '<i>From the tab</i>'")
    popup = browser.open_popup(chat)
    shown = "return document.querySelector('[name=name]')?.value === args[0]"
    popup.wait_for(shown, "<i>From the tab</i>")
    type_name(popup, "<b>Mine</b>")
    wait_until(lambda: overview(shared, site, chat.conversation_id)["given_name"] == "<b>Mine</b>")
    chat.run("document.title = 'A later title'")
    wait_until(lambda: name_of(shared, site, chat.conversation_id) == "A later title")

    site.script(block("exec::touch a"), "Finished.")
    chat.say("Go.")
    popup.wait_for("return document.querySelector('.consent')?.innerText.includes('<b>Mine</b> · ')")
    popup.press("Approve once")
    popup.wait_for("return document.querySelector('[data-part=activity] .pill')?.textContent === 'Done'")
    assert "ran nothing" not in popup.text.lower()
    popup.wait_for(shown, "<b>Mine</b>")
    type_name(popup, "")
    popup.wait_for(shown, "A later title")


@pytest.mark.exhaustive
@on("chromium claude", "firefox chatgpt")
def test_answers_are_still_read_from_the_page_after_a_folded_turn(server, browser, site):
    site.set(transport="changed")
    chat = connected_chat(server, browser, site)
    (server.workspace / "long.txt").write_text("a line of the file\n" * 60)
    site.script(block("files/read::long.txt"), block("files/list"), "Finished.")
    chat.say("Go.")
    _, read, listed = site.wait_for_turns(3)
    assert (read.text.count("a line of the file"), "long.txt" in listed.text) == (60, True)
    wait_for_mark(chat, "Done")
    wait_for_folds(chat, "closed")
    assert len(site.turns) == 3
