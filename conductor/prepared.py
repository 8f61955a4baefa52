"""Queries whose SQL is made once, for the path that every message takes.

The ORM spends 0.3 to 1.5 ms on building a query that SQLite answers in 0.02 ms, and a message needs about forty.
Anywhere else, use the ORM as usual.
"""

import functools
import inspect
import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound=models.Model)


class _Argument(models.Expression):
    """Stands among a query's parameters for a value that comes later."""

    def __init__(self, position: int) -> None:
        super().__init__(output_field=models.TextField())
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        return "%s", [self]


def prepared(build: Callable[P, models.QuerySet[Any, R]]) -> Callable[P, list[R]]:
    """Turn a function that returns a queryset into one that returns its rows.

    The function runs once, with placeholders, so it may only pass its arguments to lookups. They are given by
    position, and are integers or strings; None matches nothing.
    """

    found = threading.local()

    @functools.cache
    def compile_once() -> tuple[Any, str, Sequence[Any]]:
        placeholders: Any = map(_Argument, range(len(inspect.signature(build).parameters)))
        template: Any = build(*placeholders)  # type: ignore[call-arg]
        compiler = template.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        # From here on, the queryset only turns rows that `fetch` has found into values or models.
        converters = compiler.get_converters([column for column, *_ in compiler.select[: compiler.col_count]])
        compiler.get_converters = lambda columns: converters
        compiler.has_composite_fields = lambda columns: False
        compiler.execute_sql = lambda *args, **kwargs: [vars(found).pop("rows")]
        template.query.get_compiler = lambda *args, **kwargs: compiler
        return template, sql, parameters

    @functools.wraps(build)
    def fetch(*args: P.args, **kwargs: P.kwargs) -> list[R]:
        template, sql, parameters = compile_once()
        values: Any = [args[one.position] if isinstance(one, _Argument) else one for one in parameters]
        with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
            cursor.execute(sql, values)
            found.rows = cursor.fetchall()
        return list(template._iterable_class(template)) if found.rows else []

    return fetch


def insert(row: M) -> M:
    """Save a new row, as `objects.create` would. It sends no signals."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _insert_sql(type(row))
    with connection.cursor() as cursor:
        cursor.execute(sql, [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields])
        (row.pk,) = cursor.fetchone()
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: models.Model, changes: Mapping[str, Any], *, states: Sequence[str] = ()) -> bool:
    """Change a row and this copy of it, with `states` only if it is in one of them. Return whether it was changed."""
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _update_sql(type(row), tuple(changes), len(states))
    plain = (value.pk if isinstance(value, models.Model) else value for value in (*changes.values(), row.pk))
    values = [field.get_db_prep_save(value, connection) for field, value in zip(fields, plain, strict=True)]
    with connection.cursor() as cursor:
        cursor.execute(sql, [*values, *map(str, states)])
        if not cursor.rowcount:
            return False
    for name, value in changes.items():
        setattr(row, name, value)
    return True


@functools.cache
def _insert_sql(model: Any) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    return (
        f'INSERT INTO "{meta.db_table}" ({columns}) VALUES ({_slots(len(fields))}) RETURNING "{meta.pk.column}"',
        fields,
    )


@functools.cache
def _update_sql(model: Any, names: tuple[str, ...], state_count: int) -> tuple[str, list[Any]]:
    meta = model._meta
    fields = [meta.get_field(name) for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    guard = f' AND "state" IN ({_slots(state_count)})' if state_count else ""
    return f'UPDATE "{meta.db_table}" SET {assignments} WHERE "{meta.pk.column}" = %s{guard}', [*fields, meta.pk]


def _slots(count: int) -> str:
    return ", ".join(["%s"] * count)
