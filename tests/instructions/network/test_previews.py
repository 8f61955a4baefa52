import json
import socket
from urllib.parse import urlsplit

import pytest
import requests
from websockets.sync.client import connect

from tests.support.console import text_of
from tests.support.server import block, free_port
from tests.support.waiting import wait_until

# It tells what it was sent. Its WebSocket says which cookies it got, and then answers one message in capitals.
SERVER = """
import base64, hashlib, json, socket, sys, threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        if key := self.headers["Sec-WebSocket-Key"]:
            return self.websocket(key)
        sent = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        body = json.dumps({"port": self.server.server_port, "headers": dict(self.headers), "body": sent}).encode()
        self.send_response(200)
        for cookie in ("conductor_session=theirs", "conductor_csrf =theirs", "app=1"):
            self.send_header("Set-Cookie", cookie)
        self.send_header("Location", f"http://localhost:{self.server.server_port}/next")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def websocket(self, key):
        accept = base64.b64encode(hashlib.sha1(f"{key}258EAFA5-E914-47DA-95CA-C5AB0DC85B11".encode()).digest())
        head = b"HTTP/1.1 101 OK\\r\\nUpgrade: websocket\\r\\nConnection: Upgrade\\r\\n"
        head += b"Sec-WebSocket-Accept: %b\\r\\n\\r\\n"
        frame = lambda data: bytes([0x81, len(data)]) + data
        self.wfile.write(head % accept + frame(str(self.headers["Cookie"]).encode()))
        size, mask = self.rfile.read(2)[1] & 127, self.rfile.read(4)
        self.wfile.write(frame(bytes(byte ^ mask[at % 4] for at, byte in enumerate(self.rfile.read(size))).upper()))
        self.close_connection = True

class Server(ThreadingHTTPServer):
    address_family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET

for server in [Server((sys.argv[1], int(port)), Echo) for port in sys.argv[2:]]:
    threading.Thread(target=server.serve_forever).start()
print("listening")
"""


@pytest.fixture
def web():
    with requests.Session() as session:
        session.trust_env = False
        yield session


def start_job(desk, command):
    (desk.server.workspace / "echo.py").write_text(SERVER)
    desk.run(command, tool="jobs/start")
    return desk.server.call("GET", "/jobs")[0]["id"]


def ports_of(desk, job):
    return next(one["ports"] for one in desk.server.call("GET", "/jobs") if one["id"] == job)


def preview(desk, job, **body):
    def opened():
        response = desk.server.api("POST", f"/jobs/{job}/preview", body or None, scope="browser")
        return response.ok and response.json()["url"]

    return wait_until(opened)


def test_every_surface_offers_a_jobs_ports_and_the_model_still_reaches_them(desk, web):
    silent = start_job(desk, "echo quiet; sleep 600")
    job = start_job(desk, "python3 echo.py 127.0.0.1 5200 5100")
    wait_until(lambda: ports_of(desk, job) == [5100, 5200])
    assert ports_of(desk, silent) == []
    assert [one["ports"] for one in desk.chat.overview()["jobs"] if one["id"] == job] == [[5100, 5200]]
    assert "Open port 5100 Open port 5200" in text_of(desk.console.page())
    assert f"listens on 5100, 5200: open it with `conductor preview {job}`" in desk.server.cli("status").stdout

    url = desk.server.cli("preview", job).stdout.strip()
    assert url == preview(desk, job)
    assert web.get(url).json()["port"] == 5100
    assert web.post(preview(desk, job, port=5200), "x" * 200_000).json()["body"] == "x" * 200_000
    assert desk.console.submit(f"instructions/job/{job}/preview/", port=5200).json()["port"] == 5200
    assert '"port": 5100' in desk.run("curl -sS http://localhost:5100/")
    assert desk.server.journal("job.previewed")[0]["facts"] == {"port": 5200}


@pytest.mark.parametrize("address", ["0.0.0.0", "::1", "127.0.0.5"])
def test_a_server_is_reached_on_whichever_address_it_took(desk, web, address):
    job = start_job(desk, f"python3 echo.py {address} {(port := free_port())}")
    assert web.get(preview(desk, job)).json()["port"] == port


