"""The sections that each app adds to `GET /status`."""

from typing import Any

from conductor.hooks import Hook

sections: Hook[[], dict[str, Any]] = Hook()
"""For `GET /status`: each returns some of its fields."""
