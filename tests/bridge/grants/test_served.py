"""Connector grants on a real server: its routes, the command and the console."""

import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from bridge.management.commands.connector import MODES
from instructions.workspaces.models import Mode
from tests.support.console import Console, text_of
from tests.support.grants import active_grant, confirm, request_grant, state_of

ODD_NAME = "Claude\x1b[2J\u202e\x9b\0\nIt returns to:    safe.example <script>"
ODD_NAME_SHOWN = "Claude⟨U+001B⟩[2J⟨U+202E⟩⟨U+009B⟩\ufffd It returns to: safe.example <script>"
WITH_A_LONG_MINUTE = """
import django, os, sys
os.environ["DJANGO_SETTINGS_MODULE"] = "conductor.settings"
django.setup()
from bridge.grants import confirming
from conductor.cli import main
confirming.MINUTE *= 60
del sys.argv[0]
main()
"""


@pytest.fixture(scope="module")
def _own_server(_start_shared_server):
    """In auto mode, which no grant may inherit. The tests here must stay under its limits on requests and codes."""
    return _start_shared_server("auto")


@pytest.fixture
def server(_own_server):
    yield _own_server
    _own_server.call("DELETE", "/connector/requests")
    for grant in grants(_own_server):
        _own_server.call("POST", f"/connector/grants/{grant['id']}/revoke")


def grants(server):
    return server.call("GET", "/connector/grants")["items"]


def check(server, secret):
    return server.api("POST", "/connector/secrets/check", {"secret": secret}, scope="api")


def test_only_the_operator_grants_lists_or_revokes(server):
    request, active = request_grant(server), active_grant(server)
    body = {"code": request["code"], "name": "mine"}
    routes = [("POST", f"/connector/requests/{action}") for action in ("find", "confirm", "deny")]
    routes += [("DELETE", "/connector/requests"), ("POST", "/connector/secrets"), ("GET", "/connector/grants")]
    routes += [("POST", f"/connector/grants/{active['id']}/revoke")]
    for scope in ("api", "browser"):
        assert [server.api(*route, body, scope=scope).status_code for route in routes] == [403] * len(routes)
    assert (state_of(server, request), grants(server)) == ("pending", [active])
    granted = confirm(server, request["code"])
    assert (granted["workspace"], granted["mode"], granted["effective_mode"]) == ("project", "ask", "ask")


def test_confirmations_at_once_make_one_grant_and_end_the_listener_s_wait(server):
    request, modes = request_grant(server), ["ask", "auto", "read-only", "ask"]
    with ThreadPoolExecutor(5) as pool:
        waiting = pool.submit(server.call, "GET", f"/connector/grants/{request['id']}?wait=100", scope="api")
        bodies = [{"code": request["code"], "mode": mode} for mode in modes]
        answers = list(pool.map(lambda body: server.api("POST", "/connector/requests/confirm", body), bodies))
        assert waiting.result() == {"id": request["id"], "state": "active", "client_id": "client-1"}
    assert sorted(answer.status_code for answer in answers) == [200, 422, 422, 422]
    assert grants(server) == [answer.json() for answer in answers if answer.ok]
    entries = server.journal("connector.confirmed")
    assert [entry["subject"] for entry in entries].count(f"connectorgrant {request['id']}") == 1


@pytest.mark.parametrize(
    "spoilt",
    [
        {"client_name": "x" * 201},
        {"client_id": "x" * 256},
        {"client_id": ""},
        {"client_id": "a\0"},
        {"redirect_host": ""},
        {"redirect_host": "claude.ai\n"},
        {"redirect_host": "cl\u0430ude.ai"},
        {"redirect_host": "claude.ai (safe) evil.example"},
    ],
    ids=lambda spoilt: ascii(spoilt)[:50],
)
def test_a_request_that_is_too_long_or_could_mislead_is_refused(server, spoilt):
    body = {"client_id": "x" * 255, "client_name": "x" * 200, "redirect_host": "[::1]:8080"}
    refused = server.api("POST", "/connector/requests", body | spoilt, scope="api")
    assert (refused.status_code, refused.json()["message"].partition(":")[0]) == (422, *spoilt)
    confirm(server, server.call("POST", "/connector/requests", body, scope="api")["code"])


