"""What undo puts back, what it leaves, and that redo is its exact reverse."""

import os
import subprocess

import pytest

from conductor.errors import Conflict
from instructions.models import Change
from instructions.undo import git_data, pruning, scanning
from instructions.undo.store import CheckpointError
from tests.support.undoing import COMMIT, reasons, redo, undo

BIG = "head -c 100000 /dev/urandom >"
IGNORE = "printf '*.cfg\\ndata/\\n' > .gitignore"

CASES = {
    "edit, add, delete": ("echo a > a; echo b > b", "sed -i s/a/x/ a; rm b; mkdir -p n/d; echo c > n/d/c"),
    "empty workspace": ("", "echo a > a"),
    "everything removed": ("mkdir d; echo a > d/a", "rm -r d"),
    "executable bits": ("echo a > a; echo b > b; chmod +x b", "chmod +x a; chmod -x b"),
    "permissions": ("echo k > key; chmod 600 key", "chmod 666 key"),
    "shared folders": ("mkdir -m 2775 a; echo a > a/f", "rm -r a; mkdir -m 777 b; echo b > b/f"),
    "symlinks": ("ln -s nowhere l; echo a > a", "ln -sfn ../outside l; rm a; ln -s l a"),
    "file to folder": ("echo a > a", "rm a; mkdir a; echo b > a/b"),
    "folder to file": ("mkdir -p a/b; echo c > a/b/c", "rm -r a; echo a > a"),
    "folder to symlink": ("mkdir a; echo c > a/c; echo c > ../outside/c", "rm -r a; ln -s ../outside a"),
    "private modes": ("mkdir -m 700 d; echo a > d/a; echo k > k; chmod 600 k", "rm -r d k"),
    "empty folder stays": ("mkdir d", "echo a > d/a"),
    "attributes": (r"echo '* text=auto eol=lf ident' > .gitattributes; printf '$Id: 1 $\r\n' > a", "echo > a"),
    "odd names": (r"""touch -- -x ':(top)a' '*' $'a\nb' $'\xff' '中 文' '"q' 'a\b'""", "rm -- ./*"),
    "nested repository": (f"mkdir n; cd n; echo a > a; {COMMIT}", "echo x > n/a; echo b > n/b"),
    "same size and time": ("echo a > a; touch -t 200001010000 a", "echo b > a; touch -t 200001010000 a"),
    "newly ignored": ("echo a > a", "echo a > .gitignore; echo b > a"),
    "no longer ignored": ("mkdir d; touch d/a b; printf 'd/\\nb\\n' > .gitignore", "rm .gitignore"),
    "beside a pipe": ("mkfifo p; echo a > a", "rm a"),
    "empty folders": ("mkdir -p old/er", "rm -r old; mkdir -p new/er"),
    "folders swapped": ("mkdir a b; echo a > a/f; echo b > b/f", "mv a c; mv b a; mv c b"),
    "folder made again": ("mkdir -p a/b; echo a > a/b/f", "rm -r a; mkdir -p a/b; echo b > a/b/f"),
    "oversized file added": ("", f"{BIG} big"),
    "file grown past the limit": ("echo a > a", f"{BIG} a"),
    "oversized file renamed": (f"{BIG} big", "mkdir d; mv big d/moved"),
    "oversized file renamed over another": (f"{BIG} big; echo a > a", "mv big a"),
    "oversized file renamed and replaced": (f"{BIG} big", "mv big old; echo a > big"),
    "ignored file renamed into view": (f"{IGNORE}; echo a > a.cfg", "mv a.cfg shown"),
    "ignored files rotated": (f"{IGNORE}; echo a > 1.cfg; echo bb > 2.cfg", "mv 2.cfg 3.cfg; mv 1.cfg 2.cfg"),
    "ignored folder renamed": (f"{IGNORE}; mkdir -p data/d; echo a > data/d/a", "mv data shown"),
    "taken out of an ignored folder": (f"{IGNORE}; mkdir data; echo a > data/a", "mv data/a ."),
    "moved into an ignored folder": (f"{IGNORE}; echo a > a", "mkdir data; mv a data"),
    "repository moved": (f"mkdir -p libs/x; cd libs/x; echo a > a; {COMMIT}", "mv libs vendor"),
    "repository made": ("", f"mkdir x; cd x; echo a > a; {COMMIT}"),
    "packages moved along": ("mkdir -p a/node_modules/p; touch a/node_modules/p/i a/m", "mv a b"),
}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(("setup", "command"), CASES.values(), ids=CASES)
def test_undo_brings_back_the_earlier_state_and_redo_the_later(project, setup, command):
    project.shell(setup)
    original = project.state()
    message = project.command(command)
    changed = project.state()
    assert changed != original
    for _ in range(2):
        plan = undo(message, dry_run=True)
        assert project.state() == changed
        assert undo(message) == plan
        assert (plan.complete, project.state()) == (True, original)
        assert undo(message).files == ()
        assert (redo(message).complete, project.state()) == (True, changed)


