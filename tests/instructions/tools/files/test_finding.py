import os
import re

import pytest

from instructions.tools.base import ToolError
from instructions.tools.files import matching
from tests.support.files import TOKEN


@pytest.fixture(autouse=True)
def _nothing_on_path(monkeypatch):
    monkeypatch.setenv("PATH", "")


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


def test_installed_packages_are_left_out_without_an_ignore_file(disk):
    installed = [".venv/bin/a.py", "env/lib/site-packages/a.py", "web/node_modules/a.py", "web/node_modules/b/a.py"]
    disk.put(dict.fromkeys(["a.py", *installed], "needle\n"))

    def found(**params):
        return sorted(names(disk.run("search", pattern="needle", **params), ":"))

    assert found() == names(disk.run("list", glob="*.py"), " ") == ["a.py"]
    assert disk.run("read", path="**/*.py").text == "==> a.py <==\nneedle\n"
    assert found(ignored=True) == sorted(["a.py", *installed])
    assert found(path="web/node_modules") == installed[2:]
    disk.put({".gitignore": "!node_modules"})
    assert found() == ["a.py", *installed[2:]]


@pytest.mark.parametrize(("tool", "params"), [("list", {}), ("search", {"pattern": "needle"})])
def test_a_glob_given_as_the_path_is_told_where_it_goes(project, tool, params):
    with pytest.raises(ToolError, match='as "glob"'):
        project.run(tool, path="src/*.py", **params)
    assert project.run(tool, glob="src/*.py", **params).text.startswith("src/c.py")


def test_a_cut_listing_can_be_continued(disk):
    disk.put({f"file{n:03}": "" for n in range(60)})
    first = disk.run("list", {"page_characters": 1000})
    count = len(names(first, " "))
    assert f'"offset": {count}' in first.text
    assert names(first, " ") + names(disk.run("list", offset=count), " ") == [f"file{n:03}" for n in range(60)]


def test_an_odd_name_stays_on_one_line(disk):
    disk.put({"a\nb\udcff": "x"})
    assert disk.run("list").text == "a\\nb\\xff (1 byte)"


def test_a_search_stays_inside_and_honours_ignore_files(project):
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
def test_a_search_finds_lines_in_any_encoding(disk, params, expected):
    disk.put({"a": "f(x)\r\n\r\ncafé --flag", "b": "# 中文注释\n".encode("gbk"), "c": "x\nwide\n".encode("utf-16")})
    disk.put({"d": "é" * 900 + "far" + "." * 900})
    assert disk.run("search", **params).text == expected


@pytest.mark.parametrize(
    "pattern",
    [
        *(r"(\w)\1", r"(?P<a>\w)(?P=a)", r"(?<!caf)é", r"x(?!\s)", r"(?<![\s\S])b", r"(a)?(?(1)b|x)", r"(?>a+)b"),
        *(r"\Ab", r"b\Z", r"\<b\>", r"a++b", r"[a&&b]", r"[[x]", r"[^x]+$", r"(?x) a b", r"x\s+b", r"(?s)x.b"),
        *(r"\u00e9", r"(?=\u00e9)", r"\U000000E9\b", r"\N{DIGIT ONE}", r"(?=\v)", r"\\u00e9", r"\351", r"\xe9"),
        *(r"{1, 2}", r"a{1, 2}", r"{e}", r"^a{,2}b", r"^a{,}b", r"^a{2}b", r"[{]e", r"(?u)(?=é)", r"(?a)caf\b"),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_pattern_means_what_it_does_in_python(disk, pattern):
    lines = ["aab", "x", "b", "café", "é x b", "<b>", "a{1, 2}", "{e} &", "a\vb", "\\u00e9", "[", "aaab", "xyb"]
    disk.put({"f": "\n".join(lines)})
    expected = [f"f:{number}:{line}" for number, line in enumerate(lines, 1) if re.search(pattern, line)]
    assert disk.run("search", pattern=pattern).text.split("\n") == expected


def test_a_pattern_that_backtracks_too_much_gets_advice(disk):
    disk.put({"f": "a" * 60 + "!\n"})
    with pytest.raises(ToolError, match="simplify the pattern"):
        disk.run("search", pattern="(?=a)(a+)+$")


def test_withheld_files_are_counted_and_not_searched(disk):
    disk.put({".env": "needle\n"})
    text = disk.run("search", {"withheld": lambda path: path == ".env"}, pattern="needle").text
    assert text.startswith("No matches.\n[Skipped 1 file that policy withholds")


def test_a_search_can_neither_show_nor_guess_a_secret(disk):
    disk.put({"f": f"see {TOKEN}\n"})
    assert disk.run("search", pattern="see").text.startswith("f:1:see [masked:")
    right, wrong = (disk.run("search", pattern=guess).text for guess in (TOKEN[:12], "ghp_wrong"))
    assert right == wrong
    assert right.startswith("No matches.\n[Secrets are masked before the search")


def test_context_lines_are_joined_where_they_touch(disk):
    disk.put({"a": "hit\n2\nhit\n4\n5\n6\nhit", "b": f"see {TOKEN}\nhit\n"})
    assert disk.run("search", pattern="hit", context=1).text.split("\n") == [
        *("a:1:hit", "a-2-2", "a:3:hit", "a-4-4", "--", "a-6-6", "a:7:hit", "--"),
        *("b-1-see [masked:token]", "b:2:hit"),
    ]


def test_many_hits_are_cut_to_a_page(disk):
    disk.put({"f": "hit\n" * 50_000})
    text = disk.run("search", pattern="hit").text
    assert len(text) <= 7000
    assert "[Cut after" in text


def test_a_runaway_pattern_is_stopped(disk, monkeypatch):
    monkeypatch.setattr(matching, "SEARCHING_SECONDS", 1)
    disk.put({"f": ("a" * 20 + "!\n") * 50_000})
    with pytest.raises(ToolError, match="stopped after 1 s"):
        disk.run("search", pattern="(?=a)(a+)+$")


@pytest.mark.parametrize(("pattern", "reason"), [("f(", "literal"), ("a\nb", "one line"), ("[[:alpha:]]", "Classes")])
def test_a_bad_pattern_gets_advice(disk, pattern, reason):
    with pytest.raises(ToolError, match=reason):
        disk.run("search", pattern=pattern)
