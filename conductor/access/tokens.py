"""Tokens: made once, stored as a hash, revocable."""

import hashlib
import secrets

from django.conf import settings
from django.utils import timezone

from conductor import home
from conductor.access.models import Scope, Token
from conductor.db.shortcuts import atomic
from conductor.journal import writer as journal

LOCAL_NAMES = {Scope.BROWSER: "local extension", Scope.API: "local scripts", Scope.OPERATOR: "command line"}


def digest_of(secret: str) -> str:
    # The secrets are long and random, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@atomic
def create_token(name: str, scope: str, *, actor: str) -> tuple[Token, str]:
    """Return the row and the secret, which is never available again."""
    secret = f"cdr_{secrets.token_urlsafe(32)}"
    token = Token.objects.create(name=name, scope=scope, digest=digest_of(secret))
    journal.record("token.created", token, actor=actor, scope=scope)
    return token, secret


@atomic
def revoke_token(token: Token, *, actor: str) -> None:
    if Token.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        journal.record("token.revoked", token, actor=actor)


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
