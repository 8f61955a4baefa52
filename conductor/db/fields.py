"""Pydantic types for input from outside, which admit only what both SQLite and PostgreSQL can store."""

import re
from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def storable(text: str) -> str:
    """Replace NUL, which PostgreSQL refuses, and lone surrogates, which have no UTF-8 form."""
    return text if text.isascii() and "\x00" not in text else UNSTORABLE.sub("\ufffd", text)


def _any_string(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("it must be a string")
    return value


_NO_CONTROLS = r"^[^\x00-\x1f\x7f]*$"

Key = Annotated[int, Field(ge=1, lt=2**63)]
"""A row's id."""
Name = Annotated[str, Field(min_length=1, max_length=200, pattern=_NO_CONTROLS)]
MaybeName = Annotated[str, Field(max_length=200, pattern=_NO_CONTROLS)] | None
"""A name for which null, empty and absent all mean none."""
Note = Annotated[str, Field(max_length=2000), AfterValidator(storable)]
RawText = Annotated[str, PlainValidator(_any_string), WithJsonSchema({"type": "string"})]
"""Any string at all, exactly as sent. Pass it through `storable` before it goes into a row."""


def explain(errors: Iterable[Mapping[str, Any]]) -> str:
    """Put pydantic's errors into one line that names the fields and quotes no value."""
    lines = []
    for error in errors:
        place = ".".join(str(part) for part in error["loc"] if part not in ("body", "payload"))
        lines.append(storable(f"{place[:80]}: {error['msg']}" if place else error["msg"]))
    return "; ".join(lines[:5])
