"""The text of the macOS profile, and what goes with it. These tests do not run it."""

import os
import re
from pathlib import Path

import psutil
import pytest

from instructions.sandbox import advice, apple_tools, commands, seatbelt, short_paths, supervisor
from instructions.sandbox.layout import Particulars
from instructions.sandbox.probe import SEATBELT, SandboxStatus
from tests.support.commands import make_folder, on_host


@pytest.fixture(autouse=True)
def short_names(tmp_path, monkeypatch):
    """No test makes a link in the machine's own /private/tmp. One that wants links makes this folder."""
    monkeypatch.setattr(short_paths, "PARENT", tmp_path / "t")
    return tmp_path / "t"


def launch(folder, *, read_only=False, **particulars):
    particulars = Particulars(**particulars)
    return seatbelt.launch(["true"], folder, folder.root, network=False, read_only=read_only, particulars=particulars)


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
    text = profile(folder, network=network)
    assert [word in text for word in ("(local ip", "(remote ip", "mDNSResponder", "SecurityServer")] == [network] * 4


def test_a_read_only_step_gets_no_write_rule_for_the_workspace(folder):
    text = profile(folder, read_only=True)
    assert f'(allow file-read* (subpath "{folder.root}"))' in text
    assert f'file-read* file-write* (subpath "{folder.root}"))' not in text


def test_a_looking_command_writes_only_in_throwaway_folders_and_reads_nothing_hidden(folder):
    (folder.root / ".env").touch()
    particulars = Particulars(hidden=(folder.root / ".env",))
    launch = seatbelt.launch(["true"], folder, folder.root, network=False, read_only=True, particulars=particulars)
    assert f'(deny file-read* file-write* (subpath "{folder.root}/.env"))' in launch.argv[2]
    assert f'(allow file-read-metadata (literal "{folder.root}/.env"))' in launch.argv[2]
    writable = re.findall(r'allow file-read\* file-write\* \(subpath "(.*)"', launch.argv[2])
    assert writable == [launch.env["HOME"], launch.env["TMPDIR"]]
    assert all(path.startswith(f"{folder.state}/sandbox/scratch/") for path in writable)


def test_a_folders_name_cannot_add_a_rule(tmp_path):
    text = profile(make_folder(tmp_path, tmp_path / 'a\\")) (allow default'))
    assert f'(subpath "{tmp_path}/a\\\\\\")) (allow default")' in text


@pytest.mark.parametrize("read_only", [False, True])
def test_unix_sockets_are_allowed_only_where_the_command_may_write(folder, read_only):
    (secret := folder.root / "secret").mkdir()
    started = launch(folder, read_only=read_only, hidden=(secret,))
    rules = re.findall(r'\((\w+) network-outbound \(remote unix-socket \(subpath "(.*)"', started.argv[2])
    own = [("allow", started.home), ("allow", started.temp)]
    assert rules == (own if read_only else [("allow", str(folder.root)), ("deny", str(secret)), *own])


def test_devices_and_here_documents_follow_the_rules_that_would_close_them(folder):
    text = profile(folder)
    last_folder = text.rindex("(deny file-read* file-write*")
    assert all(text.index(word) > last_folder for word in ('"/dev/null"', '"/dev/ptmx"', "sh-thd"))
    pattern = re.search(r'regex #"(.*sh-thd.*)"', text)[1]
    names = ["/private/var/tmp/sh-thd-1700", "/private/tmp/sh-thd1700", "/private/tmp/a", "/private/tmp/sh-thd-1/a"]
    assert [bool(re.search(pattern, name)) for name in names] == [True, True, False, False]


@pytest.mark.parametrize(("name", "allowed"), [("hw.ncpu", True), ("kern.osrelease", True), ("kern.procargs2", False)])
def test_no_rule_gives_out_another_programs_environment(name, allowed):
    (rule,) = (line for line in seatbelt.trial_profile().splitlines() if "sysctl-read" in line)
    families = tuple(re.findall(r'sysctl-name-prefix "(.*?)"', rule))
    assert (name.startswith(families) or f'"{name}"' in rule) is allowed


