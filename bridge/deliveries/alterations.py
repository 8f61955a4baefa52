"""Turns that a site changed on sending, as the browser's verdict on the turn request shows."""

from datetime import timedelta

from django.db.models import Q, QuerySet
from django.utils import timezone

from bridge.deliveries.models import Alteration, Delivery, Verdict
from conductor.db.prepared import prepared
from conductor.runtime.transitions import record_change
from instructions.artifacts.paging import paging_call
from instructions.conversations.lookup import Chat, named
from instructions.conversations.models import Conversation

WARNING_HOURS = 24
FOR_THE_MODEL = {
    Verdict.PADDED: "put invisible characters (U+200B) into an earlier message of mine. They are in no file.",
    Verdict.ESCAPED: "added Markdown escapes (\\_) to an earlier message of mine. Read again what must be exact.",
    Verdict.CUT: "cut off the end of an earlier message of mine. Ask again for what is missing, in smaller parts.",
    Verdict.ALTERED: "changed the text of an earlier message of mine. Read again what must be exact.",
}
_NOTE = "Note: this site {}\n\n"
_READ_THE_REST = "cut off the end of an earlier message of mine. Read that end with: {}"
NOTE_ROOM = max(
    len(_NOTE.format(words)) for words in (*FOR_THE_MODEL.values(), _READ_THE_REST.format(paging_call("0" * 12, 0)))
)
_UNTOLD = Q(is_told=False) | Q(told_in__state=Delivery.State.DROPPED) | Q(told_in__withheld=True)
"""The model has not been told of the alteration, or only in a turn that will not be sent."""


def note_verdict(
    conversation: Conversation, turn_id: str, verdict: str, taken: int | None, *, actor: str
) -> Alteration | None:
    """Record that the site altered a turn, if the verdict says so. A repeated report changes and returns nothing."""
    if verdict not in FOR_THE_MODEL:
        return None
    alteration, is_new = Alteration.objects.get_or_create(
        conversation=conversation, turn_id=turn_id, defaults={"verdict": verdict, "taken_characters": taken}
    )
    if is_new:
        record_change("turn.altered", actor=actor, conversation=conversation.pk, kind=verdict)
    return alteration if is_new else None


@prepared
def untold(conversation_id: int) -> QuerySet[Alteration]:
    return Alteration.objects.filter(_UNTOLD, conversation=conversation_id)


def typed_room(budget: int, chat: Chat) -> int:
    """The site's budget for a chat's next turn, less what a note in it would take."""
    return budget - (NOTE_ROOM if _any_untold(*chat.names) else 0)


@prepared
def _any_untold(platform: str, site_id: str | None, page_key: str | None) -> QuerySet[Alteration, int]:
    here = named(platform, site_id, page_key)
    return Alteration.objects.filter(_UNTOLD, conversation__in=here).values_list("pk", flat=True)[:1]


def note_for_the_model(alterations: list[Alteration]) -> str:
    """One note, for the worst of them."""
    if with_rest := [alteration for alteration in alterations if alteration.rest_key]:
        latest = max(with_rest, key=lambda alteration: alteration.pk)
        return _NOTE.format(_READ_THE_REST.format(paging_call(latest.rest_key, 0)))
    verdicts = {alteration.verdict for alteration in alterations}
    worst = (Verdict.CUT, Verdict.ESCAPED, Verdict.ALTERED, Verdict.PADDED)
    return next((_NOTE.format(FOR_THE_MODEL[verdict]) for verdict in worst if verdict in verdicts), "")


def mark_told(alterations: list[Alteration], delivery: Delivery) -> None:
    if alterations:
        Alteration.objects.filter(pk__in=[one.pk for one in alterations]).update(is_told=True, told_in=delivery)


def recent_warnings() -> dict[str, str]:
    """For each site that has lately damaged a turn, what to tell the person."""
    since = timezone.now() - timedelta(hours=WARNING_HOURS)
    recent = Alteration.objects.filter(created_at__gt=since).exclude(verdict=Verdict.PADDED)
    return {one.conversation.platform: one.warning for one in recent.select_related("conversation").order_by("pk")}
