"""The server's state at a glance. Each app adds its own sections."""

from typing import Any

from conductor import __version__
from conductor.hooks import Hook
from conductor.runtime import processes

sections: Hook[[], dict[str, Any]] = Hook()


def gather() -> dict[str, Any]:
    status: dict[str, Any] = {
        "version": __version__,
        "workers": list(processes.alive().values("node", "host", "pid", "started_at")),
    }
    for section in sections():
        status |= section
    return status
