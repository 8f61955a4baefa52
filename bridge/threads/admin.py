from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import ValidationError

from bridge.rounds.models import TEXT_FIELDS, Orphan, Thread
from bridge.threads import orphans
from bridge.threads.api import AdoptIn
from bridge.threads.binding import unbind_thread
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import column
from conductor.db.fields import explain
from conductor.errors import Invalid
from instructions.conversations.admin import ChatRecordAdmin, timeline_url

SETTLE = "bridge.change_orphan"


@admin.register(Thread)
class ThreadAdmin(ChatRecordAdmin):
    about = "A thread is a local agent's name for one conversation. Removing that conversation's binding ends it."
    when_empty = "No threads yet. `conductor ask` opens one."
    list_display = ["name", "chat", "when"]
    list_filter = []
    search_fields = ["name"]

    def page_of(self, row: Thread) -> str:
        return timeline_url(row.conversation_id)

    @row_action(STEER)
    def unbind(self, request: HttpRequest, thread: Thread) -> str:
        unbind_thread(thread.conversation_id, actor=actor_of(request))
        return "The thread is unbound. Its next round opens a new conversation."


@admin.register(Orphan)
class OrphanAdmin(ChatRecordAdmin):
    about = "An orphan is a conversation that a round may have opened on a site, and whose id never came back."
    when_empty = "No orphans."
    list_display = ["__str__", "outcome", "thread", "when"]
    search_fields = ["round__thread"]
    key_field = "round__key"
    thread = column("thread", markup.visible, "round.thread")

    def get_queryset(self, request: HttpRequest) -> QuerySet[Orphan]:
        return Orphan.objects.select_related("round").defer(*(f"round__{name}" for name in TEXT_FIELDS))

    def page_of(self, row: Orphan) -> str:
        return timeline_url(row.round.conversation_id)

    @row_action(SETTLE)
    def adopt(self, request: HttpRequest, orphan: Orphan) -> str:
        try:
            given = AdoptIn(conversation_id=request.POST.get("conversation_id", "").strip())
        except ValidationError as error:
            raise Invalid("invalid", explain(error.errors())) from None
        orphans.adopt(orphan, conversation_id=given.conversation_id or "", actor=actor_of(request))
        return "Adopted. Its thread goes on in that conversation."

    @row_action(SETTLE)
    def dismiss(self, request: HttpRequest, orphan: Orphan) -> str:
        orphans.dismiss(orphan, actor=actor_of(request))
        return "Dismissed. The thread's next round opens a new conversation."
