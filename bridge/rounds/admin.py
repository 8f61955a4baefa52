from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from pydantic import ValidationError

from bridge.rounds import cycles, orphans, permission, threads
from bridge.rounds.advancing import kill_round
from bridge.rounds.models import ACTIVE, CYCLING, TEXT_FIELDS, Cycle, HostRule, Orphan, Round, Thread
from bridge.rounds.threads_api import AdoptIn
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import RecordAdmin
from conductor.errors import Conflict, Invalid
from conductor.fields import explain
from instructions.conversations.admin import ChatRecordAdmin, timeline_url

SETTLE = "bridge.change_orphan"


@admin.register(Round)
class RoundAdmin(ChatRecordAdmin):
    about = "A round is one task that a local agent or script put to a chat, and its answer."
    when_empty = "No rounds yet. `conductor ask` starts one."
    list_display = ["__str__", "outcome", "thread", "host", "chat", "when"]
    search_fields = ["thread", "host"]
    unlisted = TEXT_FIELDS
    plain_texts = TEXT_FIELDS

    @row_action(STEER)
    def kill(self, request: HttpRequest, round: Round) -> str:
        if round.state not in ACTIVE:
            raise Conflict("finished", f"This round had already ended: it is {round.state}.")
        kill_round(round, actor=actor_of(request))
        return "The round is killed."


@admin.register(Cycle)
class CycleAdmin(ChatRecordAdmin):
    about = "In a cycle, a chat and a local agent take turns until the chat says that the work is done."
    when_empty = "No cycles yet. `conductor cycle` starts one."
    list_display = ["__str__", "outcome", "number", "max_rounds", "thread", "chat", "when"]

    def page_of(self, row: Cycle) -> str:
        return timeline_url(row.conversation_id)

    @row_action(STEER)
    def stop(self, request: HttpRequest, cycle: Cycle) -> str:
        if cycle.state not in CYCLING:
            raise Conflict("finished", f"This cycle had already ended: it is {cycle.state}.")
        cycles.stop_cycle(cycle, actor=actor_of(request))
        return "The cycle is stopped."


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
        threads.unbind_thread(thread, actor=actor_of(request))
        return "The thread is unbound. Its next round opens a new conversation."


@admin.register(Orphan)
class OrphanAdmin(ChatRecordAdmin):
    about = "An orphan is a conversation that a round may have opened on a site, and whose id never came back."
    when_empty = "No orphans."
    list_display = ["__str__", "outcome", "thread", "when"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Orphan]:
        return Orphan.objects.select_related("round").defer(*(f"round__{name}" for name in TEXT_FIELDS))

    def page_of(self, row: Orphan) -> str:
        return timeline_url(row.round.conversation_id)

    def thread(self, orphan: Orphan) -> str:
        return markup.visible(orphan.round.thread)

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


@admin.register(HostRule)
class HostRuleAdmin(RecordAdmin):
    about = "A host rule lets one local agent open conversations, and upload files from one folder, without asking."
    when_empty = "No host rules. Choosing “Always for this host and folder” on an approval saves one."
    journalled_by_use_cases = True
    list_display = fields = ["host", "place", "opens_workspace", "saved"]

    @admin.display(description="folder")
    def place(self, rule: HostRule) -> str:
        return markup.code(rule.folder, 400)

    def saved(self, rule: HostRule) -> str:
        return markup.moment(rule.created_at)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("bridge.delete_hostrule")

    def delete_model(self, request: HttpRequest, obj: HostRule) -> None:
        permission.remove_rule(obj, actor=actor_of(request))
