"""What the person sees, and can do, when a site has changed."""

import pytest

from tests.browser.steps import connected_chat, on, press, wait_for_delivery
from tests.support.server import block

pytestmark = pytest.mark.slow


@on("firefox chatgpt")
def test_an_unreadable_stream_is_warned_of_and_its_changes_wait_even_in_auto_mode(server, browser, site):
    site.set(transport="changed")
    site.script(block("exec::touch made.txt"), "Done.")
    chat = connected_chat(server, browser, site)
    chat.say("Go")
    popup = browser.open_popup(chat)

    popup.wait_for_text("ChatGPT: unreadable")
    popup.wait_for_text("touch made.txt")
    assert [warning["platform"] for warning in server.call("GET", "/overview")["warnings"]] == ["chatgpt"]
    assert not (server.workspace / "made.txt").exists()

    press(popup, "Approve once")
    site.wait_for_turns(2)
    assert (server.workspace / "made.txt").exists()


@on("chromium claude")
def test_the_operators_selectors_reach_an_open_tab(server, browser, site):
    site.set(renamed_controls=True)
    site.script(block("exec::echo the-result"))
    chat = connected_chat(server, browser, site)
    chat.say("Go")
    wait_for_delivery(server, site, chat.conversation_id, "held", "no_composer")

    selectors = {
        "composer": ["not a [selector", "#renamed-composer"],
        "send": ["#renamed-send"],
        "stop": ["#renamed-stop"],
    }
    server.call("PUT", f"/sites/{site.platform}", {"selectors": selectors})

    assert "the-result" in site.wait_for_turns(2)[1].text
