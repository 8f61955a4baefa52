"""The dashboard and `conductor status` hide nothing that is stuck."""

import re
from datetime import timedelta

import pytest
from django.contrib.auth.models import Permission, User
from django.utils import timezone

from bridge.console import trouble
from bridge.models import Browser, Delivery, Orphan, Round, Site
from bridge.rounds.status import rounds_section
from conductor.models import Consent
from conductor.runtime import status
from instructions.models import Hold, Instruction
from tests.support.console import Console, text_of
from tests.support.server import block
from tests.support.waiting import wait_until

HOURS_AGO = timezone.now() - timedelta(hours=3)


@pytest.fixture
def calm(past):
    """A past in which nothing needs a person."""
    for model in (Hold, Orphan, Delivery):
        model.objects.all().delete()
    Consent.objects.update(state="denied")
    Site.objects.update(unreadable_at=None)
    return past


def needs(client, query=""):
    return re.search(r'(?s)<section id="needs".*?</section>', client.get(f"/admin/{query}").text)[0]


@pytest.mark.parametrize(
    ("state", "reason", "said"),
    [
        ("queued", "", "waits for a browser"),
        ("offered", "", "has not said what became of it"),
        ("held", "busy", "The site is still answering"),
    ],
)
def test_a_reply_on_its_way_is_at_work_and_then_needs_a_person(operator, calm, state, reason, said):
    Delivery.objects.create(conversation=calm.chat, state=state, reason=reason)
    assert "Nothing needs you" in needs(operator)
    assert said in operator.get("/admin/").text
    Delivery.objects.update(created_at=HOURS_AGO)
    assert said in needs(operator)
    assert "Nothing needs you" not in needs(operator)
    Browser.objects.update(process=None)
    assert "No browser is connected" in needs(operator)


def test_a_cut_list_has_the_oldest_and_leads_to_the_rest(operator, calm):
    times = [HOURS_AGO - timedelta(minutes=number) for number in range(trouble.ROWS + 3)]
    made = [Delivery.objects.create(conversation=calm.chat, created_at=time).pk for time in times]
    page = needs(operator)
    assert list(map(int, re.findall(r'id="stuck-(\d+)"', page))) == made[::-1][: trouble.ROWS]
    assert page.count("An earlier turn in this chat has to go first") == trouble.ROWS - 1
    longer = re.search(r'href="([^"]*)">3 more undelivered', page)[1]
    assert len(re.findall('id="stuck-', needs(operator, longer))) == len(made)


def test_a_blocked_round_is_not_lost_behind_a_long_queue(operator, calm):
    Round.objects.bulk_create(Round(conversation=calm.chat) for _ in range(status.MOST_LISTED))
    blocked = Round.objects.create(conversation=calm.conversation())
    Orphan.objects.create(round=blocked)
    assert re.findall(r'id="blocked-(\d+)"', needs(operator)) == [str(blocked.pk)]
    section = rounds_section()
    first = section["rounds"][0]
    assert (first["id"], first["state"], section["more_rounds"]) == (str(blocked.key), "blocked", 3)


def test_a_long_run_comes_before_the_approvals(operator, past):
    step = Instruction.objects.latest("pk")
    Instruction.objects.filter(pk=step.pk).update(state="running", started_at=HOURS_AGO)
    assert re.search(r'id="(running|consent|hold|stuck)-\d+', needs(operator))[0] == f'id="running-{step.pk}'


def test_the_dashboard_and_the_command_say_the_same(start_server, connect_relay):
    server = start_server()
    console, relay, gone = Console(server), connect_relay(server), connect_relay(server)
    silent, busy, left = relay.chat().bind("auto"), relay.chat().bind("auto"), gone.chat().bind("auto")
    for chat in (silent, busy, left):
        chat.say(block("status"))
    silent.delivery()
    busy.receipt(busy.delivery(), "held", reason="busy")
    left.delivery()
    gone.close()
    worker = relay.chat().bind("auto")
    worker.exchange(block("jobs/start::sleep 700"))
    worker.say(block("exec::sleep 800"))
    wait_until(lambda: (now := server.call("GET", "/status"))["running"] and len(now["browsers"]) == 1)

    printed, page = server.cli("status").stdout, text_of(console.page())
    for words in (
        "has not said what became",
        "still answering",
        "No browser is connected for",
        "sleep 700",
        "sleep 800",
    ):
        assert (words in printed, words in page) == (True, True), words
    assert len(re.findall(r"\d+  unsent ", printed)) == 3
    assert "Nothing needs you" not in page
    server.stop()


def test_a_site_whose_answers_cannot_be_read_needs_a_person(operator, calm):
    Site.objects.update_or_create(platform="claude", defaults={"unreadable_at": HOURS_AGO})
    assert "A reply on claude could not be read" in needs(operator)
    assert "Nothing needs you" not in needs(operator)


def test_an_account_that_cannot_see_every_kind_of_trouble_is_not_told_that_there_is_none(client, calm):
    Delivery.objects.create(conversation=calm.chat, state="failed")
    user = User.objects.create_user("narrow", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename="view_consent"))
    client.force_login(user)
    assert "Nothing needs you" not in needs(client)
