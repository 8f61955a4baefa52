"""From the rows of a query that is compiled once to what its queryset would have yielded."""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.db.models import QuerySet
from django.db.models.base import ModelState
from django.db.models.query import FlatValuesListIterable, ModelIterable, ValuesListIterable

Reader = Callable[[Sequence[Any]], Any]


def reader_of(queryset: QuerySet[Any, Any], compiler: Any) -> Reader:
    """Reads plain `values_list` rows, and models with their `select_related` ones. Making those sends no signals."""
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
        # As unpickling does it. A field that is left out counts as deferred.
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
