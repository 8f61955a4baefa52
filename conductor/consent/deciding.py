"""Asking a person, and acting on the answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.utils import timezone

from conductor.consent.models import Consent
from conductor.database import advance, atomic
from conductor.errors import Conflict, Invalid
from conductor.journal import writer as journal
from conductor.journal.retention import delete_in_batches, past_retention
from conductor.runtime import wakeups
from conductor.visible import make_visible

State = Consent.State
OPEN = (State.PENDING, State.GRANTED)


@dataclass(frozen=True)
class Choice:
    id: str
    label: str
    detail: str = ""


ONCE = Choice("once", "Approve once")


@dataclass(frozen=True)
class Question:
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
    """Takes the subject's lock, which always comes before the consent's, and returns its conversation's key."""
    granted: Callable[[Consent, str, str], None]
    """Given the consent, the choice's id and the actor."""
    refused: Callable[[Consent], None]
    """It was denied, or it expired."""


kinds: dict[str, Kind] = {}


@atomic
def ask(kind: str, subject: object, question: Question, *, conversation: int | None = None) -> Consent:
    consent = Consent.objects.create(
        kind=kind,
        subject=str(subject),
        digest=question.digest,
        title=make_visible(question.title),
        detail=make_visible(question.detail),
        format=question.format,
        reason=make_visible(question.reason),
        origin=make_visible(question.origin),
        choices=[asdict(choice) | {"detail": make_visible(choice.detail)} for choice in question.choices],
        expires_at=timezone.now() + timedelta(seconds=settings.CONSENT_SECONDS),
    )
    journal.record("consent.asked", consent, conversation=conversation, kind=kind)
    wakeups.announce(wakeups.ATTENTION)
    return consent


def grant(consent: Consent, choice: str = ONCE.id, *, actor: str) -> None:
    offered = [option["id"] for option in consent.choices]
    if choice not in offered:
        raise Invalid("choice_not_offered", f"This consent's choices are: {', '.join(offered)}.")
    _expire_if_due(consent)
    _grant(consent, choice, actor)


def deny(consent: Consent, reason: str = "", *, actor: str) -> None:
    _expire_if_due(consent)
    _refuse(consent, State.DENIED, actor, note=reason)


def use(consent: Consent) -> bool:
    """Use a grant up. Return False when it is not there to be used."""
    return advance(consent, expected=State.GRANTED, to=State.USED)


@atomic
def withdraw(kind: str, subjects: Iterable[object], *, to: str = State.CANCELLED) -> None:
    """Take back the subjects' questions and unused grants."""
    for consent in Consent.objects.filter(kind=kind, subject__in=map(str, subjects), state__in=OPEN).only("pk"):
        if advance(consent, expected=OPEN, to=to, decided_at=timezone.now()):
            journal.record(f"consent.{to}", consent)
            wakeups.announce(wakeups.ATTENTION)


def expire_overdue() -> None:
    for consent in Consent.objects.filter(state=State.PENDING, expires_at__lte=timezone.now()).order_by("pk"):
        _expire_if_due(consent)


def prune_consents() -> None:
    delete_in_batches(past_retention(Consent.objects.all()).exclude(state__in=OPEN))


def _expire_if_due(consent: Consent) -> None:
    if consent.state == State.PENDING and consent.expires_at <= timezone.now():
        try:
            _refuse(consent, State.EXPIRED, journal.SYSTEM)
        except Conflict:
            return


@atomic
def _grant(consent: Consent, choice: str, actor: str) -> None:
    conversation = _decide(consent, State.GRANTED, actor)
    journal.record("consent.granted", consent, actor=actor, conversation=conversation, choice=choice)
    kinds[consent.kind].granted(consent, choice, actor)


@atomic
def _refuse(consent: Consent, state: str, actor: str, **changes: Any) -> None:
    conversation = _decide(consent, state, actor, **changes)
    journal.record(f"consent.{state}", consent, actor=actor, conversation=conversation)
    kinds[consent.kind].refused(consent)


def _decide(consent: Consent, state: str, actor: str, **changes: Any) -> int | None:
    conversation = kinds[consent.kind].lock(consent)
    if not advance(consent, expected=State.PENDING, to=state, decided_at=timezone.now(), decided_by=actor, **changes):
        consent.refresh_from_db(fields=["state"])
        raise Conflict("already_decided", f"This consent is no longer pending: it is {consent.state}.")
    wakeups.announce(wakeups.ATTENTION)
    return conversation