def test_a_later_hand_edit_is_kept_until_the_person_chooses_and_then_redo_returns_it(project):
    project.shell(f"echo a > a; echo b > b; {COMMIT}")
    original = project.state()
    message = project.command("echo x > a; rm b; echo c > c")
    project.put({"a": "by hand"})
    assert undo(message, dry_run=True).note == "The undo would be incomplete: 1 file would be left alone."
    outcome = undo(message)
    assert (outcome.restored, outcome.kept, outcome.complete) == (("b", "c"), ("a",), False)
    assert outcome.note == "The undo is incomplete: 1 file is left alone."
    assert [(one.path, one.kind, one.state) for one in Change.objects.all()] == [
        ("a", "modified", "kept"),
        ("b", "deleted", "undone"),
        ("c", "added", "undone"),
    ]
    assert undo(message, choose=["a"]).complete
    assert project.state() == original
    assert redo(message).restored == ("a", "b", "c")
    assert project.get("a") == b"by hand"


def test_redo_overwrites_nothing_and_works_once_the_way_is_clear(project):
    message = project.command("echo made > a")
    undo(message)
    project.put({"a": "by hand"})
    assert reasons(redo(message)) == {"a": "changed"}
    project.shell("mv a aside")
    assert redo(message).complete
    assert project.files() == {"a": b"made\n", "aside": b"by hand"}


@pytest.mark.parametrize("together", [True, False])
def test_an_undo_that_came_too_early_is_not_spent(project, together):
    project.put({"a": "v0"})
    first, second, third = (project.write("a", f"v{number}") for number in (1, 2, 3))
    project.write("other", "x", chat=1)
    early = undo(first)
    assert (early.kept, early.complete, early.later) == (("a",), False, (third.pk, second.pk))
    if together:
        plan = undo(first, and_later=True, dry_run=True)
        assert [(file.message, file.action) for file in plan.files] == [
            (m.pk, "restore") for m in (third, second, first)
        ]
        assert undo(first, and_later=True, plan=plan.plan).complete
    else:
        assert all(undo(message).complete for message in (third, second, first))
    assert project.files() == {"a": b"v0", "other": b"x"}
    assert redo(first, and_later=True).complete
    assert project.get("a") == b"v3"


def test_only_what_was_shown_is_done(project):
    message = project.command("echo a > a; echo b > b")
    project.put({"a": "by hand"})
    shown = undo(message, dry_run=True)
    project.put({"a": "by hand, again"})
    with pytest.raises(Conflict, match="since the plan was shown"):
        undo(message, plan=shown.plan, choose=["a"])
    assert project.files().keys() == {"a", "b"}
    assert undo(message, plan=undo(message, dry_run=True).plan, choose=["a"]).restored == ("a", "b")


@pytest.mark.parametrize(
    ("command", "copy", "lost"),
    [
        ("gzip big", "big.gz", "big"),
        ("tar czf data.tgz data && rm -r data", "data.tgz", "data/a"),
        ("tar czf data.tgz data && rm data/a", "data.tgz", "data/a"),
        ("mv local.cfg settings && sed -i s/a/b/ settings", "settings", "local.cfg"),
        ("cat big >> notes && rm big", "notes", "big"),
        ("cp big copy && echo > big", "copy", "big"),
        ("tar czf history.tgz .git && rm -rf .git", "history.tgz", ".git"),
    ],
)
def test_what_may_be_the_only_copy_stays_and_what_cannot_come_back_is_named(project, monkeypatch, command, copy, lost):
    monkeypatch.setattr(git_data, "MAX_BYTES", 0)
    project.shell(f"{IGNORE}; git init -q; {BIG} big; mkdir data; echo a | tee notes main.c")
    project.shell("echo a line of data | tee data/a local.cfg")
    message = project.command(f"{command}; echo b > main.c")
    assert f"Undo cannot bring back what was ignored or too large to capture: {lost}." in message.gap
    content = project.get(copy)
    outcome = undo(message)
    assert (outcome.restored, outcome.complete) == (("main.c",), False)
    assert reasons(outcome) == {copy: "only_copy", lost: "uncaptured"}
    assert (outcome.lost, lost in outcome.kept) == ((lost,), (project.root / lost).exists())
    assert project.get(copy) == content
    assert undo(message, choose=[copy, lost]).restored == (copy,)
    redo(message)
    assert project.get(copy) == content


def test_a_copy_made_by_an_earlier_message_stays_when_a_later_one_removed_the_original(project):
    project.shell(f"{BIG} big")
    first = project.command("gzip -k big")
    project.command("rm big")
    assert reasons(undo(first, and_later=True)) == {"big": "uncaptured", "big.gz": "only_copy"}


