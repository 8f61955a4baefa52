"""A read-only chat changes nothing: not through its jobs, another chat's jobs, or a mode that it brought along."""

import re

import psutil
import pytest

from tests.support.server import block
from tests.support.waiting import wait_until


def start_job(chat):
    reply = chat.exchange(block("jobs/start::echo up; while :; do echo x >> written; sleep 0.05; done"))
    return int(re.search(r"Job (\d+) is running", reply)[1])


def is_running(chat, job):
    return f"Job {job} is running" in chat.exchange(block("jobs/list"))


def change(chat, **changes):
    return chat.relay.server.call("PATCH", f"/bindings/{chat.binding['id']}", changes)


def writers(server):
    found = []
    for process in psutil.Process(server.process.pid).children(recursive=True):
        try:
            found += [process] if "written" in " ".join(process.cmdline()) else []
        except psutil.NoSuchProcess:
            continue
    return found


def test_a_read_only_chat_cannot_stop_anothers_job(relay, auto, asking):
    job, looking = start_job(auto), relay.chat().bind("read-only")
    assert "belongs to another chat" in looking.exchange(block(f"jobs/stop::{job}"))
    assert is_running(looking, job)
    assert f"Job {job} was stopped" in asking.exchange(block(f"jobs/stop::{job}"))


def test_a_chat_that_is_made_read_only_loses_its_jobs_and_others_keep_theirs(shared, relay, auto):
    other = relay.chat().bind("auto")
    job, others_job = start_job(auto), start_job(other)
    change(auto, mode="ask")
    assert is_running(auto, job)
    change(auto, mode="read-only")
    assert not is_running(auto, job)
    assert is_running(other, others_job)
    assert writers(shared)
    other.bind("read-only")
    wait_until(lambda: not writers(shared))


def test_a_chat_that_is_made_read_only_loses_its_running_command_and_others_keep_theirs(shared, relay, auto):
    chats = {"mine": auto, "theirs": relay.chat().bind("auto")}
    for name, chat in chats.items():
        chat.say(block(f"exec::touch {name}; until test -e go; do sleep 0.02; done; touch {name}.late"))
        wait_until((shared.workspace / name).exists)
    change(auto, mode="read-only")
    try:
        assert "The person stopped it" in auto.reply()
    finally:
        (shared.workspace / "go").touch()
    assert "succeeded" in chats["theirs"].reply()
    assert [path.name for path in shared.workspace.glob("*.late")] == ["theirs.late"]


def test_a_workspace_that_is_made_read_only_loses_the_jobs_that_follow_its_mode(start_server, connect_relay):
    server = start_server("auto")
    relay = connect_relay(server)
    following, own_mode = relay.chat().bind(), relay.chat().bind("auto")
    job, kept = start_job(following), start_job(own_mode)
    scripted = re.search(r"Job (\d+)", server.submit(block("jobs/start::echo up; sleep 600"))["reply"])[1]
    assert server.cli("workspace", "add", server.workspace, "--mode", "read-only").returncode == 0
    assert [is_running(own_mode, one) for one in (job, scripted, kept)] == [False, False, True]


@pytest.fixture
def library(start_server, connect_relay, tmp_path):
    """An auto chat, on a server that also has the read-only workspace `library`."""
    server = start_server()
    (tmp_path / "library").mkdir()
    assert server.cli("workspace", "add", tmp_path / "library", "--mode", "read-only").returncode == 0
    return connect_relay(server).chat().bind("auto")


def test_an_auto_chat_that_is_moved_to_a_read_only_workspace_is_read_only(library, tmp_path):
    write = block("files/write::a.txt\nx")
    assert change(library, workspace="library")["mode"] == "read-only"
    assert "read-only" in library.exchange(write)
    assert change(library, workspace="project", mode="auto")["mode"] == "auto"
    assert library.bind(workspace="library").binding["mode"] == "read-only"
    assert not (tmp_path / "library/a.txt").exists()

    change(library, mode="auto")  # the person may still choose it, once there
    library.exchange(write)
    assert (tmp_path / "library/a.txt").exists()
