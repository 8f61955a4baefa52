import base64
import random

import pytest

from instructions.tools.base import ToolError

pytestmark = pytest.mark.pure


def edits(*pairs):
    return "".join(f"<<<<<<< SEARCH\n{old}\n=======\n{new}{new and chr(10)}>>>>>>> REPLACE\n" for old, new in pairs)


@pytest.mark.parametrize(
    ("before", "old", "new", "after"),
    [
        ("old\nf(old, old)\n", "old", "new", "new\nf(new, new)\n"),
        ("a\r\nb\r\nc\r\na\r\nb", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\nx\r\ny\r\nz"),
        ("drop\nkeep drop\ndrop\n", "drop", "", "keep \n"),
        ("a.c abc\n", "a.c", r"\1 a.c", "\\1 a.c abc\n"),
        ("a\rb\ra\r", "a", "c", "c\rb\rc\r"),
    ],
)
def test_replace_all_replaces_every_occurrence(disk, before, old, new, after):
    disk.put({"f": before})
    params = {"path": "f", "edits": edits((old, new)), "replace_all": True}
    assert disk.preview("edit", **params).after == after.encode()
    disk.run("edit", **params)
    assert disk.get("f") == after.encode()


@pytest.mark.parametrize(
    ("old", "all", "told"), [("a", False, "replace_all"), ("b", True, "not in"), ("a", True, "sed")]
)
def test_an_edit_that_cannot_be_made_says_why(disk, old, all, told):
    disk.put({"f": "a\n" * 10_001})
    with pytest.raises(ToolError, match=told):
        disk.run("edit", path="f", edits=edits((old, "c")), replace_all=all)
    assert disk.get("f") == b"a\n" * 10_001


def test_the_edited_lines_are_shown_where_they_end_up(disk):
    disk.put({"f": "".join(f"n{number}\r\n" for number in range(1, 31))})
    result = disk.run("edit", path="f", edits=edits(("n20", "twenty"), ("n1", "one\nand more"), ("n30", "")))
    assert result.text.splitlines() == [
        "Edited f: 3 replacements, at lines 1, 21, 31.",
        *("[Lines 1-5 are now:]", "one", "and more", "n2", "n3", "n4"),
        *("[Lines 18-24 are now:]", "n17", "n18", "n19", "twenty", "n21", "n22", "n23"),
        *("[Lines 28-30 are now:]", "n27", "n28", "n29"),
    ]


def test_what_is_shown_of_many_edits_is_bounded(disk):
    disk.put({"f": ("old\n" + "other\n" * 9) * 500})
    text = disk.run("edit", path="f", edits=edits(("old", "new")), replace_all=True).text
    assert (len(text) < 4000, "500 replacements" in text, text.endswith("more places.]")) == (True, True, True)


def test_an_edit_shows_neither_the_end_of_a_key_nor_a_withheld_file(disk):
    body, kind = base64.encodebytes(random.Random(1).randbytes(1200)).decode(), "PRIVATE KEY-----\n"
    disk.put({"f": f"-----BEGIN {kind}{body}-----END {kind}old\n", "g": "colour teal\nold\n"})
    text = disk.run("edit", path="f", edits=edits(("old", "new"))).text
    assert (text.endswith("\nnew"), body.split()[-2] in text) == (True, False)
    assert "teal" not in disk.run("edit", {"withheld": lambda path: True}, path="g", edits=edits(("old", "new"))).text
