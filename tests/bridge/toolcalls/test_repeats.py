"""Slow calls, handles, holds, and which equal calls run again."""

import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.utils import timezone

from bridge.hosts.adapters import tool_server
from bridge.models import CallSession, ToolCall
from bridge.toolcalls import calling, sessions
from bridge.toolcalls.answers import answer_to
from bridge.toolcalls.catalogue import check_call
from conductor.access.tokens import create_token
from instructions.conversations import holds
from instructions.conversations.binding import unbind
from instructions.models import Binding, Conversation, Message
from instructions.pipeline.cancelling import cancel_message
from instructions.pipeline.stages.call_result import DISCONNECTED
from instructions.purging import prune_messages
from instructions.workspaces.adding import add_workspace
from tests.support.commands import require_sandbox
from tests.support.tool_calls import handle_in, said, wait_until_all_have_ended

COUNT = {"command": "echo ran >> count"}


def runs(server):
    return (server.workspace / "count").read_text().count("ran")


def approve(server):
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/grant", {})


def test_an_equal_call_joins_until_the_result_is_collected(local, shared):
    caller = local()
    first = caller.start("exec", **COUNT)
    assert (first["finished"], first["waiting_for"]) == (False, "approval")
    assert caller.act(first, "collected").status_code == 409
    assert caller.start("exec", cwd=".", timeout_seconds=120, **COUNT) == first
    assert [choice["id"] for choice in shared.wait_for_consent()["choices"] if choice["id"] == "auto"] == []
    approve(shared)
    assert caller.finished(first)["note"] == ""

    late = caller.start("exec", **COUNT)
    assert (late["handle"], late["finished"], runs(shared)) == (first["handle"], True, 1)
    assert "It did not run again" in late["note"]

    caller.act(late, "collected")
    again = caller.start("exec", **COUNT)
    approve(shared)
    assert (caller.finished(again)["handle"] != first["handle"], runs(shared)) == (True, 2)


def test_equal_calls_at_the_same_moment_run_once_even_as_a_callers_first(granted, shared):
    caller = granted()
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: caller.start("exec", **COUNT), range(8)))
    assert len({answer["handle"] for answer in answers}) == 1
    caller.finished(answers[0])
    assert runs(shared) == 1


def test_a_key_makes_a_call_run_once_even_after_it_was_collected(granted, shared):
    caller = granted()
    first = caller.run("exec", idempotency_key="a", **COUNT)
    assert (caller.run("exec", idempotency_key="a", **COUNT)["handle"], runs(shared)) == (first["handle"], 1)
    assert caller.request("exec", idempotency_key="a", command="true").json()["code"] == "key_reused"
    caller.finished(caller.start("exec", idempotency_key="b", **COUNT))
    caller.finished(caller.start("exec", idempotency_key="c", **COUNT))
    assert runs(shared) == 3


def test_an_uncollected_look_is_run_anew_after_a_change_but_an_uncollected_change_is_not(granted, shared):
    caller = granted()
    change = caller.finished(caller.start("exec", **COUNT))
    look = caller.finished(caller.start("files_read", path="count"))
    assert caller.start("files_read", path="count")["handle"] == look["handle"]
    caller.run("files_write", path="count", content="ran, and edited\n")
    assert caller.text("files_read", path="count") == "ran, and edited\n"
    assert caller.start("exec", **COUNT)["handle"] == change["handle"]


def test_a_queued_call_is_told_what_it_is_behind_and_other_callers_go_ahead(local, connect, shared):
    client = connect(local(), wait_seconds=0)
    ahead = handle_in(client.call("exec", **COUNT))
    behind = client.call("status")
    assert f"(exec: echo ran >> count, with handle {ahead}), which is waiting for the person's approval" in said(behind)

    other = local()
    assert other.text("status").startswith("conductor: ")
    assert other.start("exec", **COUNT)["handle"] != ahead
    assert other.act({"handle": ahead}, "wait").status_code == 404

    cancelled = client.call("cancel", handle=ahead)
    assert (cancelled.is_error, said(cancelled)) == (False, "Skipped: It was cancelled before it ran.")
    assert said(client.finish("wait", handle=handle_in(behind))).startswith("conductor: ")
    assert len(shared.pending_consents()) == 1