def test_the_consoles_cookies_pass_in_neither_direction_and_the_servers_own_do(desk, web):
    url = preview(desk, start_job(desk, "python3 echo.py 127.0.0.1 5300"))
    assert urlsplit(url).hostname not in ("127.0.0.1", "localhost")
    cookies = "conductor_session=ours; app=1;conductor_csrf=ours"
    for _ in range(2):  # the second request reuses the connection
        response = web.get(url, headers={"Cookie": cookies, "Origin": url.rstrip("/")})
        seen = response.json()["headers"]
        assert (seen["Cookie"], seen["Host"], seen["Origin"]) == ("app=1", "localhost:5300", "http://localhost:5300")
        assert (response.headers["Set-Cookie"], response.headers["Location"]) == ("app=1", f"{url}next")
    assert web.get(url, headers={"Origin": "http://other.test"}).json()["headers"]["Origin"] == "http://other.test"
    with connect(url.replace("http", "ws"), proxy=None, additional_headers={"Cookie": cookies}) as websocket:
        assert websocket.recv(10) == "app=1"
        websocket.send("hot")
        assert websocket.recv(10) == "HOT"


def test_a_preview_answers_only_at_its_own_address_and_ends_with_its_job(desk, web):
    job = start_job(desk, "python3 echo.py 127.0.0.1 5400")
    where = urlsplit(url := preview(desk, job))
    assert web.get(url, headers={"Host": f"other.test:{where.port}"}).status_code == 421
    assert web.get(url).ok
    desk.server.call("POST", f"/jobs/{job}/stop")

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex((where.hostname, where.port)) != 0

    wait_until(is_closed)
    assert ports_of(desk, job) == []
    assert desk.server.api("POST", f"/jobs/{job}/preview").json()["code"] == "not_running"


def test_a_preview_outlasts_a_restart_of_the_jobs_server(desk, web):
    wait = "until [ -e {0} ]; do sleep 0.02; done; rm {0}"
    serve = "python3 echo.py 127.0.0.1 5500"
    url = preview(desk, start_job(desk, f"{serve} & {wait.format('down')}; kill $!; {wait.format('up')}; {serve}"))
    (desk.server.workspace / "down").touch()
    wait_until(lambda: "If it is restarting, reload" in web.get(url).text)
    (desk.server.workspace / "up").touch()
    wait_until(lambda: web.get(url).ok)


def test_each_refusal_says_why(desk, web):
    def refusal(job, body=None, scope="operator"):
        return desk.server.api("POST", f"/jobs/{job}/preview", body, scope).json()

    assert refusal(start_job(desk, "echo quiet; sleep 600"))["message"] == "This job is not listening on a port."
    preview(desk, job := start_job(desk, "python3 echo.py 127.0.0.1 5600"))
    assert refusal(job, {"port": 22})["message"] == "This job is not listening on port 22. It listens on 5600."
    assert refusal(job, {"port": 70000})["code"] == "invalid"
    assert refusal(job, scope="api")["code"] == "wrong_scope"
    assert refusal(999999)["code"] == "not_found"
    assert "A port is a number" in desk.console.act(f"instructions/job/{job}/preview/", port="x")

    desk.start(f"python3 echo.py 127.0.0.1 {free_port()}", tool="jobs/start", network=True)
    desk.grant(*desk.questions(1), "once")
    assert "listening" in desk.chat.reply()
    assert refusal(desk.server.call("GET", "/jobs")[0]["id"])["code"] == "not_private"


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_browser_elsewhere_and_a_machine_with_no_sandbox_are_told_so(start_server, web):
    server = start_server("auto", {"CONDUCTOR_SANDBOX": "off", "CONDUCTOR_ALLOWED_HOSTS": "conductor.test"})
    message = server.submit(block(f"jobs/start::{json.dumps({'command': 'echo up; sleep 600'})}"))
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/grant")
    server.settled(message)
    assert "Previews need the Linux sandbox" in server.api("POST", "/jobs/1/preview").json()["message"]
    headers = {"Authorization": f"Bearer {server.token('operator')}", "Host": "conductor.test"}
    assert web.post(f"{server.url}/api/v1/jobs/1/preview", headers=headers).json()["code"] == "other_machine"
