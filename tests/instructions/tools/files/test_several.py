import json

import pytest
from pydantic import ValidationError

from instructions.tools.base import ToolError

pytestmark = pytest.mark.pure


@pytest.fixture
def project(disk):
    names = ["a.py", "b.txt", "src/c.py", "src/deep/d.py", "app/[id].tsx", "built/e.py", "private/f.py"]
    disk.put({name: f"in {name}\n" for name in names} | {".gitignore": "built/\n"})
    (disk.outside / "g.py").write_text("in outside\n")
    (disk.root / "link.py").symlink_to(disk.outside / "g.py")
    (disk.root / "out").symlink_to(disk.outside)
    return disk


def shown(result):
    return [line[3:] for line in result.text.splitlines() if line.startswith("in ")]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["b.txt", "a.py"], ["b.txt", "a.py"]),
        (["*.py"], ["a.py"]),
        (["**/*.py"], ["a.py", "src/c.py", "src/deep/d.py"]),
        (["./src/*"], ["src/c.py"]),
        (["*/*.py"], ["src/c.py"]),
        (["src/**"], ["src/c.py", "src/deep/d.py"]),
        (["*.{py,txt}", "./a.py"], ["a.py", "b.txt"]),
        (["app/[id].tsx"], ["app/[id].tsx"]),
        (["built/*.py"], ["built/e.py"]),
        (["out/*.py", "../outside/*", "/*", "private/*", "link.py", "*\0", "x" * 300 + "*"], []),
    ],
)
def test_paths_and_globs_give_each_file_once_in_order(project, paths, expected):
    result = project.run("read", paths=paths)
    assert (shown(result), [seen.path for seen in result.seen], result.ok) == (expected, expected, bool(expected))


def test_the_string_form_takes_a_glob_too(project):
    assert project.run("read", path="src/*.py").text == "==> src/c.py <==\nin src/c.py\n"


@pytest.mark.parametrize("params", [{"path": ["a.py", "b.txt"]}, {"path": '["a.py", "b.txt"]'}, {"paths": "?.*"}])
def test_either_name_takes_a_list_or_a_glob(project, params):
    assert shown(project.run("read", **params)) == ["a.py", "b.txt"]


def test_a_miss_does_not_cost_the_other_files(project):
    result = project.run("read", paths=["c.py", "*.rs", "src", "a.py"])
    assert (result.ok, shown(result)) == (True, ["a.py"])
    for told in ('nearest names: "src/c.py"', "No file matches *.rs", "src is a folder"):
        assert told in result.text


@pytest.mark.parametrize("withheld", ["src/c.py", "alias/c.py"])
def test_a_linked_folder_is_no_way_round_a_rule(project, withheld):
    (project.root / "alias").symlink_to("src")
    result = project.run("read", {"withheld": lambda path: path == withheld}, paths=["alias/*.py"])
    assert (shown(result), result.seen, "policy withholds: src/c.py" in result.text) == ([], (), True)


def test_files_beyond_one_call_are_left_whole_to_the_next(disk):
    disk.put({f"{n}.txt": f"in {n}\n" * 1000 for n in range(8)})
    params, lines = {"paths": ["*.txt"]}, []
    while params:
        result = disk.run("read", {"page_characters": 1000}, **params)
        assert {seen.path[0] for seen in result.seen} == set(shown(result))
        lines += shown(result)
        params = json.loads(result.text.partition("@conductor::files/read::")[2] or "{}")
    assert lines == [str(n) for n in range(8) for _ in range(1000)]


@pytest.mark.parametrize("params", [{}, {"paths": []}, {"paths": [""]}, {"path": "a", "paths": ["b"]}])
def test_either_path_or_paths_is_needed(disk, params):
    with pytest.raises(ValidationError):
        disk.run("read", **params)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("settings.py", '"tests/settings.py", "src/app/settings.py"'),
        ("src/app/setings.py", '"src/app/settings.py", "tests/settings.py"'),
        ("test/settings.py", '"tests/settings.py", "src/app/settings.py"'),
        ("readme", '"README.rst"'),
        ("src/ap", '"src/app"'),
    ],
)
def test_a_path_that_misses_offers_the_nearest_names(disk, typed, offered):
    disk.put(dict.fromkeys(["src/app/settings.py", "tests/settings.py", "private/settings.py", "README.rst"], ""))
    for tool, more in {"read": {}, "list": {}, "edit": {"edits": ""}}.items():
        with pytest.raises(ToolError) as refusal:
            disk.run(tool, path=typed, **more)
        assert str(refusal.value).endswith(f"The nearest names: {offered}.")