def test_a_denial_reaches_the_caller_with_the_persons_note(local, shared):
    caller = local()
    call = caller.start("exec", **COUNT)
    shared.call("POST", f"/consents/{shared.wait_for_consent()['id']}/deny", {"reason": "Use make."})
    answer = caller.finished(call)
    assert (answer["is_error"], answer["text"]) == (True, "Denied: The person denied it: Use make.")


def test_a_result_is_not_collected_by_a_client_that_has_given_up(granted, connect, shared):
    client = connect(granted())
    command = "echo ran >> count; until [ -e go ]; do sleep 0.05; done"
    client.give_up("exec", (shared.workspace / "count").exists, command=command)
    (shared.workspace / "go").touch()
    wait_until_all_have_ended(shared)
    assert "It did not run again" in said(client.finish("exec", command=command))
    assert "It did not run again" not in said(client.finish("exec", command=command))
    assert runs(shared) == 2


def test_a_pause_holds_calls_and_says_so(granted, shared):
    caller = granted()
    chat = caller.conversation(caller.run("status"))
    shared.call("POST", f"/conversations/{chat}/pause")
    held = caller.start("exec", **COUNT)
    assert (held["waiting_for"], "the person has paused" in held["text"]) == ("resume", True)
    assert not (shared.workspace / "count").exists()
    shared.call("POST", f"/conversations/{chat}/resume")
    caller.finished(held)
    assert runs(shared) == 1


def test_a_call_that_waits_on_a_question_about_a_host_says_so(granted, shared):
    require_sandbox()
    caller = granted()
    call = caller.start("exec", command="curl -sS http://docs.test/", read_only=False)
    question = shared.wait_for_consent()
    waiting = caller.now(call)
    assert (question["kind"], waiting["waiting_for"]) == ("network", "host")
    assert "waits for the person to let it reach a host. They decide in" in waiting["text"]
    shared.call("POST", f"/consents/{question['id']}/deny", {})
    assert "The person refused the connection to docs.test" in caller.finished(call)["text"]


def test_a_call_to_a_frozen_server_gives_up_and_its_repeat_runs_once(granted, connect, shared, monkeypatch):
    assert tool_server.WAIT_SECONDS < tool_server.GIVE_UP_SECONDS < 45
    client, keyed = connect(granted()), COUNT | {"idempotency_key": "a"}
    shared.process.send_signal(signal.SIGSTOP)
    try:
        os.waitpid(shared.process.pid, os.WUNTRACED)
        with monkeypatch.context() as patch:
            patch.setattr(tool_server, "GIVE_UP_SECONDS", 0.2)
            frozen = client.call("exec", **keyed)
    finally:
        shared.process.send_signal(signal.SIGCONT)
    assert (frozen.is_error, said(frozen)) == (True, tool_server.NO_ANSWER)
    assert not client.finish("exec", **keyed).is_error
    assert runs(shared) == 1


