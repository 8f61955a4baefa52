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
from conductor.hooks import Hook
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
ALL = "all"
"""For a client that cannot say what it showed: the consents that were asked together, and no later one."""
NARROW = (ONCE.id, ALL)
"""The choices that approve what was shown, and nothing later."""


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
    beside: Callable[[Consent], Iterable[int]] = lambda consent: ()
    """The ids of the consents that may share its card. They all have the same lock."""


kinds: dict[str, Kind] = {}

reconsider: Hook[[], None] = Hook()
"""Withdraw the pending consents that are no longer true. Called around a grant and by the sweep, in no transaction."""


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


def grant(consent: Consent, choice: str = ONCE.id, *, actor: str, also: Sequence[int] | None = None) -> None:
    """`also` names the other consents that were shown on its card. All of them are granted, or none is."""
    offered = [option["id"] for option in consent.choices]
    if choice not in offered:
        raise Invalid("choice_not_offered", f"This consent's choices are: {', '.join(offered)}.")
    if choice == ALL and also is not None:
        choice = ONCE.id
    others = _beside(consent, also or ())
    reconsider()
    for each in (consent, *others):
        _expire_if_due(each)
    with atomic:
        # The others go first, since a wider choice would withdraw those that it covers.
        for other in others:
            record_grant(other, ONCE.id, actor)
        record_grant(consent, choice, actor)
    if choice not in NARROW:
        reconsider()


def record_grant(consent: Consent, choice: str, actor: str) -> None:
    """The part of `grant` that runs in its transaction."""
    _decide(consent, State.GRANTED, actor, facts={"choice": choice})
    kinds[consent.kind].granted(consent, choice, actor)


def deny(consent: Consent, reason: str = "", *, actor: str, also: Sequence[int] = ()) -> None:
    """`also` names other consents on its card, which are denied too unless the first denial has withdrawn them."""
    others = _beside(consent, also)
    _expire_if_due(consent)
    with atomic:
        _refuse(consent, State.DENIED, actor, note=reason)
        for other in others:
            if Consent.objects.filter(pk=other.pk, state=State.PENDING).exists():
                _refuse(other, State.DENIED, actor, note=reason)


def _beside(consent: Consent, ids: Sequence[int]) -> list[Consent]:
    wanted = set(ids) - {consent.pk}
    if not wanted:
        return []
    if not wanted <= set(kinds[consent.kind].beside(consent)):
        raise Conflict("not_on_card", "That card has changed, so nothing was decided. Look at it again.")
    return list(Consent.objects.filter(pk__in=wanted).defer("detail").order_by("pk"))


def use(consent: Consent) -> bool:
    """Mark a granted consent as used. Return False when it is in any other state."""
    return advance(consent, expected=State.GRANTED, to=State.USED)


@atomic
def withdraw(kind: str, subjects: Iterable[object], *, to: str = State.CANCELLED) -> None:
    """Cancel the consents about these rows that are pending, or granted and not yet used."""
    for consent in Consent.objects.filter(kind=kind, subject__in=map(str, subjects), state__in=OPEN).only("pk"):
        transition(consent, expected=OPEN, to=to, decided_at=timezone.now())


def withdraw_untrue() -> None:
    reconsider()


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
        why = " It was withdrawn, as things have changed since then." if consent.state == State.CANCELLED else ""
        raise Conflict("already_decided", f"This consent is no longer pending: it is {consent.state}.{why}")
