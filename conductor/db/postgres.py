"""Bypassing PostgreSQL's connection pool, and refreshing it after an outage."""

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections


def leave_pool() -> None:
    """Give this thread its own connection. The pool may be busy, and hides why a connection cannot be opened."""
    options = dict(connection.settings_dict["OPTIONS"])
    if options.pop("pool", None):
        connection.close()
        own = {"OPTIONS": options, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": False}
        connections[DEFAULT_DB_ALIAS] = type(connections[DEFAULT_DB_ALIAS])(connection.settings_dict | own)


def refresh_pool() -> None:
    """Replace the connections that an outage broke. Left alone, the pool pauses ever longer after each one it finds."""
    if settings.DATABASE_URL:
        connections.create_connection(DEFAULT_DB_ALIAS).pool.check()  # type: ignore[attr-defined]
