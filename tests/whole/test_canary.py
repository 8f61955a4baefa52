"""Marked secrets, text, ids and paths go through a whole job. Then everything that was written is searched for them."""

import json
import shutil
import stat
import sys
import uuid
from types import SimpleNamespace

import pytest

from tests.support import councils, faulty, rounds, team
from tests.support.connector import Connector, SignIn
from tests.support.console import Console
from tests.support.relay import Relay
from tests.support.server import Server, block, blocks
from tests.support.waiting import wait_until

pytestmark = [pytest.mark.slow, pytest.mark.sqlite]

# The first eight characters of a conversation's id may be shown, so the ids' marks come after them.
STORED = (
    "prose command output content file_name folder denial job conversation message_id page_key account client model "
    "platform transport reason thread task context answer attachment host idempotency role pooled task_name "
    "title given_name signed_in secret_name argument"
)
PASSING = "key bearer cookie query route unbound fault chat_session state"
MARKS = {name: f"cnry{uuid.uuid4().hex[:12]}" for name in f"{STORED} {PASSING}".split()}
M = SimpleNamespace(**MARKS)
KEY = f"sk-{M.key}A1b2C3d4E5f6"


def found(data):
    data = data if isinstance(data, bytes) else data.encode()
    return {name for name, mark in MARKS.items() if mark.encode() in data}


def found_in_folder(folder):
    paths = list(folder.rglob("*"))
    names = "\n".join(str(path.relative_to(folder)) for path in paths).encode()
    return found(names + b"".join(path.read_bytes() for path in paths if path.is_file() and not path.is_symlink()))


def do_a_job(server, relay):
    chat = relay.chat(conversation_id=f"12345678-{M.conversation}", page_key=f"page-key{M.page_key}")
    who = {"principal": M.account, "model": M.model}
    chat.bind("ask", principal=M.account)
    server.call("PUT", f"/bindings/{chat.binding['id']}/title", {"title": M.title})
    server.call("PUT", f"/bindings/{chat.binding['id']}/name", {"name": M.given_name})
    write = f"files/write::{M.file_name}.txt\n{M.content} {KEY}"
    chat.say(f"{M.prose}\n\n{block(write)}", id=M.message_id, **who)
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/grant")
    assert ": succeeded" in chat.reply()

    chat.say(block(f"exec::touch {M.command}"), **who)
    server.call("POST", f"/consents/{server.wait_for_consent()['id']}/deny", {"reason": M.denial})
    assert M.denial in chat.reply()

    chat.bind("auto", principal=M.account)
    keep = (
        f"echo {M.output} | tee $HOME/kept $TMPDIR/kept; mkdir -p $HOME/a/b; cp $HOME/kept $HOME/a/b; chmod 0 $HOME/a"
    )
    assert M.output in chat.exchange(blocks(f"exec::{keep}", f"jobs/start::echo {M.job}"), **who)
    assert ": failed" in chat.exchange(block(f"exec::cat {M.command}; exit 3"), **who)
    assert "bug" in chat.exchange(block(f"exec::crash {M.command} {KEY}"), **who)
    assert M.command in chat.exchange(block(f"{M.command}::{M.prose}"), **who)
    chat.say(block(f"files/attach::{M.file_name}.txt"), **who)
    chat.receipt(chat.delivery(), "failed", reason=M.reason)


def do_a_round(server, relay):
    files = [rounds.attachment(f"{M.file_name}.md", M.attachment.encode(), server.workspace / "notes.md")]
    fields = {"thread": M.thread, "context": M.context, "host": M.host, "idempotency_key": M.idempotency}
    round = rounds.ask(server, M.task, platform="chatgpt", attachments=files, folder=str(server.workspace), **fields)
    rounds.grant(server, round)
    delivery = relay.expect("browser.deliver", conversation_id=None)
    chat = rounds.opened_by(relay, delivery)
    chat.receipt(delivery, conversation_id=chat.address["conversation_id"])
    chat.say(M.answer)
    rounds.reaches(server, round, state="answered", reply=M.answer)


