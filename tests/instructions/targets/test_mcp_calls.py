"""Calling an MCP server from a baa block: parsing, policy, results and `describe`."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.mcp_server import PNG, encoded
from tests.support.needs import missing
from tests.support.server import block, blocks
from tests.support.waiting import wait_until

FILESYSTEM = Path(__file__).parents[2] / "node_modules/.bin/mcp-server-filesystem"


def attachments(server, delivery):
    fetch = lambda file: server.api("GET", file["url"].removeprefix("/api/v1")).content  # noqa: E731
    return [(file["name"], file["media_type"], fetch(file)) for file in delivery["attachments"]]


@pytest.mark.slow
def test_a_chat_drives_the_reference_filesystem_server(mcp, shared, auto, tmp_path):
    if not (FILESYSTEM.exists() and shutil.which("node")):
        missing("node is not installed")
    (tmp_path / "dot.png").write_bytes(PNG)
    file = json.dumps({"mcpServers": {"Files": {"command": str(FILESYSTEM), "args": [str(tmp_path)]}}})
    assert shared.call("POST", "/mcp-imports", {"text": file})["items"][0]["state"] == "ready"

    note = tmp_path / "note.txt"
    write = json.dumps({"path": str(note), "content": "héllo from a chat"})
    reads = (f"read_text_file::{note}", f"read_media_file::{tmp_path}/dot.png", f"read_text_file::{__file__}")
    auto.say(blocks(*(f"@mcp.files::{call}" for call in (f"write_file::{write}", *reads))))
    consent = shared.wait_for_consent()
    assert not note.exists()
    shared.call("POST", f"/consents/{consent['id']}/grant", {"choice": "all"})

    delivery = auto.delivery()
    auto.receipt(delivery)
    assert note.read_text() == "héllo from a chat"
    assert "héllo from a chat" in delivery["text"]
    assert "Access denied" in delivery["text"]
    assert encoded(PNG) not in delivery["text"]
    assert attachments(shared, delivery) == [("read_media_file-1.png", "image/png", PNG)]


def test_a_message_with_a_bad_block_runs_nothing(mcp, shared):
    mcp.ready()
    for call, code, advice in [
        ("@mcp.odd::echotext::hi", "unknown_tool", "It has: echoText, about"),
        ("@mcp.odd::echoText", "missing_parameter", '@mcp.odd::echoText::{"text": "…"}'),
        ('@mcp.odd::echoText::{"text": 5}', "bad_value", "text: 5 is not of type 'string'"),
        ('@mcp.odd::echoText::{"txt": "a"}', "unknown_parameter", "Did you mean «text»?"),
        ("@mcp.odd::answer::hi", "unexpected_text", "one JSON object"),
        ("@mcp.other::look", "unknown_target", "@mcp.odd"),
    ]:
        (error,) = shared.submit(blocks("@mcp.odd::look", call))["errors"]
        assert (error["block_index"], error["code"]) == (1, code)
        assert advice in error["message"]
    assert mcp.noted("calls") == []


def test_the_string_form_fills_a_lone_required_string_and_the_connection_is_kept(mcp, shared):
    mcp.ready()
    message = shared.submit(blocks("@MCP.Odd::echoText::one", '@mcp.odd::echoText::{"text": "twö"}'))
    assert [(step["tool"], step["result"]) for step in message["instructions"]] == [
        ("echoText", "one"),
        ("echoText", "twö"),
    ]
    assert len(mcp.pids()) == 1


@pytest.mark.parametrize("mode", ["read-only", "ask", "auto"])
def test_even_a_tool_that_claims_to_only_read_asks_until_a_rule_allows_it(mcp, shared, relay, mode):
    mcp.add()
    chat = relay.chat().bind(mode)
    chat.say(block("@mcp.odd::look"))
    consent = shared.wait_for_consent()
    assert mcp.noted("calls") == []
    shared.call("POST", f"/consents/{consent['id']}/grant", {"choice": "always"})
    chat.reply()
    chat.exchange(block("@mcp.odd::look"))
    assert mcp.noted("calls") == ["look", "look"]


def test_read_only_mode_denies_other_tools_whatever_the_rules(mcp, relay):
    mcp.ready()
    assert "read-only" in relay.chat().bind("read-only").exchange(block("@mcp.odd::echoText::hi"))
    assert mcp.noted("calls") == []


def test_results_are_shown_as_text(mcp):
    mcp.ready(env={"API_KEY": "plain-looking-value", "STAGE": "production"})
    text = lambda words: {"type": "text", "text": words}  # noqa: E731
    link = {"type": "resource_link", "name": "log", "uri": "file:///a.log"}
    embedded = {"type": "resource", "resource": {"uri": "file:///a", "text": "inside"}}
    for answer, state, shown in [
        ({"content": [text("a"), embedded, link]}, "succeeded", "a\ninside\nResource log: file:///a.log"),
        ({"content": [text("no such row")], "isError": True}, "failed", "no such row"),
        ({"structuredContent": {"é": 1}}, "succeeded", '{\n  "é": 1\n}'),
        ({"content": [text("one")], "structuredContent": {"n": 1}}, "succeeded", "one"),
        ({"content": [text("production plain-looking-value")]}, "succeeded", "production [masked:secret]"),
        ({"content": [text("ghp_" + "a1" * 18)]}, "succeeded", "[masked:token]"),
        ({"content": [{"type": "image", "data": "?", "mimeType": "image/png"}]}, "failed", ""),
        ({"content": "not a list"}, "failed", ""),
    ]:
        step = mcp.step("answer", answer)
        assert (step["state"], step["result"]) == (state, shown), step
        assert "bug" not in (step["error"] or "")


def test_images_audio_and_blobs_are_attached(mcp, shared, auto):
    mcp.ready()
    content = [
        {"type": "image", "data": encoded(PNG), "mimeType": "image/png"},
        {"type": "audio", "data": encoded(b"RIFF"), "mimeType": "audio/wav"},
        {"type": "resource", "resource": {"uri": "a:b", "blob": encoded(b"\0\1"), "mimeType": "a/b\r\nX: y"}},
    ]
    auto.say(block(f"@mcp.odd::answer::{json.dumps({'content': content})}"))
    assert attachments(shared, auto.delivery()) == [
        ("answer-1.png", "image/png", PNG),
        ("answer-2.wav", "audio/wav", b"RIFF"),
        ("answer-3.bin", "application/octet-stream", b"\0\1"),
    ]


def test_describe_lists_a_servers_tools_and_explains_one(mcp, shared):
    mcp.add()
    asked = ("describe::@mcp.odd", "describe::@mcp.odd::echoText", "describe::@mcp.odd::nothing")
    every, one, unknown = shared.submit(blocks(*asked))["instructions"]
    assert "- echoText(text): Say it back.\n" in every["result"]
    assert "has space" not in every["result"]
    assert "Say it back. At once." in one["result"]
    assert "- text (string, required, the string form fills it): Any text." in one["result"]
    assert "has no tool nothing" in unknown["error"]


def test_the_tool_list_follows_the_server(mcp):
    mcp.ready()
    mcp.step("grow", {"text": "announced"})
    wait_until(lambda: "announced" in mcp.row()["tools"])
    mcp.step("grow_quietly")
    assert mcp.step("quiet")["state"] == "succeeded"


def test_a_card_is_withdrawn_when_its_server_is_removed(mcp, shared):
    assert mcp.add()["state"] == "ready"
    message = mcp.send("echoText", {"text": "hello"})
    assert message["state"] == "waiting"

    shared.call("DELETE", "/mcp-servers/odd")

    assert shared.settled(message)["instructions"][0]["state"] == "failed"
    assert shared.pending_consents() == []
