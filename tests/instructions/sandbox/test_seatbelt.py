"""The text of the macOS profile. These tests do not run it."""

import re

import pytest

from instructions.sandbox import seatbelt
from instructions.sandbox.layout import Particulars
from tests.support.commands import make_folder, on_host


def profile(folder, *, network=False, read_only=False):
    return seatbelt.launch(["true"], folder, folder.root, network=network, read_only=read_only).argv[2]


def test_narrower_rules_follow_wider_ones(tmp_path, home):
    root = home / "project"
    folder = make_folder(root, root, frozen=(root / "own",))
    on_host(root, "git init -q; mkdir own ~/.pyenv")
    lines = profile(folder).splitlines()
    expected = [
        "(deny default)",
        '(deny file-write* (subpath "/"))',
        f'(deny file-read* file-write* (subpath "{home}"))',
        f'(allow file-read* (subpath "{home}/.pyenv"))',
        f'(allow file-read* file-write* (subpath "{root}"))',
        f'(deny file-write* (subpath "{root}/.git/config"))',
        f'(deny file-write* (subpath "{root}/.git/hooks"))',
        f'(deny file-read* file-write* (subpath "{root}/data"))',
        f'(deny file-write* (subpath "{root}/own"))',
        f'(allow file-read* file-write* (subpath "{folder.state}/sandbox/home"))',
        f'(deny file-write-unlink (literal "{root}/.git"))',
        f'(deny file-write* (literal "{root}/.git/commondir"))',
    ]
    assert [line for line in lines if line in expected] == expected


@pytest.mark.parametrize("network", [False, True])
def test_the_network_is_allowed_only_on_request(folder, network):
    assert ("(allow network" in profile(folder, network=network)) is network


def test_a_read_only_step_gets_no_write_rule_for_the_workspace(folder):
    text = profile(folder, read_only=True)
    assert f'(allow file-read* (subpath "{folder.root}"))' in text
    assert f'file-read* file-write* (subpath "{folder.root}"))' not in text


def test_a_looking_command_writes_only_in_throwaway_folders_and_reads_nothing_hidden(folder):
    (folder.root / ".env").touch()
    particulars = Particulars(hidden=(folder.root / ".env",))
    launch = seatbelt.launch(["true"], folder, folder.root, network=False, read_only=True, particulars=particulars)
    assert f'(deny file-read* file-write* (subpath "{folder.root}/.env"))' in launch.argv[2]
    writable = re.findall(r'allow file-read\* file-write\* \(subpath "(.*)"', launch.argv[2])
    assert writable == [launch.env["HOME"], launch.env["TMPDIR"]]
    assert all(path.startswith(f"{folder.state}/sandbox/scratch/") for path in writable)


def test_a_folders_name_cannot_add_a_rule(tmp_path):
    text = profile(make_folder(tmp_path, tmp_path / 'a\\")) (allow default'))
    assert f'(subpath "{tmp_path}/a\\\\\\")) (allow default")' in text