def test_a_stranger_s_request_needs_nobody_and_its_code_and_name_are_shown_nowhere(server):
    warnings = server.call("GET", "/status")["warnings"]
    console, request = Console(server), request_grant(server, "a-stranger")
    status = server.call("GET", "/status")
    assert [status[name] for name in ("pending_consents", "warnings", "connector_grants")] == [0, warnings, 0]
    pages = [console.page(page).text for page in ("", "approvals/", "connector/", "conductor/journalentry/")]
    assert ["1 sign-in waits" in page for page in pages] == [False, False, True, False]
    routes = ("/status", "/journal", "/overview", "/connector/grants", f"/connector/grants/{request['id']}")
    everything = " ".join([*pages, *(server.api("GET", route).text for route in routes), server.output])
    everything += (server.home / "conductor.log").read_text()
    for text in (request["code"], request["code"].replace("-", ""), "a-stranger"):
        assert text not in everything


def test_the_terminal_shows_who_asks_and_confirms_only_after_a_yes(server):
    request = request_grant(server, ODD_NAME, "evil.example")
    typed = request["code"].lower().split("-")
    for answer in ("", "n\n"):
        refused = server.cli("connector", "confirm", *typed, input=answer)
        assert (refused.returncode, state_of(server, request)) == (1, "pending")
    assert refused.stdout.splitlines()[:4] == [
        f'It calls itself:  "{ODD_NAME_SHOWN}" (anyone can claim any name)',
        "It returns to:    evil.example",
        f"Workspace:        project ({server.workspace})",
        "Mode:             ask: changes wait for you",
    ]
    assert "Confirmed" in server.cli("connector", "confirm", *typed, input="y\n").stdout
    assert server.cli("connector", "list").stdout.split(maxsplit=1) == [
        str(request["id"]),
        f'project (ask), never used: signed in from evil.example, named "{ODD_NAME_SHOWN}"\n',
    ]
    assert "Connector  1 active grant: see `conductor connector list`\n" in server.cli("status").stdout
    assert ODD_NAME_SHOWN in server.cli("connector", "revoke", request["id"]).stdout
    assert (state_of(server, request), "Connector" in server.cli("status").stdout) == ("revoked", False)


def test_the_terminal_denies_one_request_or_all(server):
    requests = [request_grant(server) for _ in range(3)]
    assert "either a code or --all" in server.cli("connector", "deny").stderr
    server.cli("connector", "deny", requests[1]["code"]).check_returncode()
    assert [state_of(server, request) for request in requests] == ["pending", "denied", "pending"]
    assert server.cli("connector", "deny", "--all").stdout == "Denied 2 sign-ins.\n"
    assert server.api("POST", f"/connector/grants/{requests[0]['id']}/revoke").status_code == 404


