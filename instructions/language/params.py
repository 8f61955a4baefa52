"""From a block's inline text and body to the tool's parameters."""

from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from instructions.language.calls import Signature
from instructions.language.errors import BlockError, defuse, echo
from instructions.language.headers import Header, refuse_second_header
from instructions.language.json_objects import QUOTES, opens_like_json, read_object

_MOST_NAMED = 5


@dataclass(frozen=True)
class Written:
    params: dict[str, Any]
    open_text: bool = False
    """Whether the text parameter ends only where the fence does."""
    open_command: str = ""
    """The command, if it ends only where the fence does."""


def read_params(header: Header, body: str, signature: Signature, max_collections: int) -> Written:
    inline = header.inline.strip()
    source = f"{header.inline}\n{body}"
    params: dict[str, Any] = {}
    if opens_like_json(source):
        params, body = read_object(source, max_collections)
        refuse_second_header(body, header)
    else:
        refuse_second_header(body, header)
        if not inline and body.strip():
            inline, body = body.rstrip("\n"), ""
        if inline:
            params = _as_main(inline, signature)
        if signature.command in params and not body.strip():
            return Written(params, open_command=inline)
    return _with_body(params, body, signature) if params or body.strip() else Written(params)


def _as_main(value: str, signature: Signature) -> dict[str, Any]:
    if signature.main is None:
        if _is_closed(signature) and not signature.schema["properties"]:
            raise BlockError(
                "unexpected_text", f"This tool takes no parameters, but got {echo(value)}. Leave that out."
            )
        raise BlockError("unexpected_text", f"This tool takes its parameters as one JSON object, not as {echo(value)}.")
    if signature.main in signature.paths and (fault := _path_fault(value)):
        raise BlockError("bad_path", f"The path {echo(value)} {fault} If that really is its name, give it in JSON.")
    return {signature.main: value}


def _path_fault(path: str) -> str | None:
    if "\n" in path or "\r" in path:
        return "holds a newline. Put one path on the header line, after the second ::."
    path = path.strip()
    if path.startswith("{"):
        return "starts with a brace, but is not JSON, whose keys are in double quotes."
    if path.startswith("~"):
        return "starts with ~, which is not expanded. Write it relative to the workspace."
    if len(path) > 1 and {path[0], path[-1]} <= {*QUOTES, "`"}:
        return "is wrapped in quotes or backticks. Write it bare, even if it has spaces."
    return None


def _with_body(params: dict[str, Any], body: str, signature: Signature) -> Written:
    if signature.text and signature.text not in params and body:
        return Written({**params, signature.text: body}, open_text=True)
    if not body.strip():
        return Written(params)
    if signature.command and isinstance(params.get(signature.command, ""), str):
        start = params[signature.command] + "\n" if signature.command in params else ""
        command = start + body.rstrip("\n")
        return Written({**params, signature.command: command}, open_command=command)
    if name := signature.text or signature.command:
        raise BlockError(
            "repeated_parameter", f"{echo(name)} is given twice: as a parameter, and as the lines after it. Keep one."
        )
    raise BlockError(
        "unexpected_body",
        f"This tool takes no lines after its parameters, but got {echo(body.strip())}. Put every parameter in one "
        "JSON object, and each further instruction in a block of its own.",
    )


def check_params(params: dict[str, Any], signature: Signature) -> None:
    known = list(signature.schema.get("properties", ()))
    if _is_closed(signature) and (unknown := [name for name in params if name not in known]):
        faults = " ".join(_unknown(name, known) for name in unknown[:_MOST_NAMED])
        raise BlockError(
            "unknown_parameter", f"{faults} This tool takes: {defuse(', '.join(known), 400) or 'nothing'}."
        )
    if missing := [name for name in signature.schema.get("required", ()) if name not in params]:
        raise BlockError("missing_parameter", " ".join(_missing(name, signature) for name in missing[:_MOST_NAMED]))
    if problems := signature.check(params):
        raise BlockError("bad_value", "\n".join(defuse(problem, 300) for problem in problems[:_MOST_NAMED]))


def _is_closed(signature: Signature) -> bool:
    return "properties" in signature.schema and signature.schema.get("additionalProperties") is False


def _unknown(name: str, known: list[str]) -> str:
    written = name[:100].lower()
    # By likeness alone, "cmd" would suggest "cwd" before "command".
    close = [each for each in known if _abbreviates(written, each)] or get_close_matches(written, known, n=1)
    return f"There is no parameter {echo(name)}." + (f" Did you mean {echo(close[0])}?" if close else "")


def _abbreviates(short: str, name: str) -> bool:
    letters = iter(name.lower())
    return len(short) > 2 and all(letter in letters for letter in short)


def _missing(name: str, signature: Signature) -> str:
    if name == signature.main:
        where = "on the header line, after a second ::, or in the JSON object"
    elif name == signature.text:
        where = "on the lines after the header, or in the JSON object"
    else:
        where = "in a JSON object"
    return f"The parameter {echo(name)} is missing. Give it {where}."