def test_an_ignored_file_that_was_renamed_and_then_edited_comes_back(project):
    project.shell(f"{IGNORE}; echo a > local.cfg")
    original = project.state()
    message = project.write("settings", "b", message=project.command("mv local.cfg settings"))
    assert (undo(message).complete, project.state()) == (True, original)


@pytest.mark.parametrize("suffix", ["txt", "new.cfg"])
def test_1500_renamed_ignored_files_all_come_back(project, suffix):
    project.shell(IGNORE)
    project.put({f"{number}.cfg": str(number) for number in range(1500)})
    original = project.state()
    with project.running("./rename") as message:
        for number in range(1500):
            (project.root / f"{number}.cfg").rename(project.root / f"{number}.{suffix}")
    assert (len(undo(message).restored), project.state()) == (3000, original)


@pytest.mark.parametrize(
    "command", ["mv a t; mkdir a; mv t a/part", "mv a t; mv b a; mv t b", "mv d/c t; rmdir d; mv t d"]
)
def test_oversized_files_that_no_single_rename_brings_back_stay(project, command):
    project.shell(f"{BIG} a; {BIG} b; touch -t 200001010000 b; mkdir d; {BIG} d/c")
    message = project.command(command)
    changed = project.state()
    plan = undo(message, dry_run=True)
    assert (undo(message).files, plan.complete, project.state()) == (plan.files, False, changed)


def test_a_bulky_ignored_folder_counts_as_one_thing(project, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_IGNORED_FILES", 3)
    project.shell(f"{IGNORE}; mkdir -p data/d; touch data/d/{{1..5}}")
    assert undo(project.command("touch data/d/6")).files == ()
    assert reasons(undo(project.command("tar cf all.tar data; rm -r data"))) == {
        "all.tar": "only_copy",
        "data": "uncaptured",
    }


@pytest.mark.parametrize("path", ["a.cfg", "data/new/a", "big", "node_modules/a"])
def test_a_file_tool_is_undone_whatever_the_size_or_ignore_rule(project, path):
    project.shell(f"{IGNORE}; echo a > a.cfg; mkdir data; {BIG} big")
    original = project.state()
    assert (undo(project.write(path, "x")).restored, project.state()) == ((path,), original)


def test_commands_follow_an_ignored_file_that_a_file_tool_wrote(project):
    project.shell(f"{IGNORE}; echo a > a.cfg")
    project.command("true")
    project.write("a.cfg", "b")
    assert undo(project.command("rm a.cfg")).complete
    assert project.get("a.cfg") == b"b"


@pytest.mark.parametrize("path", ["node_modules/a", "x/__pycache__/a", ".venv/a", ".git/a", "data/a"])
def test_what_a_command_rebuilds_among_ignored_files_is_no_change(project, path):
    project.shell(IGNORE)
    project.put({path: "a"})
    project.put({"build.sh": f"echo changed > {path}; touch {path}.new"})
    project.command("mkdir -p data && sh build.sh")
    assert not Change.objects.exists()


def test_a_refused_write_leaves_no_checkpoint(project):
    project.put({"d/a": "a"})
    assert all(project.write(path, "x").refusal for path in ("d", "d/a/b", "../outside/a", ".git/config", "."))
    assert not Change.with_folders.exists()


def test_packages_that_were_installed_earlier_move_back_with_their_folder(project):
    project.shell("mkdir -p a/node_modules; touch -t 200001010000 a/node_modules")
    project.command("mkdir a/node_modules/p")
    original = project.state()
    assert (undo(project.command("mv a b")).complete, project.state()) == (True, original)


def test_a_repository_is_never_split(project):
    project.shell(f"mkdir -p libs/x; cd libs/x; echo a > a; echo b > b; {COMMIT}")
    message = project.command("mv libs vendor")
    project.put({"vendor/x/a": "by hand"})
    moved = project.state()
    assert (undo(message).restored, project.state()) == ((), moved)
    assert undo(message, choose=["vendor/x/a"]).complete
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=project.root / "libs/x") == b""


@pytest.mark.parametrize("added", ["vendor/new.py", "vendor/d/e/new.py"])
def test_a_moved_repository_does_not_go_back_without_a_file_that_it_gained(project, added):
    project.shell(f"mkdir -p libs/d; cd libs; echo a > d/a; {COMMIT}")
    message = project.command("mv libs vendor")
    project.put({added: "by hand"})
    moved, plan, outcome = project.state(), undo(message, dry_run=True), undo(message)
    assert (outcome.files, reasons(outcome)["vendor/.git"], project.state()) == (plan.files, "added_to", moved)
    assert undo(message, choose=["vendor/.git"]).complete
    assert (project.get(added), (project.root / "libs/.git").is_dir()) == (b"by hand", True)
    assert (redo(message).complete, project.state()) == (True, moved)


