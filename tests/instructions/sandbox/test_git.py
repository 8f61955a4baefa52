import pytest

from tests.support.commands import make_folder, on_host, run

INIT = "git init -q; echo a > a; git add a; git commit -qm first"
COMMIT = "echo b > b && git add b && git commit -qam second"
SUBMODULE = (
    f"mkdir ../library; (cd ../library; {INIT}); "
    "git -c protocol.file.allow=always submodule -q add ../library vendor/lib; git commit -qm library"
)


def test_a_commit_has_the_persons_identity_and_global_ignores(home, folder):
    on_host(home, "mkdir -p .config/git; echo '*.swp' > .config/git/ignore; git config --global github.token secret")
    assert run(folder, "git init -q && touch a a.swp && git add . && git commit -qm first").ok
    assert on_host(folder.root, "git log --format='%an <%ae>'; git ls-files") == 'Ada "A" Ö <ada@example.com>\na\n'
    assert "secret" not in run(folder, "git config --list").text


def test_a_commands_own_global_settings_last(folder):
    assert run(folder, "git config --global alias.st status").ok
    assert run(folder, "git config --global alias.st").text == "status\n"


@pytest.mark.parametrize(
    ("setup", "place"),
    [
        pytest.param("", "main", id="repository"),
        pytest.param("mkdir sub", "main/sub", id="subfolder"),
        pytest.param("git worktree add -q ../linked", "linked", id="worktree"),
        pytest.param("git worktree add -q ../linked; mkdir ../linked/sub", "linked/sub", id="worktree's subfolder"),
        pytest.param(SUBMODULE, "main/vendor/lib", id="submodule"),
    ],
)
def test_commits_work_and_hooks_and_config_stay_closed(tmp_path, setup, place):
    on_host(tmp_path, f"mkdir main; cd main; {INIT}; {setup}")
    folder = make_folder(tmp_path, tmp_path / place)
    result = run(folder, COMMIT)
    assert result.ok, result.text
    assert on_host(folder.root, "git show --format=%s --name-status").split()[:2] == ["second", "A"]
    for attempt in ('echo x > "$(git rev-parse --git-path hooks)/pre-commit"', "git config core.pager x", "touch ../x"):
        assert not run(folder, attempt).ok


@pytest.mark.parametrize(
    ("setup", "attempt"),
    [
        ("", "echo x > .git/hooks/pre-commit"),
        ("", "echo x >> .git/config"),
        ("", "ln .git/config alias"),
        ("", "mv .git moved"),
        ("", "mv .git/hooks .git/moved"),
        ("rm -r .git/hooks", "mkdir -p .git/hooks && echo x > .git/hooks/pre-commit"),
        ("git config core.hooksPath tools/hooks", "mkdir -p tools/hooks && echo x > tools/hooks/pre-commit"),
        ("git config core.hooksPath tools/hooks", "mv tools moved"),
        ("git config --global core.hooksPath .hooks", "mkdir -p .hooks && echo x > .hooks/pre-commit"),
        ("git config include.path ../shared.conf", "echo x > shared.conf"),
        ("git config extensions.worktreeConfig true", "echo x > .git/config.worktree"),
        ("mv .git/hooks hooks; ln -s ../hooks .git/hooks", "echo x > hooks/pre-commit"),
        ("ln -s ../../a .git/hooks/pre-commit", "echo x > a"),
        ("git worktree add -q inner", "echo x > inner/.git"),
        ("git worktree add -q inner", "echo x > .git/worktrees/inner/commondir"),
        ("git worktree add -q ../outer", "echo x > .git/worktrees/outer/commondir"),
        ("git worktree add -q ../outer", "rm .git/worktrees/outer/HEAD"),
        ("git init -q inner", "echo x > inner/.git/hooks/pre-commit"),
        (SUBMODULE, "echo x > .git/modules/vendor/lib/hooks/pre-commit"),
        (SUBMODULE, "echo x >> .git/modules/vendor/lib/config"),
        (SUBMODULE, "mv .git/modules .git/moved"),
        (SUBMODULE, "echo x > vendor/lib/.git"),
    ],
    ids=lambda value: "submodule" if value == SUBMODULE else None,
)
def test_what_git_would_run_outside_cannot_be_changed(folder, setup, attempt):
    on_host(folder.root, f"{INIT}; {setup}")
    result = run(folder, attempt)
    assert not result.ok
    assert any(reason in result.text for reason in ("Read-only file system", "resource busy", "cross-device"))
    assert run(folder, COMMIT).ok


def test_a_commondir_file_is_removed_as_it_appears(folder):
    on_host(folder.root, INIT)
    result = run(folder, "echo ../planted > .git/commondir; while test -e .git/commondir; do sleep 0.01; done")
    assert result.error == "changed a protected path"
    assert not (folder.root / ".git/commondir").exists()


def test_a_symlink_to_the_hooks_is_put_back(folder):
    on_host(folder.root, f"{INIT}; mv .git/hooks hooks; ln -s ../hooks .git/hooks")
    assert not run(folder, "ln -sfn ../planted .git/hooks").ok
    assert str((folder.root / ".git/hooks").readlink()) == "../hooks"


@pytest.mark.parametrize(
    "plant",
    [
        "echo gitdir: {0}/.git > .git",
        "echo gitdir: {0}/.git/worktrees/linked > .git",
        "ln -s {0}/.git .git",
        "git init -q && echo {0}/.git > .git/commondir",
        "git init -q && git config core.hooksPath {0}/.git",
        "git init -q && git config core.excludesFile {0}/.git/HEAD",
    ],
)
def test_a_planted_pointer_opens_no_other_repository(tmp_path, folder, plant):
    on_host(tmp_path, f"mkdir other; cd other; {INIT}; git worktree add -q ../linked")
    assert run(folder, plant.format(tmp_path / "other")).ok
    result = run(folder, f"echo started; cat ~/.gitignore {tmp_path}/other/.git/HEAD")
    assert result.text.startswith("started")
    assert "refs/heads" not in result.text


@pytest.mark.parametrize(
    "plant",
    [
        "mkfifo .git",
        "ln -s .git .git",
        "printf 'gitdir: \\0\\377' > .git",
        "printf 'gitdir: %05000d' 0 > .git",
        "git init -q; rm -r .git/hooks; ln -s hooks .git/hooks",
        "git init -q; git config core.hooksPath $(printf %05000d 0)",
        "git init -q; git config include.path config",
        "git init -q; echo '[broken' > .git/config",
        "mkdir .venv; mkfifo .venv/pyvenv.cfg",
        "mkdir .venv; printf 'home = /%05000d/bin' 0 > .venv/pyvenv.cfg",
    ],
)
def test_a_broken_project_does_not_stop_later_commands(folder, plant):
    assert run(folder, plant).ok
    assert run(folder, "echo fine").text == "fine\n"


def test_a_repository_of_dotfiles_does_not_open_the_home_folder(tmp_path, home):
    on_host(home, INIT)
    folder = make_folder(tmp_path, home / "project")
    assert not run(folder, "cat ../a").ok
    assert not run(folder, "cat ../.git/HEAD").ok
