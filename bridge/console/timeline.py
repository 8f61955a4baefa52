"""A conversation's timeline: all that happened in it, newest first, a page at a time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import BadRequest
from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone

from bridge.browsers.chat_pages import chat_url
from bridge.browsers.sites import site_of
from bridge.console import attention
from bridge.console.layout import show
from bridge.deliveries.models import Delivery
from bridge.relay.costs import cost_of
from bridge.rounds.advancing import queue_of
from bridge.rounds.models import TEXT_FIELDS, Round
from bridge.rounds.status import status_of
from conductor.console.actions import require
from conductor.console.markup import SHOWN_CHARACTERS
from conductor.journal.models import JournalEntry
from instructions.conversations import holds
from instructions.conversations.admin import timeline_url
from instructions.conversations.lookup import binding_of
from instructions.conversations.models import Conversation
from instructions.pipeline.log_api import first_files
from instructions.pipeline.models import Instruction, Message
from instructions.tools.jobs.models import Job
from instructions.undo.models import OPEN, TAKEN_BACK, Change, Checkpoint
from instructions.workspaces.models import Workspace

PAGE = 15
NOT_UNDOABLE = (Change.State.UNDONE, Change.State.LOST)
EVENTS = {
    "binding.set": "Its binding was set",
    "binding.removed": "It was disconnected",
    "conversation.renamed": "It was renamed",
    "handover.given": "Its work went on in a new chat",
    "handover.taken": "It took over from an earlier chat",
    "hold.placed": "It was put on hold",
    "hold.lifted": "A hold was lifted",
    "identity.checked": "The account was checked",
    "turn.taken": "The person took a turn",
    "turn.altered": "The site did not send a turn as it was typed",
    "message.cancelled": "A message was cancelled",
    "message.undone": "Undo was run on a message",
    "message.redone": "Redo was run on a message",
}


@dataclass(frozen=True)
class TimelineItem:
    time: datetime
    kind: str
    """Names its template in `parts/`."""
    row: Any

    @property
    def template(self) -> str:
        return f"console/parts/{self.kind}.html"

    @property
    def sentence(self) -> str:
        return EVENTS[self.row.event]


def heads(rows: QuerySet[Any], *fields: str) -> QuerySet[Any]:
    """Read only as much of each text as a page shows, and one character more, as `<field>_head`."""
    heads = {f"{field}_head": Left(field, SHOWN_CHARACTERS + 1) for field in fields}
    clipped: QuerySet[Any] = rows.defer(*fields).annotate(**heads)
    return clipped


def messages_in_full() -> QuerySet[Message]:
    """Messages, with all that `parts/message.html` shows of them loaded."""
    steps = heads(Instruction.objects.select_related("checkpoint", "consent").defer("consent__detail"), "result")
    deliveries = Delivery.objects.defer("text_only_body").order_by("pk")
    messages = heads(Message.objects.select_related("conversation"), "raw_text", "reply")
    files = Change.objects.filter(checkpoint__instruction__message=OuterRef("pk"))
    later = Change.objects.filter(
        checkpoint__instruction__message__conversation=OuterRef("conversation"),
        checkpoint__instruction__message__gt=OuterRef("pk"),
    )
    marked: QuerySet[Message] = messages.annotate(
        has_changes=Exists(files),
        # The files of a step that a crash cut off are only found when they are next needed.
        undoable=Exists(files.exclude(state__in=NOT_UNDOABLE))
        | Exists(Checkpoint.objects.filter(OPEN | ~Q(before=""), instruction__message=OuterRef("pk"), undone_at=None)),
        redoable=Exists(files.filter(state__in=TAKEN_BACK)),
        has_kept=Exists(files.filter(state=Change.State.KEPT)),
        has_later=Exists(later.exclude(state__in=NOT_UNDOABLE)),
    )
    steps = steps.prefetch_related(first_files())
    return marked.prefetch_related(Prefetch("steps", steps), Prefetch("delivery_set", deliveries))


def timeline(request: HttpRequest, pk: int) -> HttpResponse:
    require(request, "instructions.view_conversation")
    conversation = get_object_or_404(Conversation.objects.select_related("binding__workspace", "thread"), pk=pk)
    entries = _entries(pk, _until(request))
    binding = binding_of(conversation)
    # A status costs several queries, so only the first round in the queue gets one. The others have not started.
    current = queue_of(pk).first()
    return show(
        request,
        "timeline",
        conversation.name,
        conversation=conversation,
        chat_url=chat_url(conversation),
        site=site_of(conversation.platform),
        binding=binding,
        cost=cost_of(pk),
        script_workspace=None if binding else _script_workspace(conversation),
        current_round=current,
        status=current and status_of(current),
        paused=holds.everything_is_paused(),
        has_changes=Change.objects.filter(checkpoint__instruction__message__conversation=pk).exists(),
        entries=entries[:PAGE],
        older=timeline_url(pk, entries[PAGE].time) if entries[PAGE:] else None,
        **attention.needs(request, pk),
    )


def _script_workspace(conversation: Conversation) -> Workspace | None:
    """The workspace of a script's latest message. A script has no binding, and names a workspace in each message."""
    latest = conversation.message_set.defer("raw_text", "reply").order_by("pk").last()
    return latest.workspace if latest and latest.source == Message.Source.API else None


def _until(request: HttpRequest) -> datetime | None:
    if "until" not in request.GET:
        return None
    try:
        return datetime.fromisoformat(request.GET["until"]).astimezone(timezone.get_default_timezone())
    except (ValueError, OverflowError):
        raise BadRequest("`until` must be a time in ISO 8601.") from None


def _entries(conversation_id: int, until: datetime | None) -> list[TimelineItem]:
    # Few deliveries reply to no message. As a subquery, SQLite reads those first, and not all of the conversation's.
    envelopes = Delivery.objects.filter(message=None).values("pk")
    sources: list[tuple[str, str, QuerySet[Any]]] = [
        ("message", "created_at", messages_in_full()),
        ("round", "created_at", heads(Round.objects.select_related("cycle"), *TEXT_FIELDS)),
        ("job", "started_at", Job.objects.all()),
        ("turn", "created_at", Delivery.objects.filter(pk__in=envelopes).defer("text_only_body")),
        ("event", "created_at", JournalEntry.objects.filter(event__in=EVENTS)),
    ]
    entries = []
    for kind, time, rows in sources:
        rows = rows.filter(conversation=conversation_id, **({f"{time}__lte": until} if until else {}))
        entries += [TimelineItem(getattr(row, time), kind, row) for row in rows.order_by("-pk")[: PAGE + 1]]
    return sorted(entries, key=lambda entry: entry.time, reverse=True)
