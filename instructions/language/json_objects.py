"""Reading one JSON object, repaired only where a single reading exists."""

import json
import math
import re
from collections import Counter
from typing import Any

from instructions.language.errors import BlockError, echo, require_storable

MAX_DEPTH = 64
# For a whole message. 4 MiB has room for two million arrays, which take over 200 MB once decoded.
MAX_COLLECTIONS = 256_000
# Each repair is a Python call. What is left unrepaired past this number is refused as bad JSON.
MAX_REPAIRS = 10_000
QUOTES = "\"'“”„‟‘’‚‛«»‹›「」＂＇"

_OPENING = re.compile(rf"\s*+\{{\s*+[{QUOTES}}}]")
_NEXT_REPAIR = re.compile(
    r"""
    (?P<sound>(?> [^"'“”„‘’,\[]++ | "(?>[^"\\]++|\\.)*+"? | \[(?:\s*+,)? | ,(?!\s*+[}\]]) )*+)
    (?: , | \Z
      | '(?P<single>(?>[^'\\]++|\\.)*+)'
      | [“”„](?P<curly>(?>[^“”\\]++|\\.)*+)[“”]
      | [‘’](?P<curly_single>(?>[^‘’\\]++|\\.)*+)[‘’]
      | .(?P<unclosed>.*) )
    """,
    re.VERBOSE | re.DOTALL,
)
_TO_NEXT_COLLECTION = r'(?>[^"\[{]++|"(?>[^"\\]++|\\.)*+")*+[\[{]'
_STRAY_QUOTE = 'Inside a string, write a quote as \\". Put every key and string in double quotes.'


def opens_like_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def read_object(text: str, max_collections: int) -> tuple[dict[str, Any], str]:
    """Return the object that the text starts with, and the lines after the one with its closing brace."""
    source = repaired = text.lstrip()
    try:
        decoded = _decode(source, max_collections)
    except json.JSONDecodeError:
        decoded = None
    if not decoded:
        repaired = _NEXT_REPAIR.sub(_repair, source, count=MAX_REPAIRS)
        try:
            decoded = _decode(repaired, max_collections)
        except json.JSONDecodeError as error:
            raise _explain(error) from None
    value, end = decoded
    if extra := repaired[end:].partition("\n")[0].strip():
        raise BlockError(
            "bad_json",
            f"{echo(extra)} follows the JSON's closing brace. A body starts on the next line. {_STRAY_QUOTE}",
        )
    _check_values(value)
    # Repairs reach into the body too, but they keep every newline, so it can be cut from the source by line.
    lines = re.match(rf"(?>.*+\n?){{{repaired.count(chr(10), 0, end) + 1}}}+", source)
    assert lines
    return value, source[lines.end() :]


def _decode(text: str, max_collections: int) -> tuple[dict[str, Any], int]:
    # Cut the text at the first bracket over the limit. If that is in a body after the object, decoding still succeeds.
    excess = None
    if text.count("[") + text.count("{") > max_collections:
        excess = re.match(f"(?>{_TO_NEXT_COLLECTION}){{{max_collections + 1}}}+", text, re.DOTALL)
    try:
        return json.JSONDecoder(strict=False, object_pairs_hook=_without_repeats).raw_decode(
            excess[0] if excess else text
        )
    except json.JSONDecodeError as error:
        if excess and error.pos == excess.end():
            raise BlockError(
                "json_too_large",
                f"The JSON has more than {max_collections:,} arrays and objects. Send it in parts, or write it to a "
                "file as a body.",
            ) from None
        raise
    except RecursionError:
        raise _too_deep() from None
    except ValueError:  # Python's own limit on an integer's digits
        raise _bad_number() from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise BlockError("repeated_key", f"The JSON has the key {echo(key)} more than once. Give each key once.")
    return value


def _repair(found: re.Match[str]) -> str:
    """Drop a trailing comma, or put a string in straight double quotes."""
    if found.lastgroup in (None, "sound"):
        return found["sound"]
    # Escaped backslashes are respelled first, so that each one left before a quote is that quote's own.
    inner = found[found.lastgroup].replace("\\\\", "\\u005c").replace('\\"', '"').replace('"', '\\"')
    return found["sound"] + '"' + inner + ("" if found.lastgroup == "unclosed" else '"')


def _explain(error: json.JSONDecodeError) -> BlockError:
    rest = error.doc[error.pos :]
    if "escape" in error.msg:
        escape = error.doc[error.doc.rfind("\\", 0, error.pos + 1) :]
        return BlockError(
            "bad_escape",
            f"JSON does not define the escape at {echo(escape)}. Write a literal backslash as two (\\\\), "
            "or give the text outside JSON, where nothing is escaped.",
        )
    if error.msg.startswith("Unterminated") or not rest.strip():
        return BlockError(
            "json_cut_off",
            f"The JSON ends before its closing brace. Send the whole object, with each string closed. {_STRAY_QUOTE}",
        )
    return BlockError("bad_json", f"The JSON is not valid at {echo(rest)} ({error.msg}). {_STRAY_QUOTE}")


def _check_values(root: dict[str, Any]) -> None:
    """Refuse what SQLite and PostgreSQL would not both store as written."""
    level: list[Any] = [root]
    strings: list[str] = []
    for depth in range(MAX_DEPTH + 1):
        below: list[Any] = []
        for value in level:
            kind = type(value)
            if kind is str:
                strings.append(value)
            elif kind is list or kind is dict:
                if depth == MAX_DEPTH:
                    raise _too_deep()
                below += value
                if kind is dict:
                    below += value.values()
            elif (kind is int and not -(2**63) <= value < 2**63) or (kind is float and not math.isfinite(value)):
                raise _bad_number()
        level = below
    require_storable("".join(strings))


def _too_deep() -> BlockError:
    return BlockError("json_too_deep", f"The JSON nests more than {MAX_DEPTH} deep. Flatten it.")


def _bad_number() -> BlockError:
    return BlockError(
        "bad_number",
        "The JSON holds NaN, an infinity, or a number too large for 64 bits. Use a smaller number, or a string.",
    )
