"""Checks that need neither the settings nor the database."""

import contextlib
import http.client
import os
import platform
import shutil
import sqlite3
from collections.abc import Iterator
from urllib.parse import urlsplit

from bridge.doctor.findings import Finding, fail, ok, warn
from conductor import home, system
from conductor.client import Client, ClientError
from conductor.masking.redaction import redact
from conductor.privacy import debugging
from conductor.system import private
from instructions.sandbox.environment import program
from instructions.sandbox.probe import probe

OLDEST_SQLITE = (3, 35)  # for RETURNING
LITTLE_BYTES = 1024**3
TOO_LITTLE_BYTES = 50 * 1024**2
ANSWER_SECONDS = 5


def python() -> Iterator[Finding]:
    versions = f"{platform.python_version()} on {system.name()}, with SQLite {sqlite3.sqlite_version}"
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        yield fail(f"{versions}. Conductor needs a Python with SQLite 3.35 or later.")
    else:
        yield ok(versions)


def data_folder() -> Iterator[Finding]:
    folder = home.data_folder()
    if not folder.exists():
        yield warn("There is none yet. `conductor serve` makes it.")
    elif not folder.is_dir():
        yield fail("It is not a folder. Set CONDUCTOR_HOME to one.")
    elif not private.is_ours(folder):
        yield fail("It is not yours to write in. Run Conductor as its owner, or set CONDUCTOR_HOME to another.")
    elif opening := private.opening(folder):
        yield fail(f"Other users can get into it ({opening}). `conductor serve` closes it when it starts.")
    else:
        yield ok("Only you can read it")


def disk() -> Iterator[Finding]:
    folder = home.data_folder()
    free = shutil.disk_usage(next(place for place in (folder, *folder.parents) if place.exists())).free
    if free >= LITTLE_BYTES:
        yield ok(f"{free / 1024**3:,.0f} GiB free")
    else:
        text = f"Only {free / 1024**2:,.0f} MiB is free where the data folder is. Free some space."
        yield fail(text) if free < TOO_LITTLE_BYTES else warn(text)


def server() -> Iterator[Finding]:
    try:
        client = Client.discover("api")
        _ping(client.url)
        status = client.get("/status")
    except (ClientError, OSError, http.client.HTTPException) as error:
        code = getattr(error, "code", type(error).__name__)
        if code in ("no_server", "ConnectionRefusedError") and not os.environ.get("CONDUCTOR_URL"):
            yield warn("It is not running. Start it with `conductor serve`.")
        elif code in ("no_token", "unauthorized", "forbidden"):
            yield fail("There is no token that it accepts. Restart it, or set CONDUCTOR_TOKEN to a valid one.")
        else:
            yield fail(f"It does not answer as it should ({code}). Restart it, and check CONDUCTOR_URL if that is set.")
        return
    yield ok(f"Version {status['version']} answers; processes at work: {len(status['workers'])}")
    if status["paused"]:
        yield warn("Everything is paused. `conductor resume` ends that.")
    if not status["browsers"]:
        yield warn("No browser is connected. Load the extension, and keep the browser open.")


def _ping(url: str) -> None:
    """Ask `/healthz` with a short timeout, since `Client` would wait a minute for a server that has frozen."""
    address = urlsplit(url)
    kind = http.client.HTTPSConnection if address.scheme == "https" else http.client.HTTPConnection
    with contextlib.closing(kind(address.netloc, timeout=ANSWER_SECONDS)) as connection:
        connection.request("GET", f"{address.path}/healthz")
        connection.getresponse()


def sandbox() -> Iterator[Finding]:
    status = probe()
    if status.available:
        yield ok(status.name)
    else:
        yield warn(f"There is none, so auto asks for each command. {redact(status.problem)} {status.fix}")


def git() -> Iterator[Finding]:
    yield ok("Installed") if program("git") else warn("It is missing, so no diff can be shown. Install git.")


def debug_mode() -> Iterator[Finding]:
    yield warn(warning) if (warning := debugging.warning()) else ok("Off")
