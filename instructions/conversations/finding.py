"""Finding chats by what they are called."""

from django.db.models import Q

from conductor.hooks import Hook
from conductor.text.folding import fold
from instructions.conversations.models import Conversation

NAMES = ("given_name", "title", "platform", "site_id", "thread__name", "binding__workspace__name")
MOST_FOUND = 10_000

by_work: Hook[[list[str]], Q] = Hook()
"""Given a search's terms, a condition for the conversations whose steps or changed files hold them."""


def named(terms: list[str]) -> list[int]:
    """Newest first. Chats are few enough for their names to be folded at each search, so no copy can go stale."""
    rows = Conversation.objects.order_by("-pk").values_list("pk", *NAMES)
    names = ((pk, fold("\n".join([f"#{pk}", *filter(None, texts)]))) for pk, *texts in rows)
    return [pk for pk, text in names if all(term in text for term in terms)][:MOST_FOUND]
