"""Keeps secrets, content and whole paths out of logs and the journal."""

import logging
import os
import re
import traceback
from collections.abc import Callable, Iterator, Mapping
from operator import itemgetter

Span = tuple[int, int, str]
"""A secret's start, end and kind."""


def _shape(prefix: str, rest: str, apart_from: str = "A-Za-z0-9") -> re.Pattern[str]:
    # The prefix comes before the look-behind because `re` scans for a leading literal many times faster.
    return re.compile(rf"{prefix}(?:(?<![{apart_from}]{prefix})|(?<=\\[nt]{prefix})){rest}", re.ASCII)


_SHAPES = (
    ("api-key", _shape("sk", r"(?:-[\w-]{16,}|_(?:live|test)_\w{16,})")),
    ("api-key", _shape("rk_", r"(?:live|test)_\w{16,}")),
    ("api-key", _shape("whsec_", r"[\w+/=]{24,}")),
    ("api-key", _shape("gsk_", r"[A-Za-z0-9]{40,}")),
    ("api-key", _shape("xai-", r"[A-Za-z0-9]{40,}")),
    ("api-key", _shape("A", r"(?:(?:KIA|SIA)[A-Z0-9]{16}(?![\w+/])|Iza[\w-]{35,}|GE-SECRET-KEY-1\w{50,})")),
    ("api-key", _shape(r"SG\.", r"[\w-]{22}\.[\w-]{43}")),
    ("api-key", _shape("GOCSPX-", r"[\w-]{24,}")),
    ("token", _shape("cdr_", r"[\w-]{43,}")),
    ("token", _shape("gh", r"[pousr]_[A-Za-z0-9]{20,}")),
    ("token", _shape("github_pat_", r"\w{22,}")),
    ("token", _shape("glpat-", r"[\w-]{20,}")),
    ("token", _shape("xox", r"[abeprs]-[\w-]{10,}")),
    ("token", _shape("npm_", r"[A-Za-z0-9]{36,}")),
    ("token", _shape("hf_", r"[A-Za-z0-9]{30,}")),
    ("token", _shape("pypi-", r"AgE[\w-]{40,}")),
    ("token", _shape(r"ya29\.", r"[\w.-]{20,}")),
    ("token", _shape("hooks", r"\.slack\.com/services/T\w{6,16}/B\w{6,16}/\w{16,}")),
    ("jwt", _shape("eyJ", r"[\w-]{8,}+\.[\w-]{3,}+\.[\w-]*", apart_from=r"\w-")),
)
_PHRASE = re.compile(r"sk-(?:ecdsa-sha2|ssh-ed25519)[\w-]*|sk(?:-[a-z]{1,15}){3,8}")
URL_PASSWORD = re.compile(r"""://[^\s/:"'`\[]*+:(?!\d+[?#,;])([^\s/"'`]+)@""")

_MASK = "[redacted]"
_QUOTED = r"""b?"(?>[^"\\\n]|\\.)*+"?|b?'(?>[^'\\\n]|\\.)*+'?"""
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY.*?(?:-----END [A-Z ]{0,40}-----|\Z)", re.DOTALL)
# Each keeps its first group and masks the rest of the match.
_LABELLED = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"""((?:authorization|cookie)(?:["']?[ \t]*[:=]|["'],)[ \t]*)(?:{_QUOTED}|[^\r\n]+)""",
        r"(\bbearer[ \t]+)[\w.~+/=-]+",
        r"([?&][\w.-]{0,40}(?:token|key|secret|passw|auth|sig|code|session|credential|jwt)[\w.-]{0,20}=)[^\s&#\"']+",
        rf"""((?:token|secret|passw(?:or)?d|passphrase|(?:api|secret|access|private)[_-]?key|verification[ _-]code)"""
        rf"""["']?[ \t]*[:=][ \t]*)(?:{_QUOTED}|[^\s&]+)""",
        r"((?:token|key|secret|auth)[\w-]{0,16}?(?:\W{1,4}[a-z]{1,8})?\W{1,4})[0-9a-f]{24,}\b",
        r"()\b[0-9a-f]{24,}+(?=\W{1,4}(?:(?:is|as|the|an?) ){0,2}(?:token|key|secret|auth)\b(?![:=]))",
        r"((?:/|%2F)signin(?:/|%2F))[\w.:~=-]+",
    )
)
# A hash that the protocol names is no secret, whatever its name ends in.
_PROTOCOL_HASH = re.compile(r"""((?:dedupe|page|idempotency)_key\W{1,4}[0-9a-f]{24,64}\b)""")
_REQUEST = r"(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|HANDSHAKING|CONNECT|DISCONNECT|REJECT|WebSocket) /\S*"
_NAME = r"""[^\s/\\"'<>]"""
_PATH = re.compile(
    rf"""(?P<request>\b{_REQUEST})"""
    r"""|(?<=["'])(?:~?/|[A-Za-z]:\\)[^"'\n]*+(?=["'])"""
    # A folder's name may hold spaces, as in "/Users/Ann Lee/My Project/a.py".
    rf"""|(?:(?<![\w/.~\]>-])(?:~?/(?!/)|[A-Za-z]:\\)|file:///)"""
    rf"""(?:(?:{_NAME}++|[\w-]++(?: [\w-]++){{1,3}})[/\\]+)+{_NAME}*"""
)
_QUERY = re.compile(r"""\?(?<=\S\?)[^\s"']+""")
_ROUTE = re.compile(r"""(?<![^\s="'])/[^\s"']*""")
# How a library shows a value: in a `repr`, which may be cut off.
_QUOTATION = re.compile(rf"(?<!\w)(?:{_QUOTED})")
_OURS = ("conductor", "instructions", "bridge")
_WEB_LIBRARIES = ("django", "daphne", "twisted")
# These put what an MCP server sent into their messages, unquoted.
_ECHOING_LIBRARIES = ("mcp", "client", "httpx2", "httpcore2")
_FRAME = re.compile(r'[ |]*File "[^\n]*", line \d+(?:, in \S+)?$')
_TRACEBACK = "Traceback (most recent call last):"
# Celery passes these to its log messages as text.
_CONTENT_FIELDS = frozenset({"exc", "traceback", "return_value", "args", "kwargs"})


