"""An MCP tool's JSON schema, which is untrusted: checking arguments against it, and explaining it."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from pydantic_core import SchemaError, SchemaValidator, core_schema

from instructions.language import Signature
from instructions.targets.mcp.endpoints import Offer
from instructions.tools.describe import explain_schema

MOST_PROBLEMS = 5
SUMMARY_CHARACTERS = 160
_SAMPLES = {"string": "…", "integer": 1, "number": 1, "boolean": True, "array": [], "object": {}}


def signature_of(header: str, offer: Offer) -> Signature:
    outline = _outline(offer)
    samples = {name: _sample(outline["properties"].get(name, {})) for name in outline["required"]}
    example = f"{header}::{json.dumps(samples, ensure_ascii=False)}" if samples else header
    return Signature(_main(outline), None, None, (), outline, partial(_problems, offer["schema"]), example)


def brief_line(tool: str, offer: Offer) -> str:
    outline = _outline(offer)
    fields = ", ".join(name if name in outline["required"] else f"{name}?" for name in outline["properties"])
    sentence = re.split(r"(?<=\.)\s|\n", offer["description"], maxsplit=1)[0]
    summary = sentence if len(sentence) <= SUMMARY_CHARACTERS else f"{sentence[:SUMMARY_CHARACTERS]}…"
    return f"- {tool}({fields}): {summary}".removesuffix(": ")


def explain_offer(header: str, offer: Offer) -> str:
    signature = signature_of(header, offer)
    parameters = explain_schema(signature.schema, {signature.main: "the string form fills it"})
    heading = f"{header}: {offer['description']}".removesuffix(": ")
    return f"{heading}\n\n{parameters}\n\nSchema: {offer['schema']}\n\nExample:\n{signature.example}"


def _outline(offer: Offer) -> dict[str, Any]:
    """The schema's top level, in the shape that the parser and `describe` rely on, however it was written."""
    schema = json.loads(offer["schema"])
    properties, required = _typed(schema, "properties", dict), _typed(schema, "required", list)
    return {
        "properties": {name: _outline_field(field) for name, field in properties.items()},
        "required": [name for name in required if isinstance(name, str)],
        "additionalProperties": schema.get("additionalProperties") is not False or "patternProperties" in schema,
    }


def _outline_field(field: object) -> dict[str, Any]:
    options = _typed(field, "anyOf", list) or [field]
    kinds = [kind for option in options for kind in _typed(option, "type", list) or [_typed(option, "type", str)]]
    facts = {key: field[key] for key in ("default", "description", "enum") if isinstance(field, dict) and key in field}
    return facts | {"anyOf": [{"type": kind} for kind in kinds if kind and isinstance(kind, str)]}


def _typed(schema: object, key: str, kind: type) -> Any:
    value = schema.get(key) if isinstance(schema, dict) else None
    return value if isinstance(value, kind) else kind()


def _main(outline: dict[str, Any]) -> str | None:
    match outline["required"]:
        case [str(name)] if outline["properties"].get(name, {}).get("anyOf") == [{"type": "string"}]:
            return name
    return None


def _sample(field: dict[str, Any]) -> object:
    samples = (_SAMPLES.get(option["type"]) for option in field.get("anyOf", ()))
    return next(iter(_typed(field, "enum", list) or samples), "…")


def _problems(schema: str, arguments: dict[str, Any]) -> list[str]:
    from jsonschema.exceptions import best_match

    try:
        errors = [best_match([error]) for error in islice(_validator(schema).iter_errors(arguments), MOST_PROBLEMS)]
    except Exception as error:  # A broken schema fails in many ways, endless recursion among them.
        why = "refers to another document" if "Referencing" in type(error).__name__ else "is not valid"
        return [f"The arguments cannot be checked, as the tool's own schema {why}. Do without this tool."]
    return [f"{'.'.join(map(str, error.absolute_path)) or 'arguments'}: {_shorten(error.message)}" for error in errors]


def _shorten(message: str) -> str:
    """Cut the middle out: jsonschema's message starts with the value, which may be long, and ends with the fault."""
    return message if len(message) <= 240 else f"{message[:60]}…{message[-180:]}"


@lru_cache(maxsize=256)
def _validator(text: str) -> Any:
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry

    def pattern(validator: Any, expression: str, value: object, schema: object) -> Iterator[ValidationError]:
        if isinstance(value, str) and not _matches(expression, value):
            yield ValidationError(f"{value!r} does not match {expression!r}")

    schema = json.loads(text)
    dialect = validators.validator_for(schema, default=Draft202012Validator)
    dialect.check_schema(schema, format_checker=None)
    # With `$schema` in place, a `$ref` to the root would bring the stock `pattern` back.
    schema.pop("$schema", None)
    # With an empty registry, a remote `$ref` is an error. With none, jsonschema would fetch it.
    return validators.extend(dialect, {"pattern": pattern})(schema, registry=Registry())


def _matches(expression: str, value: str) -> bool:
    """Python's `re` can backtrack for hours, holding every thread up. This engine takes linear time."""
    try:
        checker = SchemaValidator(core_schema.str_schema(pattern=expression, regex_engine="rust-regex"))
    except SchemaError:
        return True  # Look-arounds and back-references are left to the server.
    return checker.isinstance_python(value)
