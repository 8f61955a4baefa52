import io
import json
import os
import stat
import uuid

import docx
import pytest
import win32api

from conductor.system import folders, paths
from tests.support.server import block


def call(tool, **params):
    return f"{tool}::{json.dumps(params)}"


@pytest.fixture
def place(server):
    """A new folder in the workspace."""
    (folder := server.workspace / f"folder-{uuid.uuid4().hex[:8]}").mkdir()
    return folder


def test_files_are_written_read_edited_listed_and_searched_byte_for_byte(run, place):
    assert "succeeded" in run(f"files/write::{place.name}\\src\\größe.py\none\ntwo \x1a 猫")
    file = place / "src/größe.py"
    assert file.read_bytes() == "one\ntwo \x1a 猫\n".encode()
    file.write_bytes(b"one\r\ntwo\r\n")
    assert "two" in run(call("files/read", path=str(file)))
    assert "succeeded" in run(
        f"files/edit::{place.name}/src/größe.py\n<<<<<<< SEARCH\ntwo\n=======\n2\n>>>>>>> REPLACE"
    )
    assert file.read_bytes() == b"one\r\n2\r\n"
    assert os.listdir(file.parent) == ["größe.py"]  # noqa: PTH208
    assert "größe.py" in run(f"files/list::{place.name}/src")
    assert "one" in run(f"files/read::{place.name}\\src\\*.py")
    assert f"{place.name}/src/größe.py:1:one" in run(call("files/search", pattern="^one", path=place.name))


def test_a_document_is_read(run, place):
    document, saved = docx.Document(), io.BytesIO()
    document.add_paragraph("Grüße aus Köln")
    document.save(saved)
    (place / "letter.docx").write_bytes(saved.getvalue())
    assert "Grüße aus Köln" in run(f"files/read::{place.name}/letter.docx")


def test_a_change_by_the_person_is_noticed_before_it_is_overwritten(run, place):
    (file := place / "notes.txt").write_text("theirs")
    run(f"files/read::{place.name}/notes.txt")
    file.write_text("THEIRS")
    assert "succeeded" not in run(f"files/write::{place.name}/notes.txt\nmine")
    assert file.read_text() == "THEIRS"


# Should one of these be looked up after all, it names nothing but this machine.
@pytest.mark.parametrize(
    ("path", "told"),
    [
        ("..\\outside.txt", "outside the workspace"),
        ("src\\..\\..\\outside.txt", "outside the workspace"),
        ("../outside.txt", "outside the workspace"),
        ("{above}\\outside.txt", "outside the workspace"),
        ("{above_without_drive}\\outside.txt", "outside the workspace"),
        ("{root}-2\\outside.txt", "outside the workspace"),
        ("Q:\\outside.txt", "outside the workspace"),
        ("C:outside.txt", "a drive with no folder"),
        ("~\\outside.txt", "not expanded"),
        ("\\\\?\\{root}\\a.txt", "network or device path"),
        ("//./{root}/a.txt", "network or device path"),
        ("\\??\\{root}\\a.txt", "network or device path"),
        ("//./{root}/*.txt", "network or device path"),
        ("NUL", "a device"),
        ("src\\nul.txt", "a device"),
        ("a.txt:hidden", "stream"),
        ("a.txt::$DATA", "stream"),
        ("a.txt.", "ends in a dot or a space"),
        ("src \\a.txt", "ends in a dot or a space"),
        (".. \\outside.txt", "ends in a dot or a space"),
        ("a<.txt", "no name on Windows"),
    ],
)
def test_a_path_that_leaves_the_workspace_or_is_no_plain_file_is_refused(server, run, path, told):
    root, above = server.workspace, server.workspace.parent
    (outside := above / "outside.txt").write_text("not for the chat")
    path = path.format(root=root, above=above, above_without_drive=str(above)[2:])
    before = set(root.iterdir())
    assert told in run(call("files/read", path=path))
    assert told in run(call("files/write", path=path, content="written"))
    assert (outside.read_text(), set(root.iterdir())) == ("not for the chat", before)


@pytest.mark.parametrize(
    "path",
    ["\\\\host\\share\\a", "//host/share/a", "/\\host\\a", "\\\\?\\UNC\\host\\a", "\\\\.\\pipe\\a", "COM1", "con .x"],
)
def test_a_share_or_a_device_is_known_by_its_spelling_alone(tmp_path, path):
    assert "device" in paths.fault_in(path, tmp_path)
    assert not paths.locate(path, ".", str(tmp_path)).startswith("//")


