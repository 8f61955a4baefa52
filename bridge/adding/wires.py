"""The common wire formats, which the extension recognises. Client commands import this, so it stays light."""

import functools
import json
from typing import Any

from bridge.browsers.shipped import EXTENSION


@functools.cache
def wires() -> dict[str, dict[str, Any]]:
    """By name: a stream's `framing` and `rules`, and its `request` without a path."""
    return dict(json.loads((EXTENSION / "adding" / "wires.json").read_bytes()))
