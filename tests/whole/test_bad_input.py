import json
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support.server import block

# These start the command, or call the address, that they are given. Their own tests cover bad input.
NOT_FUZZED = "mcp_api_(save_server|import_servers)"
OPEN = {("post", "/pairings")}
SCOPES = {
    "api": """
        post /messages, get /messages/{id}, post /preview, get /policy-rules, get /bindings, get /deliveries,
        get /status, get /journal, get /conversations, get /orphans, post /kill,
        post /rounds, get /rounds, get /rounds/{id}, post /rounds/{id}/kill,
        get /tools, post /tool-calls, post /tool-calls/{handle}/wait, post /tool-calls/{handle}/collected,
        post /tool-calls/{handle}/cancel,
        post /councils, get /councils/{id}, post /councils/{id}/kill,
        get /roles, post /tasks, get /tasks, get /tasks/{id}, post /tasks/{id}/retry, post /tasks/{id}/kill,
        post /task-groups, get /task-groups/{id}, post /task-groups/{id}/retry, post /task-groups/{id}/kill,
        get /threads, get /threads/{thread}, delete /threads/{thread},
        post /cycles, get /cycles, get /cycles/{id}, post /cycles/{id}/stop, post /cycles/{id}/dispatch,
        post /cycles/{id}/result, get /checks/{id}, get /sites, get /jobs,
        post /connector/requests, get /connector/grants/{id}, post /connector/secrets/check,
        post /connector/grants/{id}/end,
        get /consents, post /messages/{id}/cancel, get /artifacts/{key}
    """,
    "browser": """
        get /overview, post /bindings, patch /bindings/{id}, delete /bindings/{id}, get /bindings/{id}/primer,
        get /bindings/{id}/handover, post /bindings/{id}/handover, delete /bindings/{id}/handover,
        post /conversations/{id}/pause, post /conversations/{id}/resume, post /pause, post /resume,
        get /jobs, post /jobs/{id}/preview,
        post /jobs/{id}/stop, post /consents/{id}/grant, post /consents/{id}/deny,
        post /deliveries/{id}/retry, post /deliveries/{id}/drop, post /deliveries/{id}/mark-sent,
        post /added-sites, delete /added-sites/{platform},
        delete /sites/{platform}/budget, post /bindings/{id}/shorter-primer, get /sites,
        post /sites/{platform}/trials, put /bindings/{id}/title, put /bindings/{id}/name,
        post /sites/{platform}/checks, delete /checks/{id}, get /messages/{id}/diff, get /conversations/{id}/diff,
        post /messages/{id}/undo, post /messages/{id}/redo,
        get /consents, post /messages/{id}/cancel, get /artifacts/{key}
    """,
}

any_text = st.text(st.characters(), max_size=20) | st.sampled_from(["", "\0", "\ud800", "a\nb", "x" * 300, "%s", "'"])
any_json = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | any_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(any_text, inner, max_size=3),
    max_leaves=5,
)


def routes(server):
    schema = server.session.get(f"{server.url}/api/v1/openapi.json").json()
    return [(method, path.removeprefix("/api/v1")) for path, item in schema["paths"].items() for method in item]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_every_route_refuses_no_token_a_revoked_one_and_each_wrong_scope(server):
    revoked = server.cli("token", "create", "old", "--scope", "operator").stdout.strip()
    server.cli("token", "revoke", "old")
    allowed = {scope: {tuple(route.split()) for route in text.split(",")} for scope, text in SCOPES.items()}
    assert allowed["api"] | allowed["browser"] | OPEN <= set(routes(server))
    for method, template in set(routes(server)) - OPEN:
        path = re.sub(r"\{\w+\}", "999999", template)
        anonymous = server.session.request(method, f"{server.url}/api/v1{path}")
        assert (anonymous.status_code, anonymous.json()["code"]) == (401, "unauthorized"), (method, path)
        assert server.api(method, path, token=revoked).status_code == 401, (method, path)
        assert server.api(method, path).status_code not in (401, 403, 500), (method, path)
        for scope in SCOPES:
            refused = server.api(method, path, scope=scope).status_code == 403
            assert refused == ((method, template) not in allowed[scope]), (scope, method, path)


@pytest.mark.slow
@pytest.mark.exhaustive
@pytest.mark.timeout(600)
def test_schemathesis_finds_no_server_error_and_no_answer_outside_the_schema(server, tmp_path):
    chat = {"platform": "chatgpt", "conversation_id": "c", "thread": "t", "workspace": "project"}
    server.call("POST", "/bindings", chat)
    server.submit(block("exec::touch a"))
    # Waiting is what `wait` asks for, so it is no hang.
    (tmp_path / "schemathesis.toml").write_text("[parameters]\nwait = 0\n")
    schema = server.session.get(f"{server.url}/api/v1/openapi.json").json()
    for path in ("mcp-servers", "mcp-imports"):
        assert re.search(NOT_FUZZED, schema["paths"][f"/api/v1/{path}"]["post"]["operationId"])
    outcome = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/api/v1/openapi.json"),
            *("--header", f"Authorization: Bearer {server.token('operator')}"),
            *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"),
            *("--exclude-operation-id-regex", NOT_FUZZED),
            *("--seed", "1", "--max-examples", "15", "--request-timeout", "30", "--generation-database", "none"),
        ],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr


