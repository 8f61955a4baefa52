"""Every program here stops by itself, not far past the small limit that its test sets."""

import json
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from instructions.sandbox import commands
from instructions.sandbox.limits import default_limits
from instructions.sandbox.output import Output
from instructions.tools.base import StepContext
from tests.support.commands import CONFINEMENTS, make_folder, on_host, require_sandbox, run
from tests.support.needs import missing
from tests.support.processes import count_running

MB = 2**20
PYTHON = Path(sys.executable).resolve()
PROGRAMS = {name: shutil.which(name) for name in ("node", "java", "gcc")}


@pytest.fixture
def limited(tmp_path):
    readable = (Path(sys.base_prefix), *(Path(path).resolve().parents[1] for path in PROGRAMS.values() if path))
    folder = make_folder(tmp_path, readable=readable)
    return lambda **limits: StepContext(folder, limits=default_limits() | limits)


def python(program):
    return f"{PYTHON} -c {shlex.quote(program)}"


def holding(megabytes, seconds):
    return python(f"import time; held = b'x' * {megabytes * MB}; time.sleep({seconds}); print('done')")


def test_the_defaults_are_generous():
    assert default_limits() == {
        "memory_mb": psutil.virtual_memory().total // 2 // MB,
        "processes": 1024,
        "temp_mb": 10240,
    }


@pytest.mark.parametrize("sandbox", CONFINEMENTS)
def test_memory_counts_for_all_of_a_commands_processes(limited, sandbox):
    step = limited(memory_mb=100)
    assert run(step, holding(50, 0.6), sandbox=sandbox).text == "done\n"
    over = run(step, f"echo begun; {holding(50, 20)} & {holding(50, 20)} & {holding(50, 20)}; wait", sandbox=sandbox)
    assert (over.ok, over.error) == (False, "went over the memory limit of 100 MB")
    assert over.text.startswith("begun\n")
    assert "done" not in over.text
    assert "workspace's page" in over.text
    assert run(step, "echo next", sandbox=sandbox).text == "next\n"


@pytest.mark.parametrize(
    "program",
    [
        pytest.param("import mmap; held = mmap.mmap(-1, 2**30)", id="reserved and not used"),
        pytest.param(f"import os; held = b'x' * {50 * MB}; os.fork(); os.fork()", id="shared by four processes"),
    ],
)
def test_memory_that_costs_nothing_does_not_count(limited, program):
    assert run(limited(memory_mb=100), python(f"{program}; import time; time.sleep(0.8)")).ok


@pytest.mark.parametrize(("folder", "read_only"), [("/dev/shm", False), ("/tmp", True)])
def test_files_in_memory_count_as_memory(limited, folder, read_only):
    over = run(replace(limited(memory_mb=32), read_only=read_only), f"head -c 48M /dev/zero > {folder}/held; sleep 20")
    assert over.error == "went over the memory limit of 32 MB"


@pytest.mark.parametrize("sandbox", CONFINEMENTS)
def test_processes(limited, sandbox, unique_sleep):
    step, sleep = limited(processes=10), unique_sleep()
    assert run(step, "for i in {1..9}; do sleep 0.6 & done; wait", sandbox=sandbox).ok
    over = run(step, f"trap '' TERM; for i in {{1..10}}; do (setsid {sleep} &); done; {sleep}", sandbox=sandbox)
    assert over.error == "went over the limit of 10 processes"
    assert count_running(sleep) == 0


@pytest.mark.exhaustive
def test_threads_are_not_processes(limited):
    program = "import threading, time\nfor _ in range(30): threading.Thread(target=time.sleep, args=[0.6]).start()"
    assert run(limited(processes=10), python(program)).ok


