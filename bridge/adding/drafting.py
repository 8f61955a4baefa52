"""Writes a definition from what was seen of one turn on a chat page, or from what the person says of it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.adding.wires import wires
from conductor.errors import Invalid

DEFAULT_SELECTORS = {
    "composer": ["textarea", '[contenteditable="true"]'],
    "thinking": ["details"],
    "answer_error": ['[role="alert"]'],
}
# A UUID, or a long run of letters and digits: nobody gives a page such a name.
_SURELY_ID = re.compile(r"(?=.*\d)(?:[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-z]{16,})", re.I | re.A)
_MAYBE_ID = re.compile(r"\d+|(?=.*\d)[\w-]{6,}|[\w-]{16,}", re.A)
_ID_GROUP = r"([\w-]+)"


@dataclass(frozen=True)
class Findings:
    """Addresses are a path and perhaps a hash, before and after the message was sent."""

    wire: str = ""
    path: str = ""
    address_before: str = "/"
    address_after: str = ""
    selectors: Mapping[str, list[str]] = field(default_factory=dict)


def draft(platform: str, label: str, origin: str, findings: Findings) -> dict[str, Any]:
    return {
        "format": 1,
        "platform": platform,
        "label": label,
        "origins": [origin],
        "addresses": _addresses(findings.address_before, findings.address_after or findings.address_before),
        "selectors": DEFAULT_SELECTORS | dict(findings.selectors),
        "reading": _reading(findings.wire, findings.path),
    }


def _reading(wire: str, path: str) -> dict[str, Any]:
    if not wire:
        return {"from_page": True}
    if wire not in wires():
        raise Invalid("unknown_wire", f"There is no such wire format. The formats are {', '.join(wires())}.")
    if not path.startswith("/"):
        raise Invalid("no_path", "A wire format needs the path of the page's request, such as /v1/chat/completions.")
    known = wires()[wire]
    pattern = "/".join("[^/]+" if _MAYBE_ID.fullmatch(step) else _literal(step) for step in path.split("/"))
    request = {"path": f"^{pattern}$", "after_press": True} | known["request"]
    stream = {"transport": wire, "framing": known["framing"], "requests": [request], "rules": known["rules"]}
    # Many servers of open models pass the model's thinking on as the start of its answer.
    return {"streams": [stream | {"thinking_tag": "think"}], "stop": {"click": True}}


def _addresses(before: str, after: str) -> dict[str, Any]:
    """The chat's id is the part of the address that sending made. A query is never kept, as it may hold a key."""
    before, after = (re.sub(r"\?[^#]*", "", address) for address in (before, after))
    pieces, earlier = re.split("([/#=])", after), re.split("[/#=]", before)
    made = [n for n, piece in enumerate(pieces) if piece not in earlier and _MAYBE_ID.fullmatch(piece)]
    # The page may have had its id from the start, or the person may have written in an earlier chat.
    places = made or [n for n, piece in enumerate(pieces) if _SURELY_ID.fullmatch(piece)]
    if not places:
        return {"new_chat": before, "ids_in_traffic": False}
    start, end = "".join(pieces[: places[-1]]), "".join(pieces[places[-1] + 1 :])
    pattern = f"^{_literal(start)}{_ID_GROUP}{_literal(end)}(?:\\?.*)?$"
    home = start.partition("#")[0] if "#" in start else "/"
    return {
        "new_chat": home if re.match(pattern, before) else before,
        "chat": f"{start}{{id}}{end}",
        "chat_pattern": pattern,
        "ids_in_traffic": False,
    }


def _literal(text: str) -> str:
    """Unlike `re.escape`, it leaves what needs no escape, since people read and edit these patterns."""
    return re.sub(r"[\\^$.|?*+()\[\]{}]", r"\\\g<0>", text)