def test_the_terminal_prints_a_secret_alone_and_loads_no_models(server):
    made = server.cli("connector", "secret", "tunnel", "--mode", "read-only", env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert not {"mcp", "pydantic", "conductor.settings", "bridge.connector"} & set(made.stderr.split())
    [grant], secret = grants(server), made.stdout.removesuffix("\n")
    assert (check(server, secret).json(), grant["mode"]) == ({"id": grant["id"]}, "read-only")
    assert server.api("GET", "/status", token=secret).status_code == 401
    assert check(server, server.token("operator")).status_code == 404
    server.call("POST", f"/connector/grants/{grant['id']}/revoke")
    assert check(server, secret).status_code == 404


def test_a_grant_asks_in_a_workspace_that_is_in_auto_and_stops_when_that_is_removed(server, tmp_path):
    def write(grant, name):
        body = {"grant": grant["id"], "tool": "files_write", "arguments": {"path": name, "content": "x"}}
        return server.api("POST", "/tool-calls", body, scope="api")

    console = Console(server)
    page = console.submit("instructions/workspace/add/", path=tmp_path, mode="auto", _continue="1").url
    asking, auto = (active_grant(server, workspace=tmp_path.name, **mode) for mode in ({}, {"mode": "auto"}))
    assert [grant["used_at"] for grant in grants(server)] == [None, None]
    server.settled({"id": write(auto, "ran").json()["message"]})
    waiting = write(asking, "asked").json()["message"]
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/deny")
    server.settled({"id": waiting})
    assert ((tmp_path / "ran").exists(), (tmp_path / "asked").exists()) == (True, False)
    assert server.cli("connector", "list").stdout.count("last used") == 2
    console.act(page.removeprefix(console.root).replace("change/", "delete/"), post="yes")
    assert [write(grant, "late").json()["code"] for grant in (asking, auto)] == ["grant_ended"] * 2


def test_the_command_has_the_server_s_words_for_the_modes():
    assert [f"{mode}: {effect}" for mode, effect in MODES.items()] == Mode.labels


def test_the_console_shows_who_asks_and_then_confirms_or_denies(server):
    console, (request, other) = Console(server), (request_grant(server, ODD_NAME) for _ in range(2))
    form = console.page("connector/").text
    assert re.findall(r'value="([\w-]+)" selected', form) == ["ask", "ask"]
    access = {"workspace": re.search(r'<option value="(\d+)"', form)[1], "mode": "auto"}
    mistyped = console.submit("connector/request/", code="ABCD-EFGH", **access)
    assert ("wrong, used or expired" in mistyped.text, 'value="ABCD-EFGH"' in mistyped.text) == (True, True)
    shown = console.submit("connector/request/", code=request["code"], **access)
    assert ("&lt;script&gt;" in shown.text, "\u202e" in shown.text, "claude.ai" in shown.text) == (True, False, True)
    assert state_of(server, request) == "pending"
    assert "Confirmed." in console.act("connector/request/", code=request["code"], answer="confirm", **access)
    assert "Denied." in console.act("connector/request/", code=other["code"], answer="deny", **access)
    assert ([one["mode"] for one in grants(server)], state_of(server, other)) == (["auto"], "denied")
    assert "is revoked" in console.act(f"connector/{request['id']}/revoke/")
    assert grants(server) == []


def test_the_console_shows_a_secret_once(server):
    console = Console(server)
    workspace = re.search(r'<option value="(\d+)"', console.page("connector/").text)[1]
    first, again = (console.submit("connector/secret/", name="mine", workspace=workspace, mode="ask") for _ in range(2))
    secret = re.search(r'id="secret"[^>]*>([^<]*)', first.text)[1]
    assert "no-store" in first.headers["Cache-Control"]
    assert ("no second one was made" in text_of(again), secret in again.text) == (True, False)
    assert [{"id": grant["id"]} for grant in grants(server)] == [check(server, secret).json()]
    for spoilt, said in [({"name": "a\nb"}, "control characters"), ({"workspace": 999}, "workspace is gone")]:
        fields = {"name": "other", "workspace": workspace, "mode": "ask"} | spoilt
        assert said in console.act("connector/secret/", **fields)


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_limits_hold_for_requests_at_once_and_across_a_restart_and_a_purge_ends_every_grant(start_server):
    server = start_server()
    server.stop()
    server.wrapper = [sys.executable, "-P", "-c", WITH_A_LONG_MINUTE]
    server.start()
    secret = server.call("POST", "/connector/secrets", {"name": "tunnel"})["secret"]
    body = {"client_id": "c", "redirect_host": "claude.ai"}
    with ThreadPoolExecutor(8) as pool:
        asked = list(pool.map(lambda _: server.api("POST", "/connector/requests", body, scope="api"), range(30)))
        guesses = pool.map(lambda _: server.api("POST", "/connector/requests/confirm", {"code": "X"}), range(14))
        assert sorted(one.status_code for one in guesses) == [422] * 10 + [429] * 4
    assert sorted(one.status_code for one in asked) == [200] * 20 + [429] * 10
    server.stop()
    server.start()
    assert server.api("POST", "/connector/requests/confirm", {"code": "X"}).status_code == 429
    assert check(server, secret).ok
    server.stop()
    server.cli("purge", "--yes").check_returncode()
    server.start()
    assert (check(server, secret).status_code, grants(server)) == (404, [])
    assert request_grant(server)["id"] > max(one.json()["id"] for one in asked if one.ok)
