"""A connected chat's title and name, its link, and the status that its page is given."""

import json
import uuid

import pytest

from bridge.browsers.chat_pages import chat_title, chat_url
from instructions.conversations.models import Conversation
from tests.support.console import Console, text_of
from tests.support.rounds import bind_thread
from tests.support.server import block
from tests.support.waiting import wait_until


def put(chat, field, text, scope="browser"):
    return chat.relay.server.api("PUT", f"/bindings/{chat.binding['id']}/{field}", {field: text}, scope=scope)


def status_of(chat):
    listed = chat.relay.server.api("GET", "/overview", token=chat.relay.token).json()["connected_chats"]
    return next(one for one in listed if one["binding"] == chat.binding["id"])


def reaches(chat, status, reason=""):
    def reached():
        found = status_of(chat)
        return (found["status"], found["reason"]) == (status, reason) and found

    return wait_until(reached, what=f"{status} {reason}")


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("platform", "tab", "title"),
    [
        ("chatgpt", "Fix the parser", "Fix the parser"),
        ("chatgpt", "ChatGPT", ""),
        ("chatgpt", "chatgpt.com", ""),
        ("chatgpt", "ChatGPT - Billing - totals", "Billing - totals"),
        ("chatgpt", "ChatGPT pricing", "ChatGPT pricing"),
        ("claude", "Ask Claude - Claude", "Ask Claude"),
        ("claude", "New chat - Claude", ""),
        ("claude", "a - Claude - b", "a - Claude - b"),
        ("gemini", "\u200eGoogle Gemini", ""),
        ("gemini", "解析器を直す - Google Gemini", "解析器を直す"),
        ("zai", "Zxai | Z.ai", "Zxai"),
        ("unknown", " two\n\tlines\x00 \u202eturned ", "two lines turned"),
        ("unknown", "می\u200cخواهم", "می\u200cخواهم"),
        ("unknown", "", ""),
    ],
)
def test_a_title_loses_the_sites_name_and_what_cannot_be_seen(platform, tab, title):
    assert chat_title(platform, tab) == title


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("platform", "site_id", "url"),
    [
        ("chatgpt", "6942a1f3-1", "https://chatgpt.com/c/6942a1f3-1"),
        ("gemini", "c_1a2b", "https://gemini.google.com/app/1a2b"),
        ("perplexity", "a/b?c#d", "https://www.perplexity.ai/search/a%2Fb%3Fc%23d"),
        ("perplexity", "..", None),
        ("chatgpt", "../auth/logout", None),
        ("chatgpt", "javascript:alert(1)", None),
        ("chatgpt", "", None),
        ("unknown", "https://example.com/", None),
    ],
)
def test_the_link_is_the_definitions_address_for_a_chat_or_there_is_none(platform, site_id, url):
    assert chat_url(Conversation(platform=platform, site_id=site_id)) == url


def test_the_persons_name_wins_over_the_tabs_title_until_it_is_cleared(auto, asking):
    assert put(auto, "title", "First - ChatGPT").json()["name"] == "First"
    assert put(auto, "title", "ChatGPT").json()["name"] == "First"
    assert put(auto, "name", " Mine ").json()["name"] == "Mine"
    assert put(auto, "title", "Second").json() == {
        "name": "Mine",
        "title": "Second",
        "given_name": "Mine",
        "url": f"https://chatgpt.com/c/{auto.address['conversation_id']}",
    }
    assert put(auto, "name", "").json()["name"] == "Second"
    assert (asking.overview()["title"], auto.overview()["title"]) == ("", "Second")


def test_a_long_title_is_cut_and_a_long_name_refused(auto):
    assert put(auto, "title", "t" * 1000).json()["title"] == "t" * 199 + "…"
    assert put(auto, "name", "n" * 200).json()["name"] == "n" * 200
    refused = put(auto, "name", "m" * 201)
    assert (refused.json()["code"], auto.overview()["given_name"]) == ("name_too_long", "n" * 200)


def test_disconnecting_forgets_both_names_and_none_can_be_set_after_it(shared, auto):
    put(auto, "title", "From the tab")
    put(auto, "name", "Mine")
    shared.call("DELETE", f"/bindings/{auto.binding['id']}")
    assert put(auto, "title", "Late").status_code == 404
    page = Console(shared).act(f"instructions/conversation/{auto.binding['conversation']}/rename/", name="Late")
    assert "Only a connected chat has a name" in page
    assert (auto.overview()["title"], auto.overview()["given_name"]) == ("", "")