@pytest.mark.parametrize(
    "filling",
    [
        pytest.param("head -c 12M /dev/zero > /tmp/big", id="ends before the first look"),
        pytest.param("head -c 12M /dev/zero > /tmp/big; sleep 20", id="goes on"),
        pytest.param("fallocate -l 12M /tmp/big", id="allocates", marks=pytest.mark.exhaustive),
        pytest.param("fallocate -l 12M /tmp/big; sleep 20", id="allocates and goes on", marks=pytest.mark.exhaustive),
    ],
)
def test_overfilling_temp_fails_that_command_and_no_later_one(limited, filling):
    step = limited(temp_mb=8)
    assert run(step, "echo notes > /tmp/earlier; head -c 6M /dev/zero > /tmp/fits; sleep 0.3; rm /tmp/fits").ok
    over = run(step, f"ln -s $PWD/mine /tmp/link; echo mine > mine; {filling}")
    assert (over.ok, over.error) == (False, "went over the temp space limit of 8 MB")
    assert "Emptied to make room: $TMPDIR/big." in over.text
    after = run(step, "wc -c < /tmp/big && rm /tmp/big && cat /tmp/earlier mine")
    assert (after.ok, after.text) == (True, "0\nnotes\nmine\n")


def test_a_file_that_was_moved_to_temp_is_not_emptied(limited):
    step = limited(temp_mb=8)
    on_host(step.folder.root, "head -c 12M /dev/urandom > only-copy; touch -d yesterday only-copy")
    content = (step.folder.root / "only-copy").read_bytes()
    over = run(step, "mv only-copy /tmp/")
    assert over.error == "went over the temp space limit of 8 MB"
    assert "Emptied" not in over.text
    assert run(step, "mv /tmp/only-copy .").ok
    assert (step.folder.root / "only-copy").read_bytes() == content


def test_temp_files_with_no_name_count(limited):
    program = f"import tempfile, time; f = tempfile.TemporaryFile(); f.write(b'x' * {12 * MB}); time.sleep(20)"
    assert run(limited(temp_mb=8), python(program)).error == "went over the temp space limit of 8 MB"


def test_a_lowered_limit_leaves_a_way_to_clean_up(limited):
    assert run(limited(), "head -c 12M /dev/zero > /tmp/old; sleep 0.05").ok
    assert run(limited(temp_mb=8), "sleep 0.4; wc -c < /tmp/old; rm /tmp/old").text == f"{12 * MB}\n"


@pytest.mark.exhaustive
def test_a_job_outlives_another_commands_overflow(limited):
    require_sandbox()
    step = limited(temp_mb=8)
    logging = "for i in {1..600}; do echo $i >> /tmp/log; echo $i; sleep 0.05; done"
    job = commands.start(commands.Command(logging, step.folder, step.folder.root, limits=step.limits), Output())
    try:
        assert not run(step, "head -c 12M /dev/zero > /tmp/big; sleep 20").ok
        while "\n60\n" not in job.output.text() and not job.finished.is_set():
            job.read()
        assert not job.finished.is_set()
        assert run(step, "head -1 /tmp/log").text == "1\n"
    finally:
        job.end()
        job.wait()
    assert job.overrun is None


SOURCES = {
    "node": ("main.js", "setTimeout(() => console.log('done'), 600)", "{} main.js"),
    "java": (
        "Main.java",
        'class Main { public static void main(String[] a) throws Exception { Thread.sleep(600); System.out.println("done"); } }',  # noqa: E501
        "{} Main.java",
    ),
    "gcc": ("main.c", '#include <stdio.h>\nint main(void) { puts("done"); }', "{} -O2 main.c && ./a.out"),
}


@pytest.mark.parametrize("name", ["node", "gcc", pytest.param("java", marks=pytest.mark.exhaustive)])
def test_real_tools_run_well_inside_small_limits(limited, name):
    if not PROGRAMS[name]:
        (missing if name == "node" else pytest.skip)(f"needs {name}")
    step, (file, source, command) = limited(memory_mb=512, processes=16, temp_mb=16), SOURCES[name]
    (step.folder.root / file).write_text(source)
    assert run(step, command.format(PROGRAMS[name])).text == "done\n"


@pytest.mark.exhaustive
def test_node_is_ended_when_it_really_uses_too_much(limited):
    if not PROGRAMS["node"]:
        missing("needs node")
    program = f"const held = Buffer.alloc({200 * MB}, 1); setTimeout(() => held.length, 20000)"
    over = run(limited(memory_mb=128), f"{PROGRAMS['node']} -e {json.dumps(program)}")
    assert over.error == "went over the memory limit of 128 MB"
