"""One TLS server for all the sites, behind a proxy that resolves no name and refuses every other host."""

import asyncio
import base64
import contextlib
import hashlib
import importlib
import pkgutil
import socket
import subprocess
import threading
from pathlib import Path

import trustme
import uvicorn
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from tests.browser.standins.chatgpt import ChatGPT
from tests.browser.standins.claude import Claude
from tests.browser.standins.gemini import Gemini
from tests.browser.standins.optional import OptionalSite

for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    importlib.import_module(f"{__package__}.{module.name}")

SITES = {site.platform: site for site in (ChatGPT, Gemini, Claude)}
OPTIONAL_SITES = {site.platform: site for site in OptionalSite.__subclasses__()}
ALL_SITES = SITES | OPTIONAL_SITES
PLATFORMS = {host: site.platform for site in ALL_SITES.values() for host in site.hosts}
ESBUILD = Path(__file__).parents[2] / "node_modules/.bin/esbuild"


class Standins:
    """Serves until `close`. `folder` takes the bundled pages and the certificate."""

    def __init__(self, folder):
        self._folder, self._sites = folder, {}
        pages = [Path(__file__).parent / f"pages/{name}.js" for name in (*ALL_SITES, "bare")]
        subprocess.run(
            [ESBUILD, *pages, "--bundle", "--minify", "--log-level=warning", f"--outdir={folder}"], check=True
        )
        self.authority, self.certificate_file = trustme.CA(), folder / "sites.pem"
        # The browsers trust this one key, so a test's own TLS on loopback uses it too.
        certificate = self.authority.issue_cert(*PLATFORMS, "127.0.0.1")
        certificate.private_key_and_cert_chain_pem.write_to_path(self.certificate_file)
        leaf = x509.load_pem_x509_certificate(certificate.cert_chain_pems[0].bytes())
        self.hosts, key = list(PLATFORMS), leaf.public_key()
        self.fingerprint = hashlib.sha256(leaf.public_bytes(Encoding.DER)).digest().hex(":").upper()
        digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        self.key_hash = base64.b64encode(digest).decode()
        self._tls, self._proxy = (socket.create_server(("127.0.0.1", 0)) for _ in range(2))
        for listener in (self._tls, self._proxy):
            # Accepted connections inherit this. Without it, small writes wait 40 ms for an acknowledgement.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.proxy_port = self._proxy.getsockname()[1]
        self._server = uvicorn.Server(
            uvicorn.Config(
                self._dispatch,
                interface="asgi3",
                ssl_certfile=self.certificate_file,
                lifespan="off",
                log_config=None,
                log_level="error",
                # A browser that reuses a connection just as it closes would send a turn twice.
                timeout_keep_alive=3600,
            )
        )
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self.reset()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __getitem__(self, platform):
        return self._sites[platform]

    def reset(self):
        """Replace the sites with fresh ones."""
        for site in self._sites.values():
            self._loop.call_soon_threadsafe(site.close)
        self._sites = {platform: site(self._loop, self._folder) for platform, site in ALL_SITES.items()}

    def close(self):
        self._server.should_exit = self._server.force_exit = True
        self._thread.join(10)

    def _run(self):
        async def serve():
            proxy = await asyncio.start_server(self._tunnel, sock=self._proxy)
            await self._server.serve([self._tls])
            proxy.close()

        with self._runner:
            self._runner.run(serve())

    async def _dispatch(self, scope, receive, send):
        await self[PLATFORMS[dict(scope["headers"])[b"host"].decode()]].app(scope, receive, send)

    async def _tunnel(self, reader, writer):
        ended = contextlib.suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError)
        with ended, contextlib.closing(writer):
            method, target = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split()[:2]
            if method != "CONNECT" or target.removesuffix(":443") not in PLATFORMS:
                writer.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
                return
            site_reader, site_writer = await asyncio.open_connection(*self._tls.getsockname())
            writer.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            await asyncio.gather(_pipe(reader, site_writer), _pipe(site_reader, writer))


async def _pipe(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(65536):
            writer.write(data)
            await writer.drain()
