"""Writing a call out for a model, in the form in which that model makes it."""

import json
from collections.abc import Mapping
from typing import Any

OWN_TARGET = "conductor"


def mcp_name(tool: str) -> str:
    """Clients allow no slash in a tool's name."""
    return tool.replace("/", "_")


def spell_call(tool: str, params: Mapping[str, Any], target: str = OWN_TARGET, *, over_mcp: bool = False) -> str:
    arguments = json.dumps(params, ensure_ascii=False)
    return f"{mcp_name(tool)} {arguments}" if over_mcp else f"@{target}::{tool}::{arguments}"
