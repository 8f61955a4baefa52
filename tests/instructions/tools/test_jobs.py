import json
import re
import shutil
import signal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from instructions.models import Conversation, Workspace
from instructions.sandbox.commands import Command
from instructions.sandbox.processes import CannotRun
from instructions.tools.base import StepContext, ToolError
from instructions.tools.exec import CommandParams
from instructions.tools.jobs import running, tools
from instructions.tools.jobs.models import Job
from instructions.tools.jobs.paging import page
from instructions.tools.jobs.stopping import stop_job, stop_jobs
from instructions.tools.jobs.terminal import send_keys
from tests.support.commands import make_folder, require_sandbox, run
from tests.support.processes import count_running
from tests.support.server import block
from tests.support.waiting import wait_until


@pytest.fixture
def make_step(tmp_path, transactional_db):
    def make(name, **facts):
        folder = make_folder(tmp_path, tmp_path / name)
        workspace = Workspace.objects.create(name=name, path=str(folder.root))
        conversation = Conversation.objects.create(platform="test", site_id=name)
        return StepContext(folder, conversation_id=conversation.pk, workspace_id=workspace.pk, **facts)

    yield make
    running.shutdown()


@pytest.fixture
def step(make_step):
    return make_step("project")


def begin(step, text, **options):
    command = Command(text, step.folder, step.folder.root, **options)
    return running.start_job(command, conversation_id=step.conversation_id, workspace_id=step.workspace_id)


def output(step, job, **params):
    return tools.output(tools.OutputParams(id=job.pk, **params), step).text


def ended(job):
    return wait_until(Job.objects.filter(pk=job.pk).exclude(ended_at=None).first)


@pytest.mark.exhaustive
def test_input_from_another_process_arrives_once_even_with_no_wake_up(step):
    job = begin(step, "read one; read two; echo got $one $two", sandbox=False, terminal=True)
    Job.objects.filter(pk=job.pk).update(typed="a\n")
    wait_until(lambda: "\na\n" in output(step, job))
    with pytest.raises(ToolError, match="Something else was typed"):
        send_keys(job.pk, "judged without the a\n", after="")
    send_keys(job.pk, "b\n", after="a\n")
    assert (ended(job).output, ended(job).typed) == ("a\nb\ngot a b\n", "")


def test_a_later_command_reaches_a_job_until_it_is_stopped(step):
    require_sandbox()
    if not shutil.which("/usr/bin/python3"):
        pytest.skip("needs a system Python")
    (step.folder.root / "index.html").write_text("hello\n")
    assert tools.start(CommandParams(command="/usr/bin/python3 -m http.server -b 127.0.0.1 0"), step).ok
    job = Job.objects.get()
    port = wait_until(lambda: re.search(r"port (\d+)", output(step, job)))[1]
    fetch = f"exec 3<> /dev/tcp/127.0.0.1/{port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && tail -1 <&3"
    assert run(step, fetch).text == "hello\n"
    report = tools.stop(tools.JobParams(id=job.pk), step).text
    assert report.startswith(f"Job {job.pk} was stopped")
    assert "GET / HTTP/1.0" in report
    assert not run(step, fetch).ok


def test_an_early_exit_fails_the_start(step, monkeypatch):
    monkeypatch.setattr(tools, "EARLY_EXIT_SECONDS", 30)
    result = tools.start(CommandParams(command="echo broken; exit 3"), step)
    assert (result.ok, result.error) == (False, "exit code 3")
    assert result.text.splitlines()[1] == "broken"
    job = Job.objects.get()
    assert (job.state, job.exit_code, job.output) == ("exited", 3, "broken\n")


def test_a_job_that_cannot_start_leaves_no_row(make_step):
    with pytest.raises(ToolError, match="read-only"):
        tools.start(CommandParams(command="true", sandbox=False), make_step("project", read_only=True))
    assert not Job.objects.exists()


def test_a_running_jobs_output_reaches_its_row(step, unique_sleep):
    job = begin(step, f"echo one; sleep 0.1; echo two; {unique_sleep()}")
    wait_until(lambda: Job.objects.get(pk=job.pk).output == "one\ntwo\n")
    assert Job.objects.get().state == "running"


