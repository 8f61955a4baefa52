"""Routes that carry a chat's work on in a new chat."""

from typing import Any

from django.http import HttpRequest
from ninja import Router, Schema, Status

from bridge.browsers.connections import check_ownership
from bridge.handover.moving import hand_over, request_new_chat, withdraw_request
from bridge.relay.api import NewBindingOut, PrimerOut, own_binding, with_primer
from bridge.relay.primers import handover_primer
from conductor.access.auth import PEOPLE, actor_of, token_of
from conductor.db.fields import Key, MaybeName
from instructions.conversations.lookup import peek
from instructions.pipeline.schemas import ChatIn
from instructions.targets.primer import Primer

router = Router(tags=["conversations"])


class HandoverIn(ChatIn):
    principal: MaybeName = None


class OpeningOut(Schema):
    browser: str


@router.get("/bindings/{id}/handover", auth=PEOPLE, response=PrimerOut)
def get_handover(request: HttpRequest, id: Key, platform: MaybeName = None) -> Primer:
    """The primer for a new chat that carries on this one's work, sized for `platform`. It changes nothing."""
    binding = own_binding(request, id)
    return handover_primer(binding, platform or binding.conversation.platform)


@router.post("/bindings/{id}/handover", auth=PEOPLE, response={200: NewBindingOut, 202: OpeningOut})
def post_handover(request: HttpRequest, id: Key, payload: HandoverIn) -> Status[Any]:
    """Move the binding to the new chat that is named. Given only a platform, have a browser open one and do that."""
    binding, actor = own_binding(request, id), actor_of(request)
    if not (payload.conversation_id or payload.page_key):
        return Status(202, {"browser": str(request_new_chat(binding, payload.platform, actor=actor).browser)})
    if conversation := peek(payload.chat):
        check_ownership(token_of(request), conversation.pk)
    return Status(200, with_primer(hand_over(binding, payload.chat, principal=payload.principal or "", actor=actor)))


@router.delete("/bindings/{id}/handover", auth=PEOPLE, response={204: None})
def delete_handover(request: HttpRequest, id: Key) -> None:
    """Stop waiting for a browser to open the new chat. The old one stays connected."""
    withdraw_request(own_binding(request, id), actor=actor_of(request))
