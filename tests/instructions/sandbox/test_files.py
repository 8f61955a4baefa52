import os
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from instructions.sandbox import commands, processes
from instructions.sandbox.output import Output
from instructions.tools.base import StepContext
from tests.support.commands import make_folder, on_host, require_sandbox, run


def put(path, text="secret\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize("place", ["workspace", "home/code/my 项目"])
def test_the_workspace_is_writable_and_what_is_around_it_is_not(tmp_path, place):
    folder = make_folder(tmp_path, tmp_path / place)
    assert run(folder, "echo in > a.txt; pwd").text == f"{folder.root}\n"
    assert (folder.root / "a.txt").read_text() == "in\n"
    result = run(folder, "echo out > ../b.txt")
    assert not result.ok
    assert '"sandbox": false' in result.text
    assert not (folder.root.parent / "b.txt").exists()


def test_system_folders_are_mounted_read_only(folder):
    assert run(folder, "for d in / /usr /etc /run; do test -w $d && echo $d; done; true").text == ""


def test_no_capabilities_or_stray_descriptors_reach_a_command(folder):
    on_host(folder.root, "git init -q")
    assert run(folder, "grep ^Cap /proc/self/status | cut -f2 | sort -u").text == "0000000000000000\n"
    assert run(folder, "ls /proc/$$/fd; true").text.split() == ["0", "1", "2"]


@pytest.mark.parametrize("variable", ["HOME", "TMPDIR"])
def test_private_folders_last_and_belong_to_one_workspace(tmp_path, folder, variable):
    assert run(folder, f"echo kept > ${variable}/note").ok
    assert run(folder, f"cat ${variable}/note").text == "kept\n"
    assert not run(make_folder(tmp_path, tmp_path / "other"), f"cat ${variable}/note").ok
    assert len(list(folder.state.rglob("note"))) == 1


@pytest.mark.parametrize("inside", [True, False], ids=["in the workspace", "beside it"])
@pytest.mark.parametrize(
    "attempt", ["cat {0}/key", "ls {0}", "echo x > {0}/key", "echo x > {0}/new", "mv {0} x", "mv {0}/../../deep x"]
)
def test_the_data_folder_is_hidden(tmp_path, inside, attempt):
    base = tmp_path / ("workspace/deep" if inside else "deep")
    key = put(base / "data/key")
    result = run(make_folder(base, tmp_path / "workspace"), attempt.format(key.parent))
    assert not result.ok
    assert "secret" not in result.text
    assert key.read_text() == "secret\n"
    assert not key.with_name("new").exists()


def test_a_hidden_folder_stays_hidden_in_a_readable_one(tmp_path):
    shown, key = put(tmp_path / "docs/a", "shown\n"), put(tmp_path / "docs/extension/key")
    folder = make_folder(tmp_path, readable=(shown.parent,), hidden=(key.parent,))
    assert run(folder, f"cat {shown}").text == "shown\n"
    assert not run(folder, f"cat {key}").ok
    assert not run(folder, f"echo x > {shown}").ok


@pytest.mark.parametrize("attempt", ["echo x > lib/own/a.py", "rm lib/own/a.py", "mv lib/own x", "mv lib x"])
def test_frozen_code_can_be_read_but_not_changed(folder, attempt):
    code = put(folder.root / "lib/own/a.py", "code\n")
    folder = replace(folder, frozen=(code.parent,))
    assert not run(folder, attempt).ok
    assert run(folder, "touch lib/other; cat lib/own/a.py").text == "code\n"


@pytest.mark.parametrize(
    ("name", "visible"),
    [
        (".ssh/id_ed25519", False),
        (".cargo/credentials.toml", False),
        (".local/share/uv/credentials/credentials.toml", False),
        (".nvm/.npmrc", False),
        (".cargo/bin/cargo", True),
        (".rustup/settings.toml", True),
        (".pyenv/versions/3.12/bin/python", True),
        (".nvm/versions/node/v22/bin/node", True),
        (".local/share/uv/python/cpython/bin/python", True),
    ],
)
def test_only_toolchains_show_in_the_home_folder(home, folder, name, visible):
    file = put(home / name)
    assert run(folder, f"cat {file}").ok is visible
    assert not run(folder, f"echo x > {file}").ok


def test_a_program_on_the_path_runs_and_its_neighbours_stay_hidden(home, folder, monkeypatch):
    put(home / "dotfiles/bin/hello", "#!/bin/sh\necho hello\n").chmod(0o755)
    (home / "bin").symlink_to("dotfiles/bin")
    monkeypatch.setenv("PATH", f"{home}/bin:{home}:{os.environ['PATH']}")
    assert run(folder, "hello").text == "hello\n"
    for file in (put(home / "dotfiles/token"), put(home / "token")):
        result = run(folder, f"cat {file}")
        assert not result.ok
        assert '"sandbox": false' in result.text


def test_a_virtual_environments_base_shows_only_if_it_is_python(home, folder):
    library, other = put(home / "python/lib/python3.12/os.py"), put(home / "private/lib/notes")
    for file, visible in ((library, True), (other, False)):
        put(folder.root / ".venv/pyvenv.cfg", f"home = {home / file.relative_to(home).parts[0]}/bin\n")
        assert run(folder, f"cat {file}").ok is visible


def test_a_path_entry_in_the_workspace_cannot_be_pointed_at_the_home_folder(home, folder, monkeypatch):
    key = put(home / ".ssh/key")
    monkeypatch.setenv("PATH", f"{folder.root}/bin:{os.environ['PATH']}")
    assert run(folder, f"ln -s {key.parent} bin").ok
    assert not run(folder, f"cat {key}").ok


def test_the_server_follows_no_symlink_left_in_the_private_home(home, folder):
    victim = put(home / "victim")
    assert run(folder, f"ln -sf {victim} ~/.gitconfig; rm ~/.gitignore; mkdir ~/.gitignore; chmod 0 ~").ok
    put(home / ".gitconfig", "[user]\nname = Renamed\n")
    assert run(folder, "git config user.name").text == "Renamed\n"
    assert victim.read_text() == "secret\n"


def test_a_symlink_left_in_the_temp_folder_is_no_mount_point(tmp_path, folder):
    with tempfile.TemporaryDirectory(dir="/tmp") as listed:
        (tmp_path / "victim").mkdir()
        assert run(folder, f"ln -s {tmp_path}/victim {listed}").ok
        file = put(Path(listed, "docs/a"), "shown\n")
        assert run(replace(folder, readable=(file.parent,)), f"cat {file}").text == "shown\n"
    assert list((tmp_path / "victim").iterdir()) == []


def test_a_folder_swapped_for_a_symlink_while_a_command_starts_is_not_mounted(home, folder, monkeypatch):
    require_sandbox()
    on_host(folder.root, "git init -q")
    key, spawn = put(home / ".ssh/key"), processes.spawn

    def swap(launch):
        shutil.rmtree(folder.root / ".git/hooks")
        (folder.root / ".git/hooks").symlink_to(key.parent)
        return launch

    monkeypatch.setattr(processes, "spawn", lambda plan, *rest, **more: spawn(lambda: swap(plan()), *rest, **more))
    running = commands.start(commands.Command("cat .git/hooks/key", folder, folder.root), Output())
    running.wait()
    assert running.output.text().endswith("hooks was moved\n")


def test_a_read_only_step_looks_but_cannot_change(folder):
    on_host(folder.root, "git init -q; echo a > a")
    step = StepContext(folder, read_only=True)
    assert run(step, "git status --short; echo x > $TMPDIR/x").text == "?? a\n"
    for attempt in ("echo b > a", "git add a"):
        assert "workspace read-only" in run(step, attempt).text
    assert on_host(folder.root, "git status --short; cat a") == "?? a\na\n"


def test_without_the_sandbox_a_command_reaches_the_home_folder(home, folder):
    assert run(folder, "echo x > ~/made", sandbox=False).ok
    assert (home / "made").exists()
