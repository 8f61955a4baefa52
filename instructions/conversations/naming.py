"""A connected chat's names: its tab's title, and the person's own. Both are content, and go when it is disconnected."""

import unicodedata

from conductor.db.shortcuts import atomic
from conductor.errors import Conflict, Invalid
from conductor.runtime import wakeups
from conductor.runtime.transitions import record_change
from instructions.conversations.lookup import lock
from instructions.conversations.models import NAME_CHARACTERS, Binding, Conversation

_UNSEEN_CATEGORIES = ("Cc", "Cf", "Cs")
_JOINERS = "\u200c\u200d"
"""Persian, the scripts of India and emoji need these."""


def one_line(text: str) -> str:
    """Without line breaks, controls, and the characters that hide text or turn its direction."""
    kept = (c for c in text if c.isspace() or c in _JOINERS or unicodedata.category(c) not in _UNSEEN_CATEGORIES)
    return " ".join(unicodedata.normalize("NFC", "".join(kept)).split()).strip(f" {_JOINERS}")


@atomic
def set_title(conversation_id: int, title: str) -> None:
    """An empty title changes nothing: a tab has none while its chat loads."""
    conversation = _lock_connected(conversation_id)
    title = one_line(title)
    if len(title) > NAME_CHARACTERS:
        title = f"{title[: NAME_CHARACTERS - 1]}…"
    if title and title != conversation.title:
        Conversation.objects.filter(pk=conversation_id).update(title=title)
        wakeups.announce(wakeups.ATTENTION)


@atomic
def rename(conversation_id: int, name: str, *, actor: str) -> None:
    """With an empty name, the chat goes by its tab's title again."""
    conversation = _lock_connected(conversation_id)
    name = one_line(name)
    if len(name) > NAME_CHARACTERS:
        raise Invalid("name_too_long", f"A chat's name has at most {NAME_CHARACTERS} characters.")
    Conversation.objects.filter(pk=conversation_id).update(given_name=name)
    record_change("conversation.renamed", conversation, actor=actor, conversation=conversation_id)


def forget_names(conversation_id: int) -> None:
    Conversation.objects.filter(pk=conversation_id).update(title="", given_name="")


def _lock_connected(conversation_id: int) -> Conversation:
    conversation = lock(conversation_id)
    if not Binding.objects.filter(conversation=conversation_id).exists():
        raise Conflict("not_connected", "Only a connected chat has a name. Connect it first.")
    return conversation
