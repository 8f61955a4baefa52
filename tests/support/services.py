"""Real PostgreSQL and Redis servers, each on a free loopback port with a folder of its own."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import redis

from tests.support.needs import missing
from tests.support.server import free_port
from tests.support.waiting import wait_until

PASSWORD = "only-for-these-tests"


def program(name, *folders):
    """Where a program is. Without it a test is skipped, but on CI it fails."""
    found = shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders)))
    if not found:
        missing(f"{name} is not installed")
    return found


class Postgres:
    def __init__(self):
        self.programs = Path(program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])).parent
        # Not under pytest's folder, which only its owner may enter: PostgreSQL refuses to run as root.
        self.folder = Path(tempfile.mkdtemp(prefix="conductor-postgres-"))
        (self.folder / "password").write_text(PASSWORD)
        self.account = {}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        self.port = free_port()
        self.numbers = itertools.count()
        options = ["-U", "conductor", "--pwfile=password", "-A", "password", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run(
            [self.programs / "initdb", *options, "data"],
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self.account,
        )

    def start(self, durable=False):
        settings = ["listen_addresses=127.0.0.1", f"port={self.port}", "unix_socket_directories=", f"fsync={durable}"]
        # Autovacuum cannot see the rows of a test that runs in one transaction. It records the tables as empty, and
        # PostgreSQL then plans joins as full scans within full scans.
        settings.append(f"autovacuum={durable}")
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [self.programs / "postgres", "-D", "data", *(f"--{setting}" for setting in settings)],
                cwd=self.folder,
                stdout=log,
                stderr=log,
                **self.account,
            )
        wait_until(self._answers, 60, "PostgreSQL to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, self.log
        try:
            return self.query("postgres", "SELECT 1")
        except psycopg.OperationalError:
            return False

    def stop(self):
        self.process.send_signal(signal.SIGINT)
        self.process.wait(60)

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)

    @property
    def log(self):
        return (self.folder / "log").read_text(errors="replace")

    def url(self, database):
        return f"postgresql://conductor:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def connect(self, database):
        return psycopg.connect(self.url(database), autocommit=True)

    def query(self, database, sql, *values):
        with self.connect(database) as connection:
            cursor = connection.execute(sql, values or None)
            return cursor.fetchall() if cursor.description else None

    def create(self, template="template0"):
        """Make a database, and return its name."""
        name = f"conductor{next(self.numbers)}"
        self.query("postgres", f"CREATE DATABASE {name} TEMPLATE {template}")
        return name


class Redis:
    def __init__(self, folder):
        self.program = program("redis-server")
        self.folder = folder
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis("127.0.0.1", self.port, retry=None)

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", "--logfile", "redis.log"]
        self.process = subprocess.Popen([self.program, *options], cwd=self.folder)
        wait_until(self._answers, what="Redis to start")
        return self

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "redis.log").read_text()
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def kill(self):
        self.client.close()
        self.process.kill()
        self.process.wait()
