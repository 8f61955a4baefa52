"""Whole jobs: the shipped extension, a stand-in site and a real server."""

import threading

import pytest

from tests.browser.standins import Reply
from tests.browser.steps import (
    connected_chat,
    on,
    overview,
    press,
    three_turn_job,
    wait_for_delivery,
    wait_until_settled,
)
from tests.support.server import block
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
APPEND = block("exec::echo ran >> count.txt; echo counted")


def test_a_new_chat_reads_a_file_writes_a_script_after_approval_and_runs_it(shared, browser, site):
    browser.install(shared.extension)
    three_turn_job(shared, browser, site)


@on("firefox chatgpt")
def test_of_two_new_chats_only_the_connected_one_runs_anything(shared, browser, site):
    site.script(lambda turn: "Done." if turn.text.startswith("[baa:") else block(f"files/read::{turn.text[-5:]}"))
    (shared.workspace / "a.txt").write_text("for the connected chat")
    browser.install(shared.extension)
    connected, other = browser.open_chat(site), browser.open_chat(site)
    press(browser.open_popup(connected), "Connect this chat")
    wait_until(lambda: connected.draft)

    other.say("b.txt")
    other.wait_until_idle()
    connected.say("a.txt")

    site.wait_for_turns(3)
    wait_until_settled(shared, site, connected.conversation_id)
    [reply] = [turn for turn in site.turns if turn.text.startswith("[baa:")]
    assert (reply.conversation_id, "for the connected chat" in reply.text) == (connected.conversation_id, True)
    assert overview(shared, site, other.conversation_id)["binding"] is None


@on("chromium gemini")
def test_a_job_survives_a_server_that_is_killed_with_a_reply_held_and_again_with_an_answer_coming(
    server, browser, site
):
    first, second = threading.Event(), threading.Event()
    site.script(Reply(APPEND, gate=first), Reply(block("files/read::count.txt"), gate=second), "Done.")
    chat = connected_chat(server, browser, site)
    chat.say("Go")
    chat.type("wait")
    first.set()
    wait_for_delivery(server, site, chat.conversation_id, "held", "draft")

    server.kill()
    server.start()
    chat.clear()
    site.wait_for_turns(2)
    server.kill()
    second.set()
    browser.open_popup(chat).wait_for_text("1 answer is kept")
    server.start()

    site.wait_for_turns(3)
    wait_until_settled(server, site, chat.conversation_id)
    assert len(site.turns) == 3
    assert (server.workspace / "count.txt").read_text() == "ran\n"


@on("firefox claude")
def test_an_answer_seen_while_the_server_is_down_survives_reloading_the_extension(server, browser, site):
    site.script(APPEND, "Done.")
    chat = connected_chat(server, browser, site)
    server.stop()
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text("1 answer is kept")
    popup.close()

    browser.install(server.extension)
    server.start()
    wait_for_delivery(server, site, chat.conversation_id, "held", "no_tab")
    chat.reload()

    assert "counted" in site.wait_for_turns(2)[1].text
    assert (server.workspace / "count.txt").read_text() == "ran\n"


@on("chromium chatgpt", "firefox gemini")
def test_a_job_goes_on_in_a_hidden_tab(shared, browser, site):
    gate = threading.Event()
    site.script(Reply(block("exec::echo first"), gate=gate), block("exec::echo second"), "Done.")
    chat = connected_chat(shared, browser, site)
    chat.say("Go")
    chat.hide()

    gate.set()

    _, first, second = site.wait_for_turns(3)
    assert ("first" in first.text, "second" in second.text, chat.run("return document.hidden")) == (True, True, True)


@on("firefox chatgpt", "chromium gemini", "firefox claude")
def test_a_megabyte_of_output_arrives_as_one_intact_attachment(shared, browser, site):
    output = "".join(f"line {number:07} 🙂  end\n" for number in range(45_000)).encode()
    (shared.workspace / "big.txt").write_bytes(output)
    site.script(block("exec::cat big.txt"), "Done.")

    connected_chat(shared, browser, site).say("Go")

    [attachment] = site.wait_for_turns(2)[1].attachments
    assert len(output) > 1_000_000
    assert attachment.data == output


@on("chromium claude", "firefox gemini")
def test_a_workspace_file_is_attached_and_nothing_is_sent_before_it_has_uploaded(shared, browser, site):
    picture = b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40
    (shared.workspace / "chart.png").write_bytes(picture)
    site.set(holds_uploads=True)
    site.script(block("files/attach::chart.png"), "Done.")
    chat = connected_chat(shared, browser, site)
    chat.say("Go")
    assert wait_until(lambda: chat.files) == ["chart.png"]
    assert len(site.turns) == 1

    site.set(holds_uploads=False)

    [attachment] = site.wait_for_turns(2)[1].attachments
    assert (attachment.name, attachment.data) == ("chart.png", picture)


@on("chromium gemini", "firefox gemini")
def test_a_file_is_dropped_on_a_page_that_offers_no_way_to_choose_one(shared, browser, site):
    (shared.workspace / "notes.txt").write_text("dropped")
    site.set(lacks_upload_menu=True)
    site.script(block("files/attach::notes.txt"), "Done.")

    connected_chat(shared, browser, site).say("Go")

    assert [(file.name, file.data) for file in site.wait_for_turns(2)[1].attachments] == [("notes.txt", b"dropped")]


@on("chromium chatgpt", "firefox claude")
def test_a_failed_upload_falls_back_to_text(shared, browser, site):
    site.set(fails_uploads=True)
    site.script(block("exec::seq 40000"), "Done.")

    connected_chat(shared, browser, site).say("Go")

    reply = site.wait_for_turns(2)[1]
    assert reply.attachments == []
    assert "40000" in reply.text
    assert "artifacts/read" in reply.text


@on("chromium gemini")
def test_long_results_are_paged_or_attached_and_never_cut_silently(shared, browser, site):
    line = "wide   gaps 🙂 " + "x" * 85 + "\n"
    for size in (10, 32, 200):
        (shared.workspace / f"{size}.txt").write_text(line * size * 10 + f"end of {size}k\n")
    site.script(*(block(f"exec::cat {size}.txt") for size in (10, 32, 200)), "Done.")

    connected_chat(shared, browser, site).say("Go")

    fitting, *longer = site.wait_for_turns(4)[1:]
    assert (shared.workspace / "10.txt").read_text() in fitting.text
    for size, turn in zip((32, 200), longer, strict=True):
        whole = (shared.workspace / f"{size}.txt").read_bytes()
        paged = "artifacts/read" in turn.text and line in turn.text and f"end of {size}k" in turn.text
        assert paged or [attachment.data for attachment in turn.attachments] == [whole]