@pytest.mark.slow
@pytest.mark.exhaustive
def test_any_frame_gets_an_answer_and_never_drops_the_socket(server, connect_relay):
    relay = connect_relay(server)
    chat = relay.chat(page_key="page").bind()
    chat.say(block("status"))
    named = chat.address | {"delivery_id": chat.delivery()["delivery_id"], "principal": "me"}
    message = {"assistant_message_id": "m", "raw_text": block("status"), "observed_at": 1, "via": "dom", "model": "m"}
    frames = [
        {"type": "browser.final_message", "in_reply_to": "t"} | message | named,
        {"type": "browser.delivery_receipt", "state": "held", "reason": "draft", "attempt": 1, "turn_id": "t"} | named,
        {"type": "browser.turn", "turn_id": "t", "kind": "edit"} | named,
        {"type": "browser.page"} | named,
        {"type": "browser.problem", "kind": "unreadable", "transport": "sse", "detail": "cut"} | named,
    ]

    @settings(max_examples=600, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    @given(st.sampled_from(frames), st.data())
    def try_frame(frame, data):
        changes = data.draw(st.dictionaries(st.sampled_from(sorted(frame)), any_text | any_json, max_size=2))
        dropped = data.draw(st.sets(st.sampled_from(sorted(frame)), max_size=1))
        spoilt = {name: value for name, value in (frame | changes).items() if name not in dropped}
        relay.socket.send(json.dumps(spoilt | {"ref": uuid.uuid4().hex}))
        assert relay.expect("ack", "receipt_ack", "ok", "error").get("code") != "internal"

    try_frame()
    assert "succeeded" in relay.chat().bind().exchange(block("status"))


@pytest.mark.parametrize("character", ["\0", "\ud83d"], ids=["NUL", "lone surrogate"])
def test_unstorable_characters_spoil_only_what_they_are_part_of(shared, auto, character):
    assert "succeeded" in auto.exchange(f"Odd {character} prose.\n\n{block('status')}")
    assert shared.submit(f"Odd {character} prose.\n\n{block('status')}")["state"] == "done"
    for spoilt in (f"exec::echo {character}", f"exec::{json.dumps({'command': character})}", f"sta{character}tus"):
        assert shared.submit(block(spoilt))["state"] == "rejected"
    assert auto.say("Hello.", id=character)["code"] == "invalid_frame"
    body = {"platform": character, "assistant_message_id": "m", "raw_text": ""}
    assert shared.api("POST", "/messages", body).status_code == 422


def test_output_that_no_database_could_store_is_made_readable(auto):
    assert "a␀b�c" in auto.exchange(block(r"exec::printf 'a\0b\355c'"))


@pytest.mark.parametrize("body", [b"", b"{", b"[]", b"\xff", b"[" * 100_000], ids=lambda body: repr(body[:4]))
def test_a_body_that_is_not_the_right_json_gets_a_json_error(shared, body):
    headers = {"Authorization": f"Bearer {shared.token('api')}"}
    response = shared.session.post(f"{shared.url}/api/v1/messages", data=body, headers=headers)
    assert (response.status_code in (400, 422), sorted(response.json())) == (True, ["code", "message"])


@pytest.mark.parametrize(("method", "path", "status"), [("GET", "/nowhere", 404), ("PUT", "/status", 405)])
def test_a_wrong_route_or_method_gets_a_json_error(shared, method, path, status):
    response = shared.api(method, path)
    assert (response.status_code, sorted(response.json())) == (status, ["code", "message"])


@pytest.mark.parametrize(
    ("encoding", "newline"),
    [
        ("utf-8-sig", "\n"),
        ("utf-8", "\r\n"),
        ("utf-8", "\r"),
        ("utf-16", "\r\n"),
        ("utf-16-le", "\n"),
        ("utf-16-be", "\n"),
    ],
)
def test_a_message_file_runs_the_same_however_it_was_saved(shared, tmp_path, encoding, newline):
    (shared.workspace / "größe 你好.txt").write_text("found\n")
    text = f"{block('files/read::größe 你好.txt')}\n\n{block('exec' + chr(10) + 'ls' + chr(10) + 'wc -c *')}\n"
    (path := tmp_path / "message.md").write_text(text, encoding=encoding, newline=newline)
    reply = shared.cli("run", path).stdout
    assert reply == f"{shared.submit(text)['reply']}\n"
    assert reply.count("succeeded") == 2
