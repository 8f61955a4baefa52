import os
import shutil

import pytest

from instructions.tools.base import ToolError
from instructions.tools.files import matching
from tests.support.files import TOKEN


@pytest.fixture(params=["rg", "fallback"])
def engine(request, monkeypatch):
    if request.param == "fallback":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("rg"):
        pytest.skip("rg is not installed")


@pytest.fixture
def project(disk):
    names = ["a.py", "x.log", "build/b.py", "src/c.py", "src/keep.log", "src/gen/d.py", "private/e", ".git/f"]
    disk.put(dict.fromkeys(names, "needle\n") | {".gitignore": "*.log\nbuild/\n", "src/.gitignore": "/gen\n!keep.log"})
    (disk.outside / "g").write_text("needle\n")
    (disk.root / "out").symlink_to(disk.outside)
    (disk.root / "g").symlink_to(disk.outside / "g")
    os.mkfifo(disk.root / "pipe")
    return disk


def names(result, separator):
    return [line.split(separator)[0] for line in result.text.splitlines() if not line.startswith("[")]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({}, ".gitignore a.py g out pipe src/ src/.gitignore src/c.py src/keep.log"),
        ({"depth": 1}, ".gitignore a.py g out pipe src/"),
        ({"path": "build"}, "build/b.py"),
        ({"glob": "*.{py,log}"}, "a.py src/c.py src/keep.log"),
        ({"path": "src", "glob": "!*.py"}, "src/.gitignore src/keep.log"),
        ({"glob": "*.py", "ignored": True}, "a.py build/b.py src/c.py src/gen/d.py"),
    ],
)
def test_a_listing_honours_ignore_files(project, params, expected):
    assert names(project.run("list", **params), " ") == expected.split()


def test_a_cut_listing_can_be_continued(disk):
    disk.put({f"file{n:03}": "" for n in range(60)})
    first = disk.run("list", {"page_characters": 1000})
    count = len(names(first, " "))
    assert f'"offset": {count}' in first.text
    assert names(first, " ") + names(disk.run("list", offset=count), " ") == [f"file{n:03}" for n in range(60)]


def test_an_odd_name_stays_on_one_line(disk):
    disk.put({"a\nb\udcff": "x"})
    assert disk.run("list").text == "a\\nb\\xff (1 byte)"


def test_a_search_stays_inside_and_honours_ignore_files(project, engine):
    assert names(project.run("search", pattern="needle"), ":") == ["a.py", "src/c.py", "src/keep.log"]


@pytest.mark.parametrize(
    ("params", "expected"),
    [
        ({"pattern": r"f\(x\)$"}, "a:1:f(x)"),
        ({"pattern": "f(x)", "literal": True}, "a:1:f(x)"),
        ({"pattern": "CAFÉ", "ignore_case": True}, "a:3:café --flag"),
        ({"pattern": "--flag"}, "a:3:café --flag"),
        ({"pattern": "(?<=caf)é"}, "a:3:café --flag"),
        ({"pattern": "^$"}, "a:2:"),
        ({"pattern": "注释"}, "b:1:# 中文注释"),
        ({"pattern": "wide", "path": "c"}, "c:2:wide"),
        ({"pattern": "wide", "glob": "a"}, "No matches."),
        ({"pattern": "far"}, f"d:1:…{'é' * 100}far{'.' * 197}…"),
    ],
)
def test_both_engines_find_the_same(disk, engine, params, expected):
    disk.put({"a": "f(x)\r\n\r\ncafé --flag", "b": "# 中文注释\n".encode("gbk"), "c": "x\nwide\n".encode("utf-16")})
    disk.put({"d": "é" * 900 + "far" + "." * 900})
    assert disk.run("search", **params).text == expected


def test_withheld_files_are_counted_and_not_searched(disk):
    disk.put({".env": "needle\n"})
    text = disk.run("search", {"withheld": lambda path: path == ".env"}, pattern="needle").text
    assert text.startswith("No matches.\n[Skipped 1 file that policy withholds")


def test_a_search_can_neither_show_nor_guess_a_secret(disk, engine):
    disk.put({"f": f"see {TOKEN}\n"})
    assert disk.run("search", pattern="see").text.startswith("f:1:see [masked:")
    assert disk.run("search", pattern=TOKEN[:12]).text == "No matches."


def test_many_hits_are_cut_to_a_page(disk, engine):
    disk.put({"f": "hit\n" * 50_000})
    text = disk.run("search", pattern="hit").text
    assert len(text) <= 7000
    assert "[Cut after" in text


def test_a_runaway_pattern_is_stopped(disk, monkeypatch):
    monkeypatch.setattr(matching, "SEARCHING_SECONDS", 1)
    disk.put({"f": "a" * 60 + "!\n"})
    with pytest.raises(ToolError, match="stopped after 1 s"):
        disk.run("search", pattern="(?=a)(a+)+$")


@pytest.mark.parametrize(("pattern", "reason"), [("f(", "literal"), ("a\nb", "one line"), ("[[:alpha:]]", "Classes")])
def test_a_bad_pattern_gets_advice(disk, pattern, reason):
    with pytest.raises(ToolError, match=reason):
        disk.run("search", pattern=pattern)
