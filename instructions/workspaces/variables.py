"""The environment variables that a workspace may list for its commands."""

import os
import re

_NAME_OR_GLOB = re.compile(r"[A-Za-z_*][\w*.-]*", re.ASCII)


def is_conductors(name: str) -> bool:
    """Whether it configures Conductor itself. No command gets it, whatever its workspace lists."""
    # libpq completes the database's address from PGPASSWORD, PGSSLKEY and others.
    completes_database = name.startswith("PG") and bool(os.environ.get("DATABASE_URL"))
    is_setting = name in ("DATABASE_URL", "REDIS_URL") or name.startswith(("CONDUCTOR_", "DJANGO_", "CELERY_"))
    return is_setting or completes_database


def read_names(text: str) -> list[str]:
    """The names and globs in a list as a person types it. Raises ValueError, with a message for that person."""
    names = [name.removeprefix("$") for name in text.replace(",", " ").split()]
    if "=" in text:
        raise ValueError("Give names only. The values come from the environment that Conductor starts in.")
    for name in names:
        if not _NAME_OR_GLOB.fullmatch(name):
            raise ValueError(f"{name} is not a variable's name. Write it as GH_TOKEN, or as a glob: AWS_*.")
        if is_conductors(name):
            raise ValueError(f"{name} configures Conductor itself, and never reaches a command. Put it in a .env file.")
    return list(dict.fromkeys(names))
