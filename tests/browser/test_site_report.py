"""The site report, from the popup's button to the saved file and its replay."""

import json
import subprocess
from pathlib import Path

import pytest

from tests.browser.standins.model import SECRET
from tests.browser.steps import on, press
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

REPLAY = Path(__file__).parents[1] / "extension" / "replay.js"


def save_downloads_in(browser, folder):
    driver = browser.driver
    if browser.kind == "chromium":
        driver.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})
        return
    with driver.context(driver.CONTEXT_CHROME):
        driver.execute_script(
            """Services.prefs.setIntPref("browser.download.folderList", 2);
            Services.prefs.setStringPref("browser.download.dir", arguments[0]);""",
            str(folder),
        )


@on("chromium chatgpt", "firefox gemini")
def test_a_report_saved_after_a_failed_turn_shows_the_change_holds_no_canary_and_replays(
    server, browser, site, tmp_path
):
    server.call("PUT", f"/sites/{site.platform}", {"selectors": {"send": ['button[title="canary@example.com"]']}})
    browser.install(server.extension)
    conversation = site.add_conversation(("A canary of the past", "Its canary answer"))
    site.script("Write to canary@example.com about canary.txt, 48151623.", "canary")
    chat = browser.open_chat(site, conversation)
    # The unknown turn comes first, so that only the click or the key tells the record that a turn is under way.
    site.set(moved_endpoint=True)
    chat.type("First canary")
    if browser.kind == "chromium":
        chat.show().execute_script("return standin.composer.button").click()
    else:
        chat.send()
    chat.wait_for_text("48151623")
    chat.wait_until_idle()
    site.set(moved_endpoint=False)
    chat.say("Second canary")
    chat.wait_until_idle()

    popup = browser.open_popup(chat)
    popup.show()
    save_downloads_in(browser, tmp_path)
    press(popup, "Save a site report")

    saved = tmp_path / f"conductor-site-report-{site.platform}.json"
    text = wait_until(lambda: saved.exists() and saved.read_text().endswith("}\n") and saved.read_text())
    ids = [conversation, site.account_id, *(exchange.id for exchange in site.conversations[conversation].exchanges)]
    canaries = ["canary", "example", "48151623", SECRET, *(each[-12:] for each in ids)]
    assert [canary for canary in canaries if canary in text] == []

    report = json.loads(text)
    assert report["address_names_chat"]
    assert any(each["visible"] == 1 for each in report["controls"] if each["control"] == "composer")
    operators = [(each["control"], each["matches"]) for each in report["controls"] if each.get("operators")]
    assert operators == [("send", 0)]
    moved = {step["request"] for step in report["traffic"] if "/api/v9/turns?" in step.get("url", "")}
    assert any(step["request"] in moved and step["step"] == "data" for step in report["traffic"])

    replayed = subprocess.run(["node", REPLAY, saved], capture_output=True, text=True, check=True)
    events = [json.loads(line)["event"] for line in replayed.stdout.splitlines()]
    assert [event for event in events if event in ("turn", "final", "ended")] == ["turn", "final"]
    assert [event["event"] for event in report["events"]] == ["turn", "final"]
    assert "/api/v9/turns" in replayed.stderr
