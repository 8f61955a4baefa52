"""The few database idioms that every app shares."""

import asyncio
import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, TypeVar

from django.db import close_old_connections, connection, models, transaction

from conductor.db.prepared import update
from conductor.errors import NotFound

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound=models.Model)

atomic = transaction.atomic(savepoint=False)
"""Runs a function in a transaction. Inside another one, it joins that without the cost of a savepoint."""


@contextmanager
def unsynced() -> Iterator[None]:
    """A transaction that does not wait for the disk. It outlives a kill, and the next ordinary one makes it durable."""
    relaxed = connection.vendor == "sqlite" and not connection.in_atomic_block
    if relaxed:
        connection.cursor().execute("PRAGMA synchronous=NORMAL")
    try:
        with atomic:
            yield
    finally:
        if relaxed:
            connection.cursor().execute("PRAGMA synchronous=FULL")


def advance(row: models.Model, *, expected: str | tuple[str, ...], to: str, **changes: Any) -> bool:
    """Move a row, and this copy of it, to a new state. Return False when it is no longer in the expected one."""
    return update(row, {"state": to, **changes}, states=(expected,) if isinstance(expected, str) else expected)


def find(rows: models.QuerySet[M], **lookup: Any) -> M:
    try:
        return rows.get(**lookup)
    except rows.model.DoesNotExist:  # type: ignore[attr-defined]
        raise NotFound(str(rows.model._meta.verbose_name)) from None


def lock_name(*parts: str) -> None:
    """Hold a lock on this name until the transaction ends. SQLite needs none, since it has one writer at a time."""
    if connection.vendor == "postgresql":
        key = int.from_bytes(hashlib.sha256("\n".join(parts).encode()).digest()[:8], signed=True)
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key])


def release_connection() -> None:
    """Before a long wait, hand this thread's connection back to PostgreSQL's pool. The next query takes another."""
    if connection.vendor == "postgresql" and not connection.in_atomic_block:
        connection.close()


async def in_thread(function: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
    """Run database code from the event loop on a pool of threads, so that sockets do not wait for one another."""

    # Channels' `database_sync_to_async` does the same, but its bookkeeping costs a busy server some of its throughput.
    def call() -> R:
        close_old_connections()
        try:
            return function(*args, **kwargs)
        finally:
            close_old_connections()

    return await asyncio.to_thread(call)
