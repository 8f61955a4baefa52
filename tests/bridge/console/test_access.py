"""Access that holds: permissions, revoking, removing, signing in, and the pages that say no."""

import re
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import Group, User
from django.db import OperationalError
from django.test import Client
from websockets.exceptions import ConnectionClosed

from bridge.browsers.addresses import conversation_id_in
from bridge.console import dashboard
from conductor.access import codes, tokens
from conductor.errors import Invalid
from conductor.models import Token
from instructions.models import Binding, McpServer, PolicyRule, Workspace
from instructions.targets.mcp.forms import KEPT, SecretsField
from tests.support.console import Console, text_of
from tests.support.server import block
from tests.support.waiting import wait_until

WRITE = block("files/write::note.txt\nhello")


@pytest.fixture(scope="module")
def console(_shared_server):
    return Console(_shared_server)


def new_token(console, scope):
    """Return its name, its secret and its page."""
    name = uuid.uuid4().hex
    secret = re.search(r'id="secret"[^>]*>([^<]*)', console.submit("conductor/token/add/", name=name, scope=scope).text)
    return name, secret[1], re.search(r"conductor/token/\d+/(?=change)", console.page("conductor/token/").text)[0]


def signed_in_as(console, shared, group):
    """A new account in one of the ready-made groups."""
    group_id = re.search(rf'group/(\d+)/change/"[^>]*>\s*{group}', console.page("auth/group/").text)[1]
    account = {"username": uuid.uuid4().hex, "password": "lantern-orchard-7"}
    passwords = dict.fromkeys(("password1", "password2"), account["password"])
    console.act("auth/user/add/", username=account["username"], groups=group_id, **passwords)
    session = Console(shared)
    session.act("logout/")
    session.page("login/")
    session.act("login/", **account)
    return session


def test_an_approver_approves_once_and_only_a_further_permission_saves_a_rule(shared, console, asking):
    watcher, approver = (signed_in_as(console, shared, group) for group in ("Watchers", "Approvers"))
    rules = shared.call("GET", "/policy-rules")
    asking.say(WRITE)
    grant = f"conductor/consent/{shared.wait_for_consent()['id']}/grant/"
    pages = [session.page("approvals/").text for session in (watcher, approver, console)]
    offered = [re.findall(r'name="choice" value="(\w+)"', page) for page in pages]
    assert offered == [[], ["once"], ["once", "always", "edits", "auto"]]
    for session, choice in [(watcher, "once"), *((approver, choice) for choice in offered[2][1:])]:
        fields = {"choice": choice, "csrfmiddlewaretoken": session.cookies["conductor_csrf"]}
        refused = session.post(session.root + grant, fields)
        assert (refused.status_code, "give you the permission conductor." in refused.text) == (403, True)
    assert "Approved." in approver.act(grant, choice="once")
    assert ": succeeded" in asking.reply()
    assert shared.call("GET", "/policy-rules") == rules
    asking.say(block("exec::touch more"))
    assert "Approved." in console.act(f"conductor/consent/{shared.wait_for_consent()['id']}/grant/", choice="always")
    assert shared.call("GET", "/policy-rules") != rules


