"""The popup's "Add this site" in real browsers, on a small page and on two that others wrote."""

import json
import threading

import pytest

from tests.browser import programs
from tests.browser.adding import (
    add_site,
    begin_adding,
    checked,
    connect,
    press_in_banner,
    say,
    three_turn_job,
    wait_for_banner,
)
from tests.browser.programs.small_chat import small_chat
from tests.browser.standins import Reply
from tests.browser.test_site_check import install
from tests.support.rounds import ask, grant, reaches
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
rarely = pytest.mark.exhaustive
READ = block("files/read::a.txt")


def in_each(*kinds):
    return pytest.mark.parametrize("browser", kinds, indirect=True)


def wire_of(server):
    streams = server.call("GET", "/sites/mine/definition")["reading"].get("streams")
    return streams[0]["transport"] if streams else "page"


def messages(server):
    return server.call("GET", "/status")["messages"]


def granted(browser):
    """The hosts that the extension has, beside those of the sites that are on from the start."""
    popup = browser.open_popup()
    origins = popup.run("return (await chrome.permissions.getAll()).origins")
    popup.close()
    return [origin for origin in origins if origin.startswith("http://")]


def test_an_added_site_does_the_three_turn_job_and_its_removal_gives_the_host_back(server, chromium):
    with small_chat("openai", titles="wrapped") as page:
        add_site(server, chromium, page)
        chat = three_turn_job(server, chromium, page)
        assert (wire_of(server), granted(chromium)) == ("openai", [f"{page.origin}/*"])
        # The page's request for a title, and the model's thinking, each held a block.
        assert (len(messages(server)), server.pending_consents()) == (3, [])

        popup = chromium.open_popup(chat)
        popup.wait_for("const row = document.querySelector('[data-site=mine]'); return row && (row.open = true)")
        popup.press("Remove Mine, and disconnect its chats")

        wait_until(lambda: granted(chromium) == [], what="the host to be given back")
        assert server.call("GET", "/bindings")["items"] == []


@rarely
@in_each("chromium")
def test_an_ask_opens_a_chat_on_an_added_site_and_its_follow_up_reopens_it(server, browser):
    with small_chat("openai") as page:
        add_site(server, browser, page)
        page.script("A list.", "Two lines.")
        before = {tab.handle for tab in browser.tabs()}

        grant(server, round := ask(server, "What is this?", platform="mine"))
        first = reaches(server, round, 60, state="answered")
        [opened] = [tab for tab in browser.tabs() if tab.handle not in before]
        opened.close()
        second = reaches(server, ask(server, "How long?", thread=round["thread"]), 60, state="answered")

        assert [(each["reply"], each["via"]) for each in (first, second)] == [
            ("A list.", "stream"),
            ("Two lines.", "stream"),
        ]
        opening, follow_up = page.prompts
        assert ("What is this?" in opening, "How long?" in follow_up) == (True, True)


@rarely
@pytest.mark.timeout(300)
@pytest.mark.parametrize(
    ("browser", "program", "wire", "via"),
    [("firefox", "llama_cpp", "openai", "stream"), ("chromium", "gradio", "page", "dom")],
    indirect=["browser"],
)
def test_a_page_that_others_wrote_does_the_three_turn_job(server, browser, tmp_path, program, wire, via):
    with getattr(programs, program)(tmp_path) as page:
        add_site(server, browser, page)
        three_turn_job(server, browser, page)

    assert wire_of(server) == wire
    assert {entry["facts"]["via"] for entry in server.journal("message.received")} == {via}
    assert server.call("GET", "/overview")["warnings"] == []


@rarely
@in_each("chromium")
def test_the_person_points_at_one_of_two_boxes_and_a_late_address_names_the_chat(server, browser):
    (server.workspace / "a.txt").write_text("the contents")
    with small_chat("vercel", notes=True, address="late", titles="instructed", stop="Arrêter") as page:
        install(server, browser)
        page.script(checked)
        lesson = begin_adding(browser, page)
        wait_for_banner(lesson, "Click the box in which you write messages.")
        lesson.click("[name=message]")
        wait_for_banner(lesson, "Send one short message")
        say(lesson, "Hello there", "[name=message]")
        wait_for_banner(lesson, "is read from the network. It has passed its check.")

        page.script(READ, "Done.", READ, "Done again.")
        chat = browser.open(page.origin)
        connect(browser, chat).close()
        say(chat, "Go", "[name=message]")
        chat.wait_for_text("Done.")
        chat.reload()
        say(chat, "Once more", "[name=message]")

        chat.wait_for_text("Done again.")
        assert ["the contents" in prompt for prompt in page.prompts[3:]] == [False, True, False, True]
        assert (wire_of(server), len(messages(server))) == ("vercel", 2)


