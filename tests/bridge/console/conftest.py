"""Rows of every kind, with markup in each field that comes from outside, and a crawler for the pages that show them."""

import itertools
import uuid
from datetime import timedelta
from html.parser import HTMLParser
from urllib.parse import urljoin, urlsplit

import pytest
from django.contrib.auth.models import Permission, User
from django.utils import timezone

from bridge.grants.models import ConnectorGrant
from bridge.models import Batch, Browser, Council, Cycle, Delivery, HostRule, Orphan, Role, Round, Site, Task, Thread
from conductor.access.codes import operator_account
from conductor.models import Consent, JournalEntry, Process, Token
from instructions.models import (
    Binding,
    Change,
    Checkpoint,
    Conversation,
    Hold,
    Instruction,
    Job,
    McpServer,
    Message,
    PolicyRule,
    Workspace,
)


class Past:
    def __init__(self):
        self.marked = set()
        self.numbers = itertools.count()
        self.process = Process.objects.create(node="conductor", host="here", pid=1, beat_at=timezone.now())
        self.workspace = Workspace.objects.create(name=self.mark("workspace"), path="/" + self.mark("path"))
        self.chat = self.conversation()
        Site.objects.create(
            platform=self.mark("site"), unreadable_transport=self.mark("transport"), unreadable_at=timezone.now()
        )

    def mark(self, field):
        """Text that would leave an attribute and open an element, if it were not escaped."""
        self.marked.add(field)
        return f"\"'><x-{field}>{next(self.numbers)}"

    def fields(self, prefix, *names):
        return {name: self.mark(f"{prefix}-{name}") for name in names}

    def conversation(self):
        chat = Conversation.objects.create(**self.fields("chat", "platform", "site_id"))
        Binding.objects.create(conversation=chat, workspace=self.workspace)
        return chat

    def grow(self):
        """Add one more of everything: to the first conversation, and to a new one."""
        for chat in (self.chat, self.conversation()):
            Hold.objects.create(conversation=chat, reason=f"r{next(self.numbers)}", stored_text=self.mark("hold"))
            Job.objects.create(
                conversation=chat, workspace=self.workspace, command=self.mark("job"), tail=self.mark("tail").encode()
            )
            PolicyRule.objects.create(
                effect="deny", binding=chat.binding, workspace=self.workspace, **self.fields("rule", "tool", "pattern")
            )
            self.message(chat, settled=True)
            self.message(chat, settled=False)
            self.round(chat)
            facts = {"kind": self.mark("fact")}
            JournalEntry.objects.create(event="turn.taken", actor=self.mark("actor"), conversation=chat.pk, facts=facts)
        Thread.objects.create(name=self.mark("thread"), conversation=chat)
        Conversation.objects.create(**self.fields("chat", "platform", "site_id"))
        self.team()
        self.council()
        self.grants()
        HostRule.objects.create(**self.fields("hostrule", "host", "folder"))
        McpServer.objects.create(name=f"s{next(self.numbers)}", command="server", problem=self.mark("mcp"))
        token = Token.objects.create(name=self.mark("token"), scope="browser", digest=next(self.numbers))
        Browser.objects.create(token=token, process=self.process, **self.fields("browser", "name", "version"))
        return self

    def consent(self, state, form):
        return Consent.objects.create(
            kind="step",
            state=state,
            format=form,
            choices=[{"id": "once", "label": "Approve once", "detail": self.mark("choice")}],
            expires_at=timezone.now() + timedelta(hours=1),
            **self.fields(form, "title", "detail", "reason", "origin"),
            **self.fields("consent", "note", "decided_by"),
        )

    def message(self, chat, *, settled):
        now = timezone.now() if settled else None
        message = Message.objects.create(
            conversation=chat,
            workspace=self.workspace,
            source="browser",
            state="done" if settled else "waiting",
            settled_at=now,
            typed_characters=8000,
            errors=[{"block_index": 0, "code": "bad", "message": self.mark("problem")}],
            **self.fields("message", "site_id", "assistant_message_id", "raw_text", "model", "reply"),
        )
        file = {"name": self.mark("attachment"), "size": 1}
        step = Instruction.objects.create(
            message=message,
            block_index=0,
            params={"command": self.mark("params")},
            state="succeeded" if settled else "waiting",
            changes=True,
            consent=self.consent("denied", "command") if settled else self.consent("pending", "diff"),
            attachments=[file],
            finished_at=now,
            **self.fields("step", "target", "tool", "node", "decision", "result", "error", "checkpoint_error"),
        )
        if settled:
            checkpoint = Checkpoint.objects.create(instruction=step, change_count=1, gap=self.mark("gap"))
            Change.objects.create(checkpoint=checkpoint, path=self.mark("changed"), kind="added")
            for replied_to in (message, None):
                texts = self.fields("delivery", "body", "reason")
                Delivery.objects.create(
                    conversation=chat, message=replied_to, state="held", attachments=[file], **texts
                )

    def council(self):
        council = Council.objects.create(state="answered", review=True, late_seconds=1, heard_seats=[1])
        for stage in ("answering", "reviewing", "summarising"):
            conversation = Conversation.objects.create(platform=self.mark("seat"), page_key=uuid.uuid4().hex)
            texts = self.fields("council", "task", "reply", "thread", "host", "model")
            Round.objects.create(
                council=council, stage=stage, seat=1, state="answered", conversation=conversation, **texts
            )

    def grants(self):
        now = timezone.now()
        for state, ended_at in (("active", None), ("revoked", now)):
            texts = self.fields("grant", "client_name", "redirect_host")
            ConnectorGrant.objects.create(
                state=state, workspace=self.workspace, confirmed_at=now, used_at=now, ended_at=ended_at, **texts
            )
        ConnectorGrant.objects.create(code_digest=next(self.numbers), expires_at=now + timedelta(minutes=10))

    def team(self):
        members = [self.fields("member", "platform", "model", "thread")]
        Role.objects.create(name=f"r{next(self.numbers)}", members=members, instructions=self.mark("role"))
        shared = {"batch": Batch.objects.create(state="allowed", host=self.mark("batch")), "group": uuid.uuid4()}
        names = ("name", "task", "role", "role_instructions", "reply", "platform", "model", "error_detail")
        failed = Task.objects.create(state="failed", **shared, **self.fields("task", *names))
        Task.objects.create(state="blocked", members=members, **shared).after.add(failed)

    def round(self, chat):
        cycle = Cycle.objects.create(conversation=chat, max_rounds=3, thread=self.mark("cycle"))
        texts = self.fields(
            "round", "thread", "task", "context", "reply", "host", "model", "requested_model", "error_detail"
        )
        consent = self.consent("pending", "text")
        Orphan.objects.create(round=Round.objects.create(conversation=chat, cycle=cycle, consent=consent, **texts))


