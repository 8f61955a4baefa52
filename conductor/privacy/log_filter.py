"""The filter that takes content, secrets and whole paths out of log records, whichever library wrote them."""

import logging
import re
import traceback
from collections.abc import Mapping

from conductor import APPS
from conductor.masking.patterns import QUOTED
from conductor.masking.redaction import base_name, length_of, redact, redact_secrets, shorten_paths, text_of

_QUERY = re.compile(r"""\?(?<=\S\?)[^\s"']+""")
_ROUTE = re.compile(r"""(?<![^\s="'])/[^\s"']*""")
# Libraries show a value as its `repr`, whose closing quote may be cut off.
_QUOTATION = re.compile(rf"(?<!\w)(?:{QUOTED})")
_WEB_LIBRARIES = ("django", "daphne", "twisted")
# These put what an MCP server sent into their messages, unquoted.
_ECHOING_LIBRARIES = ("mcp", "client", "httpx2", "httpcore2")
_FRAME = re.compile(r'[ |]*File "[^\n]*", line \d+(?:, in \S+)?$')
_TRACEBACK = "Traceback (most recent call last):"
# Celery passes these to its log messages as text.
_CONTENT_FIELDS = frozenset({"exc", "traceback", "return_value", "args", "kwargs"})


class RedactingFilter(logging.Filter):
    """Attach it to handlers, not to loggers, so that every library's records pass through it.

    A `sensitive` one keeps exceptions' messages, what libraries quote, and whole paths. Secrets are never kept.
    """

    def __init__(self, *, sensitive: bool = False) -> None:
        super().__init__()
        self.sensitive = sensitive

    def filter(self, record: logging.LogRecord) -> bool:
        if getattr(record, "redacted", False):
            return True
        sensitive = self.sensitive
        error = record.exc_info[1] if record.exc_info else None
        message = _message(record, error, sensitive)
        if record.name.startswith(_WEB_LIBRARIES):
            message = _QUERY.sub("", message)
        record.msg = redact_secrets(message) if sensitive else redact(message)
        if error is not None:
            record.exc_text = "".join(traceback.format_exception(error)) if sensitive else _outline(error, set())
        elif record.exc_text and not sensitive:
            record.exc_text = _frames_only(record.exc_text)
        if record.stack_info and not sensitive:
            record.stack_info = _frames_only(record.stack_info)
        clean = redact_secrets if sensitive else shorten_paths
        record.exc_text = record.exc_text and clean(record.exc_text).rstrip("\n")
        record.stack_info = record.stack_info and clean(record.stack_info)
        record.args = record.exc_info = None
        record.redacted = True
        return True


def _message(record: logging.LogRecord, error: BaseException | None, sensitive: bool) -> str:
    if not sensitive:
        record.msg = _without_content(record.msg)
        if isinstance(record.args, Mapping):
            record.args = {
                name: length_of(value) if name in _CONTENT_FIELDS else _without_content(value)
                for name, value in record.args.items()
            }
        elif record.args:
            record.args = tuple(map(_without_content, record.args))
    try:
        message = record.getMessage()
    except Exception:
        # Left to itself, logging would print the arguments to standard error.
        return f"A log message at {record.filename}:{record.lineno} could not be formatted."
    if sensitive:
        return message
    before, marker, rest = message.partition(_TRACEBACK)
    if error is not None:
        for quoted in (text_of(error, repr), text_of(error)):
            before = before.replace(quoted, _summary(error)) if len(quoted) > 3 else before
    before = _without_quotations(before, record)
    return f"{before}{marker}\n{_frames_only(rest)}" if marker else before


def _without_quotations(message: str, record: logging.LogRecord) -> str:
    """Our own messages are written to hold no content. A library's may quote whatever it was given."""
    library = record.name.partition(".")[0]
    if library in APPS:
        return message
    if library in _ECHOING_LIBRARIES:
        return f"{length_of(message)} from {record.filename}:{record.lineno}"
    if record.name == "django.request":  # it ends in the decoded path, spaces and all
        return message.partition("/")[0] + "[path]"
    if library in _WEB_LIBRARIES:
        message = _ROUTE.sub("[path]", message)
    return _QUOTATION.sub(lambda found: length_of(found[0]), message)


def _without_content(value: object) -> object:
    return _Plain(_summary(value)) if isinstance(value, BaseException) else value


class _Plain(str):
    """A string that `%r` prints without quotes."""

    __repr__ = str.__str__


def _summary(error: BaseException) -> str:
    return f"{type(error).__qualname__}: {length_of(error)}"


def _outline(error: BaseException, seen: set[int]) -> str:
    """A traceback with its frames and types, its causes and its group's members, and no text that could be content."""
    seen.add(id(error))
    lines = []
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if cause is not None and id(cause) not in seen and len(seen) < 32:
        lines += [_outline(cause, seen), "", "That led to:", ""]
    lines.append(_TRACEBACK)
    for frame, line in traceback.walk_tb(error.__traceback__):
        lines.append(f'  File "{base_name(frame.f_code.co_filename)}", line {line}, in {frame.f_code.co_name}')
    lines.append(_summary(error))
    for member in error.exceptions if isinstance(error, BaseExceptionGroup) else ():
        if id(member) not in seen and len(seen) < 32:
            lines += ["", "In that group:", "", _outline(member, seen)]
    return "\n".join(lines)


def _frames_only(formatted: str) -> str:
    """Keep only the frames and the error's type of a traceback that is already formatted."""
    frames = [line for line in formatted.splitlines() if _FRAME.match(line)]
    error_types = re.findall(r"^[\w.]+(?:Error|Exception)(?=:|$)", formatted, re.MULTILINE)
    return "\n".join([*frames, *error_types[:1]])
