"""A connector grant's life, from the request to its end, with the clock in the test's hands."""

import contextlib
import re
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from bridge.grants import confirming, failures, granting
from bridge.grants.models import ConnectorGrant
from bridge.grants.pruning import prune_grants
from conductor.errors import Busy, Conflict, Forbidden, Invalid, NotFound
from conductor.hooks import Hook
from conductor.masking.redaction import redact
from conductor.models import JournalEntry
from conductor.runtime import upkeep
from instructions.models import Workspace


@pytest.fixture(autouse=True)
def workspace(db):
    return Workspace.objects.create(name="project", path="/project", is_default=True)


@pytest.fixture(autouse=True)
def later(monkeypatch):
    """Stops the clock, and gives the function that moves it on. Rows that date themselves are dated by it too."""
    now = [timezone.now()]
    monkeypatch.setattr(timezone, "now", lambda: now[0])
    for model in (ConnectorGrant, JournalEntry):
        monkeypatch.setattr(model._meta.get_field("created_at"), "_get_default", timezone.now)

    def later(**length):
        now[0] += timedelta(**length)

    return later


@pytest.fixture
def ended(monkeypatch):
    calls = []
    monkeypatch.setattr(granting, "grant_ended", Hook())
    granting.grant_ended.add(lambda *arguments: calls.append(arguments))
    return calls


def ask(name="Claude"):
    return confirming.request_grant("client", name, "claude.ai", actor="listener")


def confirm(code, mode="ask", workspace=None):
    return confirming.confirm(code, workspace, mode, actor="person")


def make_secret(name="tunnel"):
    return granting.make_secret(name, None, "ask", actor="person")


def state_of(grant):
    return ConnectorGrant.objects.get(pk=grant.pk).effective_state


def events():
    return list(
        JournalEntry.objects.filter(event__startswith="connector.").order_by("pk").values_list("event", "actor")
    )


def test_a_code_has_no_characters_that_look_alike_and_is_not_stored():
    codes = [ask()[1] for _ in range(confirming.REQUESTS_A_MINUTE)]
    assert all(re.fullmatch(r"[A-HJ-NP-Z2-9]{4}-[A-HJ-NP-Z2-9]{4}", code) for code in codes)
    stored = str([*ConnectorGrant.objects.values(), *JournalEntry.objects.values()])
    assert [code for code in codes if code in stored or code.replace("-", "") in stored] == []


@pytest.mark.parametrize(
    "typed",
    [
        pytest.param(str.lower, id="lower case"),
        pytest.param(lambda code: code.replace("-", ""), id="no hyphen"),
        pytest.param(lambda code: f"  {' '.join(code)}\r\n", id="spaces"),
        pytest.param(lambda code: code.replace("-", "\u00a0\u2013"), id="a phone's dash"),
    ],
)
def test_a_code_confirms_its_own_request_however_it_is_typed(typed):
    (stranger, _), (mine, code) = ask(), ask()
    assert confirm(typed(code)) == mine
    assert (state_of(stranger), state_of(mine)) == ("pending", "active")


@pytest.mark.parametrize("typed", ["", "-", "AAAA-AAAA", "\0", "\ud800"], ids=ascii)
def test_no_other_code_confirms_anything(typed):
    request, _ = ask()
    make_secret()
    with pytest.raises(Invalid, match="wrong, used or expired"):
        confirm(typed)
    assert state_of(request) == "pending"


@pytest.mark.parametrize(
    "answer", [confirm, lambda code: confirming.deny(code, actor="person")], ids=["confirm", "deny"]
)
def test_a_code_works_once(answer):
    _, code = ask()
    state = answer(code).state
    with pytest.raises(Invalid, match="wrong, used or expired"):
        confirm(code, "auto")
    assert list(ConnectorGrant.objects.values_list("state", "mode")) == [(state, "ask")]


