"""Diffs. They show files' content, so a browser's token gets them only for the chats that its browser has."""

from dataclasses import asdict
from typing import Any

from django.http import HttpRequest
from ninja import Router

from bridge.browsers.models import Presence
from conductor.access.auth import PEOPLE, token_of
from conductor.access.models import Scope
from conductor.db.fields import Key
from conductor.db.shortcuts import find
from conductor.errors import Forbidden
from instructions.conversations.models import Conversation
from instructions.pipeline.api import messages
from instructions.pipeline.reviewing import Diff, conversation_diff, message_diff

router = Router(tags=["messages"])


@router.get("/messages/{id}/diff", auth=PEOPLE, response=Diff)
def get_message_diff(request: HttpRequest, id: Key) -> dict[str, Any]:
    """What the message changed, as a patch for `git apply`."""
    message = find(messages(), pk=id)
    _check_own(request, message.conversation_id)
    return asdict(message_diff(message))


@router.get("/conversations/{id}/diff", auth=PEOPLE, response=Diff)
def get_conversation_diff(request: HttpRequest, id: Key) -> dict[str, Any]:
    """The net of the conversation's changes that are not undone, as a patch for `git apply`."""
    _check_own(request, find(Conversation.objects.all(), pk=id).pk)
    return asdict(conversation_diff(id))


def _check_own(request: HttpRequest, conversation_id: int) -> None:
    token = token_of(request)
    if token.scope == Scope.BROWSER and not Presence.objects.filter(pk=conversation_id, browser__token=token).exists():
        raise Forbidden("other_browser", "This browser does not have that conversation. Open its tab here first.")
