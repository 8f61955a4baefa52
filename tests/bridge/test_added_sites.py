"""`conductor site add|list|export|import|remove`, and their routes, on a real server."""

import codecs
import json
import os
import pty
import re
import subprocess

import pytest

from bridge.adding.drafting import Findings, draft
from bridge.adding.wires import wires
from bridge.browsers import definitions, shipped
from instructions.previews.forwarding import address_of

ORIGIN = "https://chat.example.test"
MINE = {"format": 1, "platform": "mine", "label": "Zoë's chat", "origins": [ORIGIN]}
UUID = "9a43794e-e682-477f-9c66-a65c6adaa232"


@pytest.fixture
def server(shared):
    yield shared
    for platform in added(shared):
        shared.call("DELETE", f"/added-sites/{platform}")
    shared.call("POST", "/sites/claude/reset")


def added(server):
    listed = server.call("GET", "/sites")
    return {site["platform"]: site["origin"] for site in listed if site["platform"] not in shipped.platforms()}


def try_import(server, definition, **more):
    response = server.api("POST", "/site-imports", {"text": json.dumps(definition)} | more)
    return "imported" if response.ok else response.json()["code"]


def test_a_site_is_added_listed_exported_removed_and_imported_as_it_was(server, tmp_path):
    given = ["--wire", "openai", "--path", "/v1/chat/completions", "--chat", f"{ORIGIN}/c/{UUID}"]
    said = server.cli("site", "add", f"{ORIGIN}/new?key=secret", "--name", "My chat", *given, "--selector", "send=#go")
    assert f"my-chat is at {ORIGIN}, and is read from the network." in said.stdout
    server.call("PUT", "/sites/my-chat", {"selectors": {"send": ["#first"]}})
    assert server.cli("site", "list").stdout.splitlines()[-1].split()[:4] == ["my-chat", ORIGIN, "added", "off"]
    exported = server.cli("site", "export", "my-chat").stdout
    definition = json.loads(exported)
    assert (definition["selectors"]["send"], definition["addresses"]["chat"]) == (["#first", "#go"], "/c/{id}")
    assert "secret" not in exported
    (tmp_path / "site.json").write_text(exported)

    assert server.cli("site", "remove", "my-chat").returncode == 0
    assert added(server) == {}
    assert server.cli("site", "import", tmp_path / "site.json", "--yes").returncode == 0

    assert server.call("GET", "/overview")["sites"]["my-chat"]["definition"] == definition


@pytest.mark.parametrize(("answer", "sites"), [("y", {"mine": ORIGIN}), ("", {})])
def test_an_import_shows_its_origin_and_waits_for_a_yes(server, tmp_path, answer, sites):
    (tmp_path / "site.json").write_text(json.dumps(MINE))
    command = [server.program, "site", "import", tmp_path / "site.json"]
    unasked = server.cli(*command[1:])
    assert (unasked.returncode, ORIGIN in unasked.stderr, added(server)) == (1, True, {})

    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    asked = subprocess.run(command, env=server.env, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)

    assert (f"Pages at {ORIGIN} will speak for" in asked.stderr, added(server)) == (True, sites)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (codecs.BOM_UTF8 + json.dumps(MINE, indent=2, ensure_ascii=False).replace("\n", "\r\n").encode(), ""),
        (json.dumps(MINE, ensure_ascii=False).encode("utf-16"), ""),
        (b'{"format": 1,\n}', "not JSON. Line 2"),
        (json.dumps(MINE | {"label": "a\nb"}).encode(), "label: use 1 to 60 characters on one line"),
        (b"[" * 100_000, "too deep"),
        (b" " * 1_000_001, "at most 1,000,000 bytes"),
        (json.dumps(MINE | {"scripts": ["evil.js"]}).encode(), "scripts: Extra inputs"),
    ],
    ids=["BOM and CRLF", "UTF-16", "damaged", "label", "deep", "large", "code"],
)
def test_a_file_is_imported_however_it_was_saved_or_refused_with_the_cause(server, tmp_path, content, problem):
    (tmp_path / "site.json").write_bytes(content)
    result = server.cli("site", "import", tmp_path / "site.json", "--yes")
    labels = [site["label"] for site in server.call("GET", "/sites") if site["platform"] == "mine"]
    assert (problem in result.stderr, labels) == (True, [] if problem else ["Zoë's chat"]), result.stderr


LOOPBACK = [
    *("127.0.0.1", "localhost", "localhost.", "app.localhost", "127.0.0.2", "127.1", "2130706433", "0x7f.0.0.1"),
    *("0.0.0.0", "[::1]", "[::]", "[0:0:0:0:0:0:0:1]", "[::ffff:7f00:1]"),
]


@pytest.mark.parametrize("host", LOOPBACK)
def test_conductors_own_port_is_refused_under_every_spelling_and_another_port_is_not(server, host):
    def try_port(port):
        return server.api("POST", "/added-sites", {"url": f"http://{host}:{port}/", "dry_run": True}, scope="browser")

    # A definition has no origin that ends in a dot.
    assert (try_port(server.port).json()["code"], try_port(server.port + 1).ok) == (
        ("invalid_definition", False) if host.endswith(".") else ("own_origin", True)
    )


def test_no_import_or_edit_gives_a_site_the_origin_of_conductor_a_preview_or_another_site(server):
    assert try_import(server, MINE) == "imported"
    for origin, code in {
        server.url: "own_origin",
        f"http://{address_of(1)}:40000": "preview_origin",
        "http://[::ffff:7f05:607]:40000": "preview_origin",
        "https://claude.ai": "origin_taken",
    }.items():
        origins = {"origins": ["https://other.test", origin]}
        assert try_import(server, MINE | origins, name="other") == code
        assert server.api("PUT", "/sites/mine", {"definition": MINE | origins}).json()["code"] == code
    assert added(server) == {"mine": ORIGIN}


