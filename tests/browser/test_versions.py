"""An extension and a server that do not fit, or cannot reach each other, and what an upgrade does."""

import json
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from conductor import __version__
from tests.browser.standins import Reply
from tests.browser.steps import connected_chat, on, wait_until_settled
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
FIRST_RELEASE = "6d281d2"


def rewrite(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("browser", "file", "old", "new", "told"),
    [
        ("firefox", "background/link.js", "protocol: 1", "protocol: 2", "newer than the server's 1. Upgrade the"),
        ("chromium", "background/link.js", "protocol: 1", "protocol: 0", "older than the server's 1. Update the"),
        ("chromium", "manifest.json", f'"{__version__}"', '"99.0"', "Upgrade the server, and restart it."),
        ("chromium", "manifest.json", f'"{__version__}"', '"0.1.9"', "Reload the extension"),
        ("chromium", "pairing.json", "http://", "https://", "TLS with https://"),
        ("firefox", "pairing.json", "http://", "https://", "TLS with https://"),
    ],
    indirect=["browser"],
    ids=["newer protocol", "older protocol", "newer version", "older version", "TLS in Chromium", "TLS in Firefox"],
)
def test_the_popup_names_the_true_cause(shared, browser, tmp_path, file, old, new, told):
    folder = shutil.copytree(shared.extension, tmp_path / "extension")
    rewrite(folder / file, old, new)
    browser.install(folder)
    popup = browser.open_popup()
    popup.wait_for_text(told)
    assert not any(blamed in popup.text for blamed in ("token", "conductor serve"))


def test_a_frozen_server_is_said_to_time_out_until_it_thaws(server, chromium):
    server.process.send_signal(signal.SIGSTOP)
    chromium.install(server.extension)
    popup = chromium.open_popup()
    popup.wait_for_text("timed out")
    server.process.send_signal(signal.SIGCONT)
    popup.wait_for_text("Server connected")


@on("firefox claude")
def test_after_an_upgrade_firefoxs_extension_reloads_itself_and_its_tabs_once_they_are_idle(server, browser, site):
    rewrite(server.extension / "manifest.json", f'"{__version__}"', '"0.1.9"')
    gate = threading.Event()
    site.script(Reply(block("exec::echo ran >> count.txt"), gate=gate), "Done.", block("exec::echo again"), "Done.")
    chat = connected_chat(server, browser, site)
    conversation = chat.conversation_id  # asked now, since the tab will reload at a time of its own choosing
    chat.say("Go")

    server.stop()
    server.start()
    popup = browser.open_popup(chat)
    popup.wait_for_text("Conductor has been upgraded")
    popup.close()
    assert "runs extension 0.1.9" in server.cli("status").stdout
    gate.set()

    def is_up_to_date():
        status = server.call("GET", "/status")
        return status["browsers"] and not status["warnings"]

    wait_until(is_up_to_date)
    wait_until_settled(server, site, conversation)
    chat.wait_for("return performance.getEntriesByType('navigation')[0].type === 'reload' && window.standin?.ready()")
    chat.say("Once more")
    assert "again" in site.wait_for_turns(4)[3].text
    assert (server.workspace / "count.txt").read_text() == "ran\n"
    assert len(server.journal("browser.connected")) == 3


def put_first_release_in_place(server):
    checkout = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", f"{FIRST_RELEASE}:bridge/extension"], cwd=checkout, capture_output=True)
    if archive.returncode:
        pytest.skip("this copy has no git history")
    subprocess.run(["tar", "-x", "-C", server.extension], input=archive.stdout, check=True)
    assert json.loads((server.extension / "manifest.json").read_text())["version"] == "0.1.0"


@pytest.mark.exhaustive
@on("chromium claude")
def test_the_first_releases_popup_approves_all_the_steps_that_it_shows(server, browser, site):
    put_first_release_in_place(server)
    site.script(blocks("exec::touch one", "exec::touch two"), "Done.")
    chat = connected_chat(server, browser, site, "ask")
    chat.say("Go")
    popup = browser.open_popup(chat)
    popup.wait_for_text("touch two")

    popup.press("Approve all 2 steps")

    assert site.wait_for_turns(2)[1].text.count("succeeded") == 2


@on("chromium claude")
def test_the_first_releases_extension_still_works_and_the_server_asks_for_a_reload(server, browser, site):
    put_first_release_in_place(server)
    site.script(block("exec::echo still works"), "Done.")

    connected_chat(server, browser, site).say("Go")

    assert "still works" in site.wait_for_turns(2)[1].text
    assert "runs extension 0.1.0" in server.cli("status").stdout
    browser.open(server.cli("console").stdout.strip()).wait_for_text("Reload the extension")