def test_output_shows_the_newest_page_and_the_way_to_all_the_rest(step):
    job = begin(step, "seq 5000")
    text = output(step, job, wait_seconds=30)
    assert text.splitlines()[0] == f"Job {job.pk} ended with exit code 0: seq 5000"
    assert text.splitlines()[-2] == "5000"
    lines = []
    while call := re.search(r"jobs/output::(\{.*?\})", text):
        assert len(text) <= step.page_characters
        text = tools.output(tools.OutputParams(**json.loads(call[1])), step).text
        lines += text.splitlines()[1:-1]
    assert lines == [str(number) for number in range(1, 5001)]


def test_only_the_end_of_a_long_output_is_kept(step):
    job = ended(begin(step, "yes | head -c 3000000"))
    assert (len(job.tail), job.output_bytes) == (running.KEPT_BYTES, 3_000_000)
    assert f"before byte {3_000_000 - running.KEPT_BYTES} is not kept" in output(step, job, offset=0)


@settings(derandomize=True, database=None)
@given(st.text("a中😀\n", max_size=60), st.integers(8, 20))
def test_pages_join_up_to_the_whole_output(text, most_bytes):
    data, offset, joined = text.encode(), 0, ""
    while offset < len(data):
        shown = page(data, len(data), offset, most_bytes)
        assert 0 < shown.end - offset <= most_bytes
        offset, joined = shown.end, joined + shown.text
    assert joined == text
    assert text.endswith(page(data, len(data), None, most_bytes).text)


def test_another_workspace_cannot_see_or_stop_a_job(step, make_step, unique_sleep):
    job, other = begin(step, sleep := unique_sleep()), make_step("other")
    assert tools.list_jobs(tools.Params(), step).text == f"Job {job.pk} is running: {sleep}"
    assert tools.list_jobs(tools.Params(), other).text == "This workspace has no jobs."
    for attempt in (tools.output, tools.stop):
        with pytest.raises(ToolError, match="no job"):
            attempt(tools.OutputParams(id=job.pk), other)
    assert Job.objects.get().state == "running"


def test_running_and_remembered_jobs_are_bounded(step, monkeypatch, unique_sleep):
    monkeypatch.setattr(running, "MOST_RUNNING", 1)
    monkeypatch.setattr(running, "MOST_ENDED", 1)
    first = begin(step, unique_sleep())
    with pytest.raises(CannotRun, match="jobs/stop"):
        begin(step, "true")
    stop_job(first)
    ended(first)
    later = {ended(begin(step, "true")).pk for _ in range(2)}
    assert set(Job.objects.values_list("pk", flat=True)) == later


def test_stopping_a_conversations_jobs_leaves_the_others(step, make_step, unique_sleep):
    sleeps = unique_sleep(), unique_sleep()
    mine = begin(step, f"{sleeps[0]} & {sleeps[0]}")
    begin(make_step("other"), sleeps[1])
    wait_until(lambda: list(map(count_running, sleeps)) == [2, 1])
    stop_jobs(step.conversation_id)
    assert ended(mine).state == "stopped"
    assert list(map(count_running, sleeps)) == [0, 1]


def test_the_sweep_ends_a_job_whose_row_is_gone(step, unique_sleep):
    begin(step, sleep := unique_sleep())
    wait_until(lambda: count_running(sleep))
    Conversation.objects.all().delete()
    running.end_unwanted_jobs()
    wait_until(lambda: not count_running(sleep))


@pytest.mark.slow
@pytest.mark.parametrize(("number", "fate"), [(signal.SIGINT, "was stopped"), (signal.SIGKILL, "was lost")])
def test_a_job_ends_with_its_server(start_server, number, fate, unique_sleep):
    require_sandbox()
    server, sleep = start_server("auto"), unique_sleep()
    assert "Job 1 is running" in server.submit(block(f"jobs/start::echo up; {sleep}"))["reply"]
    wait_until(lambda: count_running(sleep))
    server.stop(number)
    wait_until(lambda: not count_running(sleep))
    result = server.start().submit(block("jobs/output::1"))["reply"]
    assert f"Job 1 {fate}" in result
    assert "\nup\n" in result
