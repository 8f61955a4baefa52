"""Reading the `mcpServers` files that other MCP clients keep."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.text import slugify
from pydantic import AliasChoices, BaseModel, ConfigDict, Field
from pydantic import ValidationError as ShapeError

from conductor.db.fields import explain, storable
from conductor.db.shortcuts import atomic
from conductor.errors import Invalid
from conductor.text.encodings import NotText, decode_text
from instructions.targets.mcp.models import NAME_LENGTH, McpServer
from instructions.targets.mcp.servers import save_server

FILE_BYTES = 16 * 1024 * 1024
_STRING = r'"(?>[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)")
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*+[}}\]])")
_PLACEHOLDER = re.compile(r"\$\{(?:env:)?([^${}]*?)(?::-([^${}]*))?\}")


class ServerEntry(BaseModel):
    """One server in the file. Other keys are ignored, including those with which other clients approve tools."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: str = Field("", validation_alias=AliasChoices("type", "transport"))
    command: str = ""
    args: list[str] | None = None
    env: dict[str, str | bool] | None = None
    env_file: str = Field("", validation_alias="envFile")
    cwd: str | None = None
    url: str = Field("", validation_alias=AliasChoices("url", "httpUrl", "serverUrl"))
    headers: dict[str, str] | None = None
    timeout_seconds: int = 120
    enabled: bool = True
    disabled: bool = False


def import_servers(content: bytes | str, *, actor: str, variables: Mapping[str, str] | None = None) -> list[McpServer]:
    """Save all of a file's servers, or none. `variables` fill its ${NAME} placeholders."""
    drafts: dict[str, McpServer] = {}
    problems = []
    for title, entry in _entries(content).items():
        try:
            draft = _draft(title, entry, variables or {})
            if drafts.setdefault(draft.name, draft) is not draft:
                raise ValidationError(f"It would be {draft}, as an earlier one is. Rename one of them.")
        except ValidationError as error:
            problems.append(f"{storable(title)[:80]}: {' '.join(error.messages)}")
    if problems:
        raise Invalid("bad_server", "\n".join(["Nothing was imported.", *problems[:10]]))
    with atomic:
        return [save_server(drafts[name], actor=actor) for name in sorted(drafts)]


def _entries(content: bytes | str) -> dict[str, Any]:
    if len(content) > FILE_BYTES:
        raise Invalid("bad_file", "The file may be 16 MiB at most.")
    try:
        text = decode_text(content) if isinstance(content, bytes) else content.removeprefix("\ufeff")
        # VS Code allows comments and trailing commas. Blanks take their place, so that an error's position holds.
        for extra in (_COMMENT, _TRAILING_COMMA):
            text = extra.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text)
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except NotText as error:
        raise Invalid("bad_file", f"The file cannot be read. {error}") from None
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise Invalid("bad_file", f"The file is not valid JSON at {where}: {error.msg.removesuffix(' at')}.") from None
    except (RecursionError, ValueError):
        raise Invalid("bad_file", "The file is nested too deeply, or holds a number that is too long.") from None
    match document:
        case {"mcpServers": dict(found)} | {"servers": dict(found)} | {"mcp": {"servers": dict(found)}} if found:
            return found
    raise Invalid(
        "bad_file", 'The file lists no servers. It should look like {"mcpServers": {"NAME": {"command": …}}}.'
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise Invalid("bad_file", f'The file gives "{storable(key)[:80]}" twice in one object. Keep one.')
    return dict(pairs)


def _draft(title: str, written: object, variables: Mapping[str, str]) -> McpServer:
    if not isinstance(written, dict):
        raise ValidationError('It should be an object with a "command" or a "url".')
    try:
        entry = ServerEntry.model_validate(written)
    except ShapeError as error:
        raise ValidationError(f"{explain(error.errors())}.") from None
    if re.sub("[-_]", "", entry.type.lower()) not in ("", "stdio", "http", "streamablehttp"):
        raise ValidationError("Only stdio and Streamable HTTP are supported. An SSE server often has a /mcp URL too.")
    if entry.env_file:
        raise ValidationError('"envFile" is not read. Put its variables in "env".')
    name = slugify(re.sub(r"\W+", " ", title))[:NAME_LENGTH]
    if not name:
        raise ValidationError("Its name needs a Latin letter or a digit.")

    def fill(value: str | bool) -> str:
        if isinstance(value, bool):
            return json.dumps(value)
        return _PLACEHOLDER.sub(lambda found: _value_of(found, variables), value)

    draft = McpServer(
        name=name,
        enabled=entry.enabled and not entry.disabled,
        command=fill(entry.command),
        args=[fill(argument) for argument in entry.args or ()],
        env={key: fill(value) for key, value in (entry.env or {}).items()},
        cwd=fill(entry.cwd or ""),
        url=fill(entry.url),
        headers={key: fill(value).strip() for key, value in (entry.headers or {}).items()},
        timeout_seconds=entry.timeout_seconds,
    )
    draft.full_clean(validate_unique=False)
    return draft


def _value_of(placeholder: re.Match[str], variables: Mapping[str, str]) -> str:
    name, default = placeholder.groups()
    value: str | None = variables.get("HOME" if name == "userHome" else name, default)
    if value is None:
        raise ValidationError(f"${{{storable(name)[:60]}}} has no value here. Write the value in its place.")
    return value