def test_a_code_works_for_ten_minutes(later):
    (_, in_time), (late, too_late) = ask(), ask()
    later(minutes=9, seconds=59)
    granted = confirm(in_time)
    later(seconds=1)
    with pytest.raises(Invalid, match="expired"):
        confirm(too_late)
    assert (state_of(granted), state_of(late)) == ("active", "expired")


def test_a_wrong_workspace_does_not_spend_the_code():
    _, code = ask()
    Workspace.objects.create(name="far", path="/far", node="other")
    for name in ("nowhere", "far"):
        with pytest.raises(Invalid, match="no workspace named"), transaction.atomic():
            confirm(code, workspace=name)
    assert confirm(code).workspace.name == "project"


def test_only_an_active_grant_can_be_used(later):
    expired, _ = ask()
    later(minutes=10)
    pending, denied = ask()[0], confirming.deny(ask()[1], actor="person")
    revoked, active = confirm(ask()[1]), confirm(ask()[1])
    granting.revoke(revoked, actor="person")
    for grant_id in (expired.pk, pending.pk, denied.pk, revoked.pk, active.pk + 1):
        with pytest.raises(Forbidden) as refusal:
            granting.use_grant(grant_id)
        assert refusal.value.code == "grant_ended"
    assert granting.use_grant(active.pk) == active


@pytest.mark.parametrize(
    ("of_workspace", "chosen", "effective"),
    [
        ("auto", "ask", "ask"),
        ("auto", "read-only", "read-only"),
        ("ask", "auto", "auto"),
        ("read-only", "ask", "read-only"),
        ("read-only", "auto", "read-only"),
    ],
)
def test_a_grant_has_its_own_mode_unless_the_workspace_is_read_only(of_workspace, chosen, effective):
    grant = confirm(ask()[1], chosen)
    Workspace.objects.update(mode=of_workspace)
    assert granting.use_grant(grant.pk).effective_mode == effective


def test_the_last_use_is_written_once_a_minute(later):
    grant = confirm(ask()[1])

    def writes():
        with CaptureQueriesContext(connection) as queries:
            granting.use_grant(grant.pk)
        return len([query for query in queries if not query["sql"].startswith("SELECT")])

    assert (grant.used_at, writes()) == (None, 1)
    later(seconds=59)
    assert writes() == 0
    later(seconds=1)
    assert (writes(), ConnectorGrant.objects.get().used_at) == (1, timezone.now())


def test_revoking_tells_the_hook_once_and_leaves_other_grants(ended):
    (grant, secret), (other, others_secret) = make_secret(), make_secret("other")
    assert [granting.revoke(grant, actor="person") for _ in range(2)] == [True, False]
    assert ended == [(grant.pk, "person")]
    with pytest.raises(NotFound):
        granting.grant_with_secret(secret, actor="listener")
    assert granting.grant_with_secret(others_secret, actor="listener") == other


def test_removing_a_workspace_says_that_it_revokes_its_grants_and_does(admin_client, ended):
    old = Workspace.objects.create(name="old", path="/old")
    gone, kept = confirm(ask()[1], workspace="old"), confirm(ask()[1])
    page = f"/admin/instructions/workspace/{old.pk}/delete/"
    assert "This revokes 1 connector grant." in admin_client.get(page).text
    admin_client.post(page, {"post": "yes"})
    assert (state_of(gone), state_of(kept), ended) == ("revoked", "active", [(gone.pk, "admin")])
    assert "<i>workspace</i> removed" in admin_client.get("/admin/connector/").text


def test_a_secret_is_stored_as_a_digest_and_masked_by_its_shape():
    grant, secret = make_secret()
    assert granting.grant_with_secret(secret, actor="listener") == grant
    assert secret.removeprefix(granting.SECRET_PREFIX) not in str([*ConnectorGrant.objects.values()])
    assert redact(f"use {secret} now") == "use [redacted] now"
    confirm(ask()[1])
    for wrong in ("", secret[:-1], grant.secret_digest):
        with pytest.raises(NotFound):
            granting.grant_with_secret(wrong, actor="listener")


