"""What is the MCP server's own: calls that return early, and retries."""

import json
import time

import pytest
from mcp import MCPError

from tests.support.asked import Turn, bound_thread, new_thread


@pytest.fixture(scope="module")
def _kept(start_kept_host, _shared_server):
    return start_kept_host("mcp", _shared_server)


@pytest.fixture
def mcp(_kept, shared):
    return _kept


def test_it_offers_its_tools_that_wait_under_45_seconds_by_default(mcp):
    tools = mcp.tools()
    assert set(tools) == {"ask", "wait", "cancel", "status", "add_tasks", "read_tasks"}
    for name in ("ask", "wait", "read_tasks"):
        assert tools[name].input_schema["properties"]["wait_seconds"]["default"] < 45


def test_an_ask_that_needs_approval_returns_its_round_and_where_to_approve(mcp, shared, relay):
    result = mcp.call("ask", task=new_thread(), wait_seconds=3600)
    round = result.structured_content
    assert (result.is_error, round["waiting_for"]) == (False, "consent")
    assert round["id"] in result.content[0].text
    assert round["approve_url"] in result.content[0].text


@pytest.mark.slow
def test_a_slow_answer_gives_a_round_id_and_every_retry_joins_that_round(mcp, shared, relay, start_host):
    question = {"task": "Think for 90 seconds", "thread": bound_thread(relay)}
    with pytest.raises(MCPError, match="timed out"):
        mcp.call("ask", give_up_seconds=1, **question)
    turn = Turn(relay)
    early = mcp.call("ask", wait_seconds=0.1, **question).structured_content
    assert (early["state"], early["waiting_for"], early["reply"]) == ("sent", "answer", None)

    turn.answer("Forty-two")
    restarted = start_host("mcp", shared).call("ask", **question)
    assert (restarted.content[0].text, restarted.structured_content["id"]) == ("Forty-two", early["id"])
    assert "made earlier" not in restarted.content[1].text
    assert "made earlier" in mcp.call("ask", **question).content[1].text
    assert not relay.unread()


def test_the_same_words_are_a_new_question_once_the_thread_has_moved_on(mcp, relay):
    thread = bound_thread(relay)
    for task, answer in [("Go on", "one"), ("Why?", "because"), ("Go on", "two")]:
        asking = mcp.ask(task, thread=thread)
        Turn(relay).answer(answer)
        assert asking.result(30).text == answer


def test_an_answer_that_nobody_came_back_for_is_not_given_to_the_next_days_call(mcp, shared, relay):
    question = {"task": "Review the repository", "thread": bound_thread(relay), "wait_seconds": 0}
    first = mcp.call("ask", **question).structured_content
    Turn(relay).answer("Yesterday's review")
    [path] = [path for path in (shared.home / "hosts/mcp").glob("*.json") if first["id"] in path.read_text()]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"at": time.time() - 24 * 3600}))
    assert mcp.call("ask", **question).structured_content["id"] != first["id"]


def test_a_changed_file_or_a_cancelled_round_makes_the_same_call_a_new_one(mcp, shared, relay):
    def ask(content):
        (shared.workspace / "a.txt").write_text(content)
        return mcp.call("ask", task="Read it", files=["a.txt"]).structured_content

    first = ask("one")
    assert ask("one")["id"] == first["id"] != ask("two")["id"]
    mcp.cancel(first)
    assert ask("one")["id"] != first["id"]