@pytest.mark.parametrize("by", ["console", "command"])
def test_revoking_a_token_ends_its_waits_and_withdraws_its_work_and_no_other(shared, console, by):
    name, secret, page = new_token(console, "api")
    body = {"platform": "test", "assistant_message_id": name, "raw_text": WRITE}
    message = shared.api("POST", "/messages", body, token=secret).json()
    round = shared.api("POST", "/rounds", {"task": "Hi", "platform": "chatgpt"}, token=secret).json()
    cycle = shared.api("POST", "/cycles", {"task": "Hi", "platform": "chatgpt"}, token=secret).json()
    others = shared.submit(block("files/write::other.txt\nhello"))
    assert len(shared.pending_consents()) == 4
    paths = [f"/messages/{message['id']}", f"/rounds/{round['id']}", f"/cycles/{cycle['id']}"]
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(shared.api, "GET", f"{path}?wait=90&through_consent=1", token=secret) for path in paths]
        assert f"{secret[:10]}…" in text_of(console.page(f"{page}change/"))
        wait_until(lambda: "no use seen" not in text_of(console.page(f"{page}change/")))
        assert not any(wait.done() for wait in waits)
        console.act(f"{page}revoke/") if by == "console" else shared.cli("token", "revoke", name).check_returncode()
        revoked_at = time.monotonic()
        assert [wait.result().status_code for wait in waits] == [401] * 3
        assert time.monotonic() - revoked_at < 30
    assert [one["id"] for one in shared.pending_consents()] == [others["instructions"][0]["consent_id"]]
    assert shared.api("POST", f"/consents/{message['instructions'][0]['consent_id']}/grant").status_code == 409
    assert [shared.call("GET", path)["state"] for path in paths] == ["done", "killed", "stopped"]
    assert not (shared.workspace / "note.txt").exists()


def test_a_token_of_an_earlier_release_gets_its_prefix_when_it_is_used(db):
    token, secret = tokens.create_token("old", "api", actor="test")
    Token.objects.update(prefix="")
    assert Client().get("/api/v1/consents", headers={"Authorization": f"Bearer {secret}"}).status_code == 200
    tokens.store_uses()
    token.refresh_from_db()
    assert (token.prefix, token.used_at is None) == (secret[:10], False)


def test_a_removed_browser_cannot_come_back_and_its_steps_are_withdrawn(shared, console, connect_relay):
    name, secret, _ = new_token(console, "browser")
    relay = connect_relay(shared, token=secret)
    relay.chat().bind().say(WRITE)
    shared.wait_for_consent()
    page = f"bridge/browser/{max(one['id'] for one in shared.call('GET', '/status')['browsers'])}/delete/"
    assert f"Its token, {name}, is revoked" in text_of(console.page(page))
    console.act(page, post="yes")
    assert shared.pending_consents() == []
    with pytest.raises(ConnectionClosed):
        relay.reconnect()


def test_a_removed_mcp_server_takes_its_allow_rules_along(operator):
    server = McpServer.objects.create(name="my-notes", command="server")
    rules = [("allow", "mcp.my-notes"), ("deny", "mcp.my-notes"), ("allow", "mcp.other"), ("allow", "mcp.*")]
    PolicyRule.objects.bulk_create(PolicyRule(effect=effect, target=target, tool="*") for effect, target in rules)
    page = f"/admin/instructions/mcpserver/{server.pk}/delete/"
    assert text_of(operator.get(page)).count("This rule is removed with it: allow") == 1
    operator.post(page, {"post": "yes"})
    assert list(PolicyRule.objects.filter(tool="*").order_by("pk").values_list("effect", "target")) == rules[1:]


def test_removing_a_bound_workspace_says_which_chats_it_disconnects(operator, past):
    workspace = Workspace.objects.create(name="old", path="/old")
    Binding.objects.filter(conversation=past.chat).update(workspace=workspace)
    page = f"/admin/instructions/workspace/{workspace.pk}/delete/"
    said = text_of(operator.get(page))
    assert ("This disconnects 1 chat" in said, "protected" in said) == (True, False)
    operator.post(page, {"post": "yes"})
    assert list(Workspace.objects.all()) == [past.workspace]
    assert [binding.conversation != past.chat for binding in Binding.objects.all()] == [True]


def test_a_form_from_before_a_new_sign_in_link_still_works(db):
    client = Client(enforce_csrf_checks=True)
    older_tab = client.get(codes.sign_in_link(""), follow=True).text
    client.get(codes.sign_in_link(""))
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', older_tab)[1]
    assert "Everything is paused" in client.post("/admin/pause/", {"csrfmiddlewaretoken": token}, follow=True).text


