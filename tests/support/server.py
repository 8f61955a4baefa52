"""A real `conductor serve` process, with its own data folder, workspace and port."""

import json
import os
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path

import requests

from tests.support.waiting import wait_until

CONDUCTOR = str(Path(sys.executable).with_name("conductor"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def block(instruction, fence="```"):
    """A baa block. `instruction` is what follows `@conductor::`, or a whole header with its own target."""
    header = instruction if instruction.startswith("@") else f"@conductor::{instruction}"
    return f"{fence}baa\n{header}\n{fence}"


def blocks(*instructions):
    return "\n\n".join(map(block, instructions))


def clean_environment():
    """Without Conductor's settings, and with bytecode kept, so that no process compiles the project again."""
    dropped = ("CONDUCTOR_", "DATABASE_URL", "REDIS_URL", "DJANGO_", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if not name.startswith(dropped)}


class Server:
    def __init__(self, folder, *, mode=None, env=None):
        self.home = folder / "data"
        self.workspace = folder / "project"
        self.workspace.mkdir(parents=True, exist_ok=True)
        self.extension = self.home / "extension"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.mode = mode
        self.env = clean_environment() | {"CONDUCTOR_HOME": str(self.home)} | (env or {})
        self.output_file = folder / "serve.out"
        self.program = CONDUCTOR
        self.wrapper = []
        self.options = []
        self.process = None
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.mount("http://", requests.adapters.HTTPAdapter(pool_maxsize=100))

    @property
    def output(self):
        return self.output_file.read_text()

    def launch(self):
        arguments = ["serve", "--port", str(self.port), "--workspace", str(self.workspace), *self.options]
        with self.output_file.open("a") as output:
            self.process = subprocess.Popen(
                [*self.wrapper, self.program, *arguments, *(["--mode", self.mode] if self.mode else [])],
                cwd=self.workspace,
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def start(self):
        self.launch()
        wait_until(self._healthy, 90, "the server to start")
        return self

    def _healthy(self):
        assert self.process.poll() is None, self.output
        try:
            return self.session.get(f"{self.url}/healthz", timeout=5).ok
        except requests.RequestException:
            return False

    def stop(self, number=signal.SIGINT):
        """Signal it, wait, and return its exit code."""
        if self.process.poll() is None:
            self.process.send_signal(number)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()
            self.session.close()

    def kill(self):
        self.stop(signal.SIGKILL)

    def token(self, scope):
        return json.loads((self.home / "tokens.json").read_text())[scope]

    def api(self, method, path, json=None, scope="operator", token=None):
        headers = {"Authorization": f"Bearer {token or self.token(scope)}"}
        return self.session.request(method, f"{self.url}/api/v1{path}", json=json, headers=headers, timeout=120)

    def call(self, method, path, json=None, scope="operator"):
        """The JSON of a request that must succeed."""
        response = self.api(method, path, json, scope)
        assert response.ok, response.text
        return response.json() if response.content else None

    def cli(self, *arguments, input=None, env=None, cwd=None):
        return subprocess.run(
            [self.program, *map(str, arguments)],
            input=input or "",
            env=self.env | (env or {}),
            cwd=cwd or self.workspace,
            capture_output=True,
            text=True,
            timeout=120,
        )

    def submit(self, raw_text, wait=60, **fields):
        """Send a script's message, and return it once it has settled or needs a person."""
        body = {"platform": "test", "assistant_message_id": uuid.uuid4().hex, "raw_text": raw_text} | fields
        return self.call("POST", f"/messages?wait={wait}", body, scope="api")

    def settled(self, message):
        return self.call("GET", f"/messages/{message['id']}?wait=60&through_consent=true")

    def pending_consents(self):
        """Oldest first."""
        return self.call("GET", "/consents?state=pending")["items"][::-1]

    def wait_for_consent(self):
        return wait_until(self.pending_consents, what="a consent")[0]

    def journal(self, event):
        return self.call("GET", f"/journal?event={event}")["items"]
