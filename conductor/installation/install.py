"""Setting up the data folder and the database, and the locks that keep two servers from using them at once."""

import contextlib
import os
import shlex
import uuid
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import DatabaseError, connection

from conductor import home
from conductor.db import postgres
from conductor.installation.upgrades import migrate
from conductor.system import locks, private

# PostgreSQL advisory locks. Any numbers will do, if every process of a cluster uses the same.
MIGRATION_LOCK = 8722
SERVING_LOCK = 8723
SQLITE_ENDINGS = ("", "-wal", "-shm")


class InUse(CommandError):
    """Another process holds the data folder or the database."""


def install() -> None:
    """Make everything that is missing. Harmless to repeat, and from several processes at once."""
    make_data_folder()
    if files := read_only_database_files():
        raise CommandError(
            "The database is read-only, so nothing can be stored. Make it yours to write: "
            f"`chmod u+w {shlex.join(map(str, files))}`, or chown if another user owns it."
        )
    postgres.leave_pool()
    with alone_in_data_folder():
        _store_secret_key()
        with _plain_errors(), _alone_in_the_cluster():
            migrate()


def read_only_database_files() -> list[Path]:
    """SQLite opens these without complaint, and fails at the first write. Its side files copy the main one's mode."""
    files = [] if settings.DATABASE_URL else [settings.DATA_FOLDER / f"{home.DATABASE}{end}" for end in SQLITE_ENDINGS]
    return [file for file in files if file.exists() and not os.access(file, os.W_OK)]


@contextlib.contextmanager
def alone_in_data_folder() -> Iterator[None]:
    """Wait until no other process is setting the data folder up."""
    with (settings.DATA_FOLDER / "install.lock").open("w") as lock:
        locks.lock(lock)
        yield


def data_folder_id() -> str:
    """A random id that tells this data folder from the others in a cluster, whatever its path and host name."""
    path = settings.DATA_FOLDER / home.FOLDER_ID
    # Taking install.lock here could deadlock: its holder may be waiting for the caller's transaction.
    with path.open("a+") as file:
        locks.lock(file)
        if not path.read_text():
            file.write(uuid.uuid4().hex)
    return path.read_text().strip()[:32]


def make_data_folder() -> None:
    folder = settings.DATA_FOLDER
    try:
        private.make_folder(folder)
        private.close_to_others(folder)
    except OSError as error:
        raise CommandError(
            f"The data folder {folder} cannot be used ({error.strerror}). Set CONDUCTOR_HOME to another."
        ) from error


@contextlib.contextmanager
def sole_server(*, shared: bool = settings.CLUSTER) -> Iterator[None]:
    """Lock the data folder against other servers until this process ends. A cluster's processes share the lock."""
    make_data_folder()
    with (settings.DATA_FOLDER / "server.lock").open("w") as lock:
        if not locks.try_lock(lock, shared=shared):
            url = home.read_json(settings.DATA_FOLDER / home.SERVER).get("url", "this data folder")
            raise InUse(
                f"Conductor is already running on {url}. Use that one (`conductor workspace add DIR` adds a project), "
                "stop it, or set CONDUCTOR_HOME to another data folder."
            )
        if settings.DATABASE_URL:
            _lock_database(shared=shared)
        yield


def _lock_database(*, shared: bool) -> None:
    """A server without Redis takes every other process for dead, so it must have the database to itself."""
    postgres.leave_pool()
    with _plain_errors(), connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_try_advisory_lock{'_shared' if shared else ''}(%s)", [SERVING_LOCK])
        if not cursor.fetchone()[0]:
            raise InUse(
                "Another Conductor is using this database. To run several, set the same REDIS_URL for all of them."
            )


@contextlib.contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except DatabaseError as error:
        raise CommandError(f"The database cannot be opened: {str(error).splitlines()[0]}") from error


def _store_secret_key() -> None:
    if os.environ.get("CONDUCTOR_SECRET_KEY"):
        return
    path = settings.DATA_FOLDER / home.SECRET_KEY
    if not path.exists():
        home.write_private(path, settings.SECRET_KEY)
    settings.SECRET_KEY = path.read_text().strip()


@contextlib.contextmanager
def _alone_in_the_cluster() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        if connection.vendor == "postgresql":
            cursor = stack.enter_context(connection.cursor())
            cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
            stack.callback(cursor.execute, "SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
        yield