@pytest.mark.parametrize("path", ["console.txt", "com10", "a.b/.c", ".\\a\\..\\b", " a", "nullable/aux_data.py"])
def test_a_name_that_only_resembles_those_is_allowed(tmp_path, path):
    assert paths.fault_in(path, tmp_path) == ""


@pytest.mark.parametrize(
    "word",
    [
        "Keys\\a.txt",
        "{root}\\Keys\\a.txt",
        "{lower}/Keys/a.txt",
        "{bash}/Keys/a.txt",
        "Keys./a.txt.",
        "Keys/a.txt::$DATA",
    ],
)
def test_policy_takes_each_spelling_in_a_command_for_the_same_file(tmp_path, word):
    root = str(tmp_path)
    word = word.format(root=root, lower=root.lower(), bash=f"/{root[0].lower()}{tmp_path.as_posix()[2:]}")
    assert paths.locate(word, ".", root) == "Keys/a.txt"
    assert paths.locate(word, f"./{root}", root) == "Keys/a.txt"


def test_a_rule_holds_under_every_spelling(server, run, place):
    (place / "Private notes").mkdir()
    (file := place / "Private notes/salaries.json").write_text("not for the chat")
    (place / "other.json").write_text("for the chat")
    rule = {"effect": "deny", "tool": "files/read", "pattern": f"{place.name}/Private notes/"}
    rule_id = server.call("POST", "/policy-rules", rule)["id"]
    relative = str(file.relative_to(server.workspace))
    short = "\\".join(win32api.GetShortPathName(str(file)).split("\\")[-3:])
    assert short.count("~") == 3
    try:
        for spelling in (relative, relative.upper(), str(file), str(file).lower(), short, f"x\\..\\{relative}"):
            assert "Refused by the rule" in run(call("files/read", path=spelling)), spelling
            assert "Refused by the rule" in run(f'exec::type "{spelling}"'), spelling
        assert "for the chat" in run(f"files/read::{place.name}\\other.json")
    finally:
        server.call("DELETE", f"/policy-rules/{rule_id}")


def test_gits_data_is_not_written_under_any_spelling(run, place):
    (hooks := place / ".git/hooks").mkdir(parents=True)
    short = win32api.GetShortPathName(str(hooks.parent)).rpartition("\\")[2]
    for name in (".git", ".GIT", "GIT~1", short):
        assert "git's own data" in run(call("files/write", path=f"{place.name}\\{name}\\hooks\\x", content="x")), name
    assert not any(hooks.iterdir())


def test_a_files_change_time_moves_when_its_content_does(tmp_path):
    (file := tmp_path / "a.exe").write_text("one")
    before = folders.stat_path(file)
    with file.open("rb") as opened:
        assert folders.stat_file(opened.fileno()).st_mode == before.st_mode
    os.utime(file, (before.st_mtime + 5,) * 2)
    assert folders.stat_path(file).st_ctime_ns > before.st_ctime_ns


def test_undo_takes_back_an_edit_and_a_command_and_keeps_the_persons_work(server, chat, place):
    (place / "deep").mkdir()
    before = {"a.txt": b"one\r\nend", "deep/b.exe": bytes(range(256)), "locked.txt": b"read-only"}
    for name, content in before.items():
        (place / name).write_bytes(content)
    (place / "locked.txt").chmod(stat.S_IREAD)
    command = "rmdir /s /q deep\ndel /f locked.txt\necho new> made.txt"
    edit = call("files/edit", path=f"{place.name}/a.txt", edits="<<<<<<< SEARCH\none\n=======\ntwo\n>>>>>>> REPLACE")
    assert (
        chat.exchange(f"{block(edit)}\n{block(call('exec', command=command, cwd=place.name))}").count("succeeded") == 2
    )
    assert {path.name for path in place.iterdir()} == {"a.txt", "made.txt"}
    (place / "mine.txt").write_bytes(b"the person's")

    [(message_id,)] = server.query("SELECT max(id) FROM instructions_message")
    undone = server.cli("undo", message_id)
    assert undone.returncode == 0, undone.stdout + undone.stderr
    found = {path.relative_to(place).as_posix(): path.read_bytes() for path in place.rglob("*") if path.is_file()}
    assert found == before | {"mine.txt": b"the person's"}
    assert not os.access(place / "locked.txt", os.W_OK)

    assert server.cli("redo", message_id).returncode == 0
    assert {path.name for path in place.iterdir()} == {"a.txt", "made.txt", "mine.txt"}
