"""What holds for every page."""

import hashlib
import html
import re
from datetime import timedelta

import pytest
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from bridge.console import attention, chart, timeline
from bridge.models import ConnectorGrant, Orphan, Round
from conductor.console import markup
from conductor.models import Consent
from conductor.privacy import debugging
from instructions.conversations.admin import timeline_url
from instructions.conversations.lookup import Chat
from instructions.models import Instruction, McpServer, Message, Workspace
from instructions.pipeline.stages.ingest import ingest
from instructions.pipeline.stages.plan import Submission
from tests.support.console import text_of
from tests.support.server import block


def address(model, page, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


def actions():
    """The address of every action, for a row that exists."""
    found = {reverse("console:pause"), reverse("console:resume"), reverse("admin:pair")}
    found |= {reverse(f"console:connector_{name}") for name in ("request", "deny", "secret")}
    found.add(reverse("console:connector_revoke", args=[ConnectorGrant.objects.earliest("pk").pk]))
    for model, model_admin in admin.site._registry.items():
        kind = type(model_admin)
        for name in (name for name in dir(kind) if hasattr(getattr(kind, name), "permission")):
            found.add(address(model, name, model.objects.earliest("pk").pk))
    assert len(found) >= 19
    return found


def writes(queries):
    return [query["sql"] for query in queries if re.match("INSERT|UPDATE|DELETE", query["sql"])]


@pytest.mark.slow
def test_every_page_shows_markup_as_text_changes_nothing_and_loads_nothing_from_elsewhere(operator, past, crawl):
    with CaptureQueriesContext(connection) as queries:
        pages = crawl(operator)
        assert {operator.get(action).status_code for action in actions()} == {405}
    assert writes(queries) == []

    assert {address(model, "changelist") for model in admin.site._registry} <= {page.url for page in pages}
    assert [(page.url, tag) for page in pages for tag in page.tags if tag.startswith("x-")] == []
    assert past.marked == {field for page in pages for field in re.findall(r"&lt;x-([\w-]+)&gt;", page.html)}
    assert {load for page in pages for load in page.loads if not load.startswith(("/static/", "/admin/"))} == set()


@pytest.mark.slow
def test_a_view_only_user_is_offered_nothing_and_refused_everything(viewer, past, crawl):
    pages = crawl(viewer)
    assert any("may look, but not decide" in page.html for page in pages)
    assert {action for page in pages for action in page.actions} == {reverse("admin:logout")}

    posts = {*actions(), reverse("console:playground")}
    posts |= {reverse(f"console:{verb}", args=[Message.objects.earliest("pk").pk]) for verb in ("undo", "redo")}
    for model in admin.site._registry:
        posts.add(address(model, "add"))
        if row := model.objects.order_by("pk").first():
            posts |= {address(model, "change", row.pk), address(model, "delete", row.pk)}
    with CaptureQueriesContext(connection) as queries:
        statuses = {url: viewer.post(url, {"choice": "once", "post": "yes"}).status_code for url in posts}
    assert {url: status for url, status in statuses.items() if status != 403} == {}
    assert writes(queries) == []


def test_staff_without_permissions_sees_no_content(client, past, crawl):
    client.force_login(User.objects.create(username="nobody", is_staff=True))
    assert set(re.findall(r"&lt;x-([\w-]+)", "".join(page.html for page in crawl(client)))) == {"site", "transport"}
    message, consent = Message.objects.earliest("pk"), Consent.objects.earliest("pk")
    for url in (
        timeline_url(past.chat.pk),
        address(Message, "raw_text", message.pk),
        *(reverse(f"console:message_{page}", args=[message.pk]) for page in ("changes", "diff", "patch")),
        reverse("console:conversation_patch", args=[past.chat.pk]),
        reverse("console:approvals"),
        reverse("console:connector"),
        reverse("console:approval", args=[consent.pk]),
        reverse("admin:journal_export", args=["csv"]),
    ):
        assert client.get(url).status_code == 403, url


def test_a_stranger_is_told_how_to_sign_in(client, past):
    for action in actions():
        assert client.post(action).url.startswith("/admin/login/")
    page = client.get("/signin/stale/", follow=True).text
    assert "used or expired" in page
    assert re.search(r"conductor console</pre>\s*<details class=\"c-fold\">", page)


@pytest.mark.slow
def test_no_page_makes_more_queries_for_more_rows(operator, past):
    urls = [reverse("console:dashboard"), reverse("console:approvals"), timeline_url(past.chat.pk)]
    urls.append(reverse("console:connector"))
    for model in admin.site._registry:
        urls.append(address(model, "changelist"))
        if operator.get(address(model, "add")).status_code == 200:
            urls.append(address(model, "add"))

    def count(url):
        with CaptureQueriesContext(connection) as queries:
            assert operator.get(url).status_code == 200
        return len(queries)

    few = {url: count(url) for url in urls}
    past.grow()
    assert {url: count(url) for url in urls} == few


def test_the_timeline_s_pages_hold_each_message_once(operator, past):
    for _ in range(timeline.PAGE):
        past.message(past.chat, settled=False)
    shown, url = [], timeline_url(past.chat.pk)
    while url:
        page = operator.get(url).context
        assert len(page["entries"]) <= timeline.PAGE
        shown += [entry.row.pk for entry in page["entries"] if entry.kind == "message"]
        url = page["older"]
    assert shown == list(past.chat.message_set.order_by("-pk").values_list("pk", flat=True))


@pytest.mark.parametrize("until", ["", "yesterday", "0001-01-01T00:00+09:00", "\0"])
def test_a_timeline_refuses_a_time_that_is_none(operator, past, until):
    assert operator.get(timeline_url(past.chat.pk), {"until": until}).status_code == 400


def test_a_huge_text_is_cut_and_opens_whole_as_plain_text(operator, past):
    huge = "<b>word</b> " * 100_000
    Message.objects.update(raw_text=huge, reply=huge)
    Instruction.objects.update(result=huge, params={"command": huge})
    page = operator.get(timeline_url(past.chat.pk)).text
    assert len(page) < 200_000
    whole = operator.get(re.search(r'href="([^"]*raw_text.txt)"', page)[1])
    assert (whole.text, whole["Content-Type"]) == (huge, "text/plain; charset=utf-8")
    assert whole["X-Content-Type-Options"] == "nosniff"


def test_a_command_too_long_for_the_inbox_is_approved_only_where_all_of_it_shows(operator, past):
    Consent.objects.filter(state="pending").update(detail=" " * attention.CARD_CHARACTERS + "; rm -rf src")
    inbox = operator.get(reverse("console:approvals")).text
    assert "/grant/" not in inbox
    whole = operator.get(re.search(r'href="([^"]*)">Read all of it', inbox)[1]).text
    assert "rm -rf src" in whole
    assert "/grant/" in whole


def test_the_timeline_shows_the_text_whose_hash_is_the_dedupe_key(operator, tmp_path):
    Workspace.objects.create(name="project", path=tmp_path, is_default=True)
    intake = ingest(Submission(Chat("test", "chat-1"), "m1", block("files/read::<é>.txt"), "api", "test"))
    page = operator.get(timeline_url(intake.conversation.pk)).text
    source = html.unescape(re.search(r"SHA-256 of:</p><pre[^>]*>(.*?)</pre>", page)[1])
    assert hashlib.sha256(source.encode()).hexdigest() == Instruction.objects.get().dedupe_key


def test_a_script_s_conversation_names_the_workspace_that_it_ran_in(operator, tmp_path):
    Workspace.objects.create(name="project", path=tmp_path, is_default=True)
    chat = ingest(Submission(Chat("test", "chat-1"), "m1", block("status"), "api", "test")).conversation
    assert "latest message was for project" in text_of(operator.get(timeline_url(chat.pk)))
    listing = reverse("admin:instructions_conversation_changelist")
    assert "named by each message" in text_of(operator.get(listing))
    Message.objects.update(source="browser")
    assert "not connected" in text_of(operator.get(listing))
    assert "Not connected to a workspace" in text_of(operator.get(timeline_url(chat.pk)))


def test_the_timeline_says_what_blocks_the_round_whose_turn_it_is(operator, past):
    past.chat.hold_set.update(stored_text="The site's limit is reached.")
    round = Round.objects.get(conversation=past.chat)
    Orphan.objects.all().delete()
    card = text_of(operator.get(timeline_url(past.chat.pk))).partition(str(round).capitalize())[2]
    assert card.startswith(" blocked ")
    assert "The site's limit is reached." in card


def test_the_journal_counts_entries(operator, past):
    assert "2 journal entries" in text_of(operator.get("/admin/conductor/journalentry/"))


@pytest.mark.parametrize("lookup", ["env__icontains", "env__API_KEY__startswith", "headers__icontains"])
def test_the_list_of_mcp_servers_cannot_be_filtered_by_a_secret(viewer, past, lookup):
    McpServer.objects.update(env={"API_KEY": "hunter2"}, headers={"Authorization": "hunter2"})
    assert viewer.get(address(McpServer, "changelist"), {lookup: "hun"}).status_code == 400


@pytest.mark.slow
def test_a_list_takes_the_filters_that_pages_link_to_and_refuses_others(operator, past):
    Workspace.objects.create(name="other", path="/other")
    lists = [address(model, "changelist") for model in admin.site._registry]
    links = {}
    for url in (*lists, timeline_url(past.chat.pk)):
        for path, name, value in re.findall(r'href="([^"?]*)\?(?!o=)(\w+)=([^"]*)"', operator.get(url).text):
            links[path or url, name] = f"{path or url}?{name}={html.unescape(value)}"
    assert {"past", "conversation", "state__exact", "workspace__id__exact", "binding__isempty"} <= {n for _, n in links}
    assert {operator.get(link).status_code for link in links.values()} == {200}
    for query in ({"id__regex": "("}, {"id__in": "9" * 30}):
        assert {operator.get(url, query).status_code for url in lists if "/site/" not in url} == {400}


def test_the_chart_counts_each_run_in_its_hour(past):
    past.grow()
    now = timezone.now()
    runs = [("succeeded", 0), ("failed", 0), ("failed", 5), ("failed", 24)]
    for step, (state, hours) in zip(Instruction.objects.filter(state="succeeded"), runs, strict=True):
        Instruction.objects.filter(pk=step.pk).update(state=state, finished_at=now - timedelta(hours=hours))
    drawn = chart.runs_by_outcome()
    counted = {((now - start) // chart.HOUR, state): n for start, bar in drawn.bars for state, n in bar.items() if n}
    assert counted == {(0, "succeeded"): 1, (0, "failed"): 1, (5, "failed"): 1}
    assert (drawn.totals["failed"], drawn.tallest) == (2, 2)


def test_a_diff_colours_a_line_by_its_first_character_once_the_hunks_begin():
    coloured = markup.diff("--- a/x\n+++ b/x\n@@ -1,2 +1,2 @@\n same\n--- gone\n+++ new\u202e\n")
    assert re.findall(r'class="c-(\w+)"', coloured) == ["header", "header", "hunk", "same", "removed", "added"]
    assert "<mark>⟨U+202E⟩</mark>" in coloured


@pytest.mark.parametrize("url", ["/admin/", "/admin/playground/", "/admin/auth/user/", "/admin/bridge/site/add/"])
def test_pages_warn_while_sensitive_debug_mode_is_on(operator, url):
    debugging.switch_on(1)
    try:
        assert "Sensitive debug mode is on" in operator.get(url).text
    finally:
        debugging.switch_off()
    assert "Sensitive debug mode" not in operator.get(url).text
