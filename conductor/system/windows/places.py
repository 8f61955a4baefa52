"""The browser runs on the same system, and nothing asks before a folder is used."""

from pathlib import Path

import platformdirs


def for_browsers() -> Path:
    return platformdirs.user_downloads_path()


def as_picked(path: Path) -> str:
    return str(path)


def service_warning(workspace: Path) -> str:
    return ""
