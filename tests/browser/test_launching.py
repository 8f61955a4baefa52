"""`conductor browser` and `serve --browser`, with real browsers and nothing loaded by hand."""

import contextlib
import json
import signal
import socket
import subprocess
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from websockets.sync.client import connect

from bridge.launching.profiles import chromium_id
from tests.browser.harness import KINDS
from tests.browser.harness.wrapped import Watched, script, wrap
from tests.browser.standins import Reply
from tests.browser.steps import binding_of, three_turn_job
from tests.support.rounds import ask, grant, reaches
from tests.support.server import Server, free_port
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow
LOADED = "is open with the extension loaded"


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def run(cleanup):
    """Starts a process, which is ended with the test."""

    def start(*command, **options):
        process = cleanup.enter_context(subprocess.Popen(command, text=True, **options))
        cleanup.callback(process.terminate)
        return process

    return start


@pytest.fixture
def launch(server, run):
    """Runs `conductor browser`, and returns once it has loaded the extension."""

    def start(executable):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = run(server.program, "browser", "--executable", executable, env=server.env, **pipes)
        assert LOADED in process.stdout.readline()
        return process

    return start


def process_of(wrapper):
    return psutil.Process(int(wrapper.with_suffix(".pid").read_text()))


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def connected(server):
    return wait_until(lambda: server.call("GET", "/status")["browsers"], 60, "the extension to connect")


def ask_opens_a_chat(server, site):
    site.script("Forty-two.")
    with ThreadPoolExecutor() as pool:
        asked = pool.submit(server.cli, "ask", "What is it?", "--platform", site.platform, "--timeout", 90)
        server.call("POST", f"/consents/{server.wait_for_consent()['id']}/grant", {"choice": "once"})
    assert (asked.result().returncode, asked.result().stdout) == (0, "Forty-two.\n"), asked.result().stderr
    assert "What is it?" in site.turns[-1].text


def test_one_command_takes_a_fresh_data_folder_to_a_finished_job(tmp_path, standins, cleanup):
    site, chromium = standins["chatgpt"], Watched(tmp_path / "bin/google-chrome", standins)
    server = Server(tmp_path)
    server.env["PATH"] = f"{chromium.path.parent}:{server.env['PATH']}"
    server.options = ["--browser"]
    cleanup.callback(server.start().stop)
    wait_until(lambda: LOADED in server.output, 60)
    browser = chromium.drive(chromium_id(server.extension))
    cleanup.callback(browser.quit)

    three_turn_job(server, browser, site)
    ask_opens_a_chat(server, site)
    assert browser.chats(site)[0].run("return navigator.webdriver") is True

    browser.bidi("browser.close")
    wait_until(lambda: server.output.endswith("Chrome was closed. `conductor browser` opens it again.\n"))
    assert server.call("GET", "/status")["version"]
    assert server.stop() == 0
    assert "Traceback" not in server.output


def test_the_same_job_runs_in_a_chromium_that_the_person_started(server, tmp_path, standins, run, cleanup):
    site, chromium = standins["chatgpt"], Watched(tmp_path / "by-hand", standins)
    run(*chromium.by_hand(tmp_path / "profile"), stderr=subprocess.DEVNULL)
    wait_until(lambda: listens(chromium.port))
    nowhere = f"http://127.0.0.1:{free_port()}"
    proxies = dict.fromkeys(["http_proxy", "https_proxy", "ws_proxy", "all_proxy"], nowhere) | {"no_proxy": ""}

    attached = server.cli("browser", "--attach", f"http://localhost:{chromium.port}", env=proxies)

    assert (attached.returncode, attached.stderr) == (0, "")
    assert "any program or user on this machine can drive the browser" in attached.stdout
    browser = chromium.drive(chromium_id(server.extension))
    cleanup.callback(browser.quit)
    three_turn_job(server, browser, site)
    ask_opens_a_chat(server, site)


def test_a_firefox_that_the_person_started_is_attached_to_and_left_free(server, tmp_path, standins, run):
    port, firefox = free_port(), wrap("firefox", tmp_path / "by-hand", standins)
    (profile := tmp_path / "profile").mkdir()
    run(firefox, "--profile", profile, "--no-remote", f"--remote-debugging-port={port}", stderr=subprocess.DEVNULL)
    wait_until((profile / "WebDriverBiDiServer.json").exists, 60)

    for address in (port, f"ws://127.0.0.1:{port}/session"):
        attached = server.cli("browser", "--attach", address)
        assert (attached.returncode, attached.stderr) == (0, "")

    connected(server)
    ask_opens_a_chat(server, standins["chatgpt"])


