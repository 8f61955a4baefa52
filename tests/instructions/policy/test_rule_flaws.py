"""A rule that matches nothing is refused with its likely meaning, or flagged if it is stored already."""

import html

import pytest
from django.contrib.auth.models import User
from django.db import transaction

from conductor.access.codes import operator_account
from conductor.errors import Invalid
from conductor.models import JournalEntry
from instructions.models import Binding, Conversation, McpServer, Message, PolicyRule, Workspace
from instructions.policy.rules import Effect, Rule
from instructions.policy.stored_rules import add_rule, flagged

pytestmark = pytest.mark.django_db
PAGE = "/admin/instructions/policyrule/"


@pytest.fixture(autouse=True)
def workspace(tmp_path):
    offer = {"description": "", "schema": "{}", "read_only": False}
    McpServer.objects.create(name="my-notes", command="notes", tools={"delete_note": offer})
    McpServer.objects.create(name="unasked", command="other", enabled=False)
    return Workspace.objects.create(name="shop", path=str(tmp_path), is_default=True)


@pytest.fixture
def operator(client):
    client.force_login(operator_account())
    return client


@transaction.atomic
def deny(tool, target="conductor", pattern=""):
    return add_rule(Rule(Effect.DENY, tool, target, pattern), workspace=None, actor="test")


@pytest.mark.parametrize(
    ("rule", "meaning"),
    [
        (("exec", "conducter"), "Did you mean `conductor`?"),
        (("exec", "Conductor"), "Did you mean `conductor`?"),
        (("delete_note", "my-notes"), "Did you mean `mcp.my-notes`?"),
        (("delete_note", "mcp.my_notes"), "Did you mean `mcp.my-notes`?"),
        (("delete_note", "mcp.my-note"), "Did you mean `mcp.my-notes`?"),
        (("deleteNote", "mcp.my-notes"), "Did you mean `delete_note`?"),
        (("shred", "mcp.my-notes"), "The tools are: delete_note."),
        (("delete_note",), "the target `mcp.my-notes` and the tool `delete_note`"),
        (("mcp__my-notes__delete_note",), "the target `mcp.my-notes` and the tool `delete_note`"),
        (("mcp.my-notes",), "the target `mcp.my-notes` and the tool `*`"),
        (("Bash",), "Did you mean `exec`?"),
        (("Write",), "Did you mean `files/write`?"),
        (("file/read",), "Did you mean `files/read`?"),
        (("tell", "claude"), "The tools are: ask."),
        (("ask", "claude", "secrets"), "Leave the pattern empty"),
        (("artifacts/read", "conductor", "a"), "Leave the pattern empty"),
        (("exec", "nowhere"), "The targets are: conductor,"),
        (("exec", "conductor", "git push*"), "Did you mean `git push`?"),
    ],
)
def test_it_is_refused_with_the_likely_meaning(rule, meaning):
    before = PolicyRule.objects.count()
    with pytest.raises(Invalid) as refusal:
        deny(*rule)
    assert meaning in refusal.value.message
    assert PolicyRule.objects.count() == before


@pytest.mark.parametrize(
    "rule",
    [
        ("delete_*", "mcp.my-notes"),
        ("anything", "mcp.unasked"),
        ("*", "mcp.*"),
        ("*", "*", "vault/**"),
        ("ask", "chats"),
    ],
)
def test_one_that_can_match_is_saved_with_no_flag(rule):
    assert flagged([deny(*rule)])[0].problems == []


def test_one_for_a_server_or_node_that_may_be_added_is_flagged_until_it_is(settings):
    row = deny("*", "mcp.calendar")
    assert "until there is one" in flagged([row])[0].problems[0]
    McpServer.objects.create(name="calendar", command="calendar")
    assert flagged([row])[0].problems == []
    settings.CLUSTER = True
    assert "until there is one" in flagged([deny("exec", "laboratory")])[0].problems[0]


def test_a_stored_one_is_flagged_on_the_rules_page_and_can_be_removed(operator):
    assert "Check this rule" not in operator.get(PAGE).text
    row = PolicyRule.objects.create(effect="deny", tool="exec", pattern="git push*")
    PolicyRule.objects.create(effect="deny", tool="exec", target="conducter")
    page = operator.get(PAGE).text
    assert (page.count("Check this rule"), "`git push`?" in page, "`conductor`?" in page) == (2, True, True)
    with pytest.raises(Invalid):
        deny("exec", "conductor", "git push*")
    operator.post(f"{PAGE}{row.pk}/delete/", {"post": "yes"})
    assert operator.get(PAGE).text.count("Check this rule") == 1


def verdicts(client, text, kind, place):
    response = client.post(f"{PAGE}try/", {"text": text, "as": kind, "place": place})
    return [one.decision.effect for _, one in response.context["verdicts"]], html.unescape(response.text)


def test_the_box_tries_a_command_or_a_path_in_a_workspace_or_a_chat(operator, workspace, tmp_path):
    chat = Conversation.objects.create(platform="claude", site_id="c1")
    in_chat = f"chat {Binding.objects.create(conversation=chat, workspace=workspace, mode='auto').pk}"
    here, rule = f"workspace {workspace.pk}", deny("exec", pattern="git push")
    deny("files/read", pattern="vault/**")
    entries = JournalEntry.objects.count()

    effects, page = verdicts(operator, "cd api && git push --force", "command", here)
    assert effects == ["deny"]
    assert 'Refused by the rule "deny exec `git push`".' in page
    assert f'{PAGE}{rule.pk}/change/">Open the rule' in page
    assert verdicts(operator, "touch made", "command", here)[0] == ["ask"]
    assert verdicts(operator, f"{tmp_path}/vault/plan.txt", "path", here)[0] == ["deny", "ask"]
    assert verdicts(operator, "src/a.py", "path", here)[0] == ["allow", "ask"]
    assert verdicts(operator, "src/a.py", "path", in_chat)[0] == ["allow", "allow"]
    assert (list(tmp_path.iterdir()), Message.objects.count(), JournalEntry.objects.count()) == ([], 0, entries)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        (" ", "Type a command or a path first"),
        ("a\0b", "Null characters"),
        ("a" * 4001, "at most 4000"),
        ("../outside", "outside the workspace"),
    ],
)
def test_the_box_explains_what_it_cannot_try(operator, workspace, text, shown):
    effects, page = verdicts(operator, text, "path", f"workspace {workspace.pk}")
    assert shown in page
    assert "allow" not in effects


def test_the_box_shows_markup_as_text_and_is_not_for_everyone(operator, workspace):
    fields = {"text": '"><x-typed>', "place": f"workspace {workspace.pk}"}
    assert "<x-typed>" not in operator.post(f"{PAGE}try/", fields).text
    assert operator.get(f"{PAGE}try/?effect__exact=deny").url == f"{PAGE}?effect__exact=deny"
    operator.force_login(User.objects.create(username="nobody", is_staff=True))
    assert operator.post(f"{PAGE}try/", fields).status_code == 403
