"""Patches, checked by having git apply them to a copy of the workspace as it was."""

import shutil
import subprocess

import pytest

from conductor.errors import Conflict
from instructions.pipeline.reviewing import changes_to, conversation_diff, message_diff
from instructions.undo import patches
from tests.support.undoing import Project, undo

CASES = {
    "text": ("seq 9 > a; echo b > b", "sed -i s/5/five/ a; rm b; mkdir d; printf 'no newline' > d/c; touch empty"),
    "binary": (r"printf '\0\1' > a", r"printf '\0\2' > a; head -c 9000 /dev/urandom > b"),
    "not UTF-8": (r"printf 'caf\xe9\n' > a", r"printf 'th\xe9\n' >> a; (seq 3000; printf '\0') > late"),
    "CRLF and attributes": (r"printf 'a\r\nb\r\n' > a", r"printf 'c\r\n' >> a; echo 'b -diff' > .gitattributes"),
    "modes": ("echo a > a; echo b > b; chmod +x b", "chmod +x a; chmod -x b"),
    "symlinks": ("ln -s a l; echo f > f", "ln -sfn b l; rm f; ln -s l f"),
    "renames": ("seq 99 > a; seq 50 | gzip > b", "mv a c; echo 100 >> c; mv b d"),
    "odd names": ("", r"""for n in $'\xff' $'a\nb' '中 文' '"q' -x; do echo a > "./$n"; done"""),
    "file and folder swap": ("echo a > a; mkdir b; echo b > b/b", "rm -r a b; mkdir a; echo x > a/a; echo y > b"),
}


def applied(copy, patch):
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch.encode(), cwd=copy.root, check=True)
    return copy.state()


@pytest.mark.parametrize(("setup", "command"), CASES.values(), ids=CASES)
def test_git_applies_a_messages_patch(project, tmp_path, setup, command):
    project.shell(setup)
    copy = Project(shutil.copytree(project.root, tmp_path / "copy", symlinks=True))
    diff = message_diff(project.command(command))
    assert (applied(copy, diff.patch), diff.omitted) == (project.state(), ())
    assert ("rename from a\nrename to c" in diff.patch) == command.startswith("mv a c")


def test_a_conversations_diff_is_the_net_of_what_is_in_effect(project, tmp_path):
    project.put({"a": "0\n", "same": "same\n"})
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    project.command("echo 1 > a; echo x > same; touch passing")
    project.write("a", "2\n")
    project.command("echo same > same; rm passing; echo b > b")
    undone = project.write("undone", "x")
    undo(undone)
    diff = conversation_diff(project.chats[0].pk)
    assert [(file.path, file.kind) for file in diff.files] == [("a", "modified"), ("b", "added")]
    assert applied(copy, diff.patch) == project.state()
    assert "+x" in message_diff(undone).patch
    assert conversation_diff(project.chats[1].pk).files == ()


@pytest.mark.parametrize(
    ("theirs", "later", "own"),
    [
        ("echo theirs >> f", "echo z >> f", "A b c z"),
        ("sed -i 1itheirs f", "sed -i 1iz f", "z A b c"),
        ("sed -i s/b/theirs/ f", "sed -i s/c/C/ f", "A b C"),
        ("sed -i s/b/theirs/ f", "sed -i /theirs/az f", "A b z c"),
        ("sed -i /b/d f", "printf 'x\\n' > f", "x b"),
        ("rm f", "echo z > f", "z"),
        ("echo theirs >> f", "rm f", None),
    ],
)
@pytest.mark.parametrize("who", ["person", "chat"])
def test_a_conversations_patch_holds_only_its_own_lines(project, tmp_path, who, theirs, later, own):
    project.put({"f": "a\nb\nc\n"})
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    project.command("sed -i s/a/A/ f")
    project.shell(theirs) if who == "person" else project.command(theirs, chat=1)
    project.command(later)
    diff = conversation_diff(project.chats[0].pk)
    applied(copy, diff.patch)
    assert (diff.mixed, copy.files()) == ((), {"f": f"{own} ".replace(" ", "\n").encode()} if own else {})


def test_a_diff_names_the_files_whose_changes_cannot_be_told_from_someone_elses(project, tmp_path):
    project.put({"binary": "\0\n", "built on": "0\n", "own": "0\n"})
    copy = Project(shutil.copytree(project.root, tmp_path / "copy"))
    project.command("echo 1 | tee -a *")
    project.shell("echo theirs | tee -a b*")
    last = project.command("sed -i s/theirs/ours/ b*; echo 2 >> own")
    done = project.state()
    with project.running("sleep 9") as waiting:
        project.put({"saved": "by hand"})
    diff = conversation_diff(project.chats[0].pk)
    assert (diff.mixed, applied(copy, diff.patch)) == (("binary", "built on"), done)
    assert (message_diff(last).mixed, message_diff(waiting).mixed) == ((), ("saved",))


def test_what_was_not_captured_is_listed_and_said_to_be_left_out(project):
    diff = message_diff(project.command("head -c 100000 /dev/zero > big; echo a > a"))
    assert ([file.path for file in diff.files], diff.omitted, "big" in diff.patch) == (["a", "big"], ("big",), False)


def test_large_binaries_are_left_out_and_text_of_that_size_is_not(project, monkeypatch):
    monkeypatch.setattr(patches, "MAX_BINARY_BYTES", 1000)
    diff = message_diff(project.command("head -c 2000 /dev/zero > large; head -c 9 large > small; seq 2000 > text"))
    assert (diff.omitted, "b/small" in diff.patch, "+2000" in diff.patch) == (("large",), True, True)


def test_who_changed_a_path(project):
    first, second = project.write("src/a", "1"), project.command("echo 2 > src/a; mkdir Src; touch Src/b src2", chat=1)

    def found(path):
        return [(one.checkpoint.instruction.message, one.path) for one in changes_to(path)]

    assert found("src/a") == found("./src/") == found(f"{project.root}/src") == [(second, "src/a"), (first, "src/a")]
    assert (len(found("")), found("sr"), found("../x")) == (4, [], [])


def test_no_configuration_makes_a_diff_run_a_program(project, monkeypatch):
    program = f"touch {project.outside}/ran"
    config = f'[core]\nfsmonitor = {program}\n[diff]\nexternal = {program}\n[diff "x"]\ntextconv = {program}\n'
    project.shell("git init -q")
    project.put(dict.fromkeys([".git/config", ".gitconfig"], config) | {".gitattributes": "* diff=x"})
    monkeypatch.setenv("HOME", str(project.root))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(project.root / ".gitconfig"))
    assert "+a" in message_diff(project.command("echo a > a")).patch
    assert list(project.outside.iterdir()) == []


def test_without_git_undo_works_and_a_diff_names_the_fix(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    message = project.write("a", "a")
    with pytest.raises(Conflict, match="Install it"):
        message_diff(message)
    assert undo(message).restored == ("a",)
