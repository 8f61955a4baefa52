"""Routes that name a connected chat. A script's token can neither set a name nor read one."""

from typing import Annotated

from django.http import HttpRequest
from ninja import Field, Router, Schema

from bridge.browsers.chat_pages import chat_title, chat_url
from bridge.relay.api import own_binding
from conductor.access.auth import PEOPLE, actor_of
from conductor.db.fields import Key, Note
from instructions.conversations import naming
from instructions.conversations.models import NAME_CHARACTERS, Conversation

router = Router(tags=["conversations"])


class TitleIn(Schema):
    title: Note


class NameIn(Schema):
    name: Annotated[Note, Field(description=f"At most {NAME_CHARACTERS} characters. Empty means the tab's title.")]


class NamedOut(Schema):
    name: str
    title: str
    given_name: str
    url: str | None

    @staticmethod
    def resolve_url(conversation: Conversation) -> str | None:
        return chat_url(conversation)


@router.put("/bindings/{id}/title", auth=PEOPLE, response=NamedOut)
def set_title(request: HttpRequest, id: Key, payload: TitleIn) -> Conversation:
    """Report the title of a connected chat's tab."""
    conversation = own_binding(request, id).conversation
    # A site makes a thread's title from a round's task, and it would outlast that round's erasing.
    if Conversation.objects.filter(pk=conversation.pk, thread=None).exists():
        naming.set_title(conversation.pk, chat_title(conversation.platform, payload.title))
    conversation.refresh_from_db()
    return conversation


@router.put("/bindings/{id}/name", auth=PEOPLE, response=NamedOut)
def rename(request: HttpRequest, id: Key, payload: NameIn) -> Conversation:
    """Give a connected chat a name, which is shown in place of its tab's title."""
    conversation = own_binding(request, id).conversation
    naming.rename(conversation.pk, payload.name, actor=actor_of(request))
    conversation.refresh_from_db()
    return conversation