def test_only_a_secret_in_force_keeps_its_name_from_another():
    confirm(ask("tunnel")[1])
    first, _ = make_secret()
    with pytest.raises(Conflict), transaction.atomic():
        make_secret()
    granting.revoke(first, actor="person")
    assert make_secret()[0].state == "active"


def test_wrong_secrets_are_limited_and_never_lock_out_a_right_one_or_a_code(later):
    grant, secret = make_secret()
    for refusal in [NotFound] * failures.MOST_FAILURES + [Busy] * 5:
        with pytest.raises(refusal):
            granting.grant_with_secret("wrong", actor="listener")
    assert events().count(("connector.wrong_secret", "listener")) == failures.MOST_FAILURES
    assert granting.grant_with_secret(secret, actor="listener") == grant
    assert confirm(ask()[1]).state == "active"
    later(minutes=failures.WINDOW_MINUTES)
    with pytest.raises(NotFound):
        granting.grant_with_secret("wrong", actor="listener")


def test_after_ten_wrong_codes_even_the_right_one_waits_five_minutes(later):
    (_, first), (_, second) = ask(), ask()
    for _ in range(failures.MOST_FAILURES - 1):
        with pytest.raises(Invalid):
            confirm("wrong")
    granted = confirm(first)
    with pytest.raises(Invalid):
        confirming.deny("wrong", actor="person")
    later(minutes=4, seconds=59)
    with pytest.raises(Busy, match="5 minutes"), transaction.atomic():
        confirm(second)
    assert granting.use_grant(granted.pk) == granted
    later(seconds=1)
    assert confirm(second).state == "active"


def test_requests_are_limited_in_rate_and_in_number_and_those_before_still_work(later):
    def flood():
        taken = 0
        for _ in range(30):
            with contextlib.suppress(Busy):
                ask("stranger")
                taken += 1
        return taken

    _, code = ask()
    counts = []
    for _ in range(4):
        counts.append(flood())
        later(minutes=1)
    assert counts == [19, 20, 10, 0]
    granted = confirm(code)
    assert (confirming.deny_all(actor="person"), flood()) == (49, 20)
    assert granting.use_grant(granted.pk) == granted


def test_pruning_deletes_dead_requests_soon_revoked_grants_late_and_active_ones_never(later, settings):
    def left_after(**length):
        later(**length)
        prune_grants()
        return sorted(ConnectorGrant.objects.values_list("state", flat=True))

    assert prune_grants in list(upkeep.prune)
    ask()
    confirming.deny(ask()[1], actor="person")
    confirm(ask()[1])
    granting.revoke(make_secret()[0], actor="person")
    assert left_after(minutes=9) == ["active", "denied", "pending", "revoked"]
    assert left_after(minutes=1) == ["active", "denied", "expired", "revoked"]
    assert left_after(hours=1) == ["active", "revoked"]
    assert left_after(days=settings.RETENTION_DAYS) == ["active"]


def test_the_journal_has_each_event_and_no_name(later):
    granting.revoke(confirm(ask("private")[1], "auto"), actor="person")
    confirming.deny(ask("private")[1], actor="person")
    make_secret("private")
    ask("private")
    later(minutes=10)
    prune_grants()
    assert [f"{event.removeprefix('connector.')} by {actor}" for event, actor in events()] == [
        "requested by listener",
        "confirmed by person",
        "revoked by person",
        "requested by listener",
        "denied by person",
        "secret_made by person",
        "requested by listener",
        "expired by conductor",
    ]
    facts = JournalEntry.objects.get(event="connector.confirmed").facts
    assert facts == {"workspace": Workspace.objects.get().pk, "mode": "auto", "destination": "claude.ai"}
    assert "private" not in str([*JournalEntry.objects.values()])
