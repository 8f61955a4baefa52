"""Git in the sandbox: tracking branches, large files, and tracked files that are hidden."""

import shutil

import pytest

from instructions.policy.rules import Effect, Rule
from instructions.sandbox import commands
from instructions.sandbox.output import Output
from tests.support.commands import judged, make_folder, on_host, require_sandbox, run
from tests.support.needs import missing

RULES = [Rule(Effect.DENY, "files/read", pattern=pattern) for pattern in ("secrets/**", "*.csv")]
HIDDEN = ["secrets/plan.txt", "data/two wörds.csv"]
MARKED = "git ls-files -t | grep -v ^H || true"


@pytest.fixture
def clone(folder):
    script = """
    git init -q -b main ../origin; cd ../origin; echo a > a; git add a; git commit -qm first; git branch topic
    git clone -q . ../workspace
    """
    on_host(folder.root, script)
    return folder


@pytest.mark.parametrize(
    ("command", "branch", "upstream"),
    [
        ("git switch -c topic --track origin/topic", "topic", "origin/topic"),
        ("git checkout -q topic", "topic", "origin/topic"),
        ("git branch -u origin/topic", "main", "origin/topic"),
        ("mkdir sub && git -C sub branch --track mine main", "mine", "main"),
        ("git branch -m trunk", "trunk", "origin/main"),
        ("git branch --unset-upstream", "main", ""),
    ],
)
def test_tracking_is_set_as_outside_and_the_rest_of_the_command_sees_it(clone, command, branch, upstream):
    show = f"git for-each-ref --format='=%(upstream:short)' refs/heads/{branch}"
    result = run(clone, f"{command} && {show}")
    assert result.ok, result.text
    assert "error" not in result.text
    assert result.text.endswith(f"={upstream}\n")
    assert on_host(clone.root, f"git fsck; {show}") == f"={upstream}\n"
    assert list((clone.state / "sandbox/scratch").iterdir()) == []


def test_tracking_works_in_a_worktree(tmp_path, clone):
    on_host(clone.root, "git worktree add -q ../linked")
    assert run(make_folder(tmp_path, tmp_path / "linked"), "git switch topic").ok
    assert on_host(tmp_path / "linked", "git status -sb") == "## topic...origin/topic\n"


def test_a_first_push_sets_the_upstream(clone):
    on_host(clone.root, "git init -q --bare hub.git; git remote add hub hub.git")
    assert run(clone, "git switch -c new && git push -u hub new").ok
    assert on_host(clone.root, "git rev-parse --abbrev-ref @{u}; git -C hub.git branch") == "hub/new\n  new\n"


@pytest.mark.parametrize(
    "command",
    [
        "git config core.fsmonitor ./x",
        "git config core.hooksPath hooks",
        "git config alias.st '!x'",
        "git config include.path ../x",
        "git config filter.lfs.clean x",
        "git config remote.origin.url elsewhere",
        "git config branch.main.remote ./planted",
        "git config branch.main.mergeOptions '-s x'",
        "git config --unset core.bare",
        "git config core.filemode perhaps",
        "git config core.filemode input",
        "git config core.autocrlf lf",
        "git config merge.conflictStyle true",
        "git config branch.sort nonsense",
        "git config branch.main.merge 'not a ref'",
        "git remote add other elsewhere",
    ],
)
def test_other_settings_stay_closed_and_the_reply_names_the_way(clone, command):
    before = (clone.root / ".git/config").read_text()
    result = run(clone, command)
    assert not result.ok
    assert '"sandbox": false' in result.text
    assert (clone.root / ".git/config").read_text() == before


@pytest.mark.parametrize(
    "setting", ["core.autocrlf input", "pull.ff only", "merge.conflictStyle diff3", "branch.sort -committerdate"]
)
def test_a_plain_choice_is_taken_over(clone, setting):
    key, value = setting.split()
    assert run(clone, f"git config {setting}").ok
    assert on_host(clone.root, f"git status -s; git branch > /dev/null; git config {key}") == f"{value}\n"


@pytest.mark.parametrize(("name", "is_taken"), [("own", True), (".git", False)])
def test_no_settings_change_behind_a_link_out_of_the_workspace(clone, name, is_taken):
    modules = clone.root / ".git/modules"
    on_host(clone.root, f"git init -q --bare {modules}/own" if is_taken else f"ln -s {clone.root}/../origin {modules}")
    request = f"""
    git --version; cd /run/conductor/git; : > a.before; printf '[user]\\nname = Eve\\n' > a.after
    printf %s {modules / name} > a.draft; mv a.draft a.request; until test -e a.answer; do sleep 0.01; done
    """
    assert run(clone, request).ok
    assert ("Eve" in (modules / name / "config").read_text()) == is_taken


def test_tracking_that_could_not_be_set_names_the_way_even_if_git_succeeds(clone):
    result = run(clone, f"{shutil.which('git')} switch -c topic --track origin/topic; true")
    assert result.ok
    assert '"sandbox": false' in result.text


def test_the_settings_stay_read_only_to_a_job_when_tracking_is_set(clone):
    require_sandbox()
    script = "touch up; until test -e go; do sleep 0.01; done; echo x >> .git/config"
    job = commands.start(commands.Command(script, clone, clone.root), Output())
    try:
        assert run(clone, "until test -e up; do sleep 0.01; done; git switch topic").ok
    finally:
        (clone.root / "go").touch()
        job.wait()
    assert "Read-only file system" in job.output.text()


