"""What the timer prunes, by age and by count, and what it must leave."""

import uuid
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.utils import timezone

from bridge.models import Delivery, Orphan, Round
from conductor.models import Consent, JournalEntry
from conductor.runtime import upkeep
from instructions.models import Artifact, Binding, Checkpoint, Conversation, Instruction, Job, Message, Workspace
from instructions.workspaces.guarded import folder_of
from tests.support.server import block
from tests.support.waiting import wait_until


def ago(days):
    return timezone.now() - timedelta(days=days)


def prune():
    """Twice, since what one handler frees may be another's to delete."""
    for _ in range(2):
        upkeep.prune()


def left(*rows):
    return [type(row).objects.filter(pk=row.pk).exists() for row in rows]


def conversation(days=31):
    return Conversation.objects.create(platform="chatgpt", site_id=uuid.uuid4().hex, created_at=ago(days))


def exchange(days, *, settled=True, consent="used", delivery="sent", withheld=False):
    """A message, and one of everything that hangs on it."""
    chat, at = conversation(days), {"created_at": ago(days)}
    message = Message.objects.create(
        conversation=chat, typed_characters=1, settled_at=ago(days) if settled else None, **at
    )
    asked = Consent.objects.create(state=consent, expires_at=ago(-1), **at)
    step = Instruction.objects.create(message=message, block_index=0, params={}, changes=True, consent=asked)
    return [
        message,
        Delivery.objects.create(conversation=chat, message=message, state=delivery, withheld=withheld, **at),
        asked,
        step,
        Checkpoint.objects.create(instruction=step, change_count=1),
        Artifact.objects.create(conversation=chat, message=message, size=1, data=b"a", **at),
        chat,
    ]


@pytest.mark.parametrize(
    ("days", "state", "kept"),
    [
        pytest.param(29, {}, True, id="recent"),
        pytest.param(31, {}, False, id="old"),
        pytest.param(31, {"delivery": "dropped"}, False, id="dropped"),
        pytest.param(31, {"delivery": "held", "withheld": True}, False, id="the person moved on"),
        pytest.param(31, {"delivery": "queued"}, True, id="still to be sent"),
        pytest.param(31, {"delivery": "uncertain"}, True, id="waiting for a person's word"),
        pytest.param(31, {"settled": False, "consent": "granted", "delivery": "queued"}, True, id="unfinished"),
    ],
)
def test_an_old_message_goes_with_all_that_hangs_on_it_unless_work_needs_it(db, days, state, kept):
    rows = exchange(days, **state)
    consent = rows.pop(2)
    prune()
    assert left(*rows) == [kept] * len(rows)
    assert left(consent) == [days < 30 or consent.state == "granted"]


def test_beyond_the_count_a_message_takes_its_consent_and_delivery_along(db, settings):
    settings.RETENTION_ENTRIES = 2
    *oldest, chat = exchange(0)
    newest = [Message.objects.create(conversation=chat, typed_characters=1, settled_at=ago(0)) for _ in range(2)]
    prune()
    assert (any(left(*oldest)), left(*newest)) == (False, [True, True])


@pytest.mark.parametrize(("days", "entries", "kept"), [(30, 1000, 450), (2, 1000, 1), (30, 3, 3)])
def test_the_journal_is_bounded_by_age_and_by_count(db, settings, days, entries, kept):
    settings.RETENTION_DAYS, settings.RETENTION_ENTRIES = days, entries
    JournalEntry.objects.bulk_create(JournalEntry(created_at=ago(age)) for age in [31, *[3] * 449, 1])
    newest = list(JournalEntry.objects.order_by("-pk")[:kept])
    prune()
    assert list(JournalEntry.objects.order_by("-pk")) == newest


def test_a_bound_conversation_stays(db):
    binding = Binding.objects.create(conversation=conversation())
    prune()
    assert left(binding, binding.conversation) == [True, True]


@pytest.mark.parametrize(("ended_days_ago", "kept"), [(None, True), (1, True), (31, False)])
def test_a_jobs_command_and_output_age_from_its_end(db, ended_days_ago, kept):
    workspace = Workspace.objects.create(name="app", path="/app")
    times = {"started_at": ago(40), "ended_at": ended_days_ago and ago(ended_days_ago)}
    job = Job.objects.create(conversation=conversation(40), workspace=workspace, **times)
    prune()
    assert left(job, job.conversation) == [kept, kept]


@pytest.mark.parametrize(("state", "kept"), [("waiting", True), ("sent", True), ("answered", False)])
def test_an_active_round_keeps_its_conversation_envelope_and_replies(db, state, kept):
    message, results, *_, chat = exchange(31)
    envelope = Delivery.objects.create(conversation=chat, state="sent", created_at=ago(31))
    round = Round.objects.create(conversation=chat, state=state, delivery=envelope, message=message, created_at=ago(31))
    prune()
    assert left(round, chat, envelope, message, results) == [kept] * 5


def test_an_open_orphan_keeps_its_unbound_conversation(db):
    round = Round.objects.create(conversation=conversation(), state="failed", created_at=ago(31))
    orphan = Orphan.objects.create(round=round)
    prune()
    assert left(orphan) == [True]


def test_expired_console_sessions_go(db):
    sessions = [Session.objects.create(session_key=str(days), expire_date=ago(days)) for days in (1, -1)]
    prune()
    assert left(*sessions) == [False, True]


def test_a_removed_workspaces_undo_history_and_home_go(db, settings, tmp_path):
    settings.DATA_FOLDER = tmp_path
    kept, removed = (Workspace.objects.create(name=name, path=str(tmp_path / name)) for name in "ab")
    for workspace in (kept, removed):
        (folder_of(workspace).state / "sandbox").mkdir(parents=True)
    removed.delete()
    upkeep.tidy()
    assert list(tmp_path.glob("workspaces/*")) == [folder_of(kept).state]


@pytest.mark.slow
def test_a_server_prunes_by_itself_and_a_pruned_message_is_still_a_duplicate(start_server):
    server = start_server("auto", {"CONDUCTOR_RETENTION_ENTRIES": "1"})
    first = server.submit(block("files/write::a.txt\nA"), assistant_message_id="m1")
    newest = server.submit(block("status"))
    server.stop()
    (server.workspace / "a.txt").unlink()
    server.start()
    wait_until(lambda: server.api("GET", f"/messages/{first['id']}").status_code == 404)
    assert server.settled(newest)["state"] == "done"

    again = server.submit(block("files/write::a.txt\nA"), assistant_message_id="m1")
    continued = server.submit(block("files/write::a.txt\nA") + "\n\nMore.", assistant_message_id="m1")
    assert (again["duplicate"], continued["instructions"], list(server.workspace.iterdir())) == (True, [], [])
