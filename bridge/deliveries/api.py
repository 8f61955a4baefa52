from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.http import content_disposition_header
from ninja import Field, Router, Schema

from bridge.browsers.connections import check_ownership
from bridge.deliveries import outbox
from bridge.deliveries.models import Delivery
from conductor.access.auth import ANYONE, PEOPLE, SCRIPTS, actor_of, token_of
from conductor.db.fields import Name
from conductor.db.shortcuts import find
from conductor.errors import Gone
from conductor.web.rest import paged
from instructions.artifacts.models import DROPPED, Artifact

router = Router(tags=["deliveries"])


class DeliveryOut(Schema):
    id: UUID = Field(alias="key")
    conversation: int = Field(alias="conversation_id")
    message: int | None = Field(alias="message_id")
    state: str
    reason: str
    explanation: str
    verdict: str
    attempt: int
    text: str
    created_at: datetime


def _own(request: HttpRequest, key: UUID) -> Delivery:
    delivery = find(Delivery.objects.all(), key=key)
    check_ownership(token_of(request), delivery.conversation_id)
    return delivery


@router.get("/deliveries", auth=SCRIPTS, response=list[DeliveryOut])
@paged
def list_deliveries(request: HttpRequest, state: Delivery.State | None = None) -> QuerySet[Delivery]:
    deliveries = Delivery.objects.order_by("-pk")
    return deliveries.filter(state=state) if state else deliveries


@router.post("/deliveries/{id}/retry", auth=PEOPLE, response=DeliveryOut)
def retry(request: HttpRequest, id: UUID) -> Delivery:
    outbox.retry(delivery := _own(request, id), actor=actor_of(request))
    return delivery


@router.post("/deliveries/{id}/drop", auth=PEOPLE, response=DeliveryOut)
def drop(request: HttpRequest, id: UUID) -> Delivery:
    outbox.drop(delivery := _own(request, id), actor=actor_of(request))
    return delivery


@router.post("/deliveries/{id}/mark-sent", auth=PEOPLE, response=DeliveryOut)
def mark_sent(request: HttpRequest, id: UUID) -> Delivery:
    outbox.mark_sent(delivery := _own(request, id), actor=actor_of(request))
    return delivery


@router.get("/artifacts/{key}", auth=ANYONE)
def download(request: HttpRequest, key: Name) -> HttpResponse:
    """The bytes of an attachment or a long result."""
    artifact = find(Artifact.objects.all(), key=key)
    check_ownership(token_of(request), artifact.conversation_id)
    if artifact.dropped_at:
        raise Gone("dropped", DROPPED)
    # Never the artifact's own type: a model's HTML must not render on the console's origin.
    disposition = content_disposition_header(True, artifact.name) or "attachment"
    return HttpResponse(bytes(artifact.data), "application/octet-stream", headers={"Content-Disposition": disposition})
