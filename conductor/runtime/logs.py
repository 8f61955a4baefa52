"""Logging: every record of every library reaches one handler chain, behind the redacting filter."""

import logging
import logging.handlers
import sys
import threading
from pathlib import Path
from typing import Any

from conductor.redaction import RedactingFilter

_FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")


def configure(config: dict[str, Any]) -> None:
    """Stand in for Django's set-up, which gives its own loggers handlers that would bypass the filter."""
    for name in ("django", "django.server"):
        logger = logging.getLogger(name)
        logger.handlers.clear()
        logger.propagate = True
    for name in ("celery", "kombu", "daphne", "httpx2", "mcp"):
        logging.getLogger(name).setLevel(logging.WARNING)
    # These report each failed attempt while PostgreSQL or Redis is away. The heartbeat and the fan-out say it once.
    for name in ("psycopg.pool", "channels_redis"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.getLogger("django.request").setLevel(logging.ERROR)
    # A refused request is no fault of ours, and needs no traceback.
    logging.getLogger("django.security").setLevel(logging.CRITICAL)
    logging.getLogger("django.security.DisallowedHost").setLevel(logging.ERROR)
    logging.getLogger("django.security.DisallowedHost").addFilter(_explain_host)
    logging.getLogger().setLevel(config["level"])
    logging.captureWarnings(True)
    _attach(logging.StreamHandler(), logging.WARNING)


def log_to_file(path: Path) -> None:
    """Also keep a bounded log file, and send uncaught exceptions through the filter."""
    _attach(logging.handlers.RotatingFileHandler(path, maxBytes=2_000_000, backupCount=2, encoding="utf-8"), 0)
    sys.excepthook = _log_uncaught
    threading.excepthook = lambda hook: _log_uncaught(hook.exc_type, hook.exc_value, hook.exc_traceback)


def _explain_host(record: logging.LogRecord) -> bool:
    record.msg = "Refused a request for another host name. If it was yours, add it to CONDUCTOR_ALLOWED_HOSTS."
    record.args = record.exc_info = None
    return True


def _log_uncaught(*exc_info: Any) -> None:
    logging.getLogger("conductor").critical("Uncaught exception", exc_info=exc_info)


def _attach(handler: logging.Handler, level: int) -> None:
    root = logging.getLogger()
    root.handlers = [other for other in root.handlers if type(other) is not type(handler)]
    handler.setLevel(level)
    handler.setFormatter(_FORMAT)
    handler.addFilter(RedactingFilter(sensitive=lambda: False))
    root.addHandler(handler)
