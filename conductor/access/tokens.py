"""Tokens: made once, stored as a hash, revocable."""

import hashlib
import secrets
from datetime import timedelta

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from conductor import home
from conductor.access.models import Scope, Token
from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic
from conductor.errors import Unauthorized
from conductor.hooks import Hook
from conductor.journal import writer as journal
from conductor.runtime import wakeups

LOCAL_NAMES = {Scope.BROWSER: "local extension", Scope.API: "local scripts", Scope.OPERATOR: "command line"}
PREFIX_CHARACTERS = 10
MINUTE = timedelta(minutes=1)

revoked: Hook[[str], None] = Hook()
"""End the unfinished work of every revoked token. Handlers get the actor, and may be called again."""

_used: dict[int, str] = {}
"""The tokens that this process has seen since the last sweep, each with its prefix if that is known."""


def digest_of(secret: str) -> str:
    # The secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@atomic
def create_token(name: str, scope: str, *, actor: str) -> tuple[Token, str]:
    """Return the row and the secret, which is never available again."""
    secret = f"cdr_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(name=name, scope=scope, digest=digest_of(secret), prefix=secret[:PREFIX_CHARACTERS])
    journal.record("token.created", token, actor=actor, scope=scope)
    return token, secret


@atomic
def revoke_token(token: Token, *, actor: str) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        journal.record("token.revoked", token, actor=actor)
        revoked(actor)
        wakeups.announce(wakeups.REVOKED)


def follow_revocations() -> None:
    """Catch a revocation by the command line, which wakes nobody, and work that arrived in the same moment as one."""
    if Token.objects.filter(revoked_at__gt=timezone.now() - MINUTE).exists():
        wakeups.wake(wakeups.REVOKED)
        revoked(journal.SYSTEM)


@prepared
def _in_force(token_id: int) -> QuerySet[Token, int]:
    return Token.objects.filter(pk=token_id, revoked_at=None).values_list("pk", flat=True)


def check_in_force(token_id: int) -> None:
    if not _in_force(token_id):
        raise Unauthorized("unauthorized", "This token has been revoked.")


def note_use(token_id: int, secret: str = "") -> None:
    """The sweep stores it, so that a request that only reads never waits for the database's write lock."""
    _used[token_id] = secret[:PREFIX_CHARACTERS] or _used.get(token_id, "")


def store_uses() -> None:
    """To the minute. A token that an earlier release made gets its prefix here."""
    uses, now = dict(_used.popitem() for _ in range(len(_used))), timezone.now()
    for token in Token.objects.filter(pk__in=uses).exclude(used_at__gt=now - MINUTE):
        Token.objects.filter(pk=token.pk).update(used_at=now, prefix=token.prefix or uses[token.pk])


def authenticate(secret: str) -> Token | None:
    return Token.objects.filter(digest=digest_of(secret), revoked_at=None).first()


def local_token(scope: Scope) -> str:
    """The secret that this machine's own clients use. A revoked one is replaced."""
    path = settings.DATA_FOLDER / home.TOKENS
    secret = str(home.read_json(path).get(scope, ""))
    if not authenticate(secret):
        _, secret = create_token(LOCAL_NAMES[scope], scope, actor=journal.SYSTEM)
        home.update_json(path, {scope: secret})
    return secret
