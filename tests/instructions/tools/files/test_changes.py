import difflib
import os
import random

import pytest

from instructions.tools.base import ToolError
from tests.support.files import TOKEN


def block(search, replace, width=7):
    return f"{'<' * width} SEARCH\n{search}{'=' * width}\n{replace}{'>' * width} REPLACE\n"


@pytest.mark.parametrize("content", ["", "a", "a\r\nb\n", "\ufeff😀\n"])
def test_a_new_file_holds_exactly_the_content(disk, content):
    disk.run("write", path="new/deep/f", content=content)
    assert disk.get("new/deep/f") == content.encode()
    assert [each.name for each in (disk.root / "new/deep").iterdir()] == ["f"]


@pytest.mark.parametrize(
    ("codec", "ending", "said"),
    [("utf-8-sig", "\r\n", "BOM and CRLF"), ("utf-16", "\n", "UTF-16"), ("cp1252", "\n", "cp1252")],
)
def test_overwriting_keeps_the_conventions_and_the_mode(disk, codec, ending, said):
    disk.put({"f": f"café{ending}".encode(codec)})
    (disk.root / "f").chmod(0o750)
    assert said in disk.run("write", path="f", content="thé\n").text
    assert disk.state() == {"f": (0o100750, f"thé{ending}".encode(codec))}


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("f", "KEY=[masked:api-key]\n", "placeholder"),
        ("f", "你好", "cp1252"),
        ("f/x", "", "not a folder"),
        ("new/", "", "names a folder"),
        (".", "", "is a folder"),
        ("pipe", "", "FIFO"),
        ("locked", "", "read-only"),
    ],
)
def test_a_refused_write_changes_nothing_and_its_preview_agrees(disk, path, content, reason):
    disk.put({"f": "café".encode("cp1252"), "locked": "x"})
    (disk.root / "locked").chmod(0o444)
    os.mkfifo(disk.root / "pipe")
    before = disk.state()
    for attempt in (disk.run, disk.preview):
        with pytest.raises(ToolError, match=reason):
            attempt("write", path=path, content=content)
    assert disk.state() == before


@pytest.mark.parametrize(
    ("before", "edits", "after"),
    [
        ("\ufeffa\r\nb\r\nc\r\n", block("a\nb\n", "a\nx\ny\n"), "\ufeffa\r\nx\r\ny\r\nc\r\n"),
        ("a\r\nb\nc\r\nd\n", block("a\nb\nc\n", "new\na\nb\nC\n"), "new\r\na\r\nb\nC\r\nd\n"),
        ("a\r\nb", block("b\n", "b\nc\n"), "a\r\nb\r\nc"),
        ("a\rb\r", block("a\n", "x\ny\n"), "x\ry\rb\r"),
        ("a\nb\nc\n", block("b\n", ""), "a\nc\n"),
        ("a\nb\nc\n", block("b\n", "\n"), "a\n\nc\n"),
        ("a\nb\n", block("b\n\n", "c\n\n"), "a\nc\n"),
        ("f(one, two)\n", block("one\n", "1\n"), "f(1, two)\n"),
        ("max = 10\nx = 1\n", block("x = 1\n", "x = 2\n"), "max = 10\nx = 2\n"),
        ("a\n", block("a\n", "b\n") + "\n" + block("b\n", "c\n"), "c\n"),
        ("Heading\n=======\n", block("Heading\n=======\n", "Top\n===\n", width=9), "Top\n===\n"),
    ],
)
def test_an_edit_changes_only_what_it_names(disk, before, edits, after):
    disk.put({"f": before})
    assert disk.preview("edit", path="f", edits=edits).after == after.encode()
    disk.run("edit", path="f", edits=edits)
    assert disk.get("f") == after.encode()


@pytest.mark.parametrize(
    ("codec", "rest"),
    [("cp1252", "café €"), ("gbk", "中文注释"), ("utf-16", "😀"), ("utf-16-be", "é"), ("utf-8", "é ü \udcff")],
)
def test_an_edit_keeps_the_other_bytes_in_any_encoding(disk, codec, rest):
    disk.put({"f": f"one\n{rest}\n".encode(codec, "surrogateescape")})
    disk.run("edit", path="f", edits=block("one\n", "two\n"))
    assert disk.get("f") == f"two\n{rest}\n".encode(codec, "surrogateescape")


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        (block("same\n", "x\n"), r"several places in f \(lines 3, 4\)"),
        (block("def total():\n", "x\n") + block("zzz\n", ""), "edit 2 is not in f. Nothing in the file is close"),
        (block("def total():\n  return 1\n", ""), "lines 1-2. It differs only in spaces or tabs"),
        (block("def totals():\n", ""), r"line 1:\ndef total\(\):"),
        (block("see\nsame\nsame\nsee token\n", ""), r"see \[masked:"),
        (block("see [masked:token]\n", ""), "has a secret in that place"),
        (block("def total():\n", "[masked:token]\n"), "destroy the real value"),
        (block("", "x\n"), "no SEARCH text"),
        (block("a\n=======\n", "b\n"), "markers longer"),
        ("<<<<<<< SEARCH\na\n=======\nb\n", "not closed"),
        ("<<<<<<< SEARCH\na\n>>>>>>> REPLACE\n", "no ======= line"),
        ("just text\n", "outside any"),
        ("", "no SEARCH/REPLACE block"),
    ],
)
def test_a_failed_edit_says_why_and_changes_nothing(disk, edits, reason):
    content = f"def total():\n    return 1\nsame\nsame\nsee {TOKEN}\n"
    disk.put({"f": content})
    with pytest.raises(ToolError, match=reason):
        disk.run("edit", path="f", edits=edits)
    assert disk.get("f") == content.encode()


def test_a_miss_does_not_quote_a_withheld_file(disk):
    disk.put({".env": "HOST=internal\n"})
    with pytest.raises(ToolError, match=r"is not in \.env\.$"):
        disk.run("edit", {"withheld": lambda path: True}, path=".env", edits=block("HOST=intern4l\n", ""))


def test_a_preview_builds_on_earlier_steps_and_writes_nothing(disk):
    lines = [f"{n}\n" for n in range(50)]
    edits = block("20\n", "x\n") + block("40\n", "")
    preview = disk.preview("edit", {disk.root / "f": "".join(lines).encode()}, path="f", edits=edits)
    assert preview.diff == "".join(difflib.unified_diff(lines, preview.after.decode().splitlines(True), "a/f", "b/f"))
    assert disk.state() == {}


def test_a_huge_diff_says_that_it_is_cut(disk):
    lines = [f"{n}\n" for n in range(100_000)]
    disk.put({"f": "".join(lines)})
    random.Random(1).shuffle(lines)
    diff = disk.preview("write", path="f", content="".join(lines)).diff
    assert len(diff) < 101_000
    assert diff.endswith("not shown.]\n")