def test_caches_ignored_files_and_later_messages_do_not_hold_a_moved_repository_back(project):
    project.put(dict.fromkeys(["libs/a", "libs/__pycache__/a", "libs/node_modules/x/a", "libs/out/a"], "a"))
    project.shell(f"cd libs; echo out/ > .gitignore; {COMMIT}")
    message = project.command("mv libs vendor")
    project.write("vendor/d/new", "new")
    assert undo(message, and_later=True).complete
    assert [path for path in project.files() if not path.startswith("libs/")] == ["vendor/__pycache__/a"]


def test_a_new_repository_that_the_person_has_committed_to_stays(project):
    message = project.command(f"mkdir x; cd x; echo a > a; {COMMIT}")
    project.shell("git -C x -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m mine")
    assert reasons(undo(message)) == {"x/.git": "changed", "x/a": "repository"}


def test_a_flood_of_output_is_named_and_does_not_crowd_out_an_edit(project, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_NEW_BYTES", 100_000)
    project.put({"main.c": "old"})
    original = project.state()
    message = project.command("echo new > main.c; for n in 1 2 3; do head -c 40000 /dev/urandom > out$n; done")
    assert "The checkpoint is incomplete. These were too much to capture" in message.gap
    changed = project.state()
    assert undo(project.command("true")).files == ()
    assert (undo(message).complete, project.state()) == (True, original)
    assert (redo(message).complete, project.state()) == (True, changed)


def test_a_flood_of_files_is_named_and_the_next_command_is_told_the_fix(project, monkeypatch):
    monkeypatch.setattr(scanning, "MAX_FILES", 5)
    project.put({"main.c": "old"})
    original = project.state()
    message = project.command("echo new > main.c; mkdir out; touch out/{1..9}")
    assert message.gap.endswith(": out.")
    with pytest.raises(CheckpointError, match=r"over 5 files.*\.gitignore"):
        project.command("true")
    changed = project.state()
    assert (undo(message).complete, project.state()) == (True, original)
    assert (redo(message).complete, project.state()) == (True, changed)


def test_a_file_stays_when_there_is_no_room_to_keep_it(project, monkeypatch):
    monkeypatch.setattr(pruning, "KEPT_BYTES", 150_000)
    first, second = project.command(f"{BIG} one"), project.command(f"{BIG} two; echo a > a")
    assert undo(first).complete
    assert reasons(undo(second)) == {"two": "no_room"}
    redo(first)
    assert undo(second).restored == ("two",)


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
def test_what_was_unreadable_is_never_deleted(project):
    project.shell("mkdir d; echo a > d/a; echo b > b; chmod 0 d b")
    undo(project.command("chmod 700 d b"))
    assert project.files() == {"d/a": b"a\n", "b": b"b\n"}


def test_undo_never_passes_through_a_symlink(project):
    project.put({"d/a": "a"})
    message = project.command("rm -r d")
    (project.root / "d").symlink_to(project.outside)
    assert reasons(undo(message)) == {"d/a": "blocked"}
    assert list(project.outside.iterdir()) == []


def test_permissions_that_the_person_set_after_a_chmod_stay(project):
    project.shell("echo k > key; chmod 644 key")
    message = project.command("chmod 666 key")
    project.shell("chmod 600 key")
    undo(message)
    assert project.state() == {"key": (0o100600, b"k\n")}


def test_an_undo_of_folders_alone_says_so(project):
    assert "only made or removed folders" in undo(project.command("mkdir empty")).note
    assert project.state() == {}


def test_a_mode_that_the_person_tightened_since_stays(project):
    project.put({"a": "a"})
    message = project.write("a", "b")
    project.shell("chmod 600 a")
    undo(message)
    assert project.state() == {"a": (0o100600, b"a")}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("link", ["", "ln a/f b/f"], ids=["linked by the command", "linked before"])
def test_a_write_through_another_name_of_a_file_is_seen(project, link):
    project.shell(f"mkdir a b; echo a > a/f; {link}")
    undo(project.command("test -e b/f || ln a/f b/f; echo b >> b/f"))
    assert project.get("a/f") == b"a\n"


def test_a_damaged_store_loses_nothing_and_mends_itself(project):
    project.put({"d/a": "old"})
    message = project.command("echo new > d/a")
    for stored in project.folder.state.glob("undo.git/objects/*/*"):
        stored.write_bytes(b"")
    assert reasons(undo(message)) == {"d/a": "damaged"}
    assert project.files() == {"d/a": b"new\n"}
    assert undo(project.command("rm -r d")).complete
    assert project.files() == {"d/a": b"new\n"}
