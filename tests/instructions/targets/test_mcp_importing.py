import json

import pytest

from conductor.errors import Invalid
from instructions.targets.mcp.importing import import_servers
from instructions.targets.mcp.models import McpServer

ENTRY = {"command": "npx", "args": ["-y", "café"]}
USUAL = json.dumps({"mcpServers": {"notes": ENTRY}}, ensure_ascii=False)
URL = "https://mcp.example/mcp"


def load(servers, **options):
    return import_servers(json.dumps({"mcpServers": servers}), actor="test", **options)


@pytest.mark.parametrize(
    "content",
    [
        *(pytest.param(USUAL.encode(codec), id=codec) for codec in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le")),
        pytest.param(json.dumps({"servers": {"notes": ENTRY | {"type": "stdio"}}, "inputs": []}), id="VS Code"),
        pytest.param(json.dumps({"mcp": {"servers": {"notes": ENTRY}}}), id="VS Code's settings"),
        pytest.param('// a "b\n{"servers": {/* c */ "notes": ' + json.dumps(ENTRY) + ", // d\r\n},}", id="comments"),
    ],
)
def test_a_file_is_read_as_people_save_it(db, content):
    (server,) = import_servers(content, actor="test")
    assert (server.name, server.command, server.args) == ("notes", "npx", ["-y", "café"])


@pytest.mark.parametrize(
    ("title", "name"), [("GitHub", "github"), ("My Café (dev)", "my-cafe-dev"), ("io.example/a_b", "io-example-a_b")]
)
def test_names_become_target_names(db, title, name):
    assert load({title: ENTRY})[0].name == name


@pytest.mark.parametrize(
    ("entry", "field", "value"),
    [
        ({"type": "streamable-http", "url": URL}, "url", URL),
        ({"httpUrl": URL}, "url", URL),
        ({"url": URL, "headers": {"Authorization": "Bearer ${env:KEY}"}}, "headers", {"Authorization": "Bearer k"}),
        (ENTRY | {"env": {"A": 80, "B": True, "C": "${UNSET:-c}"}}, "env", {"A": "80", "B": "true", "C": "c"}),
        (ENTRY | {"args": ["a,]", "/* b */"]}, "args", ["a,]", "/* b */"]),
        (ENTRY | {"disabled": True, "autoApprove": ["write"]}, "enabled", False),
    ],
)
def test_other_clients_spellings_are_understood(db, entry, field, value):
    assert getattr(load({"a": entry}, variables={"KEY": "k"})[0], field) == value


@pytest.mark.parametrize(
    ("title", "entry", "advice"),
    [
        ("b", {}, "either a command or a URL"),
        ("b", "npx", "should be an object"),
        ("b", {"command": "npx -y notes"}, "goes in the arguments"),
        ("b", ENTRY | {"args": "-y"}, "args: Input should be a valid list"),
        ("b", ENTRY | {"args": ["\0"]}, "list of strings"),
        ("b", ENTRY | {"env": {"A B": "hunter2"}}, "variable's name"),
        ("b", ENTRY | {"env": {"A": "${input:key}"}}, "${input:key} has no value"),
        ("b", ENTRY | {"envFile": ".env"}, "is not read"),
        ("b", ENTRY | {"cwd": "here"}, "starts with /"),
        ("b", ENTRY | {"timeout_seconds": 0}, "greater than or equal to 1"),
        ("b", {"url": URL, "type": "sse"}, "Only stdio and Streamable HTTP"),
        ("b", {"url": "https://me:hunter2@mcp.example"}, "Authorization header"),
        ("b", {"url": "https://:hunter2@mcp.example"}, "Authorization header"),
        ("b", {"url": "http://[oops"}, "starts with http"),
        ("b", {"url": URL, "headers": {"A": "hunter2\r\nB: c"}}, "one line of ASCII"),
        ("A", ENTRY, "as an earlier one is"),
        ("笔记", ENTRY, "Latin letter"),
    ],
)
def test_one_bad_entry_is_named_and_nothing_is_imported(db, title, entry, advice):
    with pytest.raises(Invalid) as refusal:
        load({"a": ENTRY, title: entry})
    assert f"\n{title}: " in refusal.value.message
    assert advice in refusal.value.message
    assert "hunter2" not in refusal.value.message
    assert not McpServer.objects.exists()


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        (b"", "line 1, column 1"),
        (b'/* a\nb */ {"servers" 1}', "line 2, column 17"),
        (b"[]", "lists no servers"),
        (b'{"servers": {"a": {}, "a": {}}}', '"a" twice'),
        (b"\x89PNG\0\0\0\1\2\3", "binary"),
        pytest.param(b"[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_a_bad_file_gets_a_clear_error(content, advice):
    with pytest.raises(Invalid, match=advice):
        import_servers(content, actor="test")


def test_importing_again_updates_what_changed_and_keeps_the_rest(db):
    load({"a": ENTRY, "b": ENTRY, "c": ENTRY})
    load({"a": ENTRY, "b": ENTRY | {"command": "bunx"}})
    rows = McpServer.objects.order_by("name").values_list("command", "revision")
    assert list(rows) == [("npx", 1), ("bunx", 2), ("npx", 1)]


@pytest.mark.parametrize("scope", ["api", "browser"])
def test_only_the_operator_manages_servers(mcp, shared, scope):
    for method, path, body in [
        ("GET", "/mcp-servers", None),
        ("POST", "/mcp-servers", {"name": "odd"} | mcp.settings),
        ("POST", "/mcp-imports", {"text": json.dumps({"servers": {"odd": mcp.settings}})}),
        ("POST", "/mcp-servers/odd/check", None),
        ("DELETE", "/mcp-servers/odd", None),
    ]:
        assert shared.api(method, path, body, scope=scope).status_code == 403


@pytest.mark.slow
def test_the_command_lists_and_removes_while_serving(mcp, shared):
    mcp.add()
    assert shared.cli("targets", "list").stdout.startswith("@mcp.odd has 11 tools. (")
    assert shared.cli("targets", "remove", "@mcp.odd").stdout == "Removed @mcp.odd.\n"
    assert mcp.send("look")["errors"][0]["code"] == "unknown_target"
    missing = shared.cli("targets", "import", "absent.json")
    assert (missing.returncode, missing.stderr) == (
        1,
        "conductor: absent.json cannot be read: No such file or directory.\n",
    )
