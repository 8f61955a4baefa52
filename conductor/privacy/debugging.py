"""Sensitive debug mode. Its deadline is in a file, so that running processes see it, and it ends by itself."""

import json
from datetime import UTC, datetime, timedelta

from conductor import home

DEFAULT_MINUTES = 30
MOST_MINUTES = 24 * 60


def sensitive_until() -> datetime | None:
    """When the mode ends, or None while it is off. It costs one small file and no query."""
    try:
        until = datetime.fromisoformat(home.read_json(home.data_folder() / home.DEBUG)["until"])
        left = until - datetime.now(UTC)
    except (KeyError, TypeError, ValueError):
        return None
    # With the upper bound, neither an edited file nor a clock that was set back can keep the mode on.
    return until if timedelta() < left <= timedelta(minutes=MOST_MINUTES) else None


def switch_on(minutes: int) -> None:
    until = datetime.now(UTC) + timedelta(minutes=minutes)
    home.write_private(home.data_folder() / home.DEBUG, json.dumps({"until": until.isoformat(timespec="seconds")}))


def switch_off() -> None:
    (home.data_folder() / home.DEBUG).unlink(missing_ok=True)


def warning() -> str:
    """What to tell the person while the mode is on or its log is still there; otherwise nothing."""
    if until := sensitive_until():
        return (
            f"Sensitive debug mode is on until {until.astimezone():%Y-%m-%d %H:%M %Z}. "
            f"Its log, {home.SENSITIVE_LOG} in the data folder, may hold chat text, commands and whole paths: "
            "do not share it, and delete it afterwards."
        )
    if any(home.data_folder().glob(f"{home.SENSITIVE_LOG}*")):
        return (
            f"Sensitive debug mode has ended, but {home.SENSITIVE_LOG} is still in the data folder. "
            "`conductor debug off --delete-log` deletes it."
        )
    return ""


def delete_log() -> None:
    for path in home.data_folder().glob(f"{home.SENSITIVE_LOG}*"):
        path.unlink()
