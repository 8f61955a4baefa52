import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instructions.sandbox.output import Output, readable

pytestmark = pytest.mark.pure


@pytest.mark.parametrize(
    ("data", "text"),
    [
        pytest.param("é\t中 😀\n".encode(), "é\t中 😀\n", id="plain text"),
        pytest.param(b"a\xff\xfeb", "a\ufffd\ufffdb", id="not UTF-8"),
        pytest.param(b"a\0b", "a␀b", id="NUL"),
        pytest.param(b"\x1b[1;31mred\x1b(B\x1b[0m\x07", "red", id="colours and a bell"),
        pytest.param(b"\x1b]8;;file:///a\x1b\\link\x1b]8;;\x07", "link", id="hyperlink"),
        pytest.param(b"\x1b]no end\nnext", "no end\nnext", id="unfinished escape"),
        pytest.param(b"a\r\nb\r\r\n", "a\nb\n", id="CRLF"),
        pytest.param(b"go\n 1%\r50%\r\x1b[K100%\r\ndone\r", "go\n100%\ndone", id="progress bar"),
        pytest.param(b"N\bNA\bA", "NA", id="overstrike"),
        pytest.param(b"\r" * 2_000_000 + b"\x1b]" * 500_000, "", id="long runs"),
    ],
)
def test_output_reads_as_a_terminal_would_leave_it(data, text):
    assert readable(data) == text


@settings(derandomize=True, database=None)
@given(st.lists(st.text("abc", max_size=12), max_size=6))
def test_the_head_and_tail_are_kept_however_output_arrives(chunks):
    output, whole = Output(head_bytes=5, tail_bytes=7), "".join(chunks)
    for chunk in chunks:
        output.add(chunk.encode())
    gap = f"[{len(whole) - 12} bytes left out here; the output was {len(whole)} bytes in all]"
    assert output.text() == (whole if len(whole) <= 12 else f"{whole[:5]}\n{gap}\n{whole[-7:]}")


def test_a_character_across_head_and_tail_stays_whole():
    output = Output(head_bytes=1, tail_bytes=5)
    output.add("中文".encode())
    assert output.text() == "中文"
