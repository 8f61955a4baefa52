from django.contrib import admin
from django.http import HttpRequest

from bridge.cycles.advancing import stop_cycle
from bridge.rounds.models import CYCLING, Cycle
from conductor.console.actions import STEER, actor_of, row_action
from conductor.errors import Conflict
from instructions.conversations.admin import ChatRecordAdmin, timeline_url


@admin.register(Cycle)
class CycleAdmin(ChatRecordAdmin):
    about = "In a cycle, a chat and a local agent take turns until the chat says that the work is done."
    when_empty = "No cycles yet. `conductor cycle` starts one."
    search_fields = ["thread"]
    key_field = "key"
    list_display = ["__str__", "outcome", "number", "max_rounds", "thread", "chat", "when"]

    def page_of(self, row: Cycle) -> str:
        return timeline_url(row.conversation_id)

    @row_action(STEER)
    def stop(self, request: HttpRequest, cycle: Cycle) -> str:
        if cycle.state not in CYCLING:
            raise Conflict("finished", f"This cycle had already ended: it is {cycle.state}.")
        stop_cycle(cycle, actor=actor_of(request))
        return "The cycle is stopped."