def test_every_rule_is_closed_on_its_own_line(folder):
    lines = (profile(folder, network=True) + seatbelt.trial_profile()).splitlines()
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    assert [line for line in bare if line.count("(") != line.count(")") or '"' in line or line[0] != "("] == []


def test_the_temp_folder_has_a_short_name_whose_link_goes_when_the_folder_has(folder, short_names):
    short_names.mkdir()
    look = launch(folder, read_only=True)
    Path(look.temp).rmdir()
    started = launch(folder)
    link = Path(started.env["TMPDIR"])
    assert (str(link.resolve()), list(link.parent.iterdir())) == (started.temp, [link])
    assert len(f"/private/tmp/{link.relative_to(short_names)}/pymp-12345678/listener-12345678") < 104
    assert f'(allow file-read-metadata (literal "{link}"))' in started.argv[2]


@pytest.mark.parametrize("taking", ["mkdir -m 777 {0}", "mkdir -m 700 other; ln -s other {0}", "touch {0}"])
def test_a_place_for_links_that_is_not_ours_alone_is_not_used(folder, short_names, taking):
    short_names.mkdir()
    on_host(short_names, taking.format(f"conductor-{os.getuid()}"))
    started = launch(folder)
    assert started.env["TMPDIR"] == started.temp


def test_apples_own_programs_come_before_their_shims_and_after_homebrew(folder, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", "/opt/homebrew/bin:/usr/bin:/bin")
    monkeypatch.delenv("SDKROOT", raising=False)
    monkeypatch.setattr(apple_tools, "XCODE_SELECT", str(tmp_path / "missing"))
    assert launch(folder).env["PATH"] == "/opt/homebrew/bin:/usr/bin:/bin"
    (programs := tmp_path / "Developer/usr/bin").mkdir(parents=True)
    for name, answer in (("XCODE_SELECT", tmp_path / "Developer"), ("XCRUN", "/SDK"), ("git", "")):
        (programs / name).write_text(f"#!/bin/sh\necho {answer}")
        (programs / name).chmod(0o755)
    for name in ("XCODE_SELECT", "XCRUN"):
        monkeypatch.setattr(apple_tools, name, str(programs / name))
    env = launch(folder, git_helper=tmp_path / "helper").env
    assert env["PATH"] == f"{tmp_path}/helper/bin:/opt/homebrew/bin:{programs}:/usr/bin:/bin"
    assert (env["BAA_GIT"], env["SDKROOT"]) == (str(programs / "git"), "/SDK")


@pytest.mark.parametrize(
    ("output", "read_only", "option"),
    [
        ("Error: listen EPERM: operation not permitted 127.0.0.1:3000", False, "no localhost either"),
        ("curl: (6) Could not resolve host: example.com", False, "no localhost either"),
        ("touch: /etc/a: Operation not permitted", False, '"sandbox": false'),
        ("touch: a: Operation not permitted", True, '"read_only": false'),
    ],
)
def test_a_refusal_in_macos_words_names_the_option_that_helps(folder, monkeypatch, output, read_only, option):
    monkeypatch.setattr(commands, "probe", lambda: SandboxStatus(True, SEATBELT))
    assert option in advice.advice(commands.Command("x", folder, folder.root, read_only=read_only), output)


def test_a_member_counts_once_and_an_unreadable_environment_is_passed_over(monkeypatch):
    def unreadable():
        raise SystemError

    marked, stranger = psutil.Process(), psutil.Process()
    marked.environ, stranger.environ = lambda: {supervisor.MARK: "ours"}, unreadable
    monkeypatch.setattr(psutil.Process, "children", lambda self, recursive: [marked])
    monkeypatch.setattr(psutil, "process_iter", lambda: [stranger, marked])
    assert supervisor.Tree(-1, -1, {"env": {supervisor.MARK: "ours"}}).members() == [marked]
