import io
import logging
import traceback
from pathlib import Path

import pytest

from conductor.masking.redaction import base_name, redact, short_id
from conductor.privacy.log_filter import RedactingFilter

pytestmark = pytest.mark.pure


HEX = "0123456789abcdef" * 4
UUID = "123e4567-e89b-42d3-a456-426614174000"
KEY = "sk-" + "a1B2" * 8
CONTENT = "what the chat said"


@pytest.mark.parametrize(
    ("text", "redacted"),
    [
        (f"with {KEY}.", "with [redacted]."),
        ("cdr_" + "a" * 43, "[redacted]"),
        ("sent Bearer abc.def", "sent Bearer [redacted]"),
        ("Authorization: Basic abc\nnext", "Authorization: [redacted]\nnext"),
        ("Cookie: a=1; b=2", "Cookie: [redacted]"),
        ("{'Set-Cookie': 'a=1; Path=x', 'b': 2}", "{'Set-Cookie': [redacted], 'b': 2}"),
        ("[(b'cookie', b'a=1')]", "[(b'cookie', [redacted])]"),
        ("https://a.test/b/c?page=2&access_token=abc&x=1", "https://a.test/b/c?page=2&access_token=[redacted]&x=1"),
        ("redis://ann:hunter2@db/0", "redis://ann:[redacted]@db/0"),
        ("password='two words' a", "password=[redacted] a"),
        (f"the key is {HEX}", "the key is [redacted]"),
        (f"auth {HEX}", "auth [redacted]"),
        (f"{HEX} is the secret", "[redacted] is the secret"),
        ("http://a.test/signin/abc-123/", "http://a.test/signin/[redacted]/"),
        ("in /home/ann/app/a.py:3 and ~/app/b.py", "in a.py:3 and b.py"),
        ("in /Users/Ann Lee/My App/a.py now", "in a.py now"),
        ("no file: '/home/ann/tax (old)/a b.txt'", "no file: 'a b.txt'"),
        ("at C:\\Users\\ann\\a.py", "at a.py"),
    ],
)
def test_secrets_and_folders_are_removed(text, redacted):
    assert redact(text) == redacted


@pytest.mark.parametrize(
    "text", [UUID, f"token {UUID}", HEX, f"sha256={HEX}", f"dedupe_key={HEX}", "files/read", "GET /api/v1/status 200"]
)
def test_ids_hashes_and_routes_are_kept(text):
    assert redact(text) == text


def test_ids_and_paths_are_shortened():
    assert (short_id(UUID), short_id(7)) == ("123e4567", "7")
    assert [base_name(path) for path in (Path("/a/b.py"), "/a/b/", "/")] == ["b.py", "b", "/"]


def make_logger(name="conductor", sensitive=False, handlers=1):
    logger, stream = logging.Logger(name), io.StringIO()
    for _ in range(handlers):
        handler = logging.StreamHandler(stream)
        handler.addFilter(RedactingFilter(sensitive=sensitive))
        logger.addHandler(handler)
    return logger, stream


def failure():
    try:
        try:
            raise ExceptionGroup(CONTENT, [KeyError(CONTENT)])
        except ExceptionGroup as group:
            raise ValueError(f"{CONTENT} {KEY}") from group
    except ValueError as error:
        error.add_note(CONTENT)
        return error


def test_a_traceback_keeps_frames_and_types_but_no_text():
    logger, stream = make_logger(handlers=2)
    logger.error("Failed", exc_info=failure(), stack_info=True)
    log = stream.getvalue()
    assert log.count("ValueError: <54 characters>") == log.count("KeyError: <20 characters>") == 2
    assert 'File "test_redaction.py", line' in log
    assert ", in failure" in log
    assert CONTENT not in log
    assert str(Path(__file__).parent) not in log


@pytest.mark.parametrize(
    "write",
    [
        pytest.param(lambda log, error: log.error("Failed: %r", error), id="as an argument"),
        pytest.param(lambda log, error: log.error(error), id="as the message"),
        pytest.param(lambda log, error: log.error(f"Failed: {error}", exc_info=error), id="formatted"),
        pytest.param(lambda log, error: log.error("Task raised: %(exc)s", {"exc": repr(error)}), id="by Celery"),
        pytest.param(lambda log, error: log.error("".join(traceback.format_exception(error))), id="as text"),
        pytest.param(lambda log, error: log.error("%d", str(error)), id="in a broken call"),
    ],
)
def test_an_exceptions_text_is_not_logged(write, capsys):
    logger, stream = make_logger()
    write(logger, failure())
    assert stream.getvalue()
    assert CONTENT not in stream.getvalue() + capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "line", "logged"),
    [
        ("django.channels.server", "HTTP GET /admin/a/?q=words 200", "HTTP GET /admin/a/ 200"),
        ("daphne.http_protocol", '"GET /signin/abc/?next=/" 302', '"GET /signin/[redacted]/" 302'),
        ("django.request", "Not Found: /signin/abc/", "Not Found: /signin/[redacted]/"),
    ],
)
def test_request_lines_lose_queries_and_link_codes_even_in_sensitive_mode(name, line, logged):
    logger, stream = make_logger(name, sensitive=True)
    logger.warning("%s", line)
    assert stream.getvalue() == f"{logged}\n"


@pytest.mark.parametrize(
    ("name", "line", "logged"),
    [
        ("django.channels.server", "HTTP GET /admin/a/?q=words 200", "HTTP GET [path] 200"),
        ("django.request", "Internal Server Error: /api/v1/threads/tax return", "Internal Server Error: [path]"),
        ("daphne.server", "<WebRequest method=GET uri=/threads/a> hung", "<WebRequest method=GET uri=[path] hung"),
        ("asyncio", "Exception in callback say('my words', 2)", "Exception in callback say(<10 characters>, 2)"),
        ("asyncio", "Task got b'cut off", "Task got <9 characters>"),
        ("celery.worker", f"Can't run {UUID} with {KEY}", f"Can't run {UUID} with [redacted]"),
        ("mcp.client.sse", "Unknown event: my words", "<23 characters> from test_redaction.py:"),
    ],
)
def test_libraries_lines_lose_request_paths_and_what_they_quote(name, line, logged):
    logger, stream = make_logger(name)
    logger.warning("%s", line)
    assert stream.getvalue().rstrip().rstrip("0123456789") == logged.rstrip("0123456789")


def test_sensitive_mode_keeps_messages_and_paths_but_not_secrets():
    logger, stream = make_logger(sensitive=True)
    logger.error("In %s", "/home/ann/a.py", exc_info=failure())
    assert f"ValueError: {CONTENT} [redacted]" in stream.getvalue()
    assert "In /home/ann/a.py" in stream.getvalue()
    assert __file__ in stream.getvalue()
