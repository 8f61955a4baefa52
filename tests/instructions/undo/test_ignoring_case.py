"""Undo on a disk that takes `button.tsx` and `Button.tsx` for one file."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tests.support.waiting
from tests.support.undoing import Project, reasons, redo, undo
from tests.support.waiting import wait_until

BIG = "head -c 100000 /dev/urandom >"


@pytest.fixture(scope="module")
def mount(tmp_path_factory):
    backing, place = tmp_path_factory.mktemp("backing"), tmp_path_factory.mktemp("caseless")
    (place / "probe").mkdir()
    if (place / "PROBE").exists():
        yield place
        return
    if not (shutil.which("fusermount3") and os.access("/dev/fuse", os.W_OK)):
        pytest.skip("this machine offers no FUSE")
    (place / "probe").rmdir()
    program = Path(tests.support.waiting.__file__).with_name("caseless.py")
    with subprocess.Popen([sys.executable, "-P", program, backing, place]) as process:
        try:
            wait_until(lambda: place.is_mount() or process.poll() is not None)
            assert place.is_mount()
            yield place
        finally:
            subprocess.run(["fusermount3", "-uz", place], check=False)


@pytest.fixture
def project(data_folder, mount, tmp_path):
    return Project(mount / tmp_path.name)


def respell(old, new):
    return f"mv {old} passing && mv passing {new}"


@pytest.mark.parametrize(
    ("setup", "command"),
    [
        pytest.param("echo a > button.tsx", respell("button.tsx", "Button.tsx"), id="file"),
        pytest.param("echo a > a", f"{respell('a', 'A')}; echo b >> A", id="file, edited"),
        pytest.param("mkdir -p src/d; echo a > src/d/a", respell("src", "Src"), id="folder"),
        pytest.param(f"{BIG} big", respell("big", "BIG"), id="oversized file"),
        pytest.param(f"mkdir d; echo a > d/a; {BIG} d/big", respell("d", "D"), id="folder with an oversized file"),
    ],
)
def test_a_change_of_case_is_undone_and_redone(project, setup, command):
    project.shell(f"{setup}; test -e .././{project.root.name.upper()}")
    original = project.state()
    message = project.command(command)
    changed = project.state()
    assert changed != original
    assert (undo(message).complete, project.state()) == (True, original)
    assert (redo(message).complete, project.state()) == (True, changed)


def test_the_old_spelling_is_not_written_over_a_file_that_has_to_stay(project):
    project.put({"a": "old"})
    message = project.command(respell("a", "A"))
    project.put({"A": "by hand"})
    assert reasons(undo(message)) == {"A": "changed", "a": "blocked"}
    assert project.files() == {"A": b"by hand"}


def test_a_file_tool_that_used_another_spelling_is_undone(project):
    project.put({"Docs/README": "old"})
    assert undo(project.write("docs/readme", "new")).restored == ("Docs/README",)
    assert project.files() == {"Docs/README": b"old"}
