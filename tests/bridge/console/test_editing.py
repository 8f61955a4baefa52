"""The forms: what they refuse, what they save, and what the journal says of it."""

import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import Group, User
from django.contrib.sessions.models import Session
from django.utils import timezone

from bridge.models import Site
from conductor.access import codes, tokens
from conductor.models import JournalEntry, Process, Token
from instructions.models import Binding, Conversation, Instruction, Job, Message, Node, PolicyRule, Workspace

SITE = {"platform": "claude", "send_gap_ms": 500, "typed_characters": 4000, "tasks_at_once": 1}


@pytest.fixture
def save(operator):
    def save(path, event, /, **fields):
        response = operator.post(f"/admin/{path}", fields)
        assert response.status_code == 302, response.context["errors"]
        assert JournalEntry.objects.values_list("event", "actor").latest("pk") == (event, "operator")
        assert not LogEntry.objects.exists()

    return save


@pytest.mark.parametrize(
    ("path", "fields", "error"),
    [
        ("instructions/policyrule", {"effect": "allow", "tool": "exec", "target": "*", "pattern": "a | b"}, "no pipe"),
        ("instructions/policyrule", {"effect": "deny", "tool": "exec", "target": "*", "network": "on"}, "Only a rule"),
        ("instructions/policyrule", {"effect": "allow"}, "required"),
        ("instructions/workspace", {"path": "project", "mode": "ask"}, "not an absolute path"),
        ("instructions/workspace", {"path": "/no/such/folder", "mode": "ask"}, "is not a folder"),
        ("instructions/workspace", {"path": "/" + "x" * 999, "mode": "ask"}, "cannot be opened"),
        ("instructions/workspace", {"path": "~", "mode": "ask"}, "too wide"),
        ("instructions/binding", {"conversation": "9" * 30}, "valid choice"),
        ("bridge/site", SITE | {"send": "button[[ >>> !!"}, "is not a CSS selector"),
        ("bridge/site", SITE | {"typed_characters": 5}, "greater than or equal to 2000"),
        ("conductor/token", {"name": "ci", "scope": "root"}, "valid choice"),
    ],
)
def test_a_form_says_what_is_wrong_and_saves_nothing(operator, path, fields, error):
    assert error in str(operator.post(f"/admin/{path}/add/", fields).context["errors"])
    assert not JournalEntry.objects.exists()


def test_a_rule_is_added_changed_and_removed(save):
    fields = {"effect": "deny", "tool": "exec", "target": "conductor", "pattern": "git push"}
    save("instructions/policyrule/add/", "rule.saved", **fields)
    rule = PolicyRule.objects.get(pattern="git push")
    save(f"instructions/policyrule/{rule.pk}/change/", "rule.saved", **fields | {"effect": "ask"})
    assert str(PolicyRule.objects.get(pk=rule.pk)) == "ask exec `git push`"
    save(f"instructions/policyrule/{rule.pk}/delete/", "rule.removed", post="yes")
    assert not PolicyRule.objects.filter(pk=rule.pk).exists()


def test_a_workspace_is_added_changed_and_removed(operator, save, tmp_path):
    save("instructions/workspace/add/", "workspace.set", path=tmp_path, mode="auto")
    workspace = Workspace.objects.get(path=str(tmp_path), name=tmp_path.name, mode="auto")
    again = operator.post("/admin/instructions/workspace/add/", {"path": f"{tmp_path}/.", "mode": "ask"})
    assert "already the workspace" in again.text
    page = f"instructions/workspace/{workspace.pk}"
    save(f"{page}/change/", "workspace.set", name="app", mode="ask", readable_folders="/opt/a\r\n\r\n /opt/b")
    assert Workspace.objects.values_list("name", "mode", "readable_folders").get() == ("app", "ask", "/opt/a\n/opt/b")
    save(f"{page}/delete/", "workspace.removed", post="yes")
    assert not Workspace.objects.exists()
    assert tmp_path.is_dir()


@pytest.mark.parametrize("busy_with", [Job, Instruction])
def test_a_workspace_stays_while_work_goes_on_in_it(operator, past, save, busy_with):
    Binding.objects.all().delete()
    if busy_with is Instruction:
        Instruction.objects.update(workspace=past.workspace)
        Job.objects.update(ended_at=timezone.now())
    page = f"instructions/workspace/{past.workspace.pk}/delete/"
    assert "still under way" in operator.post(f"/admin/{page}", {"post": "yes"}, follow=True).text
    Job.objects.update(ended_at=timezone.now())
    Message.objects.update(settled_at=timezone.now())
    save(page, "workspace.removed", post="yes")


