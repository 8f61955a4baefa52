"""Changes that are easy to miss: those that the kernel does not report, and those among files never captured."""

import mmap
import time

import pytest

from instructions.undo import scanning
from tests.support.undoing import reasons, undo

DESTROYERS = ["rm d/a", "rm -r d", "rm d/*", "echo > d/a", "echo > symlink", "sh -c 'rm $0' d/a", "find d -delete"]


@pytest.fixture
def watched(project):
    project.put({"d/a": "old", ".gitignore": "build/\n", "build/k": "k", "node_modules/p/k": "k"})
    project.shell("ln -s d/a symlink")
    time.sleep(0.06)  # a file that is younger than a tick of the clock is read again anyway
    project.command("true")
    return project


@pytest.mark.parametrize("command", DESTROYERS)
def test_what_the_person_wrote_through_a_link_elsewhere_comes_back(watched, command):
    watched.shell("ln d/a ../outside/a; printf ' and mine' >> ../outside/a; rm ../outside/a")
    assert undo(watched.command(command)).complete
    assert watched.get("d/a") == b"old and mine"


@pytest.mark.parametrize("command", ["rm d/a", "find d -delete"])
def test_what_the_person_wrote_through_an_open_mapping_comes_back(watched, command):
    with (watched.root / "d/a").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        watched.command("true")
        mapping[:] = b"new"
        message = watched.command(command)
    undo(message)
    assert watched.get("d/a") == b"new"


@pytest.mark.parametrize("link", ["build/a", "node_modules/p/a", "../outside/a"])
def test_a_command_that_writes_through_a_link_out_of_sight_is_undone(watched, link):
    watched.command(f"ln d/a {link}")
    undo(watched.command(f"echo clobber > {link}"))
    assert watched.get("d/a") == b"old"


def test_a_write_through_a_link_that_is_gone_again_can_be_chosen(watched):
    message = watched.command("ln d/a ../outside/a; echo > ../outside/a; rm ../outside/a")
    assert reasons(undo(message)) == {"d/a": "unexplained"}
    undo(message, choose=["d/a"])
    assert watched.get("d/a") == b"old"


def test_a_command_that_writes_one_named_file_looks_into_no_other_folder(watched, monkeypatch):
    listed, list_folder = set(), scanning._Scan._list

    def note(scan, draft, *arguments, **options):
        listed.add(draft.prefix)
        list_folder(scan, draft, *arguments, **options)

    monkeypatch.setattr(scanning._Scan, "_list", note)
    watched.command("echo $RANDOM >> d/a 2> /dev/null")
    assert listed == {"", "d/"}


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize("removal", ["rm -r data/*", "rm data/deep/*", "rm data/deep/1", "rm -r data; mkdir data"])
def test_files_that_vanish_from_a_bulky_ignored_folder_are_noticed(project, monkeypatch, removal):
    monkeypatch.setattr(scanning, "MAX_IGNORED_FILES", 3)
    project.put({".gitignore": "data/\n"} | {f"data/deep/{number}": "x" for number in range(5)})
    message = project.command(f"tar czf data.tgz data && {removal}")
    assert message.gap.endswith(": data/*.")
    assert reasons(undo(message)) == {"data.tgz": "only_copy", "data/*": "uncaptured"}


@pytest.mark.parametrize("backup", ["tar czf backup data", "cp data/a backup"])
def test_a_new_backup_is_not_overwritten_with_an_older_one(project, backup):
    project.put({".gitignore": "data/\n", "data/a": "1,2,3\n" * 5000, "main.c": "old"})
    project.shell(backup)
    project.put({"data/a": "4,5,6\n" * 4000, "data/empty": ""})
    outcome = undo(project.command(f"{backup} && rm -r data; echo new > main.c"))
    assert (outcome.kept, outcome.restored) == (("backup",), ("main.c",))


@pytest.mark.parametrize("chat", [0, 1])
@pytest.mark.parametrize("undone", [False, True])
def test_a_copy_stays_when_its_original_was_lost_in_a_later_message(project, chat, undone):
    project.put({".gitignore": "data/\n", "data/a": "only"})
    packing, removing = project.command("tar czf all.tgz data"), project.command("rm -r data", chat)
    if undone:
        undo(removing)
    assert reasons(undo(packing)) == {"all.tgz": "only_copy"}
    assert undo(packing, choose=["all.tgz"]).complete


def test_an_earlier_loss_a_rename_or_another_chats_unrelated_loss_holds_nothing_back(project):
    project.put({".gitignore": "data/\n", "data/a": "a", "data/b": "b", "data/c": "c"})
    project.command("rm data/a")
    message = project.command("echo new > new")
    project.command("mv data/b data/moved")
    project.command("rm data/c", chat=1)
    assert undo(message).complete


@pytest.mark.parametrize("command", ["echo garbage-garbage > data/a", "sed -i s/e/E/ data/*", "cp a data"])
def test_an_ignored_file_that_a_command_plainly_overwrote_is_named(project, command):
    project.put({".gitignore": "data/\n", "data/a": "precious\n", "a": "garbage-garbage"})
    message = project.command(command)
    outcome = undo(message)
    assert (message.gap.endswith(": data/a."), outcome.lost, outcome.complete) == (True, ("data/a",), False)


@pytest.mark.parametrize("path", ["data/deep/1", "node_modules/p/i"])
def test_so_is_one_in_a_folder_that_is_not_listed(project, monkeypatch, path):
    monkeypatch.setattr(scanning, "MAX_IGNORED_FILES", 3)
    project.put({".gitignore": "data/\n", path: "mine"} | {f"data/{number}": "x" for number in range(5)})
    message = project.command(f"echo garbage > {path}; echo new > {path}.new")
    assert (message.gap.endswith(f": {path}."), undo(message).lost) == (True, (path,))


def test_a_listing_that_is_damaged_does_not_stop_a_command(project):
    project.put({"d/a": "old"})
    project.command("true")
    for stored in project.folder.state.glob("undo.git/objects/*/*"):
        stored.write_bytes(b"")
    project.command("echo new > d/a")
    assert project.get("d/a") == b"new\n"
