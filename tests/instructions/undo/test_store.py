import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from instructions.undo import capturing, snapshots
from instructions.undo import store as store_module
from instructions.undo.store import Change, CheckpointError, Restored, Store
from tests.support.files import Disk

COMMIT = "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com commit -qm first"


@pytest.fixture
def disk(tmp_path):
    return Disk.under(tmp_path)


@pytest.fixture
def store(disk):
    return Store(disk.folder)


def shell(disk, command):
    subprocess.run(["bash", "-ec", command], cwd=disk.root, check=True)


def step(disk, store, command, also=()):
    before = store.snapshot(also)
    shell(disk, command)
    return before, store.snapshot(also)


CASES = {
    "edit, add, delete": ("echo a > a; echo b > b", "sed -i s/a/x/ a; rm b; mkdir -p n/d; echo c > n/d/c"),
    "empty workspace": ("", "echo a > a"),
    "everything removed": ("mkdir d; echo a > d/a", "rm -r d"),
    "executable bits": ("echo a > a; echo b > b; chmod +x b", "chmod +x a; chmod -x b"),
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
}


@pytest.mark.parametrize(("setup", "command"), CASES.values(), ids=CASES)
def test_restore_brings_back_the_earlier_state(disk, store, setup, command):
    shell(disk, setup)
    original = disk.state()
    before, after = step(disk, store, command)
    assert disk.state() != original
    assert store.restore(before, after).kept == ()
    assert disk.state() == original
    assert store.restore(before, after) == Restored((), ())


def test_changes_are_named_and_a_later_hand_edit_is_kept(disk, store):
    shell(disk, f"echo a > a; echo b > b; {COMMIT}")
    original = disk.state()
    before, after = step(disk, store, "echo x > a; rm b; echo c > c")
    assert store.changes(before, after) == (Change("a", "modified"), Change("b", "deleted"), Change("c", "added"))
    disk.put({"a": "by hand"})
    assert store.restore(before, after) == Restored(("b", "c"), ("a",))
    assert disk.state() == original | {"a": (original["a"][0], b"by hand")}


def test_an_unchanged_workspace_keeps_its_id(disk, store):
    shell(disk, "mkdir -p d/e empty node_modules; touch d/e/a d/b.log; echo '*.log' > .gitignore")
    assert store.snapshot() == store.snapshot() == store.snapshot()


def test_named_files_are_restored_even_if_ignored(disk, store):
    disk.put({".gitignore": ".env\nbuild/\n", ".env": "a", "build/other": "b"})
    original = disk.state()
    store.restore(*step(disk, store, "echo x > .env; echo y > build/new", also=[".env", "build/new"]))
    assert disk.state() == original


@pytest.mark.parametrize("path", ["private/a", "installed/a", "node_modules/a", "x/__pycache__/a", ".venv/a", ".git/a"])
def test_what_is_never_captured(disk, store, path):
    disk.put({path: "a"})
    assert store.changes(*step(disk, store, f"echo changed > {path}", also=["private/a"])) == ()


@pytest.mark.parametrize(("old", "new"), [(1, 200), (200, 1)])
def test_a_file_that_crosses_the_size_limit_is_reported_and_left(disk, store, monkeypatch, old, new):
    monkeypatch.setattr(snapshots, "MAX_FILE_BYTES", 100)
    disk.put({"a": bytes(old)})
    assert store.restore(*step(disk, store, f"head -c {new} /dev/zero > a")) == Restored((), ("a",))
    assert disk.get("a") == bytes(new)


@pytest.mark.parametrize(("command", "path"), [("mv .env shown", "shown"), ("mv data shown", "shown/a")])
def test_the_only_copy_of_a_renamed_ignored_file_is_kept(disk, store, command, path):
    disk.put({".gitignore": ".env\ndata/\n", ".env": "a", "data/a": "a"})
    assert store.restore(*step(disk, store, command)) == Restored((), (path,))


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read everything")
def test_what_was_unreadable_is_never_deleted(disk, store):
    shell(disk, "mkdir d; echo a > d/a; echo b > b; chmod 0 d b")
    store.restore(*step(disk, store, "chmod 700 d b"))
    assert (disk.get("d/a"), disk.get("b")) == (b"a\n", b"b\n")


def test_restore_never_passes_through_a_symlink(disk, store):
    disk.put({"d/a": "a"})
    before, after = step(disk, store, "rm -r d")
    (disk.root / "d").symlink_to(disk.outside)
    assert store.restore(before, after) == Restored((), ("d/a",))
    assert list(disk.outside.iterdir()) == []


def test_no_configuration_makes_the_store_run_a_program(disk, store, monkeypatch):
    program = f"touch {disk.outside}/ran"
    config = f'[core]\nfsmonitor = {program}\n[filter "x"]\nclean = {program}\n'
    shell(disk, "git init -q; git init -q n")
    disk.put(dict.fromkeys([".git/config", "n/.git/config", ".gitconfig"], config) | {".gitattributes": "* filter=x"})
    monkeypatch.setenv("HOME", str(disk.root))
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(disk.root / ".gitconfig"))
    assert store.restore(*step(disk, store, "echo a > n/a")).restored == ("n/a",)
    assert list(disk.outside.iterdir()) == []


@pytest.mark.parametrize("name", ["index.lock", "index", "memory.json"])
def test_what_a_kill_leaves_behind_is_mended(disk, store, name):
    disk.put({"a": "a"})
    before = store.snapshot()
    (disk.folder.state / "undo.git" / name).write_text("damaged")
    disk.put({"a": "changed"})
    assert store.changes(before, store.snapshot()) == (Change("a", "modified"),)


def test_snapshots_from_many_threads_each_hold_their_file(disk, store):
    before = store.snapshot()

    def change(name):
        disk.put({name: name})
        return Change(name, "added") in store.changes(before, Store(disk.folder).snapshot())

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(change, "abcdefghijkl"))


def test_too_many_files_are_refused(disk, store, monkeypatch):
    monkeypatch.setattr(capturing, "MAX_FILES", 5)
    disk.put({f"d/{n}": "" for n in range(6)})
    with pytest.raises(CheckpointError, match=r"over 5 files.*\.gitignore"):
        store.snapshot()


def test_pruning_frees_space_and_spares_kept_and_recent_snapshots(disk, store, monkeypatch):
    dropped = step(disk, store, "head -c 500000 /dev/urandom > big")
    kept = step(disk, store, "rm big; echo a > a")[1], step(disk, store, "echo b > a")[1]
    store.prune(kept)
    assert store.changes(*dropped) == (Change("big", "added"),)
    monkeypatch.setattr(store_module, "GRACE_SECONDS", -1)
    store.prune(kept)
    assert store.size_bytes() < 50_000
    with pytest.raises(CheckpointError, match="no longer"):
        store.changes(*dropped)
    assert store.restore(*kept).restored == ("a",)
    store.prune((), force=True)
    assert store.size_bytes() == 0
    assert store.changes(*step(disk, store, "rm a")) == (Change("a", "deleted"),)


def test_a_machine_without_git_is_told_the_fix(store, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert not Store.available()
    with pytest.raises(CheckpointError, match="Install it"):
        store.snapshot()
