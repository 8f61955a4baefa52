import hashlib
import logging
import re

import pytest
from django.conf import settings
from django.db import transaction

from bridge.adding.wires import wires
from bridge.browsers import export, shipped
from conductor import APPS
from conductor.journal import writer as journal
from conductor.journal.facts import vetted
from conductor.journal.models import JournalEntry


def short_hash(text):
    return hashlib.sha256(text.encode()).hexdigest()[:8]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("name", "given", "kept"),
    [
        ("tool", "files/write", "files/write"),
        ("tool", "rm -rf my notes", "<15 characters>"),
        ("tool", "a\nforged", "<8 characters>"),
        ("tool", "sk-" + "a1B2" * 8, "[redacted]"),
        ("tool", "/home/ann/notes", "notes"),
        ("command", "ls", "<2 characters>"),
        ("command", ["ls"], "<6 characters>"),
        ("platform", "gemini", "gemini"),
        ("platform", "my-secret", short_hash("my-secret")),
        ("transport", "websocket", "websocket"),
        ("transport", "my-secret", short_hash("my-secret")),
        ("conversation_id", "123e4567-e89b-42d3-a456-426614174000", "123e4567"),
        ("account", "MISMATCH", "MISMATCH"),
        ("account", "ann@example.com", short_hash("ann@example.com")),
        ("path", "clients/acme/plan.md", "plan.md"),
        ("characters", 12, 12),
        ("error", None, None),
    ],
)
def test_a_facts_name_decides_what_is_kept_of_it(name, given, kept):
    journal.record("tested", **{name: given})
    assert JournalEntry.objects.get(event="tested").facts == {name: kept}


@pytest.mark.django_db
def test_an_entry_is_one_log_line_once_it_is_committed(caplog, django_capture_on_commit_callbacks):
    caplog.set_level(logging.INFO)
    with django_capture_on_commit_callbacks(execute=True):
        journal.record("kept", actor="Ann\nLee", conversation=3, tool="exec", error=None)
        with transaction.atomic():
            journal.record("rolled_back")
            transaction.set_rollback(True)
    assert caplog.messages == ["kept by Ann?Lee conversation=3 tool=exec"]


def test_only_the_writer_makes_entries():
    sources = (path for app in APPS for path in (settings.PACKAGE.parent / app).rglob("*.py"))
    making = re.compile(r"(?<!class )JournalEntry(\(|\.objects\.\w*create)")
    makers = {path.name for path in sources if making.search(path.read_text())}
    assert makers == {"writer.py"}


def test_the_journal_knows_every_transport_that_the_extension_names():
    scripts = "".join(path.read_text() for path in export.SOURCE.rglob("*.js*") if path.parent.name != "popup")
    naming = r'(?:transport(?:"?:| =)|TRANSPORT =|(?:begin|unasked)\(.*,) "(\w+)"'
    named = set(re.findall(naming, scripts)) | set(wires())
    assert {vetted("transport", name) for name in named} == shipped.transports() | set(wires())
