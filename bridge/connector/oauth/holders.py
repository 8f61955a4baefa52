"""What ties tokens to a grant, and the deleting of all that leads to none.

The toolkit gives each code and token to a user. Here each grant has a user of its own, its holder, which nobody can
sign in as. Deleting a holder deletes its codes and tokens.
"""

import contextlib
import json
import sqlite3
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone
from oauth2_provider.models import AccessToken, Application, Grant, RefreshToken, clear_expired

from bridge.connector import grants
from bridge.connector.credentials import Issued
from bridge.connector.oauth.toolkit import ADDRESS, digest

# Longer than the server keeps a request open, so that a person who confirms at the last moment can still finish.
SIGN_IN_TIME = timedelta(minutes=15)
UNCONFIRMED_TIME = timedelta(days=1)
# A chat signs in again under the id that it registered once, and cannot be told to register anew.
CONFIRMED_TIME = timedelta(days=365)
# The toolkit's word for a client that a person has vouched for.
CONFIRMED = Application.RegistrationSource.MANUAL


@transaction.atomic
def create_holder(grant_id: int, client_id: str) -> User:
    name = f"{grant_id} {client_id}"
    # A server whose database was restored or replaced uses a number again. The old tokens must not come back to life.
    User.objects.filter(username=name).delete()
    return User.objects.create(username=name)


def ids_of(holder: User) -> tuple[int, str]:
    """Its grant's id and its client's."""
    grant_id, _, client_id = holder.username.partition(" ")
    return int(grant_id), client_id


def find_token(reader: sqlite3.Connection, token: str) -> Issued | None:
    """Runs on the event loop, where the ORM may not. In a thread, a flood's lookups would queue ahead of a chat's."""
    rows = reader.execute(
        "SELECT username, expires > datetime('now'), resource FROM oauth2_provider_accesstoken "
        "JOIN auth_user ON auth_user.id = user_id WHERE token_checksum = ?",
        [digest(token)],
    ).fetchall()
    if not rows:
        return None
    name, fresh, audience = rows[0]
    # The toolkit's own check passes a token that has no audience, or one that is a prefix of ours.
    return Issued(*ids_of(User(username=name)), usable=bool(fresh) and json.loads(audience) == [ADDRESS.resource])


def holder_of_code(code: str) -> User | None:
    return User.objects.filter(pk__in=Grant.objects.filter(code=digest(code)).values("user")).first()


def holder_of_token(token: str) -> User | None:
    """Of an access token or a refresh token, also one that has been replaced."""
    for model in (RefreshToken, AccessToken):
        stored = model.objects.filter(token_checksum=digest(token))
        if holder := User.objects.filter(pk__in=stored.values("user")).first():
            return holder
    return None


def note_exchange(holder: User, code: str, verifier: str) -> None:
    """The toolkit forgets a code once it is used. The holder has no other use for its password."""
    User.objects.filter(pk=holder.pk).update(password=digest(f"{code} {verifier}"))


def holder_of_exchange(code: str, verifier: str) -> User | None:
    return User.objects.filter(password=digest(f"{code} {verifier}")).first()


def has_tokens(holder: User) -> bool:
    return not _without_tokens().filter(pk=holder.pk).exists()


def end(holder: User) -> None:
    """Delete its tokens, and end its grant. If the server is away, the holder stays for `prune` to try again."""
    with transaction.atomic():
        for model in (Grant, RefreshToken, AccessToken):
            model.objects.filter(user=holder).delete()
    with contextlib.suppress(grants.ServerAway):
        grants.give_up(*ids_of(holder))
        User.objects.filter(pk=holder.pk).delete()


def prune() -> None:
    now = timezone.now()
    with contextlib.closing(connection):
        clear_expired()
        for holder in _without_tokens().filter(date_joined__lt=now - SIGN_IN_TIME):
            end(holder)
        with contextlib.suppress(grants.ServerAway):
            for holder in User.objects.exclude(pk__in=_without_tokens()):
                if grants.state_of(*ids_of(holder)) != "active":
                    holder.delete()
        unused = Application.objects.exclude(pk__in=RefreshToken.objects.values("application"))
        unused.filter(updated__lt=now - CONFIRMED_TIME).delete()
        unused.filter(updated__lt=now - UNCONFIRMED_TIME).exclude(registration_source=CONFIRMED).delete()


def _without_tokens() -> QuerySet[User]:
    live = RefreshToken.objects.filter(revoked=None)
    return User.objects.exclude(pk__in=live.values("user")).exclude(pk__in=Grant.objects.values("user"))
