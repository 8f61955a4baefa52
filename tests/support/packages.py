"""A package index on loopback for real pip and real npm, and a person whose own settings name it."""

import base64
import hashlib
import io
import json
import os
import shutil
import sys
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.needs import missing

PACKAGE = "greeting"
"""The one package of both indexes. In Python and in Node, its `hello()` returns GREETING."""
GREETING = "hello from the index"


class Site(ThreadingHTTPServer):
    """Serves `pages`, by path, and remembers each request's line and headers. Use it in a `with`."""

    def __init__(self, pages=None, handler=None, tls=None):
        super().__init__(("127.0.0.1", 0), handler or Pages)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.pages = pages or {}
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Pages(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.requests.append((self.requestline, self.headers))
        kind, body = self.server.pages.get(self.path, ("text/plain", b"no such page"))
        self.answer(200 if self.path in self.server.pages else 404, body, kind)

    def answer(self, status, body, kind="text/plain"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class PackageIndex(Site):
    """pip and npm know it by different names, as they would two real indexes. `Person` makes those resolve."""

    def __init__(self, pip_host="pip.test", npm_host="npm.test", tls=None):
        super().__init__(tls=tls)
        scheme = "https" if tls else "http"
        self.pip_host, self.npm_host = f"{pip_host}:{self.port}", f"{npm_host}:{self.port}"
        self.pip_url, self.npm_url = f"{scheme}://{self.pip_host}/simple/", f"{scheme}://{self.npm_host}/npm/"
        wheel, tarball, archive = f"{PACKAGE}-1.0-py3-none-any.whl", f"{PACKAGE}/-/{PACKAGE}-1.0.0.tgz", _tarball()
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode()
        version = {
            "name": PACKAGE,
            "version": "1.0.0",
            "dist": {"tarball": self.npm_url + tarball, "integrity": integrity},
        }
        listing = {"name": PACKAGE, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        self.pages = {
            f"/simple/{PACKAGE}/": ("text/html", f'<!doctype html><a href="/files/{wheel}">{wheel}</a>'.encode()),
            f"/files/{wheel}": ("application/zip", _wheel()),
            f"/npm/{PACKAGE}": ("application/json", json.dumps(listing).encode()),
            f"/npm/{tarball}": ("application/gzip", archive),
        }


def _wheel():
    info, data = f"{PACKAGE}-1.0.dist-info", io.BytesIO()
    files = {
        f"{PACKAGE}.py": f"def hello():\n    return {GREETING!r}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {PACKAGE}\nVersion: 1.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nGenerator: tests\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def _tarball():
    data = io.BytesIO()
    files = {
        "package.json": json.dumps({"name": PACKAGE, "version": "1.0.0", "main": "index.js"}),
        "index.js": f"exports.hello = () => {GREETING!r};\n",
    }
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"package/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


class Person:
    """A home folder and, in `env`, an environment for a server, with none of this machine's indexes, proxies or names.

    `python3`, `node` and `npm` are on its PATH. `names` adds to the names that resolve.
    """

    def __init__(self, home, names=None):
        self.home = home
        self.lookups = home / "lookups"
        self.pip_conf = home / ".config/pip/pip.conf"
        self.pip_conf.parent.mkdir(parents=True, exist_ok=True)
        for file in (self.lookups, self.pip_conf, home / "global-npmrc"):
            file.touch()
        theirs = ("pip_", "npm_config_", "cargo_", "uv_", "goproxy", "gosumdb", "goenv", "xdg_config_")
        # Tools take an empty variable for one that is not set.
        self.env = {
            name: "" for name in os.environ if name.lower().startswith(theirs) or name.lower().endswith("_proxy")
        }
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        self.env |= {
            "HOME": str(home),
            "PATH": os.pathsep.join([f"{sys.base_prefix}/bin", str(node), "/usr/bin", "/bin"]),
            "PIP_CONFIG_FILE": str(self.pip_conf),
            "NPM_CONFIG_GLOBALCONFIG": str(home / "global-npmrc"),
            "PYTHONPATH": str(Path(__file__).with_name("names")),
            "TEST_NAMES": json.dumps({"pip.test": "127.0.0.1", "npm.test": "127.0.0.1"} | (names or {})),
            "TEST_LOOKUPS": str(self.lookups),
        }

    def use(self, index, login=""):
        """Point their pip and npm at this index. `login` is `name:password`."""
        if not shutil.which("npm", path=self.env["PATH"]):
            missing("needs npm")
        url = index.pip_url.replace("://", f"://{login}@") if login else index.pip_url
        trusted = f"trusted-host = {index.pip_host}" if url.startswith("http:") else ""
        self.pip_conf.write_text(f"[global]\nindex-url = {url}\nextra-index-url =\n{trusted}\n")
        token = f"{index.npm_url.partition(':')[2]}:_authToken={login.partition(':')[2]}" if login else ""
        (self.home / ".npmrc").write_text(f"registry={index.npm_url}\n{token}\n")
        return self
