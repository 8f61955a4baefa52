import os
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError

from instructions.sandbox.output import KEPT_BYTES
from instructions.tools.base import Result, StepContext, ToolError
from instructions.tools.exec import ExecParams, execute
from tests.support.commands import CONFINEMENTS, make_folder, run
from tests.support.processes import count_running
from tests.support.waiting import wait_until

both_ways = pytest.mark.parametrize("sandbox", CONFINEMENTS)


@pytest.fixture
def folder(tmp_path):
    return make_folder(tmp_path)


@both_ways
@pytest.mark.parametrize(
    ("command", "result"),
    [
        ("echo a; echo b >&2; echo c", Result("a\nb\nc\n")),
        ("printf a; exit 2", Result("a\n[exit code 2]", ok=False, error="exit code 2")),
        ("kill -9 $$", Result("[exit code 137]", ok=False, error="exit code 137")),
        ("yes | head -1", Result("y\n")),
        ("cat", Result("")),
        ("read x", Result("[exit code 1]", ok=False, error="exit code 1")),
        ("(: < /dev/tty) 2> /dev/null || test -t 1 || echo none", Result("none\n")),
        (r"printf '\033[31ma\033[0m\377\0'", Result("a\ufffd␀")),
        ("exec > /dev/null 2>&1; sleep 0.1; exit 3", Result("[exit code 3]", ok=False, error="exit code 3")),
    ],
)
def test_a_command_gives_its_output_and_exit_code(folder, sandbox, command, result):
    assert run(folder, command, sandbox=sandbox) == result


@both_ways
def test_git_opens_no_editor(folder, sandbox, monkeypatch):
    monkeypatch.setenv("GIT_EDITOR", "sleep 600;")
    result = run(folder, "git init -q; git -c user.name=a -c user.email=a@b commit --allow-empty", sandbox=sandbox)
    assert result.error == "exit code 1"
    assert "-m" in result.text


@both_ways
def test_a_command_may_be_longer_than_an_argument(folder, sandbox):
    body = "it's $HOME `x` \\ 中\n" * 20_000
    assert run(folder, f"cat > big <<'END'\n{body}END\nexit 4", sandbox=sandbox).error == "exit code 4"
    assert (folder.root / "big").read_text() == body


@both_ways
def test_the_time_limit_ends_the_whole_tree(folder, sandbox, unique_sleep):
    sleep = unique_sleep()
    result = run(folder, f"echo so far; {sleep} & {sleep}", timeout_seconds=1, sandbox=sandbox)
    assert (result.ok, result.error) == (False, "timed out after 1 s")
    assert result.text.startswith("so far\n")
    assert count_running(sleep) == 0


@both_ways
@pytest.mark.parametrize("background", ["{} &", "(env -i setsid {} &);", "trap '' TERM HUP; {} &"])
def test_what_a_command_leaves_behind_ends_with_it(folder, sandbox, background, unique_sleep):
    sleep = unique_sleep()
    left = background.format(f"/bin/sh -c ': > up; exec {sleep}'")
    assert run(folder, f"{left} until test -e up; do sleep 0.01; done; echo done", sandbox=sandbox) == Result("done\n")
    assert count_running(sleep) == 0


@both_ways
def test_a_stopped_command_may_tidy_up(folder, sandbox, unique_sleep):
    assert run(folder, "true", sandbox=sandbox).ok
    step, sleep = StepContext(folder), unique_sleep()
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run, step, f"trap 'echo tidied; exit' TERM; {sleep} & wait; {sleep}", sandbox=sandbox)
        wait_until(lambda: count_running(sleep))
        step.stop.set()
    assert result.result().error == "stopped"
    assert "tidied\n" in result.result().text
    assert count_running(sleep) == 0


@both_ways
def test_a_stopped_shell_does_not_go_on_to_its_next_command(folder, sandbox, unique_sleep):
    step, crowd, last = StepContext(folder), unique_sleep(), unique_sleep()
    command = f"for i in $(seq 50); do {crowd} & done; {last}; : > went-on"
    with ThreadPoolExecutor() as pool:
        result = pool.submit(run, step, command, sandbox=sandbox)
        wait_until(lambda: count_running(last))
        step.stop.set()
    assert result.result().error == "stopped"
    assert not (folder.root / "went-on").exists()


def test_a_step_that_is_already_stopped_starts_nothing(folder):
    stop = threading.Event()
    stop.set()
    with pytest.raises(ToolError, match="stopped before"):
        run(StepContext(folder, stop=stop), "touch made", sandbox=False)
    assert not (folder.root / "made").exists()


