"""Which browsers are connected, and which one has each conversation."""

import logging
import uuid
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.conf import settings
from django.db import OperationalError
from django.db.models import QuerySet
from django.utils import timezone

from bridge.browsers.models import Browser, Presence
from conductor.access.models import Scope, Token
from conductor.access.tokens import authenticate, note_use
from conductor.db.prepared import prepared
from conductor.db.shortcuts import atomic
from conductor.errors import Forbidden, Unauthorized, storage_refusal
from conductor.runtime import processes, wakeups
from conductor.runtime.transitions import record_change
from instructions.conversations.lookup import assert_in_transaction

logger = logging.getLogger(__name__)

EVERY_SOCKET = "sockets"


@dataclass
class Connection:
    """One open socket of a browser."""

    browser: Browser
    actor: str
    key: str
    features: frozenset[str]
    offered: set[str] = field(default_factory=set)
    """The deliveries that this socket has been given and may still send."""


_unrecorded: deque[Connection] = deque()


def topic_of(connection_key: str) -> str:
    return f"socket.{connection_key}"


def connected() -> QuerySet[Browser]:
    return Browser.objects.exclude(process=None)


@atomic
def connect(
    secret: str, client_id: str, name: str, version: str, features: frozenset[str], platforms: Sequence[str] = ()
) -> Connection:
    token = authenticate(secret)
    if token is None or token.scope != Scope.BROWSER:
        raise Unauthorized("unauthorized", "That is not a valid browser token.")
    note_use(token.pk, secret)
    key = uuid.uuid4().hex
    state = {
        "version": version,
        "features": sorted(features),
        "platforms": list(platforms),
        "connection": key,
        "process_id": processes.current_id(),
        "seen_at": timezone.now(),
    }
    browser, _ = Browser.objects.update_or_create(
        token=token, client_id=client_id, defaults=state, create_defaults=state | {"name": name}
    )
    # Its earlier socket may be dead without anyone knowing yet.
    Presence.objects.filter(browser=browser).update(connection=key)
    record_change("browser.connected", browser, actor=token.actor)
    return Connection(browser, token.actor, key, features)


def disconnect(connection: Connection) -> None:
    """If the database is locked or away, the sweep records it later."""
    try:
        _record_departure(connection)
    except OperationalError as error:
        _unrecorded.append(connection)
        logger.warning("A browser's leaving is not recorded yet. %s", storage_refusal(error).message)


def sweep_departed() -> None:
    while _unrecorded:
        _record_departure(_unrecorded[0])
        _unrecorded.popleft()


@atomic
def _record_departure(connection: Connection) -> None:
    newest = Browser.objects.filter(pk=connection.browser.pk, connection=connection.key)
    if newest.update(process=None, connection="", seen_at=timezone.now()):
        record_change("browser.disconnected", connection.browser, actor=connection.actor)


def check_still_paired(connection: Connection) -> None:
    if not (state := _paired(connection.browser.pk)):
        raise Unauthorized("unauthorized", "This browser's token has been revoked.")
    note_use(connection.browser.token_id)
    if state == [(connection.key, None)] and settings.CLUSTER:
        # The cluster took this server for dead for a while, and marked its browsers as disconnected. Undo that.
        me = processes.alive().filter(pk=processes.current_id() or 0).values("pk")
        Browser.objects.filter(pk=connection.browser.pk, connection=connection.key).update(process=me)


def note_presence(connection: Connection, conversation_id: int) -> bool:
    """Make this the conversation's browser, and return whether that is news."""
    assert_in_transaction()
    before = _socket_of(conversation_id)
    if before == [connection.key]:
        return False
    Presence(conversation_id=conversation_id, browser=connection.browser, connection=connection.key).save()
    for key in [*before, connection.key]:
        wakeups.announce(topic_of(key))
    return True


def wake_browser_of(conversation_id: int | None) -> None:
    """Have the conversation's socket look at its outbox; all sockets, if it has none."""
    keys = _socket_of(conversation_id)
    wakeups.announce(topic_of(keys[0]) if keys else EVERY_SOCKET)


def of_other_browsers(token: Token) -> QuerySet[Presence, int]:
    """The ids of the conversations that another token's browser has. Only a browser's token is kept from them."""
    others = Presence.objects.filter(browser__token__revoked_at=None).exclude(browser__token=token)
    return (others if token.scope == Scope.BROWSER else others.none()).values_list("pk", flat=True)


def check_ownership(token: Token, conversation_id: int) -> None:
    """A browser's token steers only the conversations that no other token's browser has."""
    if of_other_browsers(token).filter(pk=conversation_id).exists():
        raise Forbidden("other_browser", "Another browser has this conversation. Reload its tab here first.")


@prepared
def _paired(browser_id: int) -> QuerySet[Browser, tuple[str, int | None]]:
    return Browser.objects.filter(pk=browser_id, token__revoked_at=None).values_list("connection", "process")


@prepared
def _socket_of(conversation_id: int | None) -> QuerySet[Presence, str]:
    return Presence.objects.filter(pk=conversation_id).values_list("connection", flat=True)