def do_a_council(server, relay):
    files = [rounds.attachment("a.py", M.attachment.encode()) | {"bundle_as": f"{M.task_name}.py"}]
    answers = dict.fromkeys(["claude", "gemini"], M.answer)
    council = councils.answered(
        server, relay, answers, task=M.task, platforms=list(answers), attachments=files, review=True
    )
    for count in (2, 1):
        for turn in councils.turns(relay, count).values():
            turn.answer(f"{M.answer}\nRANKING: A")
    councils.council_reaches(server, council, state="answered")


def do_a_task(server, relay):
    team.make_role(server, "gemini", instructions=M.role)
    task = {"task": M.pooled, "name": M.task_name, "role": "reviewer", "idempotency_key": M.idempotency}
    task = server.call("POST", "/tasks", task)
    team.approve(server)
    team.taken(relay, "gemini").say(M.answer)
    team.task_reaches(server, task, reply=M.answer)
    server.call("DELETE", "/roles/reviewer")


def use_the_connector(server):
    """Return what the listener printed."""
    with Connector(server) as connector:
        sign_in = SignIn(connector, connector.register(client_name=M.signed_in).json(), state=M.state)
        sign_in.connected(mode="auto").keep(sign_in.refresh())
        secret, _ = connector.make_secret(name=M.secret_name)
        assert M.argument in connector.call(sign_in.token, "exec", command=f"echo {M.argument} {KEY}")
        assert M.content in connector.call(secret, "files_read", path=f"{M.file_name}.txt")
        for name in (M.command, [M.command], "files_read"):
            call = {"name": name, "arguments": {M.argument: M.prose}, "_meta": {"openai/session": M.chat_session}}
            connector.rpc(secret, "tools/call", call)
        connector.rpc(secret, M.route)
        connector.rpc(M.bearer)
        sign_in.refresh(refresh_token=M.bearer)
        for path in (M.route, "authorize"):
            connector.request("GET", f"/{path}?client_id={M.query}", cookies={"a": M.cookie})
        connector.request("GET", "/mcp", headers={"Host": M.route})
    return connector.output


def go_wrong(server, relay):
    relay.chat().say(M.unbound)
    relay.ask("browser.problem", platform=M.platform, page_key="p", kind="unreadable", transport=M.transport)
    headers = {"Authorization": f"Bearer {M.bearer}", "Cookie": f"a={M.cookie}"}
    for path in (f"api/v1/threads/{M.route}", f"signin/{M.route}/", f"{M.route}/x"):
        server.session.get(f"{server.url}/{path}?q={M.query}", headers=headers)
    server.session.request(M.route, server.url)
    server.session.get(server.url, headers={"Host": M.route})
    set_off_faults(server, f"{M.fault} {KEY}")


def set_off_faults(server, text):
    log = server.home / "conductor.log"
    before = len(log.read_text())
    assert server.session.get(f"{server.url}/faults/{text}?q={M.query}").status_code == 500
    # A cause and Celery's own report may add more.
    wait_until(lambda: all(name in log.read_text()[before:] for name in ("celery.app.trace", "twisted")))


