"""Conductor's tools as MCP clients are offered them, and the checking of a call's arguments."""

import functools
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from conductor.db.fields import UNSTORABLE, explain, storable
from conductor.errors import Invalid
from instructions.language import Call
from instructions.language.spelling import OWN_TARGET, in_mcp_words, mcp_name
from instructions.policy.rules import EXEC
from instructions.tools.base import TOOLS, Risk, Tool
from instructions.tools.files.edit_blocks import FORM

KEY = "idempotency_key"
KEY_CHARACTERS = 200
KEY_SCHEMA = {
    "type": "string",
    "maxLength": KEY_CHARACTERS,
    "description": "Optional: a unique name for this action. A repeat with the same key does not run again.",
}
LEFT_OUT = ("describe",)
"""The schemas say the same, and it would list targets that a client cannot reach."""
ENDS_WORK = ("jobs/stop",)
"""Policy lets it run in every mode, but it is not read-only."""
REWORDED = {
    "artifacts/read": "Read on in a result that was cut.",
    "files/attach": "Look at an image: a PNG, JPEG, GIF or WebP file. Use files/read for text and documents.",
    "files/edit.edits": f"One or more edits, which apply in order. {FORM}",
    "files/write.content": "The file's whole text.",
    "jobs/list": "List this conversation's running jobs, and those that ended last.",
}
"""Where a tool's or a parameter's own description is about blocks, uploads or other chats."""
UNLISTED = ("anyOf", "title", "exclusiveMinimum", "exclusiveMaximum")
"""Schemas keep to the plainest keywords, for the sake of strict clients. The server checks every bound all the same."""
LOOK = (
    "Run a shell command that only looks, such as git diff, grep or a test that writes nothing, and return its output. "
    "It needs no approval, has no network, and cannot change the workspace. Use exec for any other command."
)


@dataclass(frozen=True)
class Offer:
    name: str
    tool: Tool
    description: str
    read_only: bool
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Parameters that the offer sets."""
    hidden: tuple[str, ...] = ()
    """Parameters that a client cannot give."""

    @property
    def open_world(self) -> bool:
        return not self.read_only and bool(self.tool.uses.runs or self.tool.uses.types)

    @functools.cached_property
    def schema(self) -> dict[str, Any]:
        whole = self.tool.params.model_json_schema()
        properties = {
            name: _property(f"{self.tool.name}.{name}", facts)
            for name, facts in whole["properties"].items()
            if name not in self.hidden
        }
        if not self.read_only:
            properties[KEY] = KEY_SCHEMA
        required = whole.get("required", [])
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


@dataclass(frozen=True)
class CheckedCall:
    call: Call
    canonical: str
    """Equal for two calls that mean the same, whether or not they spell the defaults out."""
    key: str


@functools.cache
def offers() -> dict[str, Offer]:
    found = [
        Offer(
            mcp_name(name),
            tool,
            in_mcp_words(REWORDED.get(name) or " ".join(tool.description.split()), TOOLS),
            read_only=tool.risk == Risk.READ and name not in ENDS_WORK,
        )
        for name, tool in TOOLS.items()
        if name not in LEFT_OUT
    ]
    # ChatGPT has the person confirm each call of a tool that is not read-only, so looking gets a tool of its own.
    found.append(Offer("look", TOOLS[EXEC], LOOK, True, {"read_only": True}, ("read_only", "network", "sandbox")))
    return {offer.name: offer for offer in sorted(found, key=lambda offer: offer.name)}


def check_call(name: str, arguments: Mapping[str, Any]) -> CheckedCall:
    if not (offer := offers().get(name)):
        raise Invalid("unknown_tool", f"There is no tool {storable(name[:80])}. Use one of: {', '.join(offers())}.")
    known = offer.schema["properties"]
    if unknown := next((storable(given[:80]) or '""' for given in arguments if given not in known), None):
        raise _bad(f"{name} has no parameter {unknown}. It takes: {', '.join(known) or 'nothing'}.")
    # Some clients send null for every parameter that the model left out.
    params = {given: value for given, value in arguments.items() if value is not None} | dict(offer.fixed)
    key = params.pop(KEY, "")
    if not isinstance(key, str) or len(key) > KEY_CHARACTERS:
        raise _bad(f"{KEY} must be a string of at most {KEY_CHARACTERS} characters.")
    for given, value in params.items():
        for one in value if isinstance(value, list) else [value]:
            _require_storable(given, one)
    try:
        checked = offer.tool.params.model_validate(params)
    except ValidationError as error:
        raise _bad(f"{explain(error.errors())}.") from None
    canonical = json.dumps([offer.tool.name, checked.model_dump(mode="json")], sort_keys=True)
    return CheckedCall(Call(0, OWN_TARGET, offer.tool.name, params), canonical, key)


def _require_storable(name: str, value: object) -> None:
    if isinstance(value, str) and (found := UNSTORABLE.search(value)):
        advice = "Leave it out, or have a command such as printf produce the bytes."
        raise _bad(f"{name} holds U+{ord(found[0]):04X}, which no parameter may hold. {advice}")
    if isinstance(value, int | float) and not -(2**63) <= value < 2**63:
        raise _bad(f"{name} is out of range.")


def _bad(problem: str) -> Invalid:
    return Invalid("bad_arguments", f"Nothing ran. {problem}")


def _property(name: str, facts: Mapping[str, Any]) -> dict[str, Any]:
    """An optional parameter gets its one type, without null."""
    [kind] = [option for option in facts.get("anyOf", [{}]) if option.get("type") != "null"]
    kept = {word: value for word, value in facts.items() if word not in UNLISTED and value is not None}
    return {**kind, **kept, "description": in_mcp_words(REWORDED.get(name) or facts["description"], TOOLS)}
