"""The data folder, and the small private files in it. Client commands import this, so it stays light."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import platformdirs

from conductor.system import folders

SECRET_KEY = "secret-key"
DATABASE = "conductor.sqlite3"
CONNECTOR_DATABASE = "connector.sqlite3"
"""The registrations and tokens of `conductor connector`."""
FOLDER_ID = "folder-id"
BACKUPS = "backups"
SERVER = "server.json"
"""Where the running server listens."""
TOKENS = "tokens.json"
"""The tokens that this machine's own commands and extension use."""
EXPORTS = "exports.json"
"""Folders elsewhere that hold a token, and that tools must therefore never see."""
DEBUG = "debug.json"
"""When sensitive debug mode ends."""
LOG = "conductor.log"
SENSITIVE_LOG = "sensitive.log"
SERVICE_LOG = "service.log"
"""What the server prints under launchd."""


def data_folder() -> Path:
    chosen = os.environ.get("CONDUCTOR_HOME")
    return (Path(chosen).expanduser() if chosen else platformdirs.user_data_path("conductor", False)).resolve()


def write_private(path: Path, text: str) -> None:
    """Replace a file in one step, readable by its owner alone."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", newline="", dir=path.parent, delete=False) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    folders.replace_path(Path(file.name), path)


def read_json(path: Path) -> dict[str, Any]:
    """Return the object in a file, or an empty one when the file is missing or damaged."""
    try:
        value = json.loads(path.read_bytes())
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def update_json(path: Path, changes: dict[str, Any]) -> None:
    write_private(path, json.dumps(read_json(path) | changes, indent=2))
