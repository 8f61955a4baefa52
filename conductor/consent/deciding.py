"""Asking a person, and acting on the answer."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from conductor.consent.models import Consent
from conductor.consent.subjects import facts_about
from conductor.db.shortcuts import advance, atomic
from conductor.errors import Conflict, Invalid
from conductor.journal import writer as journal
from conductor.journal.retention import delete_in_batches, past_retention
from conductor.runtime.transitions import record_change, transition
from conductor.text.visible import make_visible

State = Consent.State
OPEN = (State.PENDING, State.GRANTED)


@dataclass(frozen=True)
class Choice:
    id: str
    label: str
    detail: str = ""


ONCE = Choice("once", "Approve once")


@dataclass(frozen=True)
class ConsentRequest:
    digest: str
    title: str
    detail: str
    format: str
    reason: str
    origin: str
    choices: Sequence[Choice] = (ONCE,)


@dataclass(frozen=True)
class Kind:
    """What the answers to one kind of consent do. Each runs in the transaction that records the answer."""

    lock: Callable[[Consent], int | None]
    """Locks what the consent is about, which must be locked before the consent, and returns the conversation's id."""
    granted: Callable[[Consent, str, str], None]
    """Called with the consent, the id of the choice and the actor."""
    refused: Callable[[Consent], None]
    """Called when the consent is denied or expires."""


kinds: dict[str, Kind] = {}


@atomic
def ask(kind: str, subject: object, request: ConsentRequest, *, conversation: int | None = None) -> Consent:
    consent = Consent.objects.create(
        kind=kind,
        subject=str(subject),
        digest=request.digest,
        title=make_visible(request.title),
        detail=make_visible(request.detail),
        format=request.format,
        reason=make_visible(request.reason),
        origin=make_visible(request.origin),
        choices=[asdict(choice) | {"detail": make_visible(choice.detail)} for choice in request.choices],
        expires_at=timezone.now() + timedelta(seconds=settings.CONSENT_SECONDS),
    )
    record_change("consent.asked", consent, conversation=conversation, **facts_about(consent))
    return consent


def grant(consent: Consent, choice: str = ONCE.id, *, actor: str) -> None:
    offered = [option["id"] for option in consent.choices]
    if choice not in offered:
        raise Invalid("choice_not_offered", f"This consent's choices are: {', '.join(offered)}.")
    _expire_if_due(consent)
    with atomic:
        _decide(consent, State.GRANTED, actor, facts={"choice": choice})
        kinds[consent.kind].granted(consent, choice, actor)


def deny(consent: Consent, reason: str = "", *, actor: str) -> None:
    _expire_if_due(consent)
    _refuse(consent, State.DENIED, actor, note=reason)


def use(consent: Consent) -> bool:
    """Mark a granted consent as used. Return False when it is in any other state."""
    return advance(consent, expected=State.GRANTED, to=State.USED)


@atomic
def withdraw(kind: str, subjects: Iterable[object], *, to: str = State.CANCELLED) -> None:
    """Cancel the consents about these rows that are pending, or granted and not yet used."""
    for consent in Consent.objects.filter(kind=kind, subject__in=map(str, subjects), state__in=OPEN).only("pk"):
        transition(consent, expected=OPEN, to=to, decided_at=timezone.now())


def expire_overdue() -> None:
    for consent in Consent.objects.filter(state=State.PENDING, expires_at__lte=timezone.now()).order_by("pk"):
        _expire_if_due(consent)


def prune_consents() -> None:
    delete_in_batches(past_retention(Consent.objects.all()).exclude(state__in=OPEN))


def _expire_if_due(consent: Consent) -> None:
    if consent.state == State.PENDING and consent.expires_at <= timezone.now():
        with suppress(Conflict):  # someone has just decided it
            _refuse(consent, State.EXPIRED, journal.SYSTEM)


@atomic
def _refuse(consent: Consent, state: str, actor: str, **changes: Any) -> None:
    _decide(consent, state, actor, **changes)
    kinds[consent.kind].refused(consent)


def _decide(consent: Consent, state: str, actor: str, **details: Any) -> None:
    conversation = kinds[consent.kind].lock(consent)
    details |= {"decided_at": timezone.now(), "decided_by": actor}
    details["facts"] = facts_about(consent) | details.get("facts", {})
    if not transition(consent, expected=State.PENDING, to=state, actor=actor, conversation=conversation, **details):
        consent.refresh_from_db(fields=["state"])
        raise Conflict("already_decided", f"This consent is no longer pending: it is {consent.state}.")