class Page(HTMLParser):
    def __init__(self, url, response):
        super().__init__()
        self.url, self.html = url, response.content.decode()
        self.tags, self.links, self.loads, self.actions = set(), set(), set(), set()
        self.feed(self.html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        for name, value in attributes:
            if name == "formaction" or (name == "action" and ("method", "post") in attributes):
                self.actions.add(value)
            elif name in ("href", "src") and value:
                (self.links if tag == "a" else self.loads).add(urljoin(self.url, value))


@pytest.fixture
def past(db):
    return Past().grow()


@pytest.fixture
def operator(db, client):
    client.force_login(operator_account())
    JournalEntry.objects.filter(event="console.signed_in").delete()
    return client


@pytest.fixture
def viewer(db, client):
    user = User.objects.create(username="viewer", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__startswith="view_"))
    client.force_login(user)
    return client


@pytest.fixture
def crawl():
    def crawl(client):
        """Every page that links lead to from the dashboard, leaving out other orders and filters of one list."""
        pages, waiting, seen = [], ["/admin/"], set()
        while waiting:
            url = waiting.pop()
            path = urlsplit(url).path
            if path in seen or "journal." in path or ("/policyrule/" in path and _is_starter_rule(path)):
                continue
            seen.add(path)
            response = client.get(path)
            assert response.status_code in (200, 302, 403), (path, response.status_code)
            if response.status_code == 302:
                waiting.append(response.url)
            elif response.status_code == 200 and response["Content-Type"].startswith("text/html"):
                pages.append(Page(path, response))
                waiting += sorted(pages[-1].links)
        return pages

    return crawl


def _is_starter_rule(path):
    return PolicyRule.objects.filter(looking=True, pk__in=filter(str.isdecimal, path.split("/"))).exists()
