from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Field, Router, Schema

from conductor.access.auth import ANYONE, PEOPLE, actor_of, token_of
from conductor.access.models import Scope
from conductor.consent import deciding
from conductor.consent.models import Consent
from conductor.db.fields import Key, Name, Note
from conductor.db.shortcuts import find
from conductor.web.rest import paged

router = Router(tags=["consents"])

MOST_BESIDE = 100


class ChoiceOut(Schema):
    id: str
    label: str
    detail: str


class ConsentOut(Schema):
    id: int
    kind: str
    subject: str
    state: str
    title: str
    detail: str
    format: str
    reason: str
    origin: str
    choices: list[ChoiceOut]
    created_at: datetime
    expires_at: datetime

    @staticmethod
    def resolve_detail(consent: Consent, context: dict[str, Any]) -> str:
        """Scripts get no diffs. A diff is unmasked, so a script could read a secret by proposing to overwrite it."""
        scripted = token_of(context["request"]).scope == Scope.API
        return "" if scripted and consent.format == Consent.Format.DIFF else consent.detail


class GrantIn(Schema):
    choice: Name = deciding.ONCE.id
    also: list[Key] | None = Field(
        default=None,
        max_length=MOST_BESIDE,
        description="Other consents of its message, to be approved once: all, or none.",
    )


class DenyIn(Schema):
    reason: Note = ""
    also: list[Key] = Field(default=[], max_length=MOST_BESIDE, description="Other consents of its message.")


@router.get("/consents", auth=ANYONE, response=list[ConsentOut])
@paged
def list_consents(request: HttpRequest, state: Consent.State | None = None) -> QuerySet[Consent]:
    consents = Consent.objects.order_by("-pk")
    return consents.filter(state=state) if state else consents


@router.post("/consents/{id}/grant", auth=PEOPLE, response=ConsentOut)
def grant_consent(request: HttpRequest, id: Key, payload: GrantIn | None = None) -> Consent:
    consent = find(Consent.objects.all(), pk=id)
    deciding.grant(consent, actor=actor_of(request), **dict(payload or GrantIn()))
    return consent


@router.post("/consents/{id}/deny", auth=PEOPLE, response=ConsentOut)
def deny_consent(request: HttpRequest, id: Key, payload: DenyIn | None = None) -> Consent:
    consent = find(Consent.objects.all(), pk=id)
    deciding.deny(consent, actor=actor_of(request), **dict(payload or DenyIn()))
    return consent
