"""Copying an embedded installation's rows into PostgreSQL, with their ids."""

import contextlib
import itertools
from collections.abc import Iterator
from pathlib import Path

from django.apps import apps
from django.core.management import CommandError
from django.core.management.color import no_style
from django.db import DEFAULT_DB_ALIAS, connection, connections, transaction
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model

SOURCE = "embedded"
# Small, since a row may hold an artifact of many megabytes.
BATCH = 50


def copy_from(path: Path) -> int:
    """Replace the new database's initial rows by the file's, in one transaction. Return how many were copied."""
    models = apps.get_models(include_auto_created=True)
    with _opened(path), transaction.atomic():
        if set(MigrationRecorder(connections[SOURCE]).applied_migrations()) != set(
            MigrationRecorder(connection).applied_migrations()
        ):
            raise CommandError(
                "The embedded database is of another version. Run this version's `conductor serve` on it once, "
                "without DATABASE_URL."
            )
        tables = [model._meta.db_table for model in models]
        connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), tables))
        copied = sum(map(_copy, models))
        _continue_keys(tables)
    return copied


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[None]:
    source = {DEFAULT_DB_ALIAS: {"ENGINE": "django.db.backends.sqlite3", "NAME": path}}
    connections.settings[SOURCE] = connections.configure_settings(source)[DEFAULT_DB_ALIAS]
    with contextlib.closing(connections[SOURCE]):
        yield


def _copy(model: type[Model]) -> int:
    rows, count = model._base_manager.using(SOURCE).iterator(BATCH), 0
    while batch := list(itertools.islice(rows, BATCH)):
        count += len(model._base_manager.bulk_create(batch))
    return count


def _continue_keys(tables: list[str]) -> None:
    """Go on from the last id ever used, not the highest left: dedupe keys and the journal refer to pruned rows."""
    with connections[SOURCE].cursor() as source, connection.cursor() as target:
        source.execute("SELECT name, seq FROM sqlite_sequence WHERE seq > 0")
        for table, last in source.fetchall():
            if table in tables:
                target.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), %s)", [table, last])