@pytest.mark.parametrize("kind", KINDS)
def test_an_answer_that_waits_in_the_extension_outlasts_ctrl_c_and_an_upgrade(server, tmp_path, standins, launch, kind):
    site, gate, answer = standins["claude"], threading.Event(), uuid.uuid4().hex
    site.script(Reply(answer, gate=gate))
    wrapper, profile = wrap(kind, tmp_path / "wrapper", standins), server.home / "browsers" / kind
    older = f"""cd {server.extension}
    sed -i 's/ version,/ version: "0.0.1",/' background/link.js
    sed -i 's|worker-.*js|background/main.js|' manifest.json"""
    command, before = launch(script(tmp_path / kind, f'{older}\nexec {wrapper} "$@"')), connected(server)
    assert "extension 0.0.1" in server.call("GET", "/status")["warnings"][0]
    grant(server, round := ask(server, platform="claude"))
    reaches(server, round, 60, state="sent")
    second = server.cli("browser", "--executable", wrapper)
    assert (second.returncode, second.stderr.count("\n"), "profile is locked" in second.stderr) == (1, 1, True)

    def is_in_the_outbox():
        files = [*profile.glob("storage/default/moz-extension*/idb/*.sqlite*"), *profile.glob("Default/IndexedDB/**/*")]
        return any(answer.encode() in file.read_bytes() for file in files if file.is_file())

    server.stop()
    gate.set()
    wait_until(is_in_the_outbox)
    command.send_signal(signal.SIGINT)
    assert command.wait(30) == 0
    if kind == "chromium":
        assert json.loads((profile / "Default/Preferences").read_text())["profile"]["exit_type"] == "Normal"
    else:
        assert json.loads((profile / "sessionCheckpoints.json").read_text())["profile-before-change"]

    site.set(holds_history=True)  # so that the answer cannot come from the site again
    server.start()
    launch(wrapper)
    assert reaches(server, round, 60, state="answered")["reply"] == answer
    assert (connected(server), len(site.turns)) == (before, 1)
    assert server.call("GET", "/status")["warnings"] == []


@pytest.mark.parametrize("kind", KINDS)
def test_a_tab_that_opens_with_the_browser_works_and_no_other_program_can_drive_it(
    server, tmp_path, standins, launch, kind
):
    site = standins["claude"]
    chat = {"platform": "claude", "conversation_id": site.add_conversation()}
    binding = server.call("POST", "/bindings", chat)
    wrapper = wrap(kind, tmp_path / "wrapper", standins, site.url(chat["conversation_id"]))

    command = launch(wrapper)

    wait_until(lambda: binding_of(server, binding["id"])["identity"] == "MATCH", 60, "the tab to report its chat")
    browser = process_of(wrapper)
    ports = [one.laddr for one in browser.net_connections("tcp") if one.status == psutil.CONN_LISTEN]
    assert [ip for ip, _ in ports] == (["127.0.0.1"] if kind == "firefox" else [])
    for _, port in ports:
        with connect(f"ws://127.0.0.1:{port}/session", proxy=None) as other:
            other.send(json.dumps({"id": 1, "method": "session.new", "params": {"capabilities": {}}}))
            assert json.loads(other.recv(30))["error"] == "session not created"
    browser.kill()
    assert command.wait(30) == 1
    assert command.stdout.readlines()[-1].endswith("crashed or was killed. `conductor browser` opens it again.\n")
    launch(wrapper)  # The lock that it left is no obstacle.


@pytest.mark.parametrize("kind", KINDS)
def test_without_a_display_there_is_one_line(shared, tmp_path, standins, kind):
    wrapper = wrap(kind, tmp_path / "wrapper", standins, headless=False)
    outcome = shared.cli("browser", "--executable", wrapper, env={"DISPLAY": "", "WAYLAND_DISPLAY": ""})
    assert (outcome.returncode, outcome.stderr.count("\n"), "has no display" in outcome.stderr) == (1, 1, True)
