"""A host asks a chat through the real extension."""

import contextlib

import pytest

from tests.browser.steps import on
from tests.support.asked import approve
from tests.support.hosts import Cli, Mcp
from tests.support.waiting import wait_until

PICTURE = b"\x89PNG\r\n\x1a\n\0\0"


def opens_uploads_and_continues(kind, server, browser, site):
    browser.install(server.extension)
    wait_until(lambda: server.call("GET", "/status")["browsers"], what="the browser to connect")
    (server.workspace / "notes.txt").write_text("the cellar door\n")
    (server.workspace / "door.png").write_bytes(PICTURE)
    site.script("It names a **door**.", "A cellar's.")
    with contextlib.closing(kind(server)) as host:
        asking = host.ask("What is in this file?", platform=site.platform, files=["*.txt", "door.png"])
        approve(server)
        first = asking.result(60)
        assert first.text == "It names a **door**."
        assert host.ask("Whose?", thread=first.round["thread"]).result(60).text == "A cellar's."

    opening, follow_up = site.turns
    assert "What is in this file?" in opening.text
    assert [(file.name, file.data) for file in opening.attachments] == [("door.png", PICTURE)]
    assert "the cellar door" in opening.text
    assert ("Whose?" in follow_up.text, follow_up.conversation_id) == (True, opening.conversation_id)
    assert len(browser.chats(site)) == 1


@pytest.mark.slow
@on("firefox chatgpt", "chromium gemini", "firefox claude")
def test_ask_opens_a_conversation_uploads_a_file_and_a_second_ask_continues_it(server, browser, site):
    opens_uploads_and_continues(Cli, server, browser, site)


@pytest.mark.slow
@on("chromium chatgpt")
def test_the_official_mcp_client_does_the_same(server, browser, site):
    opens_uploads_and_continues(Mcp, server, browser, site)
