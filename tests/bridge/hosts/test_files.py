import os
import shutil

import pytest

from bridge.hosts.adapters.file_words import split_words
from bridge.hosts.driver.attachments import TOTAL_BYTES, choose_files, read_attachments
from bridge.hosts.driver.pages import PAGE_CHARACTERS, page_of
from conductor.client import ClientError

pytestmark = pytest.mark.pure


@pytest.fixture
def folder(tmp_path):
    for name in ("a.py", "src/a.py", "src/b.py", "[id].tsx", "i.tsx", ".env", ".git/config"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    return tmp_path


@pytest.mark.parametrize(
    ("patterns", "names"),
    [
        pytest.param(["src/*.py", "src/b.py"], ["a.py", "b.py"], id="each file once"),
        pytest.param(["**/a.py"], ["a.py", "src__a.py"], id="two of one name"),
        pytest.param(["[id].tsx"], ["[id].tsx"], id="a name that looks like a glob"),
        pytest.param(["**"], ["[id].tsx", "a.py", "i.tsx", "src__a.py", "b.py"], id="no hidden files"),
        pytest.param([".env"], [".env"], id="a hidden file by name"),
    ],
)
def test_patterns_name_files(folder, patterns, names):
    assert [file["name"] for file in read_attachments(patterns, folder)] == names


def test_a_link_is_shown_as_what_it_leads_to(folder):
    (folder / "harmless.txt").symlink_to(".env")
    assert [(file["name"], file["path"]) for file in read_attachments(["harmless.txt"], folder)] == [
        (".env", str(folder / ".env"))
    ]


@pytest.mark.parametrize(
    ("pattern", "message"),
    [("empty", "no file to send"), ("", "not a file's name"), ("pipe", "No file matches"), ("big", "20 MiB at most")],
)
def test_what_cannot_be_attached_is_refused(folder, pattern, message):
    os.mkfifo(folder / "pipe")
    (folder / "empty").mkdir()
    with (folder / "big").open("wb") as file:
        file.truncate(TOTAL_BYTES + 1)
    with pytest.raises(ClientError, match=message):
        read_attachments([pattern], folder)


@pytest.fixture
def project(tmp_path):
    files = {
        ".git/HEAD": b"ref",
        ".gitignore": b"\xef\xbb\xbf*.log\r\nbuild/\r\n",
        "app/.gitignore": b"made.py\n!kept.log\n",
        "app/.env": b"KEY=1",
        "app/main.py": b"print(1)\n",
        "app/made.py": b"made",
        "app/kept.log": b"kept",
        "app/run.log": b"run",
        "app/wide.txt": "héllo wide world\r\n".encode("utf-16"),
        "app/logo.png": b"\x89PNG\r\n\x1a\n\0\0",
        "app/core.bin": bytes(range(256)) * 4,
        "app/node_modules/x/i.js": b"x",
        "app/tests/test_main.py": b"assert 1\n",
        "build/out.py": b"out",
        "top.log": b"top",
        "../private.txt": b"private",
    }
    root = tmp_path / "project"
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    (root / "app/outside.txt").symlink_to(tmp_path / "private.txt")
    (root / "app/loop").symlink_to(".")
    os.mkfifo(root / "app/pipe")
    return root


def labels(patterns, cwd, exclude=()):
    return [file.label for file in choose_files(patterns, cwd, exclude).files]


def test_a_folder_gives_its_text_and_pictures_and_says_what_it_leaves_out(project):
    selection = choose_files(["app"], project)

    assert {file.label: file.is_bundled for file in selection.files} == {
        **dict.fromkeys(["app/.gitignore", "app/kept.log", "app/main.py", "app/wide.txt"], True),
        "app/tests/test_main.py": True,
        "app/logo.png": False,
    }
    assert selection.left_out == {
        "binary": ["app/core.bin"],
        "ignored": ["app/made.py", "app/node_modules/", "app/run.log"],
        "likely secret": ["app/.env"],
        "link": ["app/loop/", "app/outside.txt"],
        "not a file": ["app/pipe"],
    }


@pytest.mark.parametrize(
    ("patterns", "exclude", "chosen"),
    [
        pytest.param(["**/m*.py", "*/out.py"], [], ["app/main.py", "build/out.py"], id="globs and ignore files"),
        pytest.param(["*.log"], [], ["top.log"], id="a glob for ignored files alone"),
        pytest.param(["build"], [], ["build/out.py"], id="an ignored folder by name"),
        pytest.param(["app/.env", "app/core.bin"], [], ["app/.env", "app/core.bin"], id="anything by name"),
        pytest.param(["app/*.bin"], [], ["app/core.bin"], id="a binary by its kind"),
        pytest.param(["app"], ["*.*", "!main.py"], ["app/main.py"], id="all but one"),
        pytest.param(["app/main.py", "top.log"], ["*.py"], ["top.log"], id="a name that is excluded"),
        *(
            pytest.param(["app/main.py", "app/tests"], [glob], ["app/main.py"], id=glob)
            for glob in ("tests", "tests/", "app/tests", "./app/tests/", "**/tests/**", "test_*")
        ),
    ],
)
def test_what_is_chosen(project, patterns, exclude, chosen):
    assert labels(patterns, project, exclude) == chosen


def test_without_a_repository_the_ignore_files_up_to_the_current_folder_count(project):
    shutil.rmtree(project / ".git")
    (project.parent / ".gitignore").write_text("*.py\n")
    for pattern in ("app", "app/*.*"):
        chosen = labels([pattern], project)
        assert ("app/main.py" in chosen, "app/run.log" in chosen) == (True, False)


@pytest.mark.parametrize(
    ("target", "exclude", "goes"),
    [("made.py", [], False), ("tests/test_main.py", ["tests/"], False), ("tests/test_main.py", [], True)],
)
def test_a_link_does_not_bring_back_what_is_ignored_or_excluded(project, target, exclude, goes):
    (project / "app/link.py").symlink_to(target)
    assert (f"app/{target}" in labels(["app/*.py"], project, exclude)) == goes


def test_a_folder_elsewhere_keeps_its_name_and_hides_those_above(project, tmp_path):
    (here := tmp_path / "here").mkdir()
    assert labels([str(project / "app/tests")], here) == ["tests/test_main.py"]
    for glob in ("tests/*", str(project / "app/tests"), "../project/app/tests"):
        assert "app/tests/test_main.py" not in (chosen := labels(["../project/app"], here, [glob]))
        assert "app/main.py" in chosen


def test_a_long_text_that_comes_alone_keeps_its_name(tmp_path):
    (tmp_path / "rows.csv").write_text("1,2\n" * 20_000)
    assert [file.get("bundle_as") for file in read_attachments(["."], tmp_path)] == [None]
    (tmp_path / "notes.md").write_text("notes")
    assert [file.get("bundle_as") for file in read_attachments(["."], tmp_path)] == ["notes.md", "rows.csv"]


@pytest.mark.parametrize(("suffix", "most", "advice"), [("png", 20, r"'\*\.png'"), ("py", 2000, "2,000 files at most")])
def test_too_many_files_are_refused(tmp_path, suffix, most, advice):
    for number in range(most):
        (tmp_path / f"{number}.{suffix}").write_text("x")
    assert len(read_attachments(["."], tmp_path)) == most
    (tmp_path / f"last.{suffix}").write_text("x")
    with pytest.raises(ClientError, match=advice):
        read_attachments(["."], tmp_path)


@pytest.mark.parametrize(
    ("groups", "given", "files", "task"),
    [
        ([["a.py", "the task"]], None, ["a.py"], "the task"),
        ([["a.py", "Why?"], ["src"]], None, ["a.py", "src"], "Why?"),
        ([["a.py", "src", "Review src/a.py"]], None, ["a.py", "src"], "Review src/a.py"),
        ([["a.py", "safe/unsafe?"]], None, ["a.py"], "safe/unsafe?"),
        ([["a.py", "-"]], None, ["a.py"], "-"),
        ([["a.py", "x" * 5000]], None, ["a.py"], "x" * 5000),
        ([["a.py", "src"]], None, ["a.py", "src"], None),
        ([["a.py", "mistyped.py"]], None, ["a.py", "mistyped.py"], None),
        ([["a.py", "gone"]], "the task", ["a.py", "gone"], "the task"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_task_may_follow_the_names(folder, monkeypatch, groups, given, files, task):
    monkeypatch.chdir(folder)
    assert split_words(groups, given) == (files, task)


@pytest.mark.parametrize("text", ["a line\n" * 20_000, "x" * (2 * PAGE_CHARACTERS + 1), ""], ids=len)
def test_pages_join_to_the_answer(text):
    pages = [page_of(text, number + 1)[0] for number in range(page_of(text, 1)[1])]
    assert "".join(pages) == text
    assert max(map(len, pages)) <= PAGE_CHARACTERS
    with pytest.raises(ClientError, match="There is no page"):
        page_of(text, len(pages) + 1)