def test_a_conversation_takes_only_so_many_unfinished_calls(local):
    caller = local()
    calls = [caller.start("files_write", path=f"{number}", content="") for number in range(calling.MOST_UNFINISHED)]
    assert caller.request("status").json()["code"] == "too_many_calls"
    assert caller.start("files_write", path="0", content="")["handle"] == calls[0]["handle"]
    for call in reversed(calls):
        assert caller.act(call, "cancel").json()["finished"]
        assert caller.act(call, "collected").ok
    assert not caller.run("status")["is_error"]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_calls_outlast_a_restart_and_no_loop_guard_or_expiry_strands_them(start_server, local, connect):
    server = start_server(env={"CONDUCTOR_TURN_LIMIT": "2"})
    caller = local(server)
    for _ in range(4):
        assert caller.run("files_read", path="absent")["is_error"]
    uncollected = caller.finished(caller.start("look", command="date +%N"))
    assert caller.start("look", command="date +%N")["handle"] == uncollected["handle"]
    pending = caller.start("exec", **COUNT)
    server.kill()
    away = connect(caller).call("status")
    assert (away.is_error, "Start it with `conductor serve`" in said(away)) == (True, True)

    server.env["CONDUCTOR_CONSENT_SECONDS"] = "1"
    server.start()
    assert caller.start("exec", **COUNT)["handle"] == pending["handle"]
    assert caller.now(uncollected)["text"] == uncollected["text"]
    approve(server)
    caller.finished(pending)
    assert runs(server) == 1
    assert "approval expired" in caller.text("exec", command="touch late")
    assert not caller.run("status")["is_error"]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_a_call_whose_server_dies_says_how_to_go_on_and_a_purge_leaves_nothing_of_it(server, local, connect):
    caller = local(server)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(connect(caller, wait_seconds=10).call, "exec", command="echo canary-7f3a >> count")
        server.wait_for_consent()
        server.kill()
        # Whether the handle had reached the front end by then or not, the model is told what to do.
        assert re.search(r'wait \{"handle"|`conductor serve`|server has stopped', said(waiting.result()))
    server.start()
    approve(server)
    assert not connect(caller).finish("exec", command="echo canary-7f3a >> count").is_error
    assert (server.workspace / "count").read_text() == "canary-7f3a\n"
    assert "canary-7f3a" not in server.output + json.dumps(server.call("GET", "/journal"))
    server.stop()
    assert server.cli("purge", "--yes").returncode == 0
    assert not [path for path in server.home.rglob("*") if path.is_file() and b"canary-7f3a" in path.read_bytes()]


@pytest.fixture
def ended_call(db, tmp_path):
    """Makes a call that has ended, some time ago, and was never collected."""
    workspace, (token, _) = add_workspace(tmp_path, actor="test"), create_token("test", "api", actor="test")

    def make(seat, ago=timedelta()):
        owner, checked = sessions.local_owner(workspace.path, "", seat), check_call("exec", COUNT)
        call = calling.find_call(owner, calling.start_call(owner, "", checked, actor="test", token_id=token.pk).handle)
        if call.message.settled_at is None:
            cancel_message(call.message, actor="test")
            Message.objects.filter(pk=call.pk).update(settled_at=(then := timezone.now() - ago), created_at=then)
            CallSession.objects.filter(pk=call.session_id).update(used_at=then)
            Conversation.objects.filter(pk=call.session_id).update(created_at=then)
        return call

    return make


def test_a_call_whose_conversation_was_disconnected_as_it_arrived_is_answered(ended_call, monkeypatch):
    def connect_and_lose(owner, chat, *, actor):
        conversation = sessions.connect(owner, chat, actor=actor)
        unbind(conversation.binding, actor=actor)
        return conversation

    monkeypatch.setattr(calling, "connect", connect_and_lose)
    answer = answer_to(ended_call("a"))
    assert (answer.finished, answer.is_error, answer.text) == (True, True, DISCONNECTED)


@pytest.mark.parametrize(("hours", "joins"), [(23, True), (25, False)])
def test_an_uncollected_result_is_given_to_an_equal_call_for_a_day(ended_call, hours, joins):
    assert (ended_call("a", timedelta(hours=hours)) == ended_call("a")) == joins


def test_retention_removes_an_idle_callers_rows_unless_the_person_has_paused_it(ended_call):
    ages = {"recent": 6, "idle": 8, "gone": 400, "paused": 400}
    calls = {seat: ended_call(seat, timedelta(days=days)) for seat, days in ages.items()}
    holds.pause(calls["paused"].session_id, actor="test")
    sessions.disconnect_idle()
    prune_messages()

    def kept(rows, field):
        return {seat for seat, call in calls.items() if rows.objects.filter(**{field: call.session_id}).exists()}

    assert kept(Binding, "conversation") == {"recent", "paused"}
    assert kept(CallSession, "pk") == kept(Conversation, "pk") == {"recent", "idle", "paused"}
    assert kept(ToolCall, "session") == {"recent", "idle"}
    assert "echo" not in json.dumps(list(ToolCall.objects.values()), default=str)