def test_a_scripts_token_can_neither_set_a_name_nor_read_one(shared, asking):
    secret = uuid.uuid4().hex
    for field in ("title", "name"):
        assert put(asking, field, secret, scope="api").status_code == 403
        assert put(asking, field, secret).status_code == 200
    asking.say(block("exec::touch a"))
    shared.wait_for_consent()
    paths = shared.session.get(f"{shared.url}/api/v1/openapi.json").json()["paths"]
    routes = [path.removeprefix("/api/v1") for path, item in paths.items() if "get" in item and "{" not in path]
    answers = {route: shared.api("GET", route, scope="api").text for route in routes}
    assert asking.address["conversation_id"][:8] in answers["/consents"]
    assert [route for route, text in answers.items() if secret in text] == []
    assert secret in Console(shared).page("approvals/").text
    assert secret not in json.dumps(status_of(asking))


def test_the_console_shows_a_name_as_text_renames_and_links_back(shared, auto):
    title, console = '<img src=x> "café" & co', Console(shared)
    put(auto, "title", title)
    auto.exchange(block("exec::true"))
    timeline = f"instructions/conversation/{auto.binding['conversation']}/"
    lists = [f"instructions/{model}/" for model in ("conversation", "binding", "message", "instruction")]
    for path in ("", timeline, f"{timeline}handover/", *lists):
        page = console.page(path)
        assert (title in text_of(page), "<img src=x" in page.text) == (True, False), path
    assert f'href="https://chatgpt.com/c/{auto.address["conversation_id"]}"' in console.page(timeline).text
    console.act(f"{timeline}rename/", name="Billing")
    assert "<title>Billing" in " ".join(console.page(timeline).text.split()).replace("<title> ", "<title>")


def test_search_finds_a_chat_by_either_name_in_any_case_until_it_is_disconnected(shared, auto):
    console = Console(shared)

    def finds(query):
        page = console.page("search/", params={"q": query})
        return f"/conversation/{auto.binding['conversation']}/" in page.text

    put(auto, "title", "Ошибка в Café - ChatGPT")
    put(auto, "name", "Quarterly STRASSE")
    assert [finds(query) for query in ("ошибка café", "quarterly straße", "another")] == [True, True, False]
    assert "Quarterly STRASSE" in text_of(console.page("search/", params={"q": "ОШИБКА"}))
    shared.call("DELETE", f"/bindings/{auto.binding['id']}")
    assert [finds(query) for query in ("ошибка", "quarterly")] == [False, False]


def test_the_status_follows_a_job_and_only_its_last_answer_finishes_it(shared, asking, auto):
    for chat in (asking, auto):
        chat.relay.ask("browser.page", **chat.address)
    asking.turn("person")
    asking.say("Ready.")
    assert reaches(asking, "done")["finished_message"] is None
    asking.turn("person")
    reaches(asking, "ready")
    asking.say(block("exec::touch a"))
    reaches(asking, "waiting")
    reaches(auto, "ready")
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/grant")
    delivery = asking.delivery()
    reaches(asking, "working")
    asking.receipt(delivery, "held", reason="busy")
    reaches(asking, "working")
    asking.receipt(delivery, "held", reason="draft")
    reaches(asking, "held", "draft")
    asking.receipt(delivery, "held", reason="words of the browser's own")
    reaches(asking, "held", "not_sent")
    asking.receipt(delivery)
    asking.say("All done.")
    assert reaches(asking, "done")["finished_message"] == asking.overview()["last_message"]["id"]
    asking.turn("person")
    asking.say("You are welcome.")
    assert reaches(asking, "done")["finished_message"] is None


def test_the_status_tells_a_pause_from_a_hold(shared, auto):
    auto.relay.ask("browser.page", **auto.address)
    for route in ("", f"/conversations/{auto.binding['conversation']}"):
        shared.call("POST", f"{route}/pause")
        try:
            reaches(auto, "paused")
        finally:
            shared.call("POST", f"{route}/resume")
        reaches(auto, "ready")
    auto.relay.ask("browser.problem", **auto.address, kind="usage_limit")
    reaches(auto, "held", "usage_limit")


def test_a_thread_s_chat_takes_no_title_since_a_site_makes_it_from_a_task_that_will_be_erased(relay):
    assert put(bind_thread(relay), "title", "The task in brief - ChatGPT").json()["title"] == ""
