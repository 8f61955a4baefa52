"""Two chats and a person at work in one folder."""

import pytest

from instructions.models import Change
from instructions.undo import recording
from instructions.undo.ownership import claim_of, suspects
from instructions.undo.versions import NOTHING, Difference, Version
from tests.support.undoing import reasons, redo, undo


@pytest.mark.parametrize(("first", "second"), [("sleep 5", "rm -r src"), ("make", "rm -r src"), ("sleep 5", "./clean")])
def test_a_removal_during_another_chats_command_is_undone_by_its_own_chat(project, first, second):
    project.put({"src/a": "a", "src/d/b": "b"})
    original = project.state()
    with project.running(first) as waiting, project.running(second, chat=1) as removing:
        project.shell("rm -r src")
    assert undo(waiting).files == ()
    assert (undo(removing).complete, project.state()) == (True, original)


@pytest.mark.parametrize("first", ["sleep 5", "./build"])
def test_500_files_that_another_chat_made_meanwhile_all_stay(project, first):
    with project.running(first) as waiting, project.running("./generate", chat=1) as making:
        project.put({f"out/{number}": str(number) for number in range(500)})
    assert undo(waiting).restored == ()
    assert len(project.files()) == 500
    assert len(undo(making, dry_run=True).files) == 500


def test_where_the_owner_is_unknown_both_are_told_and_the_person_chooses(project):
    project.put({"d/old": "old"})
    with project.running("./one") as one:
        project.shell("echo a > before")
        with project.running("./other", chat=1) as other:
            project.shell("rm -r d; echo a > during")
        project.shell("echo a > after")
    unknown = {"d/old": "overlap", "during": "overlap"}
    assert reasons(undo(other)) == unknown
    outcome = undo(one)
    assert (outcome.restored, reasons(outcome)) == (("after", "before"), unknown)
    assert [file.choosable for file in outcome.files if file.reason] == [True, True]
    assert undo(other, choose=["d/old"]).restored == ("d/old",)
    assert project.files() == {"d/old": b"old", "during": b"a\n"}


def test_a_command_is_not_blamed_for_a_file_tool_or_an_undo_that_ran_meanwhile(project):
    earlier = project.write("earlier", "x", chat=1)
    with project.running("./build") as building:
        project.shell("echo 1 > log; touch temporary")
        writing = project.write("new/theirs", "x", chat=1)
        undo(earlier)
        project.shell("echo 2 >> log; rm temporary")
    assert [one.path for one in Change.with_folders.filter(checkpoint__instruction__message=building)] == ["log"]
    assert undo(building).restored == ("log",)
    assert undo(writing).restored == ("new/theirs",)
    assert project.state() == {}


def test_a_file_tool_owns_only_its_own_path(project):
    with project.step(project.message(), "files/write", {"path": "a"}, {"writes": ["path"]}) as message:
        project.put({"a": "by the tool", "b": "by the person"})
    assert undo(message).restored == ("a",)


def test_a_file_tool_that_was_cut_off_is_undone_only_by_choice(project, monkeypatch):
    project.put({"a": "old"})
    monkeypatch.setattr(recording, "_complete", lambda *_: None)
    message = project.write("a", "new")
    assert reasons(undo(message)) == {"a": "cut_off"}
    assert (undo(message, choose=["a"]).complete, project.get("a")) == (True, b"old")
    assert (redo(message).complete, project.get("a")) == (True, b"new")


def test_an_edit_between_two_steps_of_a_message_is_not_taken_for_its_own(project):
    message = project.write("a", "one\n")
    project.shell("echo by hand >> a")
    project.command("echo two >> a", message=message)
    assert reasons(undo(message)) == {"a": "changed"}


def test_what_the_person_saves_during_a_command_is_shown_first_and_redo_returns_it(project):
    project.put({"a": "old"})
    with project.running("./slow") as message:
        project.put({"a": "saved", "b": "saved"})
    shown = undo(message, dry_run=True)
    assert [(file.path, file.action) for file in shown.files] == [("a", "restore"), ("b", "remove")]
    undo(message)
    redo(message)
    assert project.files() == {"a": b"saved", "b": b"saved"}


