"""A grant that is in force: using it, ending it, and making one with a local secret."""

import secrets
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from bridge.grants import failures
from bridge.grants.models import ConnectorGrant
from conductor.access.tokens import digest_of
from conductor.db.shortcuts import atomic, lock_name
from conductor.errors import Conflict, Forbidden, NotFound
from conductor.hooks import Hook
from conductor.runtime import wakeups
from conductor.runtime.transitions import record_change, transition
from conductor.text.counting import counted
from instructions.workspaces.adding import find_workspace
from instructions.workspaces.models import Workspace

State = ConnectorGrant.State

SECRET_PREFIX = "cdr_connector_"
"""It starts as Conductor's tokens do, so results and logs mask it as they mask those."""
USE_PRECISION = timedelta(minutes=1)

grant_ended: Hook[[int, str], None] = Hook()
"""An active connector grant has been revoked. Handlers get its id and the actor, and end all that it has under way."""


def topic_of(grant_id: int) -> str:
    """Announced whenever the grant's state changes."""
    return f"connector-grant.{grant_id}"


def confirmed_grants() -> QuerySet[ConnectorGrant]:
    """Those that are active, or have been."""
    return ConnectorGrant.objects.exclude(confirmed_at=None)


def active_grants() -> QuerySet[ConnectorGrant]:
    return ConnectorGrant.objects.filter(state=State.ACTIVE, workspace__isnull=False).select_related("workspace")


def use_grant(grant_id: int) -> ConnectorGrant:
    """Return the grant if it is active, and note its use. Run its calls in `effective_mode`."""
    grant = active_grants().filter(pk=grant_id).first()
    if grant is None:
        raise Forbidden("grant_ended", "This connector has no access any more. The person can connect it again.")
    now = timezone.now()
    if grant.used_at is None or now - grant.used_at >= USE_PRECISION:
        ConnectorGrant.objects.filter(pk=grant.pk).update(used_at=now)
        grant.used_at = now
    return grant


def workspace_to_grant(name: str | None) -> Workspace:
    """The named or the default workspace, which nobody can remove until the caller's transaction ends."""
    lock_name("workspaces")
    return find_workspace(name)


@atomic
def make_secret(name: str, workspace_name: str | None, mode: str, *, actor: str) -> tuple[ConnectorGrant, str]:
    """Return an active grant and its secret, which is never available again."""
    workspace = workspace_to_grant(workspace_name)
    # Reloading the page that shows a new secret sends its form again.
    if active_grants().filter(client_name=name).exclude(secret_digest="").exists():
        raise Conflict(
            "name_taken",
            "A secret of this name is in force, so no second one was made. To replace it, revoke it first.",
        )
    secret = SECRET_PREFIX + secrets.token_urlsafe(32)
    grant = ConnectorGrant.objects.create(
        client_name=name,
        workspace=workspace,
        mode=mode,
        state=State.ACTIVE,
        secret_digest=digest_of(secret),
        confirmed_at=timezone.now(),
    )
    record_change("connector.secret_made", grant, actor=actor, workspace=workspace.pk, mode=mode)
    return grant, secret


def grant_with_secret(secret: str, *, actor: str) -> ConnectorGrant:
    """A right secret is looked up before the limit, so that no number of wrong ones locks its holder out."""
    if grant := active_grants().filter(secret_digest=digest_of(secret)).first():
        return grant
    failures.WRONG_SECRETS.check()
    failures.WRONG_SECRETS.note(actor)
    raise NotFound("connector secret")


@atomic
def revoke(grant: ConnectorGrant, *, actor: str, reason: str = "asked") -> bool:
    """Return False if it was not active."""
    ended = transition(
        grant,
        expected=State.ACTIVE,
        to=State.REVOKED,
        event="connector.revoked",
        actor=actor,
        facts={"reason": reason},
        ended_at=timezone.now(),
    )
    if ended:
        grant_ended(grant.pk, actor)
        wakeups.announce(topic_of(grant.pk))
    return ended


def revoke_all_of(workspace: Workspace, actor: str) -> None:
    for grant in active_grants().filter(workspace=workspace).order_by("pk"):
        revoke(grant, actor=actor, reason="workspace_removed")


def describe_removal(workspace: Workspace) -> list[str]:
    count = active_grants().filter(workspace=workspace).count()
    return [f"This revokes {counted(count, 'connector grant')}."] if count else []
