"""A repository that a command destroys comes back, and ordinary work with git is no change."""

import subprocess

import pytest

from instructions.pipeline.reviewing import message_diff
from instructions.undo import git_data, pruning
from tests.support.server import block
from tests.support.undoing import COMMIT, reasons, redo, undo

AGAIN = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m"
RMTREE = """python3 -c "import shutil; shutil.rmtree('.g' + 'it', ignore_errors=True)" """


def history(folder):
    subprocess.run(["git", "fsck"], cwd=folder, check=True, capture_output=True)
    return subprocess.check_output(["git", "log", "--format=%s"], cwd=folder, text=True).split()


@pytest.fixture
def cloned(project):
    project.shell(f"mkdir -p libs/x; cd libs/x; echo x > x; {COMMIT}; cd ../..; echo a > a; {COMMIT} 2> /dev/null")
    project.command("sh -c true; env")
    project.shell(f"{AGAIN} second")
    return project


@pytest.mark.usefixtures("either_way")
@pytest.mark.parametrize(
    "command",
    [RMTREE, "rm -rf .git; git init -q", "rm -rf .git/objects/??", "rm .git/HEAD", "rm -rf libs", "find . -delete"],
)
def test_a_destroyed_repository_comes_back(cloned, command):
    original = cloned.state()
    message = cloned.command(command)
    destroyed = cloned.state()
    assert (message.gap, message_diff(message).omitted[-1].endswith(".git")) == ("", True)
    for _ in range(2):
        pruning.prune_stores()
        assert (undo(message).complete, cloned.state()) == (True, original)
        assert (redo(message).complete, cloned.state()) == (True, destroyed)
    undo(message)
    assert (history(cloned.root), history(cloned.root / "libs/x")) == (["second", "first"], ["first"])


@pytest.mark.parametrize("command", [f"{AGAIN} third", "git gc -q --prune=now", "git branch b; git branch -D b"])
def test_work_with_git_is_no_change(cloned, command):
    assert undo(cloned.command(command)).files == ()


def test_a_history_that_was_begun_since_stays_until_the_person_chooses(cloned):
    message = cloned.command(f"{RMTREE}; echo b > a")
    cloned.shell(f"rm -r libs; {COMMIT}")
    assert (reasons(undo(message)), history(cloned.root)) == ({".git": "changed"}, ["first"])
    undo(message, choose=[".git"])
    assert history(cloned.root) == ["second", "first"]
    redo(message)
    assert history(cloned.root) == ["first"]


@pytest.mark.parametrize(("command", "lost"), [(RMTREE, ".git"), ("rm -rf .git/objects", ".git/*")])
def test_one_that_is_too_large_to_copy_is_named_at_once(cloned, monkeypatch, command, lost):
    monkeypatch.setattr(git_data, "MAX_BYTES", 100)
    message = cloned.command(command)
    assert (message.gap.endswith(f": {lost}."), undo(message).lost) == (True, (lost,))


def test_a_command_that_cannot_reach_a_repository_copies_none(project):
    project.shell(f"echo a > a; {COMMIT}")
    project.command("echo b >> a")
    assert list(project.folder.state.glob("undo.git/repositories")) == []


def test_a_script_that_guts_the_repository_in_the_sandbox_is_undone(shared, auto):
    subprocess.run(["bash", "-ec", f"echo a > a; {COMMIT}"], cwd=shared.workspace, check=True)
    auto.exchange(block(f"exec::{RMTREE}"))
    assert not (shared.workspace / ".git/HEAD").exists()
    assert shared.call("POST", f"/messages/{auto.overview()['last_message']['id']}/undo")["restored"] == [".git"]
    assert history(shared.workspace) == ["first"]


@pytest.mark.parametrize("place", ["", "x"])
def test_in_the_sandbox_a_repository_moves_whole_or_not_at_all(shared, auto, place):
    (checkout := shared.workspace / "libs" / place).mkdir(parents=True)
    subprocess.run(["bash", "-ec", f"echo a > a; {COMMIT}"], cwd=checkout, check=True)
    reply = auto.exchange(block("exec::mv libs vendor"))
    assert (shared.workspace / "vendor").exists() or (not place and '"sandbox": false' in reply)
    assert shared.call("POST", f"/messages/{auto.overview()['last_message']['id']}/undo")["complete"]
    assert ([path.name for path in shared.workspace.iterdir()], history(checkout)) == (["libs"], ["first"])
