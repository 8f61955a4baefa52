"""Listing, editing, repairing and resetting sites, on a real server."""

import pytest

from bridge.browsers import shipped
from tests.support.server import block

CLAUDE = shipped.definitions()["claude"]
OWN = {"format": 1, "platform": "own", "label": "Own", "origins": ["https://chat.own.test"]}


@pytest.fixture
def server(shared):
    yield shared
    for platform in ("claude", "chatgtp"):
        shared.api("POST", f"/sites/{platform}/reset")


def failures(server):
    return server.call("GET", "/overview")["failures"]


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ({"selectors": {"send": ["button[[ >>> !!"]}}, "invalid_selector"),
        ({"selectors": {"send": ["//button[@id='go']"]}}, "invalid_selector"),
        ({"selectors": {"Send": ["button"]}}, "unknown_control"),
        ({"definition": CLAUDE | {"selectors": {"Send": ["button"]}}}, "invalid_definition"),
        ({"definition": CLAUDE | {"platform": "other"}}, "invalid_definition"),
        ({"definition": {}}, "invalid_definition"),
        ({"definition": CLAUDE | {"origins": ["https://chatgpt.com"]}}, "origin_taken"),
    ],
)
def test_an_edit_that_could_not_work_is_refused_and_changes_nothing(server, body, code):
    response = server.api("PUT", "/sites/claude", body | {"send_gap_ms": 7})
    assert (response.status_code, response.json()["code"]) == (422, code)
    assert server.call("GET", "/overview")["sites"]["claude"] == {"send_gap_ms": 1000, "selectors": {}}


def test_a_bad_selector_beside_a_good_one_and_a_misspelt_platform_are_shown_as_failing(server):
    said = server.call("PUT", "/sites/claude", {"selectors": {"send": ["#go", "a[["]}})["failures"]
    server.call("PUT", "/sites/chatgtp", {"selectors": {"send": ["#go"]}})

    assert said == ["send: 'a[[' is not a CSS selector."]
    nobody = "No browser has a site of this name, so its settings have no effect."
    assert failures(server) == {"claude": said, "chatgtp": [nobody]}
    assert f"chatgtp: {nobody}" in server.call("GET", "/status")["warnings"]
    assert "claude: settings that fail: 1." in server.cli("doctor").stdout

    server.call("POST", "/sites/chatgtp/reset")
    assert list(failures(server)) == ["claude"]
    assert server.api("POST", "/sites/chatgtp/reset").json()["code"] == "unknown_platform"


def test_a_selector_fails_from_a_browser_s_trial_until_it_matches_or_is_replaced(server):
    def tried(**trials):
        server.api("POST", "/sites/claude/trials", {"trials": trials}, scope="browser").raise_for_status()
        return failures(server).get("claude")

    server.call("PUT", "/sites/claude", {"selectors": {"send": ["typo", "odd"]}})
    assert tried(never_set="refused") is None
    assert tried(typo="unmatched") == ["send: the selector 'typo' matched nothing when a message was last sent."]
    assert tried(typo="matched", odd="refused") == ["send: the selector 'odd' was refused by a browser."]
    assert server.call("PUT", "/sites/claude", {"selectors": {"send": ["typo"]}})["failures"] == []


def test_a_repair_reaches_browsers_and_sets_the_budget_until_the_site_is_reset(server, connect_relay):
    repaired = CLAUDE | {"budget_characters": 9000}
    site = server.call("PUT", "/sites/claude", {"definition": repaired, "selectors": {"send": ["#go"]}})
    assert site["budget"]["characters"] == 9000
    assert connect_relay(server).welcome["sites"]["claude"]["definition"] == repaired
    assert server.api("POST", "/sites/claude/reset", scope="browser").status_code == 403

    assert server.call("POST", "/sites/claude/reset")["budget"]["characters"] == 48_000
    assert connect_relay(server).welcome["sites"]["claude"] == {"send_gap_ms": 1000, "selectors": {}}


def test_a_definition_equal_to_the_shipped_one_is_no_repair(server):
    server.call("PUT", "/sites/claude", {"definition": CLAUDE})
    assert "definition" not in server.call("GET", "/overview")["sites"]["claude"]


def test_sites_are_listed_and_become_targets_once_a_browser_has_them_on(start_server, connect_relay):
    server = start_server()
    server.call("PUT", "/sites/own", {"definition": OWN, "send_gap_ms": 5})
    server.call("POST", "/sites/own/reset")
    relay = connect_relay(server, platforms=["chatgpt", "gemini", "claude", "own"], features=["verdicts"])
    chat = relay.chat().bind(mode="auto")

    listed = {site.pop("platform"): site for site in server.call("GET", "/sites", scope="api")}
    assert list(listed) == [*shipped.platforms(), "own"]
    own = {"label": "Own", "origin": "https://chat.own.test", "checked_at": None, "evidence": "added", "on": True}
    assert listed["own"] == own
    assert (listed["deepseek"]["evidence"], listed["deepseek"]["on"]) == ("recorded", False)
    assert server.call("GET", "/overview")["sites"]["own"] == {"send_gap_ms": 1000, "selectors": {}, "definition": OWN}

    told = chat.exchange(block("@deepseek::ask::Well?"))
    assert "no target @deepseek" in told
    assert "@own" in told
    refusal = server.api("POST", "/rounds", {"task": "Well?", "thread": "t", "platform": "deepseek"}).json()
    assert "To use DeepSeek, switch it on" in refusal["message"]
    assert server.api("POST", "/sites/deepseek/checks", {}).json()["code"] == "site_off"