@pytest.mark.parametrize(
    ("first", "second", "path", "owners"),
    [
        ("make", "echo a > out/a", "out/a", [2]),
        ("make", "echo a > out/a", "out/b", [1]),
        ("make", "cd out && touch *.o", "out/a.o", [1, 2]),
        ("make", "mkdir -p out; cp a out", "out/b", [1, 2]),
        ("sleep 1", "mv a out", "out/a", [2]),
        ("make", "cp a b", "a", [1]),
        ("make", "pytest src", "src/a", [1, 2]),
        ("make", 'rm "$file"', "a", [1, 2]),
        ("make", "touch {a,b}", "a", [1, 2]),
        ("make", "for n in 1 2; do touch f$n; done", "f1", [1, 2]),
        ("until [ -e go ]; do sleep 1; done", "make", "a", [2]),
        ("echo 1 >> log", "echo 2 >> log", "log", [1, 2]),
        ("sleep 1", "sleep 2", "a", [1, 2]),
        ("make", "chmod 644 a", "a", [1, 2]),
        ("make", "touch a", "a", [1, 2]),
        ("make", "rm -f a", "a", [1, 2]),
        ("make", "mv a b", "a", [1, 2]),
        ("make", "mv a b", "b", [2]),
        ("make", "sed -i s/a/b/ *.c", "a.c", [1, 2]),
        ("echo a > a.c", "sed -i s/a/b/ *.c", "a.c", [1, 2]),
    ],
)
def test_a_commands_text_settles_only_what_it_plainly_shows(first, second, path, owners):
    added = Difference(path, NOTHING, Version(0o100644, "content", size=1))
    assert suspects(added, {1: claim_of(first, ".", "/w"), 2: claim_of(second, ".", "/w")}) == owners


def test_a_glob_does_not_take_what_another_chats_script_wrote(project):
    project.put({"a.txt": "a", "gen.sh": "echo B > b.txt; echo B >> a.txt"})
    with project.running("chmod 644 *.txt; sleep 5") as waiting:
        making = project.command("sh gen.sh", chat=1)
    assert reasons(undo(waiting)) == reasons(undo(making)) == {"a.txt": "overlap", "b.txt": "overlap"}
    assert project.get("b.txt") == b"B\n"


@pytest.mark.parametrize("command", ["sleep 900", "touch begun; sleep 900", "cd d; cd ..; sleep 900"])
def test_what_a_command_cannot_have_written_is_undone_only_by_choice(project, command):
    project.put({"a": "old"})
    with project.running(command) as message:
        project.put({"a": "saved", "d/b": "saved"})
    saved = project.state()
    assert (reasons(undo(message)), project.state()) == ({"a": "unexplained", "d/b": "unexplained"}, saved)
    assert (undo(message, choose=["a", "d/b"]).complete, project.files()) == (True, {"a": b"old"})
    assert (redo(message).complete, project.state()) == (True, saved)


@pytest.mark.parametrize(
    "command",
    [
        "echo new > link",
        "echo new > hard",
        "rm folder/*",
        "(cd d; touch x); (cd e; touch y)",
        'to=d; cd "$to"; touch x',
        "touch -- -x",
        "cp -b e/b d/a",
        "mv --target-directory=e d/a",
        "rm d/[^b]",
        "mkdir -p x/y/z",
        "rm e/b; rmdir -p e/f",
    ],
)
def test_a_command_owns_what_it_writes_by_a_roundabout_way(project, command):
    project.shell("mkdir -p d e/f; echo a > d/a; echo b > e/b; ln -s d/a link; ln -s d folder; ln e/b hard")
    original = project.state()
    message = project.command(command)
    assert (reasons(undo(message)), project.state()) == ({}, original)


@pytest.mark.parametrize("reason", ["changed", "unexplained"])
def test_after_a_redo_the_person_is_asked_to_choose_again(project, reason):
    with project.running("./script" if reason == "changed" else "sleep 9") as message:
        project.put({"a": "first"})
    if reason == "changed":
        project.put({"a": "second"})
    plan = undo(message, dry_run=True)
    assert undo(message, choose=["a"]).complete
    assert redo(message).complete
    assert reasons(undo(message)) == reasons(plan) == {"a": reason}