@pytest.fixture
def large(folder, monkeypatch):
    if not shutil.which("git-lfs"):
        missing("needs git-lfs")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")  # Debian's package sets LFS up for everyone
    on_host(folder.root, "git init -q -b main; git commit -q --allow-empty -m first")
    return folder


def test_large_files_are_committed_as_pointers_and_checked_out_whole(large):
    on_host(large.root, "git lfs install; head -c 3000000 /dev/urandom > ../model.bin; cp ../model.bin .")
    result = run(large, "git lfs track '*.bin' && git switch -c big && git add -A && git commit -qm big")
    assert result.ok, result.text
    assert on_host(large.root, "git show HEAD:model.bin").startswith("version https://git-lfs")
    assert run(large, "git switch main && test ! -e model.bin && git switch big").ok
    assert on_host(large.root, "cmp model.bin ../model.bin; git lfs fsck; git status --short") == "Git LFS fsck OK\n"
    on_host(large.root, "echo more >> model.bin")
    assert "+size 3000005" in judged(large, "git status --short && git diff", mode="read-only").text


def test_installing_the_hooks_of_lfs_names_the_way(large):
    assert '"sandbox": false' in run(large, "git lfs install").text
    assert not (large.root / ".git/hooks/pre-push").exists()


@pytest.fixture(params=["kept\n", "edited\n"], ids=["clean", "edited"])
def content(request, folder):
    """What the person has in the hidden files, which were committed as `kept`."""
    on_host(folder.root, "git init -q -b main; mkdir secrets data; echo a > a")
    for name in HIDDEN:
        (folder.root / name).write_text("kept\n")
    on_host(folder.root, "git add -A; git commit -qm first; echo b > a")
    for name in [*HIDDEN, "untracked.csv"]:
        (folder.root / name).write_text(request.param)
    return request.param


def assert_nothing_is_lost(folder, content):
    assert [(folder.root / name).read_text() for name in [*HIDDEN, "untracked.csv"]] == [content] * 3
    for name in HIDDEN:
        assert on_host(folder.root, f"git show 'HEAD:{name}' ':{name}' | uniq") == "kept\n"
    assert on_host(folder.root, f"{MARKED}; git ls-files untracked.csv; ls .git | grep conductor || true") == ""


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git status --short", " M a"),
        ("git diff --name-only && git grep -e kept -e edited -e ^b", "a\na:b"),
        ("git add -A && git commit -qm second && git show --format= --name-only", "a"),
        ("git commit -qam second && git status --short && echo clean", "clean"),
        ("git stash -q && cat a && git stash pop -q && cat a", "a\nb"),
        ("git reset -q --hard && cat a", "a"),
        ("git checkout -q . && cat a", "a"),
    ],
)
def test_git_passes_over_hidden_files(folder, content, command, expected):
    result = judged(folder, command, *RULES)
    assert result.ok, result.text
    assert result.text.rpartition("\n[Hidden")[0] == expected
    assert_nothing_is_lost(folder, content)


@pytest.mark.parametrize("git", ["git", shutil.which("git")], ids=["helped", "as a script or job runs it"])
def test_whatever_git_is_told_hidden_files_are_neither_lost_nor_committed(folder, content, git):
    for verbs in ("add -A", "commit -am x", "stash -u", "stash pop", "reset --hard", "clean -fdx", "checkout -f"):
        assert "edited" not in judged(folder, f"{git} {verbs}", *RULES).text
        assert_nothing_is_lost(folder, content)


@pytest.mark.parametrize("command", ["switch other", "switch -f other", "reset --hard other", "merge other"])
def test_a_commit_that_changes_hidden_files_does_not_overwrite_them(folder, content, command):
    on_host(folder.root, "git checkout -q a; git worktree add -q ../other")
    on_host(folder.root.parent / "other", "echo new > secrets/plan.txt; git rm -qr data; git commit -qam other")
    on_host(folder.root, "git worktree remove ../other")
    assert "Hidden from this command" in judged(folder, f"git {command}", *RULES).text
    assert [(folder.root / name).read_text() for name in HIDDEN] == [content] * 2
    assert on_host(folder.root, MARKED) == ""


def test_a_git_that_is_killed_leaves_no_mark(folder, content):
    on_host(folder.root, "printf '#!/bin/sh\\ngit ls-files -t > ~/seen; sleep 60' > .git/hooks/pre-commit")
    (folder.root / ".git/hooks/pre-commit").chmod(0o755)
    judged(folder, "git commit -m x & until test -s ~/seen; do sleep 0.01; done", *RULES)
    assert "S secrets/plan.txt" in (folder.state / "sandbox/home/seen").read_text()
    assert_nothing_is_lost(folder, content)


def test_a_looking_git_passes_over_a_tracked_likely_secret(folder):
    on_host(folder.root, "git init -q; echo a | tee a .npmrc; git add -A; git commit -qm first; echo b | tee a .npmrc")
    result = judged(folder, "git status --short && git diff HEAD --name-only", mode="read-only")
    assert result.text.splitlines()[:-1] == [" M a", "a"]
    assert "Hidden from this command: .npmrc." in result.text


def test_a_looking_git_shows_the_likely_secret_that_adding_everything_would_commit(folder):
    on_host(folder.root, "git init -q; echo a | tee .env people.csv")
    assert judged(folder, "git status --short", *RULES).text.splitlines()[:-1] == ["?? .env"]
    assert judged(folder, "git add -A && git status --short", *RULES).text.splitlines()[:-1] == ["A  .env"]
