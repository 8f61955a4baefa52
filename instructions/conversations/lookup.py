"""Finding a conversation's row from the names that a browser has for it, and locking that row."""

from dataclasses import dataclass

from django.db import connection
from django.db.models import Q, QuerySet

from conductor.db.prepared import prepared
from conductor.db.shortcuts import lock_name
from conductor.errors import Conflict, NotFound
from conductor.journal import writer as journal
from instructions.conversations.models import Binding, Conversation


@dataclass(frozen=True)
class Chat:
    platform: str
    conversation_id: str = ""
    page_key: str = ""

    @property
    def names(self) -> tuple[str, str | None, str | None]:
        """The arguments for a prepared query, in which None matches no row."""
        return self.platform, self.conversation_id or None, self.page_key or None


def binding_of(conversation: Conversation | None) -> Binding | None:
    return getattr(conversation, "binding", None)


def refuse_tool_calls(conversation: Conversation) -> None:
    """For what needs a chat in a browser."""
    if conversation.over_mcp:
        raise Conflict("no_chat_page", "This conversation is a client's tool calls, and has no page in a browser.")


def lock(conversation_id: int) -> Conversation:
    """Inside a transaction, wait for the conversation's lock and return its row."""
    if rows := _locked(conversation_id):
        return rows[0]
    raise NotFound("conversation")


def assert_in_transaction() -> None:
    """For code that relies on its caller's lock of a conversation, which lasts only as long as a transaction."""
    assert connection.in_atomic_block, "lock the conversation first"


def lock_only(conversation_id: int) -> None:
    """Like `lock`, for a caller that needs no row. SQLite needs no query for it, as it has one writer at a time."""
    if connection.features.has_select_for_update:
        lock(conversation_id)


def peek(chat: Chat) -> Conversation | None:
    """The row that `locate` would return, without locking or changing anything."""
    return _choose(*_candidates(chat))


def locate(chat: Chat) -> Conversation | None:
    """Inside a transaction, lock a known chat's row. A chat that has just got its id keeps its page key's binding."""
    lock_name("chat", chat.platform, chat.conversation_id or chat.page_key)
    if connection.features.has_select_for_update:
        # Lock first, then read: a query that waits for a lock returns joined rows as they were before the wait.
        _lock_named(*chat.names)
    by_id, by_page = _candidates(chat)
    chosen = _choose(by_id, by_page)
    if by_page and chat.conversation_id:
        if chosen is by_page:
            if by_id:
                Conversation.objects.filter(pk=by_id.pk).update(site_id="", page_key="")
            by_page.site_id = chat.conversation_id
            by_page.save(update_fields=["site_id"])
            journal.record("conversation.named", by_page, conversation=by_page.pk)
        else:
            Conversation.objects.filter(pk=by_page.pk).update(page_key="")
    return chosen


def locate_or_create(chat: Chat) -> Conversation:
    return locate(chat) or Conversation.objects.create(
        platform=chat.platform, site_id=chat.conversation_id, page_key=chat.page_key
    )


def named(platform: str, site_id: str | None, page_key: str | None) -> QuerySet[Conversation]:
    """At most two: the one with the chat's id, and the one that has only its page key."""
    by_id, by_page = Q(platform=platform, site_id=site_id), Q(platform=platform, site_id="", page_key=page_key)
    return Conversation.objects.filter(by_id | by_page)


@prepared
def _locked(conversation_id: int) -> QuerySet[Conversation]:
    return Conversation.objects.select_for_update().filter(pk=conversation_id)


@prepared
def _lock_named(platform: str, site_id: str | None, page_key: str | None) -> QuerySet[Conversation, int]:
    return named(platform, site_id, page_key).select_for_update().order_by("pk").values_list("pk", flat=True)


@prepared
def _named_with_binding(platform: str, site_id: str | None, page_key: str | None) -> QuerySet[Conversation]:
    return named(platform, site_id, page_key).select_related("binding__workspace")


def _candidates(chat: Chat) -> tuple[Conversation | None, Conversation | None]:
    has_id = {bool(row.site_id): row for row in _named_with_binding(*chat.names)}
    return has_id.get(True), has_id.get(False)


def _choose(by_id: Conversation | None, by_page: Conversation | None) -> Conversation | None:
    if by_id and (binding_of(by_id) or not binding_of(by_page)):
        return by_id
    return by_page