def test_endless_output_still_times_out(folder):
    result = run(folder, "yes", timeout_seconds=0.5, sandbox=False)
    assert result.error == "timed out after 0.5 s"
    assert len(result.text) < KEPT_BYTES + 500


@pytest.mark.slow
def test_huge_output_keeps_its_head_tail_and_size_in_flat_memory(folder):
    tracemalloc.start()
    try:
        result = run(folder, r"printf first; head -c 600000000 /dev/zero | tr '\0' x; printf last", sandbox=False)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (result.text[:6], result.text[-5:]) == ("firstx", "xlast")
    assert "600,000,009 bytes" in result.text
    assert peak < 4 * KEPT_BYTES


@both_ways
def test_our_secrets_and_virtual_environment_are_left_out(folder, sandbox, monkeypatch):
    for name in ("CONDUCTOR_TOKEN", "DATABASE_URL", "REDIS_URL", "DJANGO_SECRET_KEY", "CELERY_BROKER_URL"):
        monkeypatch.setenv(name, "ours-alone")
    monkeypatch.setattr(sys, "prefix", "/opt/ours-alone")
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("THEIRS", "kept")
    lines = run(folder, "env", sandbox=sandbox).text.splitlines()
    assert [line for line in lines if "ours-alone" in line] == []
    assert "THEIRS=kept" in lines


@both_ways
def test_cwd_is_a_folder_of_the_workspace(folder, sandbox):
    (folder.root / "sub dir").mkdir()
    assert run(folder, "pwd", cwd="sub dir", sandbox=sandbox).text == f"{folder.root}/sub dir\n"
    with pytest.raises(ToolError, match='nearest names: "sub dir"'):
        run(folder, "pwd", cwd="subdir", sandbox=sandbox)
    for cwd in ("missing", ".."):
        with pytest.raises(ToolError):
            run(folder, "pwd", cwd=cwd, sandbox=sandbox)


@pytest.mark.parametrize(
    "params",
    [{"command": ""}, {"command": "a\0"}, {"command": "\ud800"}, {"timeout_seconds": 0}, {"timeout_seconds": 3601}],
)
def test_bad_parameters_are_refused(params):
    with pytest.raises(ValidationError):
        ExecParams(**{"command": "true", "timeout_seconds": 3600} | params)


def test_with_no_sandbox_a_command_runs_bare_unless_it_must_be_read_only(folder, monkeypatch):
    monkeypatch.setenv("CONDUCTOR_SANDBOX", "off")
    params = ExecParams(command="touch ../made")
    with pytest.raises(ToolError, match="read-only"):
        execute(params, StepContext(folder, read_only=True))
    assert not (folder.root.parent / "made").exists()
    assert execute(params, StepContext(folder)).ok
    assert (folder.root.parent / "made").exists()


@pytest.mark.parametrize(
    ("error", "sandbox", "option"),
    [
        ("curl: (6) Could not resolve host: example.com", True, '"network": true'),
        ("Temporary failure in name resolution", True, '"network": true'),
        ("npm error code EAI_AGAIN", True, '"network": true'),
        ("Cannot connect to the Docker daemon", True, '"sandbox": false'),
        ("Error: getaddrinfo ENOTFOUND example.com", True, '"network": true'),
        ("ModuleNotFoundError: No module named my_typo", True, None),
        ("FileNotFoundError: [Errno 2] No such file or directory: a.txt", True, None),
        ("PrivateAccessError: heroFs", True, None),
        ('ERROR: Could not resolve "./missing"', True, None),
        ("npm error ERESOLVE could not resolve", True, None),
        ("error[E0433]: name resolution failed for the macro", True, None),
        ("cat: a.txt: No such file or directory", True, None),
        ("bash: line 1: ./run.sh: Permission denied", True, None),
        ("bash: line 1: '$PWD'/run.sh: Permission denied", True, None),
        ("src/client.py:12:    log(connection refused)", True, None),
        ("AssertionError: Connection refused != timed out", True, None),
        ("    raise OSError(Read-only file system)", True, None),
        ("main.go:4:2: dial tcp: lookup example.com", True, '"network": true'),
        ("Could not resolve host: example.com", False, None),
    ],
)
def test_a_failure_that_looks_like_the_sandboxs_names_the_option(folder, error, sandbox, option):
    advice = run(folder, f"echo '{error}'; exit 1", sandbox=sandbox).text.splitlines()[1:-1]
    assert [option in line for line in advice] == ([True] if option else [])
