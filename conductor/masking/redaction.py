"""What logs and the journal write in place of secrets, content and whole paths."""

import os
import re
from collections.abc import Callable

from conductor.masking.known_values import find_known_values
from conductor.masking.patterns import find_secrets, find_suspects
from conductor.masking.spans import replace_spans

_REQUEST = r"(?:GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS|HANDSHAKING|CONNECT|DISCONNECT|REJECT|WebSocket) /\S*"
_NAME = r"""[^\s/\\"'<>]"""
_PATH = re.compile(
    rf"""(?P<request>\b{_REQUEST})"""
    r"""|(?<=["'])(?:~?/|[A-Za-z]:\\)[^"'\n]*+(?=["'])"""
    # A folder's name may hold spaces, as in "/Users/Ann Lee/My Project/a.py".
    rf"""|(?:(?<![\w/.~\]>-])(?:~?/(?!/)|[A-Za-z]:\\)|file:///)"""
    rf"""(?:(?:{_NAME}++|[\w-]++(?: [\w-]++){{1,3}})[/\\]+)+{_NAME}*"""
)


def short_id(value: object) -> str:
    return str(value)[:8]


def length_of(value: object) -> str:
    return f"<{len(text_of(value))} characters>"


def base_name(path: str | os.PathLike[str]) -> str:
    text = os.fspath(path)
    return re.split(r"[/\\]", text.rstrip("/\\"))[-1] or text[:1]


def redact(text: str) -> str:
    """Mask secrets, and reduce absolute paths to their base names."""
    return shorten_paths(redact_secrets(text))


def redact_secrets(text: str) -> str:
    return replace_spans(text, [*find_secrets(text), *find_known_values(text), *find_suspects(text)], "[redacted]")


def shorten_paths(text: str) -> str:
    return _PATH.sub(lambda found: found["request"] or base_name(found[0]), text)


def text_of(value: object, convert: Callable[[object], str] = str) -> str:
    """An object whose `__str__` fails must not break the log line that mentions it."""
    try:
        return convert(value)
    except Exception:
        return ""
