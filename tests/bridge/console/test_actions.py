"""The console's buttons, its playground, its exports and its long poll, against a running server."""

import csv
import html
import http.client
import io
import json
import re
import uuid

import psutil
import pytest
import requests

from conductor.journal import export
from tests.support.console import Console, text_of
from tests.support.rounds import ask, bind_thread, reaches, read, sent_round
from tests.support.server import block
from tests.support.waiting import wait_until

WRITE = block("files/write::note.txt\nhello")


@pytest.fixture(scope="module")
def console(_shared_server):
    return Console(_shared_server)


@pytest.fixture
def press(console):
    """Press the button of this action on a chat's timeline, and return the text of the page that follows."""

    def press(chat, action, **fields):
        timeline = f"/admin/instructions/conversation/{chat.binding['conversation']}/"
        found = wait_until(lambda: re.search(rf'action="/admin/([^"]*/{action}/)"', console.page(timeline).text))
        return console.act(found[1], next=timeline, **fields)

    return press


def actor_of(server, event):
    return server.journal(event)[0]["actor"]


def test_an_approval_runs_once_and_can_be_undone(shared, asking, console, press):
    asking.say(WRITE)
    grant = f"conductor/consent/{shared.wait_for_consent()['id']}/grant/"
    assert "choices are" in console.act(grant, choice="everything")
    assert "Approved." in press(asking, "grant", choice="once")
    assert "succeeded" in asking.reply()
    assert "no longer pending" in console.act(grant, choice="once")
    assert (shared.workspace / "note.txt").read_text() == "hello\n"
    plan = console.page(undo := f"instructions/message/{asking.overview()['last_message']['id']}/undo/")
    assert "1 file removed" in console.act(undo, plan=re.search(r'name="plan" value="(\w+)"', plan.text)[1])
    assert not (shared.workspace / "note.txt").exists()
    assert actor_of(shared, "consent.granted") == actor_of(shared, "message.undone") == "operator"


def test_always_saves_the_rule_that_the_card_names(shared, asking, console, press):
    asking.say(WRITE)
    assert "Saves for project: allow files/write `/note.txt`" in text_of(console.page("approvals/"))
    press(asking, "grant", choice="always")
    asking.reply()
    assert "succeeded" in asking.exchange(WRITE)


def test_a_denial_s_reason_goes_to_the_model(asking, press):
    asking.say(WRITE)
    assert "2,000 characters at most" in press(asking, "deny", reason="x" * 2001)
    press(asking, "deny", reason="Use docs/ for notes.")
    assert "The person denied it: Use docs/ for notes." in asking.reply()


def test_a_paused_chat_waits_and_its_message_can_be_cancelled(shared, auto, press):
    assert "You paused this chat" in press(auto, "pause")
    auto.say(WRITE)
    assert "The person cancelled this message" in press(auto, "cancel")
    press(auto, "resume")
    assert auto.overview()["holds"] == []
    assert not (shared.workspace / "note.txt").exists()


def test_everything_can_be_paused_and_resumed(shared, console):
    assert "Everything is paused" in console.act("pause/")
    assert shared.call("GET", "/status")["paused"]
    assert "Everything is paused" not in console.act("resume/")
    assert not shared.call("GET", "/status")["paused"]


@pytest.mark.parametrize(("action", "state"), [("retry", "queued"), ("drop", "dropped"), ("mark_sent", "sent")])
def test_a_failed_delivery_shows_its_reason_and_can_be_steered(shared, auto, console, press, action, state):
    auto.say(block("status"))
    auto.receipt(delivery := auto.delivery(), "failed", reason="not_accepted")
    dashboard = console.page()
    assert "did nothing when Send was pressed" in text_of(dashboard)
    assert delivery["text"] in map(html.unescape, re.findall(r'data-copy="([^"]*)"', dashboard.text))
    press(auto, action)
    assert actor_of(shared, f"delivery.{state}") == "operator"


def test_a_job_can_be_stopped(shared, auto, press):
    auto.exchange(block("jobs/start::sleep 600"))
    press(auto, "stop")
    assert auto.overview()["jobs"] == []
    assert actor_of(shared, "job.stopped") == "operator"


@pytest.mark.parametrize("action", ["kill", "unbind"])
def test_a_round_ends_when_it_is_killed_or_its_thread_is_unbound(shared, relay, press, action):
    round, _ = sent_round(chat := bind_thread(relay))
    assert "What is 2+2?" in press(chat, action)
    assert read(shared, round)["state"] == "killed"


def test_a_cycle_can_be_stopped(shared, relay, press):
    chat = bind_thread(relay)
    cycle = shared.call("POST", "/cycles", {"task": "Tidy up.", "thread": chat.thread})
    press(chat, "stop")
    assert shared.call("GET", f"/cycles/{cycle['id']}")["state"] == "stopped"