def test_a_form_that_is_sent_twice_makes_one_token_and_one_rule(operator):
    pages = [operator.post("/admin/conductor/token/add/", {"name": "ci", "scope": "api"}).text for _ in range(2)]
    assert ['id="secret"' in page for page in pages] == [True, False]
    assert "no second one was made" in pages[1]
    rule = {"effect": "deny", "tool": "exec", "target": "conductor", "pattern": "git push"}
    assert {operator.post("/admin/instructions/policyrule/add/", rule).status_code for _ in range(2)} == {302}
    assert (Token.objects.count(), PolicyRule.objects.filter(pattern="git push").count()) == (1, 1)


@pytest.mark.parametrize(
    ("platform", "pasted", "conversation_id"),
    [
        ("chatgpt", "abc-123", "abc-123"),
        ("chatgpt", "https://chatgpt.com/c/abc-123?model=x#end", "abc-123"),
        ("chatgpt", "chatgpt.com/g/g-p-1/c/abc-123/", "abc-123"),
        ("gemini", "https://gemini.google.com/u/1/app/0f3a", "c_0f3a"),
        ("chatgpt", "https://chatgpt.com/", None),
        ("chatgpt", "https://claude.ai/c/abc-123", None),
        ("unknown", "https://chat.example/c/1", None),
    ],
)
def test_a_chat_s_id_is_taken_from_its_address(db, platform, pasted, conversation_id):
    if conversation_id:
        assert conversation_id_in(pasted, platform) == conversation_id
    else:
        with pytest.raises(Invalid, match="not the address of a chat"):
            conversation_id_in(pasted, platform)


def test_a_new_account_needs_a_good_password_and_can_then_sign_in(operator):
    def add(password):
        fields = {"username": "kim", "password1": password, "password2": password}
        return operator.post("/admin/auth/user/add/", fields | {"groups": Group.objects.get(name="Watchers").pk})

    assert "too short" in add("1").text
    assert not User.objects.filter(username="kim").exists()
    add("lantern-orchard-7")
    kim = Client()
    kim.post("/admin/login/", {"username": "kim", "password": "lantern-orchard-7"})
    assert [kim.get(f"/admin/{page}").status_code for page in ("search/", "playground/", "auth/user/")] == [
        200,
        403,
        403,
    ]


def test_an_import_that_fails_keeps_what_was_pasted(operator):
    page = operator.post("/admin/instructions/mcpserver/import/", {"text": "{mcpServers: oops"}).text
    assert re.search(r"<textarea[^>]*>\s*{mcpServers: oops</textarea>", page)


@pytest.mark.parametrize(
    ("typed", "meant"), [(f"{KEPT}new", "new"), (f"{KEPT} new", "new"), (f"new{KEPT}", "new"), (KEPT[:3], KEPT)]
)
def test_a_secret_is_stored_without_the_dots(typed, meant):
    assert SecretsField("=").to_python(f"KEY={typed}") == {"KEY": meant}


def test_every_error_page_is_our_own_and_says_what_to_do(viewer, monkeypatch):
    def failing(error):
        def probe():
            raise error

        monkeypatch.setattr(dashboard, "probe", probe)
        viewer.raise_request_exception = False
        return viewer.get("/admin/")

    answers = [
        (viewer.get("/admin/", headers={"Host": "elsewhere.example"}), 400, "CONDUCTOR_ALLOWED_HOSTS"),
        (viewer.get("/admin/conductor/journalentry/?since=soon"), 400, "use the list's date fields"),
        (viewer.post("/admin/pause/"), 403, "give you the permission instructions.steer_message"),
        (Client(enforce_csrf_checks=True).post("/admin/login/"), 403, "reload the page and try again"),
        (viewer.get("/nowhere/"), 404, "Check the address"),
        (viewer.get("/admin/approvals/999/"), 404, "passed its retention"),
        (viewer.get("/admin/pause/"), 405, "own button"),
        (failing(ValueError("private")), 500, "Its log has the traceback"),
        (failing(OperationalError("database is locked, private")), 503, "Close that program"),
    ]
    for response, status, advice in answers:
        said = text_of(response)
        assert (response.status_code, advice in said, f"Conductor · error {status}" in said) == (status, True, True), (
            said
        )
        assert "private" not in said