@rarely
@in_each("firefox")
def test_chats_with_no_address_are_kept_apart_and_a_stopped_answer_is_not_read_from_the_page(server, browser):
    (server.workspace / "a.txt").write_text("the contents")
    with small_chat("plain", address="none") as page:
        add_site(server, browser, page)
        page.script(Reply(block("files/read::stopped.txt"), gate=(never := threading.Event())), READ, "Done.", READ)
        chat = browser.open(page.origin)
        popup = connect(browser, chat)
        say(chat, "Go")
        chat.wait_for_text("stopped.txt")
        chat.click("[aria-label=Stop]")
        say(chat, "Go on")
        chat.wait_for_text("Done.")
        never.set()

        chat.click(".new")
        say(chat, "Another chat")
        popup.wait_for_text("Connect this chat")
        wait_until(lambda: len(server.call("GET", "/conversations")["items"]) == 3, what="the other chat's answer")

        assert [prompt for prompt in page.prompts if "the contents" in prompt] == [page.prompts[2]]
        assert (wire_of(server), len(page.prompts)) == ("page", 4)
        assert not any("stopped.txt" in prompt for prompt in page.prompts)


@rarely
@in_each("firefox")
def test_another_port_cannot_speak_for_an_imported_site_and_the_console_cannot_be_added(server, browser, tmp_path):
    """Firefox grants a host with all its ports, so the scripts do load in the other page."""
    (server.workspace / "a.txt").write_text("the contents")
    with small_chat("ollama") as page, small_chat("ollama") as other:
        chat_url = "/#/chat/0123456789abcdef0123"
        wire = ["--wire", "ollama", "--path", "/api/chat", "--chat", page.origin + chat_url]
        assert server.cli("site", "add", page.origin, "--name", "mine", *wire).returncode == 0
        (tmp_path / "mine.json").write_text(server.cli("site", "export", "mine").stdout)
        assert server.cli("site", "remove", "mine").returncode == 0
        assert server.cli("site", "import", tmp_path / "mine.json", "--yes").returncode == 0
        server.call("POST", "/bindings", {"platform": "mine", "conversation_id": chat_url.rpartition("/")[2]})
        install(server, browser)
        browser.switch_on("mine")

        for each in (other, page):
            each.script(READ, "Done.")
            tab = browser.open(each.origin)
            tab.run("localStorage.chats = args[0]", json.dumps({chat_url.rpartition("/")[2]: []}))
            tab.load("about:blank")
            tab.load(each.origin + chat_url)
            say(tab, "Go")
            tab.wait_for_text("a.txt")
        tab.wait_for_text("Done.")

        assert (len(other.prompts), len(page.prompts), len(messages(server))) == (1, 2, 1)
        assert "Add this site" in offer_on(browser, other.origin)
        assert "Add this site" not in offer_on(browser, f"{server.url}/admin/login/")


@rarely
@in_each("chromium")
def test_adding_goes_on_when_the_host_is_granted_after_the_popup_has_closed(server, browser):
    """A browser's own question may close the popup. No test can answer that question, so another page asks here."""
    with small_chat() as page:
        install(server, browser)
        popup = browser.open_popup(browser.open(page.origin))
        popup.run("chrome.permissions.request = () => new Promise(() => {})")
        popup.press("Add this site")
        popup.wait_for("return (await chrome.storage.session.get('lesson')).lesson")
        popup.close()
        browser.agree_to(f"{page.origin}/*")
        other = browser.open_popup()
        other.run("document.body.onclick = () => chrome.permissions.request({ origins: args })", f"{page.origin}/*")
        before = {tab.handle for tab in browser.tabs()}

        other.click("h1")

        [lesson] = wait_until(lambda: [tab for tab in browser.tabs() if tab.handle not in before], what="the copy")
        wait_for_banner(lesson, "Send one short message")


def offer_on(browser, url):
    popup = browser.open_popup(browser.open(url))
    popup.wait_for_text("No chat in this tab")
    return popup.text


@rarely
@in_each("chromium")
def test_a_page_with_no_sign_of_an_end_is_not_added_and_cancelling_gives_the_host_back(server, browser):
    with small_chat("plain", stop="") as page:
        install(server, browser)
        page.script("Good morning to you.")
        lesson = begin_adding(browser, page)
        wait_for_banner(lesson, "Send one short message")
        say(lesson, "Hello there")
        lesson.wait_for_text("Good morning")

        press_in_banner(lesson, "It is complete")
        wait_for_banner(lesson, "no Stop button showed")
        assert granted(browser) == [f"{page.origin}/*"]
        press_in_banner(lesson, "Cancel")

        wait_until(lambda: granted(browser) == [], what="the host to be given back")
        assert server.api("GET", "/sites/mine/definition").status_code == 404
