from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse

from bridge.councils.advancing import kill_council
from bridge.rounds.models import SITTING, Council
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import RecordAdmin, column
from conductor.errors import Conflict


@admin.register(Council)
class CouncilAdmin(RecordAdmin):
    about = "In a council, several chats answer one task independently."
    when_empty = "No councils yet. `conductor ask --council` asks one."
    list_display = ["__str__", "outcome", "review", "asked"]
    list_filter = ["state"]
    outcome = column("state", markup.pill, "state")
    asked = column("asked", markup.moment, "created_at")

    def page_of(self, row: Council) -> str:
        return reverse("console:council", args=[row.pk])

    @row_action(STEER)
    def kill(self, request: HttpRequest, council: Council) -> str:
        if council.state not in SITTING:
            raise Conflict("finished", f"This council had already ended: it is {council.state}.")
        kill_council(council, actor=actor_of(request))
        return "The council is killed. The answers that it has are kept."
