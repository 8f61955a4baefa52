"""A real `conductor connector` process behind a TLS proxy on loopback, and the parties to its sign-in."""

import asyncio
import base64
import contextlib
import hashlib
import re
import secrets
import signal
import socket
import sqlite3
import ssl
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import requests
import trustme
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from tests.support import grants
from tests.support.waiting import wait_until

CLAUDE = "https://claude.ai/api/mcp/auth_callback"
LOCAL_CLIENTS = "http://127.0.0.1/*/callback"
"""Where the official client waits for its code."""
LEGACY, MODERN = "2025-11-25", "2026-07-28"
_WITH_STOPPED_LIMITS = """
from functools import partial
from bridge.connector import allowances
from conductor.cli import main
allowances.Allowance = partial(allowances.Allowance, clock=lambda: 0)
main()
"""


class Tunnel:
    """Ends TLS and passes the bytes on, so that requests reach the listener from loopback under the public name."""

    def __init__(self, folder, standins=None):
        """With `standins`, it has their certificate, which the browsers trust."""
        self.leads_to = None
        authority = standins.authority if standins else trustme.CA()
        self.authority = str(folder / "authority.pem")
        authority.cert_pem.write_to_path(self.authority)
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        if standins:
            self._tls.load_cert_chain(standins.certificate_file)
        else:
            authority.issue_cert("127.0.0.1").configure_cert(self._tls)
        self._socket = socket.create_server(("127.0.0.1", 0))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"https://127.0.0.1:{self._socket.getsockname()[1]}"
        self._closed = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()

    async def _serve(self):
        with contextlib.closing(await asyncio.start_server(self._relay, sock=self._socket, ssl=self._tls)):
            while not self._closed.is_set():
                await asyncio.sleep(0.05)

    async def _relay(self, reader, writer):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            inner_reader, inner_writer = await asyncio.open_connection("127.0.0.1", self.leads_to)
            await asyncio.gather(self._pipe(reader, inner_writer), self._pipe(inner_reader, writer))

    async def _pipe(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()


class Connector:
    """A context manager. A traceback in its output fails the test."""

    def __init__(self, server, *options, oauth=True, standins=None, stopped_limits=False):
        """With `stopped_limits`, the minute that its limits count in never ends."""
        self.server, self.port, self.process = server, 0, None
        self._program = [sys.executable, "-P", "-c", _WITH_STOPPED_LIMITS] if stopped_limits else [server.program]
        folder = Path(tempfile.mkdtemp(dir=server.home.parent))
        self._output_file = folder / "connector.out"
        self.tunnel, self._oauth = Tunnel(folder, standins), oauth
        self.options = [*(["--public-url", self.tunnel.url] if oauth else []), *options]

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.__exit__()
            raise

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
        self.tunnel.close()
        assert "Traceback" not in self.output, self.output

    @property
    def output(self):
        return self._output_file.read_text()

    def start(self):
        with self._output_file.open("a") as output:
            before = len(self.output)
            self.process = subprocess.Popen(
                [*self._program, "connector", "--port", "0", *self.options],
                env=self.server.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        wait_until(lambda: "Lead your" in self.output[before:] or self.process.poll() is not None, 90, "the connector")
        assert self.process.poll() is None, self.output
        self.port = self.tunnel.leads_to = int(re.search(r"listens on \S+:(\d+)/", self.output[before:])[1])
        self.local_url = f"http://127.0.0.1:{self.port}"
        self.url = self.tunnel.url if self._oauth else self.local_url
        self.resource = f"{self.url}/mcp"
        return self

    def stop(self, number=signal.SIGINT):
        """Signal it, wait, and return its exit code."""
        self.process.send_signal(number)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def request(self, method, path, *, url=None, **options):
        """No redirect is followed, so nothing is ever sent to a chat's own address."""
        with requests.Session() as session:
            session.trust_env, session.verify = False, self.tunnel.authority
            options = {"timeout": 90, "allow_redirects": False} | options
            return session.request(method, (url or self.url) + path, **options)

    def rpc(self, token, method="tools/list", params=None, *, version=LEGACY, headers=None, **options):
        body, given = rpc_request(token, method, params, version)
        return self.request("POST", "/mcp", json=body, headers=given | (headers or {}), **options)

    def call(self, token, tool, **arguments):
        """The text of a tool's result."""
        response = self.rpc(token, "tools/call", {"name": tool, "arguments": arguments})
        assert response.status_code == 200, response.text
        return "\n".join(part["text"] for part in response.json()["result"]["content"])

    def make_secret(self, **access):
        """A secret, and its grant."""
        made = self.server.call("POST", "/connector/secrets", {"name": secrets.token_hex(4)} | access)
        return made["secret"], made["grant"]

    def register(self, **metadata):
        usual = {"client_name": "Claude", "redirect_uris": [CLAUDE], "token_endpoint_auth_method": "none"}
        return self.request("POST", "/register", json=usual | metadata)

    def sql(self, statement, *values):
        """On the listener's own database, to see what it stores and to make that older."""
        with contextlib.closing(sqlite3.connect(self.server.home / "connector.sqlite3", timeout=30)) as database:
            rows = database.execute(statement, values).fetchall()
            database.commit()
            return rows

    @contextlib.asynccontextmanager
    async def official_client(self, mode="auto", *access):
        """The SDK's client, which signs in by itself. The person confirms in the terminal, with these options."""
        trust = ssl.create_default_context(cafile=self.tunnel.authority)

        def http(**options):
            return httpx2.AsyncClient(verify=trust, trust_env=False, timeout=90, **options)

        def browse(url):
            with requests.Session() as browser:
                browser.trust_env, browser.verify = False, self.tunnel.authority
                page = browser.get(url, timeout=90)
                confirmed = self.server.cli("connector", "confirm", code_on(page), *access, input="y\n")
                assert confirmed.returncode == 0, confirmed.stderr
                browser.get(page.url, timeout=90).raise_for_status()

        browsing = []

        async def open_url(url):
            browsing.append(asyncio.create_task(asyncio.to_thread(browse, url)))

        async with (
            http(auth=BrowserAuth("The official client", http_client_factory=http, open_url=open_url)) as session,
            Client(streamable_http_client(self.resource, http_client=session), mode=mode) as client,
        ):
            assert len(await asyncio.gather(*browsing)) == 1
            yield client


def rpc_request(token, method, params, version):
    """A body and its headers, as that version of the protocol has them."""
    params = dict(params or {})
    headers = {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": version}
    if token is not None:
        headers["Authorization"] = f"Bearer {token}"
    if version == MODERN:
        headers |= {"Mcp-Method": method} | ({"Mcp-Name": params["name"]} if "name" in params else {})
        params["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": version,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}, headers


def code_on(page):
    return re.search(r'id="code">([^<]+)<', page.text)[1]


def query_of(response):
    """What a redirect hands to the client."""
    assert response.status_code == 303, response.text
    pairs = parse_qsl(urlsplit(response.headers["Location"]).query)
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


class SignIn:
    """One sign-in, step by step, as a chat and the person's browser make it. A parameter of None is left out."""

    def __init__(self, connector, client, **changes):
        self.connector, self.client = connector, client
        self.verifier = secrets.token_urlsafe(48)
        challenge = base64.urlsafe_b64encode(hashlib.sha256(self.verifier.encode()).digest()).decode().rstrip("=")
        self.parameters = {
            "response_type": "code",
            "client_id": client["client_id"],
            "redirect_uri": client["redirect_uris"][0],
            "state": f"a b&c={secrets.token_hex(4)}",
            "code_challenge": challenge,
            "code_challenge_method": "S256",
            "resource": connector.resource,
            "scope": "tools offline_access",
        } | changes

    def begin(self):
        """The authorization endpoint's answer."""
        response = self.connector.request("GET", "/authorize", params=self.parameters)
        self.path, self.cookies = urlsplit(response.headers.get("Location", "")).path, dict(response.cookies)
        return response

    def page(self, suffix=""):
        return self.connector.request("GET", self.path + suffix, cookies=self.cookies)

    def confirm(self, **access):
        self.short_code = code_on(self.page())
        self.grant = grants.confirm(self.connector.server, self.short_code, **access)

    def authorized(self, **access):
        self.begin()
        self.confirm(**access)
        self.code = query_of(self.page())["code"]
        return self

    def exchange(self, **changes):
        fields = {"grant_type": "authorization_code", "code": self.code, "code_verifier": self.verifier}
        return self.ask("/token", **fields | {"redirect_uri": self.parameters["redirect_uri"]} | changes)

    def connected(self, **access):
        return self.authorized(**access).keep(self.exchange())

    def refresh(self, **changes):
        return self.ask("/token", **{"grant_type": "refresh_token", "refresh_token": self.refresh_token} | changes)

    def keep(self, response):
        assert response.status_code == 200, response.text
        self.token, self.refresh_token = response.json()["access_token"], response.json()["refresh_token"]
        return self

    def ask(self, path, **fields):
        fields = {"resource": self.parameters["resource"], "client_id": self.client["client_id"]} | fields
        secret = fields.pop("client_secret", self.client.get("client_secret"))
        if secret and self.client["token_endpoint_auth_method"] == "client_secret_basic":
            return self.connector.request("POST", path, auth=(fields.pop("client_id"), secret), data=fields)
        return self.connector.request("POST", path, data=fields | {"client_secret": secret})

    def age_replaced_tokens(self, seconds):
        holder = f"{self.grant['id']} {self.client['client_id']}"
        self.connector.sql(
            "UPDATE oauth2_provider_refreshtoken SET revoked = datetime('now', ?) "
            "WHERE revoked IS NOT NULL AND user_id = (SELECT id FROM auth_user WHERE username = ?)",
            f"{-seconds} seconds",
            holder,
        )

    @property
    def works(self):
        status = self.connector.rpc(self.token).status_code
        assert status in (200, 401)
        return status == 200

    @property
    def state(self):
        return grants.state_of(self.connector.server, self.grant)