def test_the_address_of_a_proxy_in_front_is_conductors_own(start_server):
    server = start_server(env={"CONDUCTOR_PUBLIC_URL": "https://conductor.example.test"})
    assert try_import(server, MINE | {"origins": ["https://conductor.example.test"]}) == "own_origin"
    assert try_import(server, MINE | {"origins": ["https://conductor.example.test:8443"]}) == "imported"


@pytest.mark.parametrize(
    "change",
    [{"platform": name} for name in ("claude", "kimi", "conductor", "chats", "mcp")] + [{"label": "CLAUDE\u00a0"}],
)
def test_a_site_cannot_take_the_name_of_another_site_or_target(server, change):
    assert try_import(server, MINE | change) == "name_taken"


@pytest.mark.parametrize("name", ["conductor", "chats", "mcp", "pool"])
def test_an_edit_cannot_give_a_site_the_name_of_a_target(server, name):
    response = server.api("PUT", f"/sites/{name}", {"definition": MINE | {"platform": name}})
    assert (response.json().get("code"), added(server)) == ("name_taken", {})


def test_a_site_cannot_take_over_chats_that_were_connected_under_its_name(server):
    binding = server.call("POST", "/bindings", {"platform": "mine", "conversation_id": "of another client"})
    assert try_import(server, MINE) == "name_taken"
    assert server.api("PUT", "/sites/mine", {"definition": MINE}).json()["code"] == "name_taken"
    server.call("DELETE", f"/bindings/{binding['id']}")
    assert try_import(server, MINE) == "imported"
    server.call("POST", "/bindings", {"platform": "mine", "conversation_id": "its own"})

    server.call("DELETE", "/added-sites/mine", scope="browser")

    assert "mine" not in json.dumps(server.call("GET", "/bindings")["items"])


def test_an_import_repairs_a_built_in_site_only_on_request_and_on_its_own_origins(server):
    repaired = server.call("GET", "/sites/claude/definition") | {"budget_characters": 5000}
    assert try_import(server, repaired) == "origin_taken"
    assert try_import(server, repaired | {"origins": [ORIGIN]}, replace=True) == "other_origin"
    assert try_import(server, repaired, replace=True) == "imported"
    assert server.call("GET", "/sites/claude/definition") == repaired
    assert server.api("DELETE", "/added-sites/claude").json()["code"] == "built_in"


def test_an_imported_site_cannot_vouch_for_itself(server):
    assert try_import(server, MINE | {"evidence": {"level": "recorded"}, "on_at_install": True}) == "imported"
    assert server.call("GET", "/overview")["sites"]["mine"]["definition"] == MINE


def test_a_site_without_a_usable_name_is_named_after_its_host(server):
    for url, name in [
        (ORIGIN, "聊天"),
        ("http://localhost:81", ""),
        ("http://127.0.0.1:81", ""),
        ("http://10.0.0.1", ""),
    ]:
        server.call("POST", "/added-sites", {"url": url, "name": name})
    assert set(added(server)) == {"chat-example-test", "local-81", "local-81-2", "site-10-0-0-1"}


@pytest.mark.parametrize(
    ("before", "after", "new_chat", "chat"),
    [
        ("/", f"/#/chat/{UUID}", "/", "/#/chat/{id}"),
        ("/?new=1#/", "/#/chat/42", "/#/", "/#/chat/{id}"),
        ("/app/v2/new", "/app/v2/c/Ab3dE9x/view", "/app/v2/new", "/app/v2/c/{id}/view"),
        (f"/chat/{UUID}", f"/chat/{UUID}", "/", "/chat/{id}"),
        ("/proxy/7860/", "/proxy/7860/", "/proxy/7860/", None),
        ("/", "/chat", "/", None),
        ("/", f"/?chat={UUID}", "/", None),
    ],
)
def test_the_id_is_the_part_of_the_address_that_sending_made(before, after, new_chat, chat):
    findings = Findings(address_before=before, address_after=after)
    addresses = definitions.parse(draft("mine", "Mine", ORIGIN, findings)).addresses
    assert (addresses.new_chat, addresses.chat) == (new_chat, chat)


@pytest.mark.parametrize("wire", wires())
def test_each_wire_format_is_a_valid_stream_whose_path_keeps_no_id(wire):
    [stream] = definitions.parse(draft("mine", "Mine", ORIGIN, Findings(wire, f"/v1.0/{UUID}/chat"))).reading.streams
    assert stream.requests[0].path == r"^/v1\.0/[^/]+/chat$"


@pytest.mark.parametrize("text", ["\0", "\ud800", "[", "//[x", "%", "a" * 1500])
def test_odd_text_in_any_field_is_refused_or_stored_and_never_an_error(server, text):
    usual = {"url": ORIGIN, "wire": "openai", "path": "/chat"}
    odd = [{"url": f"https://{text}"}, {"name": text}, {"path": f"/{text}"}, {"address_after": f"/{text}/{UUID}"}]
    requests = [("/added-sites", usual | one) for one in odd]
    for change in ({"addresses": {"login_pattern": text}}, {"selectors": {"send": [f'[a="{text}"]']}}):
        requests.append(("/site-imports", {"text": json.dumps(MINE | change)}))
    for route, body in requests:
        response = server.api("POST", route, body)
        assert response.status_code in (200, 422), body
        if response.ok:
            stored = json.dumps(server.call("GET", f"/sites/{response.json()['platform']}/definition"))
            assert not re.search(r"\\u(0000|d800)", stored), "PostgreSQL could not store it"
            server.call("DELETE", f"/added-sites/{response.json()['platform']}")