def test_a_node_s_workspace_stays_until_its_worker_has_stopped(operator, save, tmp_path, settings):
    settings.CLUSTER = True
    workspace = Workspace.objects.create(name="lab", node="lab", path=tmp_path)
    Node.objects.create(name="lab", workspace=workspace, seen_at=timezone.now())
    worker = Process.objects.create(node="lab", host="there", pid=1, beat_at=timezone.now())
    page = f"instructions/workspace/{workspace.pk}/delete/"
    assert "Stop its worker first" in operator.post(f"/admin/{page}", {"post": "yes"}, follow=True).text
    worker.delete()
    save(page, "workspace.removed", post="yes")
    assert not Node.objects.exists()


def test_a_chat_is_bound_changed_and_unbound(save, tmp_path):
    chat = Conversation.objects.create(platform="claude", site_id="c1")
    workspace = Workspace.objects.create(name="project", path=tmp_path)
    save("instructions/binding/add/", "binding.set", conversation=chat.pk, workspace=workspace.pk, mode="auto")
    page = f"instructions/binding/{Binding.objects.get(conversation=chat, workspace=workspace, mode='auto').pk}"
    Binding.objects.update(principal="abc", identity="MATCH", nodes=["kept"])
    save(f"{page}/change/", "binding.set", workspace=workspace.pk, mode="", strict="on")
    assert Binding.objects.values_list("mode", "strict", "principal", "nodes").get() == ("", True, "abc", ["kept"])
    save(f"{page}/delete/", "binding.removed", post="yes")
    assert not Binding.objects.exists()


def test_in_a_cluster_a_binding_chooses_among_the_nodes_and_pools(operator, past, save, settings):
    settings.CLUSTER = True
    Node.objects.create(name="lab", pools=["build"], workspace=past.workspace, seen_at=timezone.now())
    page, fields = f"instructions/binding/{past.chat.binding.pk}/change/", {"workspace": past.workspace.pk}
    assert "valid choice" in operator.post(f"/admin/{page}", fields | {"nodes": ["other"]}).text
    save(page, "binding.set", nodes=["lab", "pool.build"], **fields)
    assert Binding.objects.get(conversation=past.chat).nodes == ["lab", "pool.build"]
    assert "offline, last seen" in operator.get("/admin/").text


@pytest.mark.parametrize(("typed", "stored"), [("#go\r\n\r\n a, b ", {"send": ["#go", "a, b"]}), ("", {})])
def test_a_site_s_settings_are_saved(save, typed, stored):
    save("bridge/site/add/", "site.set", send=typed, **SITE)
    assert Site.objects.values_list("selectors", "send_gap_ms").get() == (stored, 500)


def test_a_token_is_shown_once_and_works_until_it_is_revoked(operator, save):
    response = operator.post("/admin/conductor/token/add/", {"name": "ci", "scope": "api"})
    secret = re.search(r"cdr_[\w-]+", response.text)[0]
    token = tokens.authenticate(secret)
    assert (token.name, token.scope, Token.objects.count()) == ("ci", "api", 1)
    assert "no-store" in response["Cache-Control"]
    assert "messages" not in response.cookies
    assert secret not in str(Session.objects.get().get_decoded())
    assert secret not in operator.get(f"/admin/conductor/token/{token.pk}/change/").text
    save(f"conductor/token/{token.pk}/revoke/", "token.revoked")
    assert tokens.authenticate(secret) is None


def test_signing_in_with_a_password_is_journalled(client, db):
    User.objects.create_user("ann", password="a long password", is_staff=True)
    client.post("/admin/login/", {"username": "ann", "password": "a long password"})
    assert JournalEntry.objects.values_list("event", "actor").get() == ("console.signed_in", "ann")


def test_the_pairing_code_pairs_a_browser(operator):
    code = re.search(r'c-secret">([\w-]+)<', operator.post("/admin/conductor/token/pair/").text)[1]
    assert tokens.authenticate(codes.pair(code, "laptop")).scope == "browser"


def test_accounts_are_journalled_and_the_operator_cannot_be_locked_out(save):
    save("auth/group/add/", "group.added", name="readers")
    save(f"auth/group/{Group.objects.latest('pk').pk}/delete/", "group.removed", post="yes")
    save(f"auth/user/{codes.operator_account().pk}/change/", "user.changed", username="other")
    assert User.objects.values_list("username", "is_active", "is_superuser").get() == ("operator", True, True)


@pytest.mark.parametrize(
    ("asked", "led_to"),
    [
        ("/admin/approvals/?a=1", "/admin/approvals/?a=1"),
        ("https://example.com/", "/admin/"),
        ("//example.com/", "/admin/"),
        ("/a\nb", "/admin/"),
        ("nowhere", "/admin/"),
    ],
)
def test_an_action_returns_only_to_a_page_of_this_server(operator, asked, led_to):
    assert operator.post("/admin/pause/", {"next": asked}).url == led_to
