"""Logging set-up. Every library's records go to the same handlers, each of which has the redacting filter."""

import copy
import logging
import logging.handlers
import os
import sys
import threading
import time
import warnings
from functools import partial
from io import TextIOWrapper
from typing import Any

from conductor import home
from conductor.privacy import debugging
from conductor.privacy.log_filter import RedactingFilter

logger = logging.getLogger("conductor")

REMINDER_SECONDS = 300

_FORMAT = logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s")
_reminded_at: float | None = None


class _PrivateFile(logging.handlers.RotatingFileHandler):
    def __init__(self, name: str) -> None:
        super().__init__(home.data_folder() / name, maxBytes=2_000_000, backupCount=2, delay=True)

    def _open(self) -> TextIOWrapper:
        opener = partial(os.open, mode=0o600)
        return open(self.baseFilename, "a", encoding="utf-8", errors="backslashreplace", opener=opener)

    def shouldRollover(self, record: logging.LogRecord) -> bool:
        # The inherited one formats each record a second time, and looks at the file twice.
        return self.stream is not None and self.stream.tell() >= self.maxBytes

    def handleError(self, record: logging.LogRecord) -> None:
        """Drop a line that cannot be written. By default, logging would print it to standard error."""


class _SensitiveFile(_PrivateFile):
    """The only place that debug mode writes to, so that the terminal and the usual log stay safe to share."""

    def __init__(self) -> None:
        super().__init__(home.SENSITIVE_LOG)
        self._switch = home.data_folder() / home.DEBUG

    def handle(self, record: logging.LogRecord) -> bool:
        on = os.access(self._switch, os.F_OK) and debugging.sensitive_until()  # access() is the cheap test
        return bool(on and super().handle(copy.copy(record)))

    def emit(self, record: logging.LogRecord) -> None:
        # Opened for each line, so that the file can be deleted at any time.
        try:
            self.stream = self._open()
            super().emit(record)
            self.close()
        except OSError:
            self.handleError(record)


def configure(config: dict[str, Any]) -> None:
    """Replace Django's logging set-up, which gives its own loggers handlers that would bypass the filter."""
    for name in ("django", "django.server"):
        logging.getLogger(name).handlers.clear()
        logging.getLogger(name).propagate = True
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
    warnings.showwarning = _log_warning
    _attach(_SensitiveFile(), sensitive=True)
    _attach(logging.StreamHandler(), logging.WARNING)


def log_to_file() -> None:
    """Also keep a bounded log file."""
    _attach(_PrivateFile(home.LOG))


def catch_uncaught() -> None:
    """Log uncaught exceptions through the filter. Python would print them with their text, which may be content."""

    def unpack(hook: Any) -> None:
        _log_uncaught(hook.exc_type, hook.exc_value, hook.exc_traceback)

    sys.excepthook, threading.excepthook, sys.unraisablehook = _log_uncaught, unpack, unpack


def catch_twisted() -> None:
    """Log Twisted's warnings and Python's. Call it after daphne has started, since daphne silences both."""
    from twisted.logger import LogLevel, globalLogPublisher

    def observe(event: dict[str, Any]) -> None:
        if event["log_level"] >= LogLevel.warn:
            failure = event.get("log_failure")
            # Most quote what a client sent, so only the template is logged, at a level that the terminal omits.
            logging.getLogger("twisted").info("%s", event.get("log_format"), exc_info=failure and failure.value)

    globalLogPublisher.addObserver(observe)  # type: ignore[arg-type]
    warnings.showwarning = _log_warning


def remind_of_debugging() -> None:
    global _reminded_at
    if not debugging.sensitive_until():
        if _reminded_at is not None:
            logger.warning("%s", debugging.warning() or "Sensitive debug mode is off.")
        _reminded_at = None
    elif _reminded_at is None or time.monotonic() - _reminded_at >= REMINDER_SECONDS:
        _reminded_at = time.monotonic()
        logger.warning("%s", debugging.warning())


def _explain_host(record: logging.LogRecord) -> bool:
    record.msg = "Refused a request for another host name. If it was yours, add it to CONDUCTOR_ALLOWED_HOSTS."
    record.args = record.exc_info = None
    return True


def _log_warning(
    message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: Any, **__: Any
) -> None:
    # The warning is passed as an exception, so that the filter removes its text.
    warning = message if isinstance(message, Warning) else category(message)
    logging.getLogger("py.warnings").warning("%s:%d: %r", filename, lineno, warning)


def _log_uncaught(*exc_info: Any) -> None:
    if exc_info[0] is SystemExit:  # how a thread may end
        return
    if not logging.getLogger().handlers:  # a client command, which never sets Django up
        configure({"level": "INFO"})
    logger.critical("Conductor hit a bug. `conductor debug on` logs the error's text next time.", exc_info=exc_info)


def _attach(handler: logging.Handler, level: int = logging.NOTSET, *, sensitive: bool = False) -> None:
    root = logging.getLogger()
    others = [other for other in root.handlers if type(other) is not type(handler)]
    handler.setLevel(level)
    handler.setFormatter(_FORMAT)
    handler.addFilter(RedactingFilter(sensitive=sensitive))
    # The sensitive one goes first, since the others' filters change the record.
    root.handlers = [handler, *others] if sensitive else [*others, handler]
