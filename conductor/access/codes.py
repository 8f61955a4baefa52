"""One-time codes: the console's sign-in link, and the code that pairs a browser."""

import secrets
from datetime import timedelta

from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.utils import timezone

from conductor.access.models import OneTimeCode, Scope
from conductor.access.tokens import create_token, digest_of
from conductor.db.shortcuts import atomic
from conductor.errors import Unauthorized

OPERATOR = "operator"
SIGN_IN_MINUTES = 60
PAIRING_MINUTES = 10
# Without 0, O, 1 and I, which look alike. Twelve of these are 60 bits, too many to guess in ten minutes.
_ALPHABET = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


def operator_account() -> User:
    """The account that a sign-in link opens. It has no password."""
    user, _ = User.objects.get_or_create(
        username=OPERATOR, defaults={"is_staff": True, "is_superuser": True, "password": "!"}
    )
    return user


def sign_in_link(url: str) -> str:
    operator_account()
    code = secrets.token_urlsafe(32)
    _store(code, OneTimeCode.Purpose.SIGN_IN, SIGN_IN_MINUTES)
    return f"{url}/signin/{code}/"


def typable_code(groups: int) -> str:
    """A random code for a person to type, in groups of four characters."""
    return "-".join("".join(secrets.choice(_ALPHABET) for _ in range(4)) for _ in range(groups))


def as_stored(typed: str) -> str:
    """A typable code without the case, spaces and hyphens that a person may have given it."""
    return "".join(filter(str.isalnum, typed)).upper()


def pairing_code() -> str:
    code = typable_code(3)
    _store(as_stored(code), OneTimeCode.Purpose.PAIRING, PAIRING_MINUTES)
    return code


@atomic
def pair(code: str, name: str) -> str:
    """Trade a pairing code for a browser's token."""
    if not redeem(as_stored(code), OneTimeCode.Purpose.PAIRING):
        raise Unauthorized("bad_code", "That code is wrong, used or expired. `conductor pair` prints a new one.")
    return create_token(name, Scope.BROWSER, actor="pairing code")[1]


def redeem(code: str, purpose: OneTimeCode.Purpose) -> bool:
    deleted, _ = OneTimeCode.objects.filter(
        digest=digest_of(code), purpose=purpose, expires_at__gt=timezone.now()
    ).delete()
    return bool(deleted)


def prune_codes() -> None:
    OneTimeCode.objects.filter(expires_at__lte=timezone.now()).delete()
    Session.objects.filter(expire_date__lte=timezone.now()).delete()


def _store(code: str, purpose: OneTimeCode.Purpose, minutes: int) -> None:
    expires_at = timezone.now() + timedelta(minutes=minutes)
    OneTimeCode.objects.create(digest=digest_of(code), purpose=purpose, expires_at=expires_at)
