"""Purging: deleting all stored content for good."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Model

from conductor import APPS, home
from conductor.errors import Conflict
from conductor.installation.removing import remove_tree
from conductor.journal import writer as journal


@dataclass(frozen=True)
class Holdings:
    """What an app stores. Each of its models is in exactly one of the first three."""

    content: Sequence[type[Model]] = ()
    """Always emptied."""
    setup: Sequence[type[Model]] = ()
    """What the operator has set up. Emptied only when everything is purged."""
    content_free: Sequence[type[Model]] = ()
    """Never emptied."""
    files: Sequence[str] = ()
    """Globs in the data folder. Narrow ones, since CONDUCTOR_HOME may name a folder that holds other things too."""
    setup_files: Sequence[str] = ()
    finish: Callable[[bool], list[str]] = lambda everything: []
    """Clears the content in rows that stay, and returns notes on them for the person."""


def holdings() -> list[Holdings]:
    """Each app lists what it stores in its own `purging.py`."""
    return [import_module(f"{app}.purging").holdings() for app in APPS]


def purge(*, everything: bool, actor: str) -> list[str]:
    """Return notes for the person. No server may be running. After a failure, it can simply be repeated."""
    held = holdings()
    with transaction.atomic():
        _empty({model for one in held for model in (*one.content, *(one.setup if everything else ()))})
        notes = [note for one in held for note in one.finish(everything)]
        journal.record("data.purged", actor=actor, everything=everything)
    patterns = [pattern for one in held for pattern in (*one.files, *(one.setup_files if everything else ()))]
    paths = [path for pattern in patterns for path in settings.DATA_FOLDER.glob(pattern)]
    stuck = [str(path) for path in paths if not remove_tree(path)]
    notes += _compact()
    if stuck:
        raise Conflict("not_deleted", f"The database is purged, but these could not be deleted: {', '.join(stuck)}.")
    return notes


def _empty(models: set[type[Model]]) -> None:
    """A plain DELETE loads no row and resets no id counter. Dedupe keys hold message ids, which must not be reused."""
    links = {
        model
        for model in apps.get_models(include_auto_created=True)
        if model._meta.auto_created and any(field.related_model in models for field in model._meta.fields)
    }
    with connection.cursor() as cursor:
        for model in models | links:
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")


def _compact() -> list[str]:
    """Rewrite the database's files, which still hold the deleted rows. Return notes for the person."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute("VACUUM FULL")
            notes = [
                "Out of reach: PostgreSQL's write-ahead log, statistics, replicas and backups, and the data folders "
                "of other machines. Run `conductor purge` on each of those."
            ]
            if (settings.DATA_FOLDER / home.DATABASE).exists():
                notes.append(f"The embedded database, {home.DATABASE}, is as it was. Purge again without DATABASE_URL.")
            return notes
        cursor.execute("VACUUM")
        cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        if cursor.fetchone()[0]:
            raise Conflict(
                "database_open",
                "Another program has the database open, so old text is still in its files. Close it, and purge again.",
            )
    return []
