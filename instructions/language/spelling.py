"""Writing a call out for a model, in the form in which that model makes it."""

import json
import re
from collections.abc import Container, Mapping
from typing import Any

OWN_TARGET = "conductor"
CHAT_PHRASES = {
    " in the JSON form": "",
    ", which one message can do": "",
    "Send it with files/attach, or take": "Take",
    "Send it with files/attach to see its pages.": "Make images of its pages with exec, and use files/attach on those.",
}
"""Advice that only a chat can follow, each with what a client over MCP is told in its place."""
_SLASHED = re.compile(r"(?<![\w./-])\w+/\w+(?![\w/-]|\.\w)")


def mcp_name(tool: str) -> str:
    """Clients allow no slash in a tool's name."""
    return tool.replace("/", "_")


def in_mcp_words(prose: str, tools: Container[str], quoted: str = "") -> str:
    """Only for Conductor's own sentences, never for a file's content or a command's output.

    `quoted` has the caller's arguments, which the sentences may repeat. A folder called jobs/output keeps its name.
    """
    for phrase, replacement in CHAT_PHRASES.items():
        prose = prose.replace(phrase, replacement)
    return _SLASHED.sub(
        lambda name: mcp_name(name[0]) if name[0] in tools and name[0] not in quoted else name[0], prose
    )


def spell_call(tool: str, params: Mapping[str, Any], target: str = OWN_TARGET, *, over_mcp: bool = False) -> str:
    arguments = json.dumps(params, ensure_ascii=False)
    return f"{mcp_name(tool)} {arguments}" if over_mcp else f"@{target}::{tool}::{arguments}"
