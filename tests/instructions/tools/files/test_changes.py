import difflib
import os
import random
import tracemalloc

import pytest
from pydantic import ValidationError

from instructions.tools.base import ToolError
from instructions.tools.files.diffs import CUT, completed
from tests.support.files import TOKEN

pytestmark = pytest.mark.pure


def block(search, replace, width=7):
    return f"{'<' * width} SEARCH\n{search}{'=' * width}\n{replace}{'>' * width} REPLACE\n"


@pytest.mark.parametrize("content", ["", "a", "a\r\nb\n", "\ufeff😀\n"])
def test_a_new_file_holds_exactly_the_content(disk, content):
    disk.run("write", path="new/deep/f", content=content)
    assert disk.get("new/deep/f") == content.encode()
    assert [each.name for each in (disk.root / "new/deep").iterdir()] == ["f"]


@pytest.mark.parametrize(
    ("codec", "ending", "said"),
    [("utf-8-sig", "\r\n", "BOM and CRLF"), ("utf-16", "\n", "UTF-16"), ("gbk", "\n", "GBK")],
)
def test_overwriting_keeps_the_conventions_and_the_mode(disk, codec, ending, said):
    disk.put({"f": f"# 中文注释{ending}".encode(codec)})
    (disk.root / "f").chmod(0o750)
    assert said in disk.run("write", path="f", content="你好\n").text
    assert disk.state() == {"f": (0o100750, f"你好{ending}".encode(codec))}


@pytest.mark.parametrize(
    ("path", "content", "reason"),
    [
        ("f", "KEY=[masked:api-key]\n", "placeholder"),
        ("f", "你好", "only a guess"),
        ("gbk", "😀", "cannot be saved in GBK"),
        ("f/x", "", "not a folder"),
        ("new/", "", "names a folder"),
        (".", "", "is a folder"),
        ("pipe", "", "FIFO"),
        ("locked", "", "read-only"),
    ],
)
def test_a_refused_write_changes_nothing_and_its_preview_agrees(disk, path, content, reason):
    disk.put({"f": "café".encode("cp1252"), "gbk": "# 中文注释".encode("gbk"), "locked": "x"})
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


@pytest.mark.parametrize(
    ("name", "params"),
    [("edit", {"edits": block("x\n", "à la crème\n")}), ("write", {"content": "čeština, děkuji\nà la crème\n"})],
)
def test_new_text_is_never_saved_in_a_guessed_encoding(disk, name, params):
    before = "čeština, děkuji\nx\n".encode("cp1250")
    disk.put({"f": before})
    for attempt in (disk.run, disk.preview):
        with pytest.raises(ToolError, match=r'only a guess.*"encoding"'):
            attempt(name, path="f", **params)
        with pytest.raises(ToolError, match="'à' cannot be saved in cp1250"):
            attempt(name, path="f", encoding="windows-1250", **params)
    assert disk.get("f") == before


@pytest.mark.parametrize(
    ("name", "params"), [("edit", {"edits": block("x\n", "thé\n")}), ("write", {"content": "crème\nthé\n"})]
)
def test_a_named_encoding_settles_the_guess_in_the_file_and_in_its_diff(disk, name, params):
    disk.put({"f": "crème\nx\n".encode("cp1252")})
    diff = disk.preview(name, path="f", encoding="cp1252", **params).diff
    assert diff.endswith("[Saved as cp1252.]\n@@ -1,2 +1,2 @@\n crème\n-x\n+thé\n")
    disk.run(name, path="f", encoding="cp1252", **params)
    assert disk.get("f") == "crème\nthé\n".encode("cp1252")


def test_words_that_a_file_already_has_need_no_encoding(disk):
    disk.put({"f": "čeština, děkuji 1\n".encode("cp1250")})
    disk.run("edit", path="f", edits=block("děkuji 1\n", "děkuji 2\n"))
    assert disk.get("f") == "čeština, děkuji 2\n".encode("cp1250")


@pytest.mark.parametrize("before", [{}, {"f": "\ufeff旧\n".encode("utf-32-be")}, {"f": "中文\n".encode("gbk")}])
@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "shift_jis"])
def test_a_write_saves_in_the_encoding_that_it_names(disk, before, codec):
    disk.put(before)
    disk.run("write", path="f", content="日本\n", encoding=codec)
    assert disk.get("f") == "日本\n".encode(codec)


@pytest.mark.parametrize("name", ["", "nonsense", "base64", "rot13", "idna", "punycode", "utf-7", "cp037", "a\0"])
def test_only_a_text_encoding_can_be_named(disk, name):
    with pytest.raises(ValidationError, match="must name a text encoding"):
        disk.run("write", path="f", content="", encoding=name)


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


@pytest.mark.parametrize(("text", "shown"), [("", ""), ("a", " a"), ("\n", " \n"), ("a\r\n\nb", " a\r\n \n b")])
def test_each_line_of_the_text_under_a_cut_diff_is_indented(text, shown):
    assert completed(CUT, text).partition("the step:]\n")[2] == shown


def test_the_text_under_a_cut_diff_takes_little_memory_however_many_lines_it_has():
    text = "\n" * 1_000_000
    tracemalloc.start()
    try:
        completed(CUT, text)
        assert tracemalloc.get_traced_memory()[1] < 10 * len(text)
    finally:
        tracemalloc.stop()


def test_a_huge_diff_says_that_it_is_cut(disk):
    lines = [f"{n}\n" for n in range(100_000)]
    disk.put({"f": "".join(lines)})
    random.Random(1).shuffle(lines)
    shown = disk.preview("write", path="f", content="".join(lines)).diff
    diff, text = shown.split("[This is the whole text of the step:]\n")
    assert text == "".join(f" {line}" for line in lines)
    assert len(diff) < 101_000
    assert diff.endswith("not shown.]\n")
