"""Rounds for sites that the browsers have, lack, or do not speak of."""

import pytest

from tests.support.rounds import ask, grant, opened_by, reaches, read

pytestmark = pytest.mark.slow
BUILT_IN = ["chatgpt", "gemini", "claude"]


def allowed_round(server, platform):
    grant(server, round := ask(server, platform=platform))
    return round


def refusal(server, **fields):
    response = server.api("POST", "/rounds", {"task": "Well?"} | fields, scope="api")
    assert (response.status_code, "unknown_platform" in response.text) == (422, True)
    return response.text


def answer(relay, platform):
    chat = opened_by(relay, delivery := relay.expect("browser.deliver", platform=platform))
    chat.receipt(delivery, conversation_id=chat.address["conversation_id"])
    chat.say("Four.")


def test_a_site_that_no_browser_has_is_refused_with_those_that_exist(server, connect_relay):
    server.call("PUT", "/sites/chatgtp", {})
    expected = "No browser has the site chatgtp. The sites are: chatgpt, gemini, claude."
    assert expected in refusal(server, platform="chatgtp")

    connect_relay(server).close()
    extension = connect_relay(server, platforms=BUILT_IN)
    extension.chat(platform="chatgtp").bind(thread="typo")

    assert expected in refusal(server, platform="chatgtp")
    assert expected in refusal(server, thread="typo")
    assert server.call("GET", "/rounds")["items"] == []


@pytest.mark.parametrize("listed", [["mine"], None])
def test_a_client_with_a_site_of_its_own_gets_its_rounds_even_after_being_away(server, connect_relay, listed):
    if not listed:
        server.call("PUT", "/sites/mine", {})
    own = connect_relay(server, platforms=listed)
    extension = connect_relay(server, platforms=BUILT_IN)
    first = allowed_round(server, "mine")
    answer(own, "mine")
    assert read(server, first)["reply"] == "Four."

    own.close()
    second = allowed_round(server, "mine")
    reaches(server, second, waiting_for="browser")
    own.connect()
    answer(own, "mine")

    assert read(server, second)["reply"] == "Four."
    assert extension.unread() == []


def test_a_browser_that_lists_nothing_fails_the_round_by_its_receipt_or_its_silence(start_server, connect_relay):
    server = start_server(env={"CONDUCTOR_ROUND_SECONDS": "3"})
    server.call("PUT", "/sites/chatgtp", {})
    relay = connect_relay(server)
    slow = allowed_round(server, "gemini")
    told = allowed_round(server, "chatgtp")
    relay.chat().receipt(relay.expect("browser.deliver", platform="chatgtp"), "failed", reason="unknown_site")
    assert read(server, told)["error_code"] == "unknown_site"

    ignored = reaches(server, allowed_round(server, "chatgtp"), state="failed", error_code="unknown_site")

    assert ignored["error"] == "No browser has the site chatgtp. The sites are: chatgpt, gemini, claude."
    assert read(server, slow)["state"] == "sending"
