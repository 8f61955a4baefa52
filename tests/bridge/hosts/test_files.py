import os

import pytest

from bridge.hosts.driver.attachments import TOTAL_BYTES, read_attachments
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
    [("src", "is a folder"), ("", "not a file's name"), ("pipe", "No file matches"), ("big", "20 MiB at most")],
)
def test_what_cannot_be_attached_is_refused(folder, pattern, message):
    os.mkfifo(folder / "pipe")
    with (folder / "big").open("wb") as file:
        file.truncate(TOTAL_BYTES + 1)
    with pytest.raises(ClientError, match=message):
        read_attachments([pattern], folder)