@pytest.fixture(scope="module")
def run(tmp_path_factory, installed_folder):
    """What was written during the job, during debug mode after it, and after the purge."""
    folder = tmp_path_factory.mktemp("canary")
    network = folder / "network"
    server = Server(folder, env={"NETWORK_NOTES": str(network), "CONDUCTOR_SAMPLE_DELIVERIES": "1"})
    server.workspace = folder / M.folder / M.folder
    server.workspace.mkdir(parents=True)
    shutil.copytree(installed_folder, server.home)
    program, server.wrapper, server.program = server.program, [sys.executable, "-P"], faulty.__file__
    server.start()
    server.program = program
    try:
        greeting = wait_until(lambda: "Connect this chat" in server.output and server.output)
        relay = Relay(server, client_id=M.client)
        console = Console(server)
        do_a_job(server, relay)
        do_a_round(server, relay)
        do_a_task(server, relay)
        do_a_council(server, relay)
        listener = use_the_connector(server)
        go_wrong(server, relay)
        seen = SimpleNamespace(
            doctor=server.cli("doctor").stdout, journal=console.page("conductor/journalentry/journal.jsonl").text
        )
        seen.listener = listener
        seen.sensitive_before = (server.home / "sensitive.log").exists()

        assert server.cli("debug", "on").returncode == 0
        set_off_faults(server, f"{M.fault} {KEY} /home/{M.folder}/a.py")
        wait_until(lambda: "Sensitive debug mode is on" in server.output)
        seen.status = server.call("GET", "/status")
        relay.close()
    finally:
        server.kill()  # which leaves the write-ahead log as it is
    seen.output = server.output.removeprefix(greeting)
    seen.network = set(network.read_text().split())
    seen.log, seen.sensitive = ((server.home / name).read_text() for name in ("conductor.log", "sensitive.log"))
    seen.modes = {stat.S_IMODE(path.stat().st_mode) for path in server.home.glob("*.log")}
    (server.home / "backups").mkdir()
    shutil.copy(server.home / "conductor.sqlite3-wal", server.home / "backups/conductor-20260101-000000.sqlite3")
    seen.stored = found_in_folder(server.home)
    assert server.cli("purge", "--yes").returncode == 0
    sign_ins = list(server.home.glob("connector.sqlite3*"))
    seen.left_to_the_listener = found(b"".join(path.read_bytes() for path in sign_ins))
    for path in sign_ins:
        path.unlink()
    seen.left, seen.state = found_in_folder(server.home), list(server.home.glob("workspaces/*"))
    return seen


@pytest.mark.parametrize("place", ["log", "output", "journal", "doctor", "listener"])
def test_no_mark_is_written_where_content_does_not_belong(run, place):
    assert getattr(run, place)
    assert found(getattr(run, place)) == set()


def test_the_marks_are_found_in_the_data_folder_until_it_is_purged(run):
    assert run.stored >= set(STORED.split())
    assert run.stored.isdisjoint({"bearer", "cookie", "query", "unbound", "chat_session", "state"})
    assert (run.left, run.state) == (set(), [])
    assert run.left_to_the_listener == {"signed_in"}


@pytest.mark.parametrize("way", faulty.WAYS)
def test_each_way_to_the_log_passes_the_filter_which_debug_mode_opens_for_its_own_file(run, way):
    assert not run.sensitive_before
    assert f"{way}-{M.fault} [redacted] /home/{M.folder}/a.py" in run.sensitive


def test_debug_mode_logs_no_secret_and_warns_wherever_one_looks(run):
    assert found(run.sensitive) == {"fault", "folder"}
    for text in (run.log, run.sensitive, run.output, json.dumps(run.status["warnings"])):
        assert "delete it afterwards" in text


def test_the_log_is_private_and_still_tells_what_happened(run):
    assert run.modes == {0o600}
    for line in (
        "step.failed instruction",
        "tool=files/write",
        "round.answered",
        "in run_or_crash\n",
        "ValueError: <",
        " POST /api/v1/bindings 20",
        " GET /faults/<path:text> 500 ",
    ):
        assert line in run.log


def test_samples_of_deliveries_hold_lengths_and_verdicts(run):
    entries = map(json.loads, run.journal.splitlines())
    samples = [entry["facts"] for entry in entries if entry["event"] == "delivery.sampled"]
    assert {sample["verdict"] for sample in samples} == {"sent", "failed"}
    assert {name for sample in samples for name, value in sample.items() if isinstance(value, str)} == {"verdict"}
    assert all(sample["characters"] > 0 for sample in samples)


def test_the_server_only_listens(run):
    """No connection, no datagram and no look-up of a name."""
    assert run.network == {"socket.bind"}
