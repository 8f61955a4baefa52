"""First use and upgrades: the data folder, its secret key, and a database at this version's schema."""

import contextlib
import fcntl
import os
import sqlite3
import uuid
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from conductor import __version__, home
from conductor.runtime import postgres

BACKUPS = "backups"
BACKUPS_KEPT = 3
# Any numbers will do, as long as every process of a cluster uses the same.
MIGRATION_LOCK = 8722
SERVING_LOCK = 8723


class InUse(CommandError):
    """Another process holds the data folder or the database."""


def install() -> None:
    """Make everything that is missing. Harmless to repeat, and from several processes at once."""
    make_data_folder()
    postgres.leave_pool()
    with alone_in_data_folder():
        _store_secret_key()
        with _plain_errors(), _alone_in_the_cluster():
            _migrate()


@contextlib.contextmanager
def alone_in_data_folder() -> Iterator[None]:
    """Wait until no other process is setting the data folder up."""
    with (settings.DATA_FOLDER / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def data_folder_id() -> str:
    """Tells this data folder from a cluster's others, whatever its path and its machine are called."""
    path = settings.DATA_FOLDER / home.FOLDER_ID
    # A lock of its own: the caller may be in a transaction that a process setting the folder up is waiting for.
    with path.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        if not path.read_text():
            file.write(uuid.uuid4().hex)
    return path.read_text().strip()[:32]


def make_data_folder() -> None:
    folder = settings.DATA_FOLDER
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    except OSError as error:
        raise CommandError(
            f"The data folder {folder} cannot be used ({error.strerror}). Set CONDUCTOR_HOME to another."
        ) from error


@contextlib.contextmanager
def sole_server(*, shared: bool = settings.CLUSTER) -> Iterator[None]:
    """Hold the data folder's lock, which the system frees however this process ends. A cluster's processes share it."""
    make_data_folder()
    with (settings.DATA_FOLDER / "server.lock").open("w") as lock:
        try:
            fcntl.flock(lock, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            url = home.read_json(settings.DATA_FOLDER / home.SERVER).get("url", "this data folder")
            raise InUse(
                f"Conductor is already running on {url}. Use that one (`conductor workspace add DIR` adds a project), "
                "stop it, or set CONDUCTOR_HOME to another data folder."
            ) from None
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
    if connection.vendor != "postgresql":
        yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])


def _migrate() -> None:
    executor = MigrationExecutor(connection)
    applied = set(executor.loader.applied_migrations)
    if applied - set(executor.loader.disk_migrations):
        raise CommandError(
            f"The database was written by a newer Conductor than this one ({__version__}). Upgrade Conductor, "
            f"or restore a backup from {settings.DATA_FOLDER / BACKUPS}."
        )
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if applied and connection.vendor == "sqlite":
            _back_up(settings.DATA_FOLDER / BACKUPS)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _back_up(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    with contextlib.closing(sqlite3.connect(folder / f"conductor-{timezone.now():%Y%m%d-%H%M%S}.sqlite3")) as copy:
        connection.connection.backup(copy)
    for old in sorted(folder.glob("conductor-*.sqlite3"))[:-BACKUPS_KEPT]:
        old.unlink()
