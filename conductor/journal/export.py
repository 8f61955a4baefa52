"""Exporting the journal as CSV or JSON Lines, in batches."""

import csv
import io
import json
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from conductor.db.shortcuts import in_thread
from conductor.journal.models import JournalEntry

COLUMNS = ("id", "created_at", "event", "actor", "subject", "conversation", "facts")
BATCH = 2000


@dataclass(frozen=True)
class FileFormat:
    media_type: str
    head: str
    line: Callable[[dict[str, Any]], str]


def _csv_line(cells: Iterable[object]) -> str:
    line = io.StringIO()
    csv.writer(line, quoting=csv.QUOTE_ALL).writerow(map(_as_text, cells))
    return line.getvalue()


def _as_text(cell: object) -> str:
    """A spreadsheet takes a cell that starts with `=`, `+` or the like for a formula, unless a `'` comes first."""
    text = json.dumps(cell) if isinstance(cell, dict) else "" if cell is None else str(cell)
    return text if not text or text[0].isalnum() or text[0] == "{" else f"'{text}"


FORMATS = {
    "jsonl": FileFormat("application/jsonl", "", lambda row: json.dumps(row) + "\n"),
    # Without the byte order mark, Excel reads UTF-8 as a legacy code page.
    "csv": FileFormat("text/csv; charset=utf-8", "\ufeff" + _csv_line(COLUMNS), lambda row: _csv_line(row.values())),
}


async def stream(entries: QuerySet[JournalEntry], form: FileFormat) -> AsyncIterator[str]:
    """Oldest first. It is asynchronous because under ASGI Django would gather a plain iterator in memory."""

    def read(after: int) -> tuple[str, int]:
        rows = list(entries.filter(pk__gt=after).order_by("pk").values(*COLUMNS)[:BATCH])
        text = "".join(form.line(row | {"created_at": row["created_at"].isoformat()}) for row in rows)
        return text, rows[-1]["id"] if rows else after

    yield form.head
    text, last = await in_thread(read, 0)
    while text:
        yield text
        text, last = await in_thread(read, last)
