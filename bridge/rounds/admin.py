from functools import partial

from django.contrib import admin
from django.http import HttpRequest

from bridge.rounds import consents
from bridge.rounds.advancing import kill_round
from bridge.rounds.models import ACTIVE, TEXT_FIELDS, HostRule, Round
from conductor.console import markup
from conductor.console.actions import STEER, actor_of, row_action
from conductor.console.bases import RecordAdmin, column
from conductor.errors import Conflict
from instructions.conversations.admin import ChatRecordAdmin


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


@admin.register(HostRule)
class HostRuleAdmin(RecordAdmin):
    about = "A host rule lets one local agent open conversations, and upload files from one folder, without asking."
    when_empty = "No host rules. Choosing “Always for this host and folder” on an approval saves one."
    journalled_by_use_cases = True
    nobody_may = ("add", "change")
    list_display = fields = ["host", "place", "opens_workspace", "saved"]
    place = column("folder", partial(markup.code, most=400), "folder")
    saved = column("saved", markup.moment, "created_at")

    def delete_model(self, request: HttpRequest, obj: HostRule) -> None:
        consents.remove_rule(obj, actor=actor_of(request))
