"""What the person sees, and can do, when a site has changed."""

import json
from pathlib import Path

import pytest

from bridge.browsers import shipped
from bridge.browsers.export import SOURCE
from tests.browser.steps import connected_chat, on, press, wait_for_delivery
from tests.support.server import block

pytestmark = pytest.mark.slow
MORE = Path(__file__).resolve().parents[3] / "shared/sites/captures/more"
INDEX = json.loads((MORE / "index.json").read_text())["recordings"] if MORE.exists() else []
SAVED_PAGES = [entry for entry in INDEX if "controls" in entry["expected"]] or [
    pytest.param({"file": "none"}, marks=pytest.mark.skip(reason=f"The saved pages are not in {MORE}"))
]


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


@pytest.mark.parametrize(
    ("browser", "site", "settings"),
    [("chromium", "chatgpt", {"codemirror_blocks": True}), ("firefox", "gemini", {})],
    indirect=["browser", "site"],
)
def test_a_block_is_read_exactly_from_the_sites_own_code_markup(shared, browser, site, settings):
    site.set(transport="changed", **settings)
    site.script(block("files/write::a.py\nif a:\n\n    b  = '*c*'"), "Done.")
    connected_chat(shared, browser, site).say("Go")

    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant", {})

    site.wait_for_turns(2)
    assert (shared.workspace / "a.py").read_text() == "if a:\n\n    b  = '*c*'\n"


@on("chromium gemini")
def test_code_that_cannot_be_read_from_the_page_is_warned_of(shared, browser, site):
    site.set(transport="changed", hides_code_language=True)
    site.script(block("exec::touch made.txt"))
    chat = connected_chat(shared, browser, site)

    chat.say("Go")

    browser.open_popup(chat).wait_for_text("code could not be read from the page")
    assert shared.pending_consents() == []


@pytest.mark.parametrize("entry", SAVED_PAGES, ids=lambda entry: entry["file"])
def test_each_control_matches_in_a_saved_page_as_its_index_says(chromium, entry):
    page = chromium.open("about:blank")
    first, finder = ((SOURCE / "content" / script).read_text() for script in ("scripts.js", "page.js"))
    source = f"{first} conductorScript((_, exports) => (exports.site = args[1])); {finder}"
    counts = "Object.fromEntries(args[2].map((name) => [name, controls.all(name).length]))"
    count = f"return conductorScript(({{ controls }}) => {counts})"
    setup = "document.body.innerHTML = args[0];"
    site = shipped.definitions()[entry["platform"]]
    expected = entry["expected"]["controls"]

    assert page.run(f"{setup}\n{source}\n{count}", (MORE / entry["file"]).read_text(), site, [*expected]) == expected
