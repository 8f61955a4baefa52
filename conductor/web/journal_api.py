from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest
from ninja import Router, Schema

from conductor.access.auth import SCRIPTS
from conductor.db.fields import Key, Name
from conductor.journal.models import JournalEntry
from conductor.web.rest import paged

router = Router(tags=["journal"])


class EntryOut(Schema):
    id: int
    created_at: datetime
    event: str
    actor: str
    subject: str
    conversation: int | None
    facts: dict[str, Any]


@router.get("/journal", auth=SCRIPTS, response=list[EntryOut])
@paged
def list_journal(
    request: HttpRequest, event: Name | None = None, conversation: Key | None = None
) -> QuerySet[JournalEntry]:
    entries = JournalEntry.objects.order_by("-pk")
    if event:
        entries = entries.filter(event=event)
    return entries.filter(conversation=conversation) if conversation else entries
