"""Queries whose SQL is made once, for the path that every message takes.

The ORM spends 0.3 to 1.5 ms on building a query that SQLite answers in 0.02 ms, and a message needs about forty.
Anywhere else, use the ORM as usual.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any, NamedTuple, ParamSpec, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections, models
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable

P = ParamSpec("P")
R = TypeVar("R")
M = TypeVar("M", bound=models.Model)
Reader = Callable[[Sequence[Any]], Any]
"""Turns a raw row into what the queryset would have yielded."""

NATIVE_TYPES: dict[type, type] = {
    models.CharField: str,
    models.TextField: str,
    models.BooleanField: bool,
    models.BigAutoField: int,
    models.BigIntegerField: int,
    models.PositiveIntegerField: int,
}
"""For each field, the Python type that needs no conversion on its way to the database."""


class _Column(NamedTuple):
    field: Any
    native: type | None


class _Argument(models.Expression):
    """A placeholder in a compiled query's parameters, filled in at each call."""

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

    @functools.cache
    def compile_once() -> tuple[str, Sequence[Any], Reader]:
        placeholders: Any = map(_Argument, range(len(inspect.signature(build).parameters)))
        template = build(*placeholders)  # type: ignore[call-arg]
        compiler = template.query.get_compiler(DEFAULT_DB_ALIAS)
        sql, parameters = compiler.as_sql()
        return sql, parameters, _reader_of(template, compiler)

    @functools.wraps(build)
    def fetch(*args: P.args, **kwargs: P.kwargs) -> list[R]:
        sql, parameters, read = compile_once()
        values = [args[one.position] if isinstance(one, _Argument) else one for one in parameters]
        return list(map(read, _execute(connections[DEFAULT_DB_ALIAS], sql, values)))

    return fetch


def insert(row: M) -> M:
    """Save a new row, as `objects.create` would. It sends no signals."""
    database = connections[DEFAULT_DB_ALIAS]
    sql, columns = _insert_sql(type(row))
    values = [getattr(row, column.field.attname) for column in columns]
    [(row.pk,)] = _execute(database, sql, _for_database(database, columns, values))
    row._state.adding, row._state.db = False, DEFAULT_DB_ALIAS
    return row


def update(row: models.Model, changes: Mapping[str, Any], *, states: Sequence[str] = ()) -> bool:
    """Update a row and this instance. With `states`, only if it is in one of them. Return whether it changed."""
    database = connections[DEFAULT_DB_ALIAS]
    sql, columns = _update_sql(type(row), tuple(changes), len(states))
    values = [value.pk if isinstance(value, models.Model) else value for value in (*changes.values(), row.pk)]
    if not _execute(database, sql, [*_for_database(database, columns, values), *map(str, states)]):
        return False
    for name, value in changes.items():
        setattr(row, name, value)
    return True


def _execute(database: Any, sql: str, values: Sequence[Any]) -> list[Sequence[Any]]:
    database.validate_no_broken_transaction()
    if database.connection is None:
        database.ensure_connection()
    with database.wrap_database_errors:
        # Django's own cursor costs more than the query, and is needed only while queries are being counted.
        cursor = database.cursor() if database.force_debug_cursor else database.create_cursor()
        cursor.execute(sql, values)
        rows: list[Sequence[Any]] = cursor.fetchall()
    return rows


def _for_database(database: Any, columns: Sequence[_Column], values: Sequence[Any]) -> list[Any]:
    return [
        value if value is None or type(value) is native else field.get_db_prep_save(value, database)
        for (field, native), value in zip(columns, values, strict=True)
    ]


def _column(field: Any) -> _Column:
    return _Column(field, NATIVE_TYPES.get(type(field.target_field if field.is_relation else field)))


@functools.cache
def _insert_sql(model: Any) -> tuple[str, list[_Column]]:
    meta = model._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    names = ", ".join(f'"{field.column}"' for field in fields)
    sql = f'INSERT INTO "{meta.db_table}" ({names}) VALUES ({_slots(len(fields))}) RETURNING "{meta.pk.column}"'
    return sql, list(map(_column, fields))


@functools.cache
def _update_sql(model: Any, names: tuple[str, ...], state_count: int) -> tuple[str, list[_Column]]:
    meta = model._meta
    fields = [meta.get_field(name) for name in names]
    assignments = ", ".join(f'"{field.column}" = %s' for field in fields)
    guard = f' AND "state" IN ({_slots(state_count)})' if state_count else ""
    sql = f'UPDATE "{meta.db_table}" SET {assignments} WHERE "{meta.pk.column}" = %s{guard} RETURNING 1'
    return sql, list(map(_column, [*fields, meta.pk]))


def _slots(count: int) -> str:
    return ", ".join(["%s"] * count)


def _reader_of(queryset: models.QuerySet[Any, Any], compiler: Any) -> Reader:
    """Reads plain `values_list` rows, and models with their `select_related` ones. No signals are sent."""
    shape: Reader
    if queryset._iterable_class is ModelIterable and not compiler.annotation_col_map:
        shape = _model_reader(compiler.klass_info, compiler.select)
    elif queryset._iterable_class is ValuesListIterable:
        shape = tuple
    elif queryset._iterable_class is FlatValuesListIterable:
        shape = itemgetter(0)
    else:
        raise TypeError("A prepared query yields models without annotations, tuples or single values.")
    count, database = compiler.col_count, compiler.connection
    conversions = [
        (position, convert, column)
        for position, (converters, column) in compiler.get_converters([one[0] for one in compiler.select]).items()
        for convert in converters
    ]

    def read(row: Sequence[Any]) -> Any:
        values = list(row[:count])
        for position, convert, column in conversions:
            if values[position] is not None:
                values[position] = convert(values[position], column, database)
        return shape(values)

    return read


def _model_reader(info: dict[str, Any], select: Sequence[Any]) -> Reader:
    model = info["model"]
    columns = slice(info["select_fields"][0], info["select_fields"][-1] + 1)
    names = [column.target.attname for column, *_ in select[columns]]
    key = columns.start + names.index(model._meta.pk.attname)
    relations = [
        (_model_reader(related, select), related["local_setter"], related["remote_setter"])
        for related in info.get("related_klass_infos", ())
    ]

    def read(values: Sequence[Any]) -> Any:
        if values[key] is None:  # an outer join found nothing
            return None
        # Built without `__init__`, as unpickling does. A field that is left out counts as deferred.
        row = object.__new__(model)
        row.__dict__ = dict(zip(names, values[columns], strict=True))
        row._state = state = ModelState()
        state.adding, state.db = False, DEFAULT_DB_ALIAS
        for read_related, attach, attach_back in relations:
            attach(row, related := read_related(values))
            if related is not None:
                attach_back(related, row)
        return row

    return read
