import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instructions.tools.jobs.screen import shown

pytestmark = pytest.mark.pure

LONG = "x" * 190 + " KEY=" + "k" * 400
MANY = "\n".join(map(str, range(300)))


@pytest.mark.parametrize(
    ("earlier", "new", "text"),
    [
        pytest.param("old\r\n(Pdb) ", "p x\r\n1\r\n(Pdb) ", "(Pdb) p x\n1\n(Pdb)", id="from the prompt on"),
        pytest.param("", "\x1b[1;31mred\x1b[0m \x1b]0;title\x07text", "red text", id="colours and titles"),
        pytest.param("> ", "ab\x1b[1G\x1b[0J> abc\x1b[6G", "> abc", id="a line drawn again"),
        pytest.param("old\r\nPick:\r\n> a\r\n  b\r\n", "\x1b[2A\x1b[J  a\r\n> b\r\n", "  a\n> b", id="a menu"),
        pytest.param("", f"{LONG}\r\nnext", f"{LONG}\nnext", id="a wrapped line is whole"),
        pytest.param("", MANY.replace("\n", "\r\n"), MANY, id="more than a screen"),
        pytest.param(MANY.replace("\n", "\r\n") + "\r\n", "new", "new", id="after more than a screen"),
        pytest.param("old\r\n", "error\r\n\x1b[H\x1b[Jready", "error\nready", id="cleared text is kept"),
        pytest.param("old\r\n", "error\r\n\x1bcready", "error\nready", id="and at a reset"),
        pytest.param("", "a\x01b\u200dc 日本 é", "abc 日本 é", id="characters of no and of double width"),
        pytest.param("", "\x1b[>4;2ma\x1b[?1ub\x1b[2 qc\x1b[1;2;3Ad\x1b[?5Ae", "abcde", id="unknown sequences"),
        pytest.param("", "top\x1b[50;1Hbottom", "top\n\nbottom", id="the empty part of a full screen"),
        pytest.param("old\r\n$ ", "", "", id="nothing new"),
    ],
)
def test_a_terminal_is_shown_as_text(earlier, new, text):
    assert shown(earlier.encode(), new.encode()) == text


PIECES = st.sampled_from(
    [b"\x1b[", b"\x1b", b"?", b";", b"3", b"999", b"\r", b"\n", b"\xff", *(bytes([c]) for c in b"AHJKLMPX@hlr#8")]
)


@settings(deadline=None)
@given(st.lists(PIECES).map(b"".join), st.lists(PIECES).map(b"".join))
def test_no_output_breaks_the_screen(earlier, new):
    assert "\x1b" not in shown(earlier, new)