def find_keys(text: str) -> Iterator[Span]:
    """The keys and tokens that are known by their shape alone."""
    for kind, shape in _SHAPES:
        for found in shape.finditer(text):
            if not _PHRASE.fullmatch(found[0]):
                yield found.start(), found.end(), kind


def replace_spans(text: str, spans: list[Span], mask: Mapping[str, str]) -> str:
    """Put each kind's mask in place of its spans. Spans that overlap become one, of the first one's kind."""
    pieces: list[str] = []
    position = 0
    for start, end, kind in sorted(spans, key=itemgetter(0)):
        if start >= position:
            pieces += (text[position:start], mask[kind])
        if end > position:
            position = end
    pieces.append(text[position:])
    return "".join(pieces)


def short_id(value: object) -> str:
    return str(value)[:8]


def length_of(value: object) -> str:
    return f"<{len(_text(value))} characters>"


def base_name(path: str | os.PathLike[str]) -> str:
    text = os.fspath(path)
    return re.split(r"[/\\]", text.rstrip("/\\"))[-1] or text[:1]


def redact(text: str) -> str:
    """Mask secrets, and reduce absolute paths to their base names."""
    return _shorten_paths(_mask_secrets(text))


def _mask_secrets(text: str) -> str:
    text = _PRIVATE_KEY.sub(_MASK, text)
    spans = [(start, end, "") for start, end, _ in find_keys(text)]
    spans += ((*found.span(1), "") for found in URL_PASSWORD.finditer(text))
    protocol_hash_ends = {found.end() for found in _PROTOCOL_HASH.finditer(text)}
    for pattern in _LABELLED:
        spans += (
            (found.end(1), found.end(), "")
            for found in pattern.finditer(text)
            if found.end() not in protocol_hash_ends or found.end() - found.end(1) > 64
        )
    return replace_spans(text, spans, {"": _MASK})


def _shorten_paths(text: str) -> str:
    return _PATH.sub(lambda found: found["request"] or base_name(found[0]), text)


class RedactingFilter(logging.Filter):
    """For handlers, so that every library's records pass through it.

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
        record.msg = _mask_secrets(message) if sensitive else redact(message)
        if error is not None:
            record.exc_text = "".join(traceback.format_exception(error)) if sensitive else _outline(error, set())
        elif record.exc_text and not sensitive:
            record.exc_text = _frames_only(record.exc_text)
        if record.stack_info and not sensitive:
            record.stack_info = _frames_only(record.stack_info)
        clean = _mask_secrets if sensitive else _shorten_paths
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
        for quoted in (_text(error, repr), _text(error)):
            before = before.replace(quoted, _summary(error)) if len(quoted) > 3 else before
    before = _without_quotations(before, record)
    return f"{before}{marker}\n{_frames_only(rest)}" if marker else before


def _without_quotations(message: str, record: logging.LogRecord) -> str:
    """Our own messages are written to hold no content. A library's may quote whatever it was given."""
    library = record.name.partition(".")[0]
    if library in _OURS:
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
    """Has no quotes around it under `%r`."""

    __repr__ = str.__str__


def _text(value: object, convert: Callable[[object], str] = str) -> str:
    try:
        return convert(value)
    except Exception:
        return ""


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
    """For a traceback that arrives as text."""
    frames = [line for line in formatted.splitlines() if _FRAME.match(line)]
    error_types = re.findall(r"^[\w.]+(?:Error|Exception)(?=:|$)", formatted, re.MULTILINE)
    return "\n".join([*frames, *error_types[:1]])
