"""Bringing the database to this version's schema, after a backup."""

import contextlib
import sqlite3
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from conductor import __version__, home

BACKUPS_KEPT = 3


def migrate() -> None:
    executor = MigrationExecutor(connection)
    applied = set(executor.loader.applied_migrations)
    if applied - set(executor.loader.disk_migrations):
        raise CommandError(
            f"The database was written by a newer Conductor than this one ({__version__}). Upgrade Conductor, "
            f"or restore a backup from {settings.DATA_FOLDER / home.BACKUPS}."
        )
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        if applied and connection.vendor == "sqlite":
            _back_up(settings.DATA_FOLDER / home.BACKUPS)
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _back_up(folder: Path) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    with contextlib.closing(sqlite3.connect(folder / f"conductor-{timezone.now():%Y%m%d-%H%M%S}.sqlite3")) as copy:
        connection.connection.backup(copy)
    for old in sorted(folder.glob("conductor-*.sqlite3"))[:-BACKUPS_KEPT]:
        old.unlink()
