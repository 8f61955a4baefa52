import shutil

import pytest
from selenium.webdriver import Keys
from selenium.webdriver.support.select import Select

from tests.browser.steps import badge, connected_chat, on, overview, press
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow


def test_an_unpaired_extension_pairs_by_code_from_the_keyboard(shared, browser, tmp_path):
    browser.install(
        shutil.copytree(shared.extension, tmp_path / "signed", ignore=shutil.ignore_patterns("pairing.json"))
    )
    popup = browser.open_popup()
    popup.wait_for_text("Not paired")
    address = popup.find("[name=address]")
    address.clear()
    address.send_keys(shared.url.removeprefix("http://"), Keys.TAB, "WRONG", Keys.ENTER)
    assert "code" in popup.wait_for("return document.getElementById('error').textContent")

    code = popup.find("[name=code]")
    code.clear()
    code.send_keys(shared.cli("pair").stdout.strip(), Keys.ENTER)

    popup.wait_for_text("Server connected")
    popup.wait_for_text("No chat in this tab")


@on("chromium chatgpt", "firefox gemini")
def test_a_tab_from_before_the_extension_is_offered_a_reload(shared, browser, site):
    browser.open_chat(site)
    browser.install(shared.extension)
    popup = browser.open_popup()

    press(popup, "Reload the tab")

    popup.wait_for_text("Connect this chat")


@on("chromium gemini")
def test_allowing_edits_in_the_project_is_the_last_question_about_them(server, browser, site):
    site.script(block("files/write::a.txt\none"), block("files/write::b.txt\ntwo"))
    chat = connected_chat(server, browser, site, "ask")
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text("Allow edits in this project")

    press(popup, "Allow edits in this project")

    assert "succeeded" in site.wait_for_turns(3)[2].text
    assert (server.workspace / "b.txt").read_text() == "two\n"


@on("chromium gemini")
def test_an_approval_shows_its_command_as_text_raises_the_badge_and_can_be_denied(server, browser, site):
    command = "echo '<img src=x><b>bold</b>' > made.txt"
    site.script(block(f"exec::{command}"))
    chat = connected_chat(server, browser, site, "ask")
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text(command)
    wait_until(lambda: badge(popup) == "1")

    popup.find(".consent input").send_keys("Not that file.")
    press(popup, "Deny")

    assert "Not that file." in site.wait_for_turns(2)[1].text
    assert not (server.workspace / "made.txt").exists()
    wait_until(lambda: badge(popup) == "")


def test_no_part_of_a_long_command_is_hidden_in_its_box(shared, firefox):
    firefox.install(shared.extension)
    shared.submit(block("exec::echo harmless" + " " * 2000 + "x" * 2000 + "; touch made.txt"))

    popup = firefox.open_popup()

    popup.wait_for_text("; touch made.txt")
    box = "const box = document.querySelector('.consent pre')"
    assert popup.run(f"{box}; return [box.scrollHeight - box.clientHeight, box.scrollWidth - box.clientWidth]") == [
        0,
        0,
    ]


@on("chromium chatgpt")
def test_the_popup_lists_what_the_primer_holds_until_the_chat_answers(shared, browser, site):
    (shared.workspace / "CLAUDE.md").write_text("Prices are in cents.")
    site.script("Ready.")
    browser.install(shared.extension)
    chat = browser.open_chat(site, site.add_conversation())
    popup = browser.open_popup(chat)

    press(popup, "Connect this chat")

    popup.wait_for_text("a map of the project's files\nCLAUDE.md")
    wait_until(lambda: "Prices are in cents." in chat.draft)
    chat.say("Go")
    assert "Prices are in cents." in site.wait_for_turns(1)[0].text
    wait_until(lambda: "CLAUDE.md" not in popup.text)


@on("firefox claude")
def test_a_chat_is_stopped_paused_changed_primed_and_disconnected_from_the_popup(shared, browser, site):
    def state():
        return overview(shared, site, chat.conversation_id)

    site.script(block("exec::sleep 600"))
    chat = connected_chat(shared, browser, site)
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text("sleep 600")

    press(popup, "Stop")
    wait_until(lambda: not state()["running"])
    press(popup, "Pause")
    popup.wait_for_text("You paused this chat.")
    Select(popup.find("[name=mode]")).select_by_visible_text("Read only")
    wait_until(lambda: state()["binding"]["mode"] == "read-only")
    popup.reload()
    press(popup, "Send the primer again")
    wait_until(lambda: "read-only" in chat.draft)
    press(popup, "Disconnect")

    popup.wait_for_text("Connect this chat")
    assert state()["binding"] is None
