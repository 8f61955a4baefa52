"""Real servers and workers on one PostgreSQL database and one Redis."""

import contextlib
import itertools
import signal
import subprocess

import requests

from tests.support.server import CONDUCTOR, Server, clean_environment
from tests.support.services import Redis
from tests.support.waiting import wait_until


class Worker:
    """A `conductor worker` process, with its own data folder and workspace."""

    def __init__(self, folder, name, env, *, mode="auto", pools=()):
        self.name, self.mode, self.pools = name, mode, pools
        self.home = folder / "data"
        self.workspace = folder / "project"
        self.workspace.mkdir(parents=True)
        self.env = clean_environment() | {"CONDUCTOR_HOME": str(self.home)} | env
        self.output_file = folder / "worker.out"
        self.output_file.touch()

    @property
    def output(self):
        return self.output_file.read_text()

    def launch(self):
        self._earlier_output = len(self.output)
        options = ["--node", self.name, "--workspace", self.workspace, "--mode", self.mode]
        with self.output_file.open("a") as output:
            self.process = subprocess.Popen(
                [CONDUCTOR, "worker", *options, *(f"--pool={pool}" for pool in self.pools)],
                env=self.env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )

    def _healthy(self):
        assert self.process.poll() is None, self.output
        return "is working as" in self.output[self._earlier_output :]

    def start(self):
        self.launch()
        wait_until(self._healthy, 90, "the worker to start")
        return self

    def stop(self, number=signal.SIGTERM):
        """Signal it, wait, and return its exit code."""
        self.process.send_signal(number)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def kill(self):
        self.stop(signal.SIGKILL)


class Cluster:
    def __init__(self, folder, postgres, database, heartbeat_seconds=1):
        self.folder, self.postgres, self.database = folder, postgres, database
        self.redis = Redis(folder).start()
        self.env = {
            "DATABASE_URL": postgres.url(database),
            "REDIS_URL": self.redis.url,
            "CONDUCTOR_SECRET_KEY": "a key that every server of this cluster shares",
            "CONDUCTOR_HEARTBEAT_SECONDS": str(heartbeat_seconds),
        }
        self.workspace = folder / "project"
        self.workspace.mkdir()
        self.members = []
        self._numbers = itertools.count()

    def server(self, mode="auto", env=None):
        """A server, not yet started, with its own data folder and the workspace that all of them have."""
        server = Server(self.folder / f"server{next(self._numbers)}", mode=mode, env=self.env | (env or {}))
        server.workspace = self.workspace
        self.members.append(server)
        return server

    def worker(self, name, env=None, **options):
        folder = self.folder / f"{name}{next(self._numbers)}"
        self.members.append(Worker(folder, name, self.env | (env or {}), **options))
        return self.members[-1]

    def start(self, *members):
        """Start them side by side."""
        for member in members:
            member.launch()
        for member in members:
            wait_until(member._healthy, 120, "a member of the cluster to start")
        return members

    def query(self, sql, *values):
        return self.postgres.query(self.database, sql, *values)

    def close(self):
        """End everything. A traceback in a member's output, or a deadlock, fails the test."""
        started = [member for member in self.members if getattr(member, "process", None)]
        for member in started:
            member.kill()
        self.redis.kill()
        for member in started:
            assert "Traceback" not in member.output, member.output
        assert "deadlock detected" not in self.postgres.log, self.postgres.log


def post_until_stored(servers, name, raw_text, wait=0):
    """Send a script's message as a client would: to the first server that takes it, again until one has."""
    body = {"platform": "test", "conversation_id": name, "assistant_message_id": name, "raw_text": raw_text}

    def attempt():
        for server in servers:
            headers = {"Authorization": f"Bearer {server.token('api')}"}
            with contextlib.suppress(requests.RequestException), requests.Session() as session:
                session.trust_env = False
                response = session.post(f"{server.url}/api/v1/messages?wait={wait}", json=body, headers=headers)
                assert response.ok, response.text
                return response.json()
        return None

    return wait_until(attempt, what="a server to take the message")
