"""The keys by which a repeated message or instruction is known."""

import hashlib
import json
from typing import Any

from instructions.language.calls import Call


def instruction_key(platform: str, conversation_id: str, assistant_message_id: str, call: Call) -> str:
    """An instruction's `dedupe_key`."""
    return _digest(instruction_key_source(platform, conversation_id, assistant_message_id, call))


def instruction_key_source(platform: str, conversation_id: str, assistant_message_id: str, call: Call) -> str:
    """The canonical JSON whose hash is the instruction's key."""
    return _canonical(
        platform=platform, conversation_id=conversation_id, assistant_message_id=assistant_message_id, **vars(call)
    )


def message_key(platform: str, conversation_id: str, assistant_message_id: str, text: str) -> str:
    """Equal for two messages exactly when all four values are."""
    names = {"platform": platform, "conversation_id": conversation_id, "assistant_message_id": assistant_message_id}
    return _digest(_canonical(**names, text=text))


def _canonical(**fields: Any) -> str:
    return json.dumps(fields, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _digest(source: str) -> str:
    # A message that holds a lone surrogate needs a key too.
    return hashlib.sha256(source.encode("utf-8", "surrogatepass")).hexdigest()
