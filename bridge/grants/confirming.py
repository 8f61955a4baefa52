"""A client's request for a grant, and the person's answer.

Anyone on the internet can make a request. Its code is shown only in the browser that made it, and the person has to
type that here, so nothing on this side lets them confirm a stranger's request by a careless click.
"""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from bridge.grants import failures
from bridge.grants.granting import topic_of, workspace_to_grant
from bridge.grants.models import ConnectorGrant
from conductor.access.codes import as_stored, typable_code
from conductor.access.tokens import digest_of
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Busy, Invalid
from conductor.journal import writer as journal
from conductor.runtime import wakeups
from conductor.runtime.transitions import transition

State = ConnectorGrant.State

CODE_MINUTES = 10
CODE_GROUPS = 2
MOST_WAITING = 50
REQUESTS_A_MINUTE = 20
MINUTE = timedelta(minutes=1)


def waiting_requests() -> QuerySet[ConnectorGrant]:
    return ConnectorGrant.objects.filter(state=State.PENDING, expires_at__gt=timezone.now())


def request_grant(client_id: str, client_name: str, redirect_host: str, *, actor: str) -> tuple[ConnectorGrant, str]:
    """Return the pending grant and its code, which is never available again. Nobody is told that it waits."""
    # Checked first without the write lock too, so that a flood does not hold up the person's own work.
    _check_room()
    code = typable_code(CODE_GROUPS)
    with atomic:
        lock_name("connector requests")
        _check_room()
        grant = ConnectorGrant.objects.create(
            client_id=client_id,
            # A run of spaces could push part of the name onto a line of its own, where it would pass for our words.
            client_name=" ".join(client_name.split()),
            redirect_host=redirect_host,
            code_digest=digest_of(as_stored(code)),
            expires_at=timezone.now() + timedelta(minutes=CODE_MINUTES),
        )
        journal.record("connector.requested", grant, actor=actor)
    return grant, code


def _check_room() -> None:
    recent = ConnectorGrant.objects.filter(confirmed_at=None, created_at__gt=timezone.now() - MINUTE)
    if recent.count() >= REQUESTS_A_MINUTE or waiting_requests().count() >= MOST_WAITING:
        raise Busy(
            "too_many_requests",
            "Too many sign-ins are waiting. Try again in a minute, after `conductor connector deny --all`.",
        )


def find_request(code: str, *, actor: str) -> ConnectorGrant:
    """Call it outside any transaction, or the note of a wrong code is rolled back with the refusal."""
    with atomic:
        lock_name("connector codes")
        failures.WRONG_CODES.check()
        if grant := waiting_requests().filter(code_digest=digest_of(as_stored(code))).first():
            return grant
        failures.WRONG_CODES.note(actor)
    raise _bad_code()


def confirm(code: str, workspace_name: str | None, mode: str, *, actor: str) -> ConnectorGrant:
    grant = find_request(code, actor=actor)
    with atomic:
        workspace = workspace_to_grant(workspace_name)
        if not transition(
            grant,
            expected=State.PENDING,
            to=State.ACTIVE,
            event="connector.confirmed",
            actor=actor,
            facts={"workspace": workspace.pk, "mode": mode, "destination": grant.redirect_host},
            workspace=workspace,
            mode=mode,
            code_digest="",
            confirmed_at=timezone.now(),
        ):
            raise _bad_code()
        wakeups.announce(topic_of(grant.pk))
    return grant


def deny(code: str, *, actor: str) -> ConnectorGrant:
    grant = find_request(code, actor=actor)
    if not _end_request(grant, State.DENIED, actor):
        raise _bad_code()
    return grant


def deny_all(*, actor: str) -> int:
    return sum(_end_request(grant, State.DENIED, actor) for grant in waiting_requests().order_by("pk"))


def expire_requests() -> None:
    for grant in ConnectorGrant.objects.filter(state=State.PENDING, expires_at__lte=timezone.now()).order_by("pk"):
        _end_request(grant, State.EXPIRED, journal.SYSTEM)


@atomic
def _end_request(grant: ConnectorGrant, to: str, actor: str) -> bool:
    wakeups.announce(topic_of(grant.pk))
    event = f"connector.{to}"
    return transition(
        grant, expected=State.PENDING, to=to, event=event, actor=actor, code_digest="", ended_at=timezone.now()
    )


def _bad_code() -> Invalid:
    return Invalid(
        "bad_code", "That code is wrong, used or expired. Check it against the sign-in page, or sign in again there."
    )
