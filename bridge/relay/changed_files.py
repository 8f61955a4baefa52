"""How many files a chat has changed, for the panel's Review and Undo."""

from django.db.models import Count, F, Min, Q

from instructions.undo.models import Change

RECENT_MESSAGES = 3
_MESSAGE = "checkpoint__instruction__message"
_IN_EFFECT = ~Q(state__in=(Change.State.UNDONE, Change.State.LOST))


def changes_of(conversation_id: int) -> dict[str, object]:
    changes = Change.objects.filter(**{f"{_MESSAGE}__conversation": conversation_id}).order_by()
    by_message = changes.values(id_of_message=F(_MESSAGE), at=F(f"{_MESSAGE}__created_at")).annotate(
        files=Count("path", distinct=True), undone=Count("path", distinct=True, filter=Q(state=Change.State.UNDONE))
    )
    whole = changes.filter(_IN_EFFECT).aggregate(files=Count("path", distinct=True), first_message=Min(_MESSAGE))
    return whole | {"messages": list(by_message.order_by("-id_of_message")[:RECENT_MESSAGES])}
