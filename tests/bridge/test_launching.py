"""`conductor browser` where no real browser is needed: finding one, addresses, and what goes wrong."""

import json
import stat
import threading
from http import HTTPStatus

import pytest
from websockets.sync.server import serve

from bridge.launching import profiles, programs
from bridge.launching.attaching import DebuggingAddress, parse_endpoint
from conductor.errors import Refusal
from tests.browser.harness.wrapped import script
from tests.support.commands import require_sandbox
from tests.support.server import Server, block, free_port
from tests.support.waiting import wait_until


def the_line(outcome):
    assert (outcome.returncode, outcome.stdout, outcome.stderr.count("\n")) == (1, "", 1), outcome.stderr
    return outcome.stderr


@pytest.fixture
def machine(tmp_path, monkeypatch, settings):
    """A home folder whose PATH holds nothing, on a machine with no browser elsewhere."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    places = programs._places
    monkeypatch.setattr(
        programs, "_places", lambda make: [p for p in places(make) if p[0] != "/" or p.startswith(str(tmp_path))]
    )
    settings.DATA_FOLDER = tmp_path / "data"
    settings.DATA_FOLDER.mkdir()
    return tmp_path


@pytest.mark.parametrize(
    ("place", "body", "profile"),
    [
        ("bin/microsoft-edge", "", "data/browsers/edge"),
        ("bin/brave-browser", "", "data/browsers/brave"),
        ("bin/firefox", 'exec /snap/bin/firefox "$@"', "snap/firefox/common/conductor-profile"),
        (".local/share/flatpak/exports/bin/com.brave.Browser", "", ".var/app/com.brave.Browser/conductor-profile"),
        ("Applications/Google Chrome.app/Contents/MacOS/Google Chrome", "", "data/browsers/chrome"),
    ],
)
def test_a_browser_is_found_and_gets_a_private_profile_that_it_can_reach(machine, place, body, profile):
    path = script(machine / place, body)
    program = programs.find(None)
    profiles.prepare(program, machine / "extension")
    assert (program.path, program.profile) == (path, machine / profile)
    assert programs.find(str(path)) == program
    assert stat.S_IMODE(program.profile.stat().st_mode) == 0o700


def test_a_newly_installed_browser_does_not_take_the_place_of_the_one_that_is_signed_in(machine):
    with pytest.raises(Refusal, match="No Chrome, Edge, Chromium, Brave or Firefox was found"):
        programs.find(None)
    brave = script(machine / "bin/brave", "")
    profiles.prepare(programs.find(None), machine / "extension")
    script(machine / "bin/google-chrome", "")
    assert programs.find(None).path == brave


@pytest.mark.parametrize(
    ("typed", "endpoint"),
    [
        ("9222", ("127.0.0.1", 9222, "")),
        (" :9222 ", ("127.0.0.1", 9222, "")),
        ("LocalHost:9222", ("localhost", 9222, "")),
        ("http://127.0.0.1:9222/json/version", ("127.0.0.1", 9222, "")),
        ("ws://[::1]:9222/devtools/browser/a-b", ("::1", 9222, "/devtools/browser/a-b")),
        ("ws://127.0.0.1:9222/session", ("127.0.0.1", 9222, "/session")),
    ],
)
def test_a_debugging_address_is_read_as_people_type_it(typed, endpoint):
    assert parse_endpoint(typed) == DebuggingAddress(*endpoint)


@pytest.mark.parametrize(
    ("typed", "code"),
    [
        *((typed, "not_loopback") for typed in ["192.0.2.1:9222", "0.0.0.0:9222", "ws://[::]:9222", "pc.invalid"]),
        *((f"http://{host}:9222", "not_loopback") for host in ["localhost.invalid", "127.0.0.1@pc.invalid"]),
        *((typed, "bad_address") for typed in ["", "0", "99999", "localhost", "localhost:x", "[::1", "ftp://[::1]:1"]),
    ],
)
def test_any_other_address_is_refused_by_its_text_alone(typed, code):
    with pytest.raises(Refusal) as refused:
        parse_endpoint(typed)
    assert refused.value.code == code


@pytest.mark.slow
def test_a_websocket_address_that_the_port_names_elsewhere_is_not_followed(shared):
    visits = []

    def answer(connection, request):
        visits.append((connection.local_address[1], request.path))
        elsewhere = f"ws://127.0.0.1:{other.socket.getsockname()[1]}/devtools/browser/x"
        if request.path == "/json/version":
            return connection.respond(HTTPStatus.OK, json.dumps({"webSocketDebuggerUrl": elsewhere}))
        response = connection.respond(HTTPStatus.FOUND, "")
        response.headers["Location"] = elsewhere
        return response

    given, other = (serve(None, "127.0.0.1", 0, process_request=answer) for _ in range(2))
    with given, other:
        for each in (given, other):
            threading.Thread(target=each.serve_forever, daemon=True).start()
        port = given.socket.getsockname()[1]
        assert "does not answer as a browser's debugging port" in the_line(shared.cli("browser", "--attach", port))
    assert visits == [(port, "/json/version"), (port, "/devtools/browser/x")]


@pytest.mark.slow
def test_each_failure_gets_one_line(shared, tmp_path):
    assert "--remote-debugging-port" in the_line(shared.cli("browser", "--attach", free_port()))
    assert "does not answer as a browser's" in the_line(shared.cli("browser", "--attach", shared.url))
    assert "is not a program" in the_line(shared.cli("browser", "--executable", tmp_path))
    broken = script(tmp_path / "broken", "exit 3")
    assert "before the extension was loaded (exit code 3)" in the_line(shared.cli("browser", "--executable", broken))
    unserved = {"CONDUCTOR_HOME": str(tmp_path / "unserved")}
    assert "`conductor serve --browser`" in the_line(shared.cli("browser", env=unserved))


@pytest.mark.slow
def test_the_server_outlives_a_browser_that_cannot_start_and_no_tool_reaches_a_profile(tmp_path):
    """Both kinds of profile lie inside the workspace here, where only their being hidden protects them."""
    require_sandbox()
    server = Server(tmp_path, mode="auto")
    server.home = server.workspace / "data"
    server.env |= {"CONDUCTOR_HOME": str(server.home), "HOME": str(server.workspace / "home")}
    signs_in = 'echo signed-in-cookie > "${1#*=}/Cookies"; exit 1'
    server.options = ["--browser", "--executable", script(tmp_path / "chromium", signs_in)]
    try:
        server.start()
        wait_until(lambda: "The server is still running." in server.output)
        server.cli("browser", "--executable", script(tmp_path / "org.chromium.Chromium", signs_in))
        (server.workspace / "Cookies").write_text("plain-cookie")
        for profile in ("data/browsers/chromium", "home/.var/app/org.chromium.Chromium/conductor-profile"):
            assert (server.workspace / profile / "Cookies").read_text() == "signed-in-cookie\n"
            for attempt in ("files/read::{}/Cookies", "files/write::{}/Cookies\nx", "exec::cat {}/Cookies"):
                assert server.submit(block(attempt.format(profile)))["instructions"][0]["state"] == "failed"
        for search in ("files/search::-cookie", "exec::grep -r -e -cookie ."):
            reply = server.submit(block(search))["reply"]
            assert ("plain-cookie" in reply, "signed-in" in reply) == (True, False)
    finally:
        server.kill()