@pytest.mark.parametrize(("action", "said"), [("adopt", "Adopted."), ("dismiss", "Dismissed.")])
def test_an_orphan_needs_a_person_who_adopts_or_dismisses_it(shared, relay, console, action, said):
    round = ask(shared, platform="chatgpt")
    assert "open a new chatgpt conversation" in text_of(console.page("approvals/"))
    console.act(f"conductor/consent/{round['consent_id']}/grant/", choice="once")
    delivery = relay.expect("browser.deliver")
    relay.ask("browser.delivery_receipt", delivery_id=delivery["delivery_id"], state="uncertain")
    reaches(shared, round, binding="orphaned")
    orphan = re.search(r'action="/admin/(bridge/orphan/\d+)/adopt/"', console.page().text)[1]
    assert "id is not known" in console.act(f"{orphan}/adopt/")
    assert "at most 200 characters" in console.act(f"{orphan}/adopt/", conversation_id="x" * 201)
    assert said in console.act(f"{orphan}/{action}/", conversation_id=uuid.uuid4().hex)
    assert actor_of(shared, f"orphan.{said.lower()[:-1]}") == "operator"
    shared.call("POST", "/kill", {"thread": round["thread"]} if action == "adopt" else {})


def test_an_action_needs_the_page_s_csrf_token(shared, console):
    assert console.post(console.root + "pause/").status_code == 403
    assert not shared.call("GET", "/status")["paused"]


@pytest.fixture
def play(console):
    key = uuid.uuid4()
    return lambda do, text: console.submit("playground/", do=do, text=text, workspace=1, key=key)


@pytest.mark.parametrize(
    ("do", "text", "shown"),
    [
        ("preview", WRITE, "@conductor::files/write ask The mode is ask"),
        ("preview", block("nonsense"), "Block 0:"),
        ("preview", "Just words.", "no baa block"),
        ("run", " ", "Paste the assistant's message first"),
        ("run", "x" * (4 * 1024 * 1024 + 1), "4 MiB at most"),
        ("primer", "", "@conductor::"),
    ],
    ids=["a write", "an error", "no block", "nothing", "too large", "the primer"],
)
def test_the_playground_answers_without_storing_anything(shared, play, do, text, shown):
    before = shared.journal("message.received")
    assert shown in text_of(play(do, text))
    assert shared.journal("message.received") == before


def test_the_playground_shows_pasted_markup_as_text(play):
    page = play("preview", "</textarea><x-a>\n" + block("exec::echo '<x-b>'") + "\n" + block("<x-c>")).text
    assert "<x-" not in page
    assert "&lt;x-a&gt;" in page


def test_the_playground_runs_a_form_once_and_offers_its_reply(shared, console, play):
    page = play("run", WRITE.replace("\n", "\r\n")).url
    assert play("run", WRITE.replace("\n", "\r\n")).url == page
    (consent,) = shared.pending_consents()
    assert f"consent/{consent['id']}/grant/" in console.get(page).text
    console.act(f"conductor/consent/{consent['id']}/grant/", choice="once")
    reply = wait_until(lambda: re.search(r'data-copy="([^"]*)">Copy the reply', console.get(page).text))[1]
    assert html.unescape(reply) == shared.call("GET", f"/messages/{page.split('/')[-2]}")["reply"]
    assert (shared.workspace / "note.txt").read_bytes() == b"hello\n"


def test_the_journal_s_exports_hold_what_the_list_s_filters_match(shared, console):
    name = f"=SUM(1) {uuid.uuid4().hex[:6]}"
    secret = re.search(r"cdr_[\w-]+", console.submit("conductor/token/add/", name=name, scope="operator").text)[0]
    for action in ("pause", "resume"):
        assert shared.api("POST", f"/{action}", {}, token=secret).ok
    query = {"q": name[-6:], "past": "hour"}
    lines = console.page("conductor/journalentry/journal.jsonl", params=query).text.splitlines()
    assert [(row["event"], row["actor"]) for row in map(json.loads, lines)] == [
        ("hold.placed", f"{name} (operator)"),
        ("hold.lifted", f"{name} (operator)"),
    ]
    table = console.page("conductor/journalentry/journal.csv", params=query | {"event": "hold.lifted"})
    (row,) = csv.DictReader(io.StringIO(table.content.decode("utf-8-sig")))
    assert (row["actor"], json.loads(row["facts"])) == (f"'{name} (operator)", {"reason": "paused"})


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "＝1"])
def test_no_cell_of_the_csv_is_a_formula(cell):
    assert next(csv.reader([export.FORMATS["csv"].line({"actor": cell, "id": 7})])) == [f"'{cell}", "7"]


def test_waiting_pages_hold_no_thread_and_all_hear_of_a_change(shared, console):
    assert requests.get(console.root + "changes/", proxies={"http": ""}, timeout=60).status_code == 403
    threads = psutil.Process(shared.process.pid).num_threads
    before, version = threads(), console.page("changes/").json()["version"]
    polls = [http.client.HTTPConnection("127.0.0.1", shared.port, timeout=20) for _ in range(40)]
    for poll in polls:
        cookie = f"conductor_session={console.cookies['conductor_session']}"
        poll.request("GET", f"/admin/changes/?after={version}", headers={"Cookie": cookie})
    console.page("changes/")
    # The pool of database threads may have grown to its twelve.
    wait_until(lambda: threads() <= before + 12, timeout=15, what="the requests' threads to end")
    console.act("pause/")
    console.act("resume/")
    for poll in polls:
        assert int(json.load(poll.getresponse())["version"]) > int(version)
        poll.close()
